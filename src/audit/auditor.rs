//! The audit as a whole: a repository's rules, run over its files.

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::rule::{BUILT_IN, Rule, Shown};
use super::scan::{self, Unit};
use super::versions::Versions;
use super::{Role, Selection, Source, syntax};
use crate::config::Config;
use crate::domain::{Finding, Health, Language, Warning};

#[derive(Default)]
pub struct Auditor {
    config: Config,
    versions: Versions,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Report {
    /// How many source files were read.
    pub files: usize,
    /// The gravest first.
    pub findings: Vec<Finding>,
    pub health: Health,
    pub warnings: Vec<Warning>,
}

impl Auditor {
    /// `source` gives the repository's own rules and the language versions that it supports.
    pub fn new(config: &Config, source: &Source) -> Result<Self> {
        Ok(Self { config: config.clone(), versions: Versions::of(source) })
    }

    #[cfg(test)]
    pub(super) fn for_newest_versions() -> Self {
        Self { versions: Versions::newest(), ..Self::default() }
    }

    pub fn audit(&self, source: &Source, selection: &Selection) -> Report {
        let paths: Vec<&str> = source.paths().filter(|path| selection.contains(path)).collect();
        let read = |path: &&str| source.text(path).map(|text| self.findings_in(path, &text));
        let mut findings: Vec<Finding> = paths.par_iter().filter_map(read).flatten().collect();
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        Report {
            files: paths.iter().filter_map(|path| Language::of(path)).count(),
            findings,
            ..Report::default()
        }
    }

    /// What can be told from one file alone, in the configured dimensions, in order of line.
    pub fn findings_in(&self, path: &str, text: &str) -> Vec<Finding> {
        let dimensions = &self.config.dimensions;
        self.scan(path, text, |rule| {
            rule.spec.shown != Shown::Never
                && (dimensions.is_empty() || dimensions.contains(&rule.spec.dimension))
        })
    }

    /// Every performance rewrite that applies, also those too speculative to be findings. Each has a fix.
    pub fn rewrites_in(&self, path: &str, text: &str) -> Vec<Finding> {
        let mut found =
            self.scan(path, text, |rule| rule.spec.dimension == crate::domain::Dimension::Performance);
        found.retain(|finding| finding.fixable);
        found
    }

    pub(super) fn scan(&self, path: &str, text: &str, wanted: impl Fn(&Rule) -> bool) -> Vec<Finding> {
        let text = text.trim_start_matches('\u{feff}');
        let role = Role::of(path, text);
        if !role.is_audited() || self.config.ignore.matches(path) {
            return Vec::new();
        }
        let rules: Vec<&Rule> = BUILT_IN.iter().filter(|rule| wanted(rule)).collect();
        let mut findings = scan::secrets(path, text, role);
        findings.retain(|finding| rules.iter().any(|rule| rule.id == finding.rule));
        if let Some(language) = Language::of(path)
            && let Some(tree) = syntax::parse(language, text).filter(syntax::is_sound)
            && let Some(unit) = Unit::new(path, language, role, &tree)
        {
            findings.extend(scan::matches(&unit, &rules, self.versions.oldest(language, path)));
        }
        scan::distinguish(&mut findings);
        findings
    }
}
