//! Who reviews a file: its project and its code owners. A pull request stays within one scope.

use std::collections::BTreeSet;

use globset::{GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};

use super::Project;
use crate::domain::path::split;
use crate::domain::text;
use crate::git::Files;

/// GitHub reads the first of these that exists.
const CODEOWNERS: [&str; 3] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"];

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ReviewScope {
    /// The project's folder; empty for the root.
    pub project: String,
    pub owners: BTreeSet<String>,
}

impl ReviewScope {
    /// A goal's slug here, which differs from that of the same goal anywhere else.
    pub fn slug(&self, goal: &str) -> String {
        if *self == Self::default() {
            return goal.to_owned();
        }
        let owner = self.owners.first().and_then(|owner| owner.rsplit('/').next()).unwrap_or_default();
        let identity = text::fingerprint(self.owners.iter().chain([&self.project]));
        format!("{}-{}", text::slug(&format!("{goal} {} {owner}", split(&self.project).1)), &identity[..4])
    }
}

impl std::fmt::Display for ReviewScope {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if self.project.is_empty() { "the root" } else { &self.project })?;
        let owners: Vec<&str> = self.owners.iter().map(|owner| owner.trim_start_matches('@')).collect();
        if owners.is_empty() { Ok(()) } else { write!(f, ", owned by {}", owners.join(" and ")) }
    }
}

pub struct ReviewScopes<'a> {
    project: &'a Project,
    rules: Vec<OwnerRule>,
}

struct OwnerRule {
    paths: GlobSet,
    owners: BTreeSet<String>,
}

impl<'a> ReviewScopes<'a> {
    pub fn read(files: &Files, project: &'a Project) -> Self {
        Self {
            project,
            rules: rules(&CODEOWNERS.iter().find_map(|path| files.text(path)).unwrap_or_default()),
        }
    }

    pub fn of(&self, path: &str) -> ReviewScope {
        ReviewScope { project: self.project.holding(path).folder.clone(), owners: owners(&self.rules, path) }
    }
}

fn owners(rules: &[OwnerRule], path: &str) -> BTreeSet<String> {
    rules.iter().rfind(|rule| rule.paths.is_match(path)).map(|rule| rule.owners.clone()).unwrap_or_default()
}

/// A line that GitHub cannot read is skipped, as it is there.
fn rules(codeowners: &str) -> Vec<OwnerRule> {
    let rule = |line: &str| {
        let line = line.replace("\\ ", "\0");
        let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
        let pattern = words.next()?.replace('\0', " ").replace('[', "\\[").replace('{', "\\{");
        let anywhere = if pattern.trim_end_matches('/').contains('/') { "" } else { "**/" };
        let stem = format!("{anywhere}{}", pattern.trim_matches('/'));
        // Unlike in .gitignore, `docs/*` stops at the files directly in `docs`.
        let globs = [
            (!pattern.ends_with('/')).then(|| stem.clone()),
            (!pattern.ends_with("/*")).then(|| format!("{}/**", stem.trim_end_matches('/'))),
        ];
        let globs: Option<Vec<_>> = globs
            .iter()
            .flatten()
            .map(|glob| GlobBuilder::new(glob).literal_separator(true).build().ok())
            .collect();
        Some(OwnerRule { paths: GlobSet::new(globs?).ok()?, owners: words.map(str::to_lowercase).collect() })
    };
    codeowners.lines().filter_map(rule).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_matching_line_owns_a_file() {
        let rules = rules(
            "# all\r\n* @all\r\n\r\n*.js @Web @ops # scripts\r\n/docs/* @docs\r\nlogs/ @ops\r\n/apps/ @apps\r\n/apps/free\r\n/my\\ files/[id] @odd",
        );
        for (path, expected) in [
            ("a.py", "@all"),
            ("deep/a.js", "@ops @web"),
            ("docs/a.md", "@docs"),
            ("docs/deep/a.md", "@all"),
            ("x/logs/a/b", "@ops"),
            ("x/apps/a", "@all"),
            ("apps/a.js", "@apps"),
            ("apps/free/a", ""),
            ("my files/[id]/a", "@odd"),
        ] {
            assert_eq!(Vec::from_iter(owners(&rules, path)).join(" "), expected, "{path}");
        }
    }
}
