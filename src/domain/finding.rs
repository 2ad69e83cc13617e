//! What an audit reports.

use serde::{Deserialize, Serialize};

use super::{Growth, worded_enum};

worded_enum! {
    pub enum Dimension { Performance, Security, Architecture, Reliability, Observability, Maintainability }
}

impl Dimension {
    /// Whether its findings are faults in what code does, so that a fix has to change that.
    pub fn is_about_faults(self) -> bool {
        matches!(self, Self::Security | Self::Reliability | Self::Observability)
    }
}

worded_enum! {
    /// Ordered so that the more severe is the greater.
    pub enum Severity { Low, Medium, High, Critical }
}

worded_enum! {
    /// A safe fix cannot change what working code does. A risky one needs a test that runs it.
    pub enum Safety { Safe, Risky }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub dimension: Dimension,
    pub severity: Severity,
    pub path: String,
    /// Counted from 1.
    pub line: u32,
    pub message: String,
    pub fixable: bool,
    /// Stays the same when lines move or the file is renamed.
    pub fingerprint: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<Fix>,
    #[serde(flatten)]
    pub detail: FindingDetail,
}

/// What only some findings have.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FindingDetail {
    /// How a web request's text gets there, from where it enters.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub trail: Vec<TrailStep>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dependency: Option<Box<Vulnerability>>,
    /// Written during a run, once it is seen to fail without the fix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test: Option<Box<AddedTest>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TrailStep {
    pub path: String,
    pub line: u32,
    /// "passed to `find_user`".
    pub what: String,
}

/// An advisory against a locked package.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Vulnerability {
    pub package: String,
    pub version: String,
    pub advisory: String,
    /// The lowest later release that the advisory lists as fixed.
    pub fixed: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AddedTest {
    pub path: String,
    pub name: String,
    pub replacements: Vec<Replacement>,
}

impl Finding {
    /// How the rule's name starts when no rule saw it, but a model.
    pub const BY_MODEL: &str = "model/";

    /// `path:line`.
    pub fn place(&self) -> String {
        format!("{}:{}", self.path, self.line)
    }

    pub fn is_by_model(&self) -> bool {
        self.rule.starts_with(Self::BY_MODEL)
    }

    /// Whether a public repository must not hear of it unasked.
    pub fn is_secret(&self) -> bool {
        // In a library no request is seen, but its users may pass one on.
        let least = if self.rule.ends_with("-injection") { Severity::Medium } else { Severity::High };
        (self.dimension == Dimension::Security || self.rule == Growth::RULE) && self.severity >= least
    }

    /// "`request.args` at app.py:3, passed to `find` at app.py:4".
    pub fn trail(&self) -> String {
        let steps = self.detail.trail.iter().map(|it| format!("{} at {}:{}", it.what, it.path, it.line));
        steps.collect::<Vec<_>>().join(", ")
    }

    /// Whether its line in `base` is still in `now`: all that is known of a finding that no rule can look for.
    pub fn line_survives(&self, base: &str, now: &str) -> bool {
        let line = base.lines().nth(self.line as usize - 1).unwrap_or_default();
        let copies = |text: &str| {
            text.lines().filter(|other| other.split_whitespace().eq(line.split_whitespace())).count()
        };
        copies(now) >= copies(base)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fix {
    pub safety: Safety,
    /// An imperative phrase, fit for a commit subject: "load YAML without running code".
    pub title: String,
    /// A sentence or two for the pull request: what was wrong, and what the fix changes.
    pub why: String,
    pub replacements: Vec<Replacement>,
}

/// Replaces a range of bytes in the finding's file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Replacement {
    pub start: usize,
    pub end: usize,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    pub code: String,
    pub message: String,
}

impl Warning {
    /// Of known vulnerabilities.
    pub const NOT_LOOKED_UP: &str = "W004";

    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into() }
    }
}
