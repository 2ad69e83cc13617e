//! The toolchains that alma knows, and the commands that each suggests for a folder.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Language;
use super::folder::Folder;
use super::{go, javascript, python, rust};
use crate::config::Config;
use crate::domain::path;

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
pub struct DetectedCommands {
    pub setup: Option<String>,
    pub build: Option<String>,
    pub test: Option<String>,
    pub env: BTreeMap<String, String>,
}

impl Stack {
    pub const ALL: [Self; 4] = [Self::Python, Self::Node, Self::Rust, Self::Go];

    pub fn of(language: Language) -> Self {
        match language {
            Language::Python => Self::Python,
            Language::JavaScript | Language::TypeScript | Language::Tsx => Self::Node,
            Language::Rust => Self::Rust,
            Language::Go => Self::Go,
        }
    }

    /// The language that stands for it, where it has several.
    pub fn language(self) -> Language {
        match self {
            Self::Python => Language::Python,
            Self::Node => Language::JavaScript,
            Self::Rust => Language::Rust,
            Self::Go => Language::Go,
        }
    }

    pub fn of_manifest(path: &str) -> Option<Self> {
        let named = Self::ALL.into_iter().find(|stack| stack.manifests().contains(&path::name(path)));
        named.or((path.ends_with(".txt") && super::paths::is_requirements(path)).then_some(Self::Python))
    }

    pub fn manifests(self) -> &'static [&'static str] {
        match self {
            Self::Python => &["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"],
            Self::Node => &["package.json"],
            Self::Rust => &["Cargo.toml"],
            Self::Go => &["go.mod", "go.work"],
        }
    }

    /// Those with a manifest in the folder, or else the one with most files; the largest first.
    pub fn found_in(folder: Folder<'_>) -> Vec<Self> {
        let mut files = BTreeMap::<Self, usize>::new();
        for language in folder.paths().filter_map(Language::of) {
            *files.entry(Self::of(language)).or_default() += 1;
        }
        let mut stacks = Self::ALL.to_vec();
        stacks.sort_by_key(|stack| std::cmp::Reverse(files.get(stack)));
        let largest = stacks.first().copied().filter(|_| !files.is_empty());
        // The root of a workspace may have no source of its own.
        stacks.retain(|stack| {
            folder.first_of(stack.manifests()).is_some()
                && (files.contains_key(stack) || folder.inner().next().is_some())
        });
        if stacks.is_empty() { largest.into_iter().collect() } else { stacks }
    }

    pub fn recipe(self, folder: Folder<'_>, config: &Config) -> DetectedCommands {
        match self {
            Self::Python => python::recipe(folder, config),
            Self::Node => javascript::recipe(folder),
            Self::Rust => rust::recipe(folder, config),
            Self::Go => go::recipe(folder),
        }
    }
}
