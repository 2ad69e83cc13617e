//! The toolchains that alma knows, and the commands that each suggests for a folder.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::folder::Folder;
use super::{go, node, python, rust};
use crate::config::Config;
use crate::domain::Language;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
pub enum Stack {
    Python,
    Node,
    Rust,
    Go,
}

/// What one toolchain suggests.
#[derive(Debug, Default)]
pub struct Recipe {
    pub setup: Option<String>,
    pub build: Option<String>,
    pub test: Option<String>,
    pub env: BTreeMap<String, String>,
}

impl Stack {
    const ALL: [Self; 4] = [Self::Python, Self::Node, Self::Rust, Self::Go];

    pub fn of(language: Language) -> Self {
        match language {
            Language::Python => Self::Python,
            Language::JavaScript | Language::TypeScript | Language::Tsx => Self::Node,
            Language::Rust => Self::Rust,
            Language::Go => Self::Go,
        }
    }

    pub(super) fn manifests(self) -> &'static [&'static str] {
        match self {
            Self::Python => &["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"],
            Self::Node => &["package.json"],
            Self::Rust => &["Cargo.toml"],
            Self::Go => &["go.mod", "go.work"],
        }
    }

    /// Those with a manifest in the folder, or else the one with most files; the largest first.
    pub(super) fn found_in(folder: Folder<'_>) -> Vec<Self> {
        let mut files = BTreeMap::<Self, usize>::new();
        for language in folder.paths().filter_map(Language::of) {
            *files.entry(Self::of(language)).or_default() += 1;
        }
        let mut present: Vec<Self> =
            Self::ALL.into_iter().filter(|stack| files.contains_key(stack)).collect();
        present.sort_by_key(|stack| std::cmp::Reverse(files[stack]));
        let declared: Vec<Self> =
            present.iter().copied().filter(|stack| folder.first_of(stack.manifests()).is_some()).collect();
        if declared.is_empty() { present.into_iter().take(1).collect() } else { declared }
    }

    pub(super) fn recipe(self, folder: Folder<'_>, config: &Config) -> Recipe {
        match self {
            Self::Python => python::recipe(folder, config),
            Self::Node => node::recipe(folder),
            Self::Rust => rust::recipe(folder, config),
            Self::Go => go::recipe(folder),
        }
    }
}
