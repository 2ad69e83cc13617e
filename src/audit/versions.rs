//! The oldest version of each language that a repository says it supports.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::Source;
use crate::domain::path;
use crate::languages::{Language, Stack};

/// Major and minor. For JavaScript it is Node's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Version(pub u32, pub u32);

impl TryFrom<String> for Version {
    type Error = std::num::ParseIntError;

    fn try_from(written: String) -> Result<Self, Self::Error> {
        let (major, minor) = written.split_once('.').unwrap_or((&written, "0"));
        Ok(Self(major.parse()?, minor.parse()?))
    }
}

/// By the manifest's folder, with its trailing slash.
#[derive(Debug, Default)]
pub struct Versions(BTreeMap<(Language, String), Version>);

impl Versions {
    pub fn of(source: &Source) -> Self {
        let mut versions = Self::default();
        for path in source
            .paths()
            .filter(|path| !crate::languages::role::is_vendored(path) && !path.ends_with(".txt"))
        {
            let Some(language) = Stack::of_manifest(path).map(Stack::language) else { continue };
            let folder = path::prefix_and_name(path).0;
            if let Some(version) = source.text(path).as_deref().and_then(declared) {
                let known = versions.0.entry((language, folder.to_owned())).or_insert(version);
                *known = version.min(*known);
            }
        }
        versions
    }

    #[cfg(test)]
    pub fn newest() -> Self {
        let languages = [Language::Python, Language::JavaScript, Language::Rust, Language::Go];
        Self(languages.into_iter().map(|language| ((language, String::new()), Version(99, 0))).collect())
    }

    /// From the nearest manifest that says. With none, a version old enough for most projects.
    pub fn oldest(&self, language: Language, path: &str) -> Version {
        let (language, assumed) = match language {
            Language::Python => (language, Version(3, 6)),
            Language::Rust => (language, Version(1, 56)),
            Language::Go => (language, Version(1, 16)),
            _ => (Language::JavaScript, Version(12, 0)),
        };

        path::prefixes(path)
            .filter_map(|folder| self.0.get(&(language, folder.to_owned())))
            .next()
            .copied()
            .unwrap_or(assumed)
    }
}

fn declared(manifest: &str) -> Option<Version> {
    static FLOOR: LazyLock<Regex> = LazyLock::new(|| {
        let keys =
            r#"requires-python|python_requires|^python|rust-version|"node"|^go |Language :: Python ::"#;
        Regex::new(&format!(r#"(?m-u)({keys})[ =:"'>^~v]*(\d+(?:\.\d+)?)"#)).expect("a valid pattern")
    });
    // The classifier `Python :: 3` names no minor version.
    let found =
        FLOOR.captures_iter(manifest).filter(|found| !found[1].ends_with("::") || found[2].contains('.'));
    found.filter_map(|found| Version::try_from(found[2].to_owned()).ok()).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_kind_of_manifest() {
        assert_eq!(declared("[project]\nrequires-python = \">=3.9,<4\"\n"), Some(Version(3, 9)));
        assert_eq!(declared("'Language :: Python :: 3', 'Language :: Python :: 2.7'"), Some(Version(2, 7)));
        assert_eq!(declared(r#"{"engines": {"node": ">= 0.10"}}"#), Some(Version(0, 10)));
        assert_eq!(declared("module m\r\n\r\ngo 1.21.3\r\n"), Some(Version(1, 21)));
        assert_eq!(declared("[package]\nversion = \"1.0\"\n"), None);
    }
}
