//! What comparing the calls of two trees showed.

use serde::{Deserialize, Serialize};

use super::text::{clip, count};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BehaviourReport {
    /// Calls of the tests that ran changed code, and were compared.
    pub calls: usize,
    pub variations: usize,
    /// Calls that were not compared, since the base does not agree with itself on them.
    pub unstable: usize,
    /// The blocks of the changed functions.
    pub branches: usize,
    pub branches_reached: usize,
    /// The changed functions and constants.
    pub functions: usize,
    /// By the tests.
    pub functions_reached: usize,
    pub functions_compared: usize,
    pub not_compared: Vec<String>,
    pub differences: Vec<Difference>,
    /// All that the gate took.
    pub seconds: f64,
    /// The part of it in which the tests ran.
    pub recording_seconds: f64,
}

impl BehaviourReport {
    pub fn uncompared(names: Vec<String>) -> Self {
        Self { functions: names.len(), not_compared: names, ..Self::default() }
    }

    /// "61 recorded calls and 6000 variations give the same results, reaching 7 of 9 changed branches".
    pub fn extent(&self) -> String {
        let (calls, variations) = (count(self.calls, "recorded call"), count(self.variations, "variation"));
        let reach = match (self.branches_reached, self.branches) {
            (_, 0) => String::new(),
            (reached, all) => format!(", reaching {reached} of {}", count(all, "changed branch")),
        };
        format!("{calls} and {variations} give the same results{reach}")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DifferenceKind {
    /// The value, or the type of error.
    Result,
    Printed,
    Callbacks,
    /// Of the receiver or an argument, afterwards.
    State,
    /// A result is no longer the caller's own to change.
    Sharing,
    /// It hangs, exits or runs out of memory.
    Ending,
}

/// A call on which two trees differ. Its code and its values are untrusted text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    /// The changed function or constant that the call ran.
    pub function: String,
    pub path: String,
    pub line: u32,
    /// The lines to run before `call`.
    pub setup: Vec<String>,
    pub call: String,
    pub aspect: DifferenceKind,
    /// What `before` and `after` are of, if not the whole: `self.jobs[0]`.
    pub part: String,
    pub before: String,
    pub after: String,
    pub raised_before: bool,
    pub raises_now: bool,
    /// The tests make this very call.
    pub recorded: bool,
    /// It lies in code that the change sets out to fix.
    pub intended: bool,
}

impl Difference {
    /// "`intcomma(-1000)` gave `'-1,000'`, and now gives `'-1000'`".
    pub fn sentence(&self) -> String {
        let code = |text: &str| format!("`{}`", clip(&text.replace('`', "'").replace('\n', " "), 160));
        let (call, before, after) = (code(&self.call), code(&self.before), code(&self.after));
        let part = if self.part.is_empty() { String::new() } else { format!(" at {}", code(&self.part)) };
        let gave = if self.raised_before { "raised" } else { "gave" };
        let gives = if self.raises_now { "raises" } else { "gives" };
        match self.aspect {
            DifferenceKind::Result => format!("{call} {gave} {before}{part}, and now {gives} {after}"),
            DifferenceKind::Printed => format!("{call} printed {before}, and now prints {after}"),
            DifferenceKind::Callbacks => format!("{call} called {before}, and now calls {after}"),
            DifferenceKind::State => format!("{call} left {before}{part}, and now leaves {after}"),
            DifferenceKind::Sharing => {
                format!(
                    "once a caller has changed its result, {call} gave {before}{part}, and now gives {after}"
                )
            }
            DifferenceKind::Ending => format!("{call} {gave} {before}, and now {}", self.after),
        }
    }

    /// The lines to paste.
    pub fn code(&self) -> String {
        self.setup.iter().chain([&self.call]).map(String::as_str).collect::<Vec<_>>().join("\n")
    }
}
