//! What a file is for, told from its path. Letter case is ignored.

use std::sync::OnceLock;

use globset::{GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};
use strum::EnumCount;

use super::{Language, Stack};
use crate::domain::{path, regex};

/// Each language lists the patterns of its own files of these kinds.
#[derive(Clone, Copy, PartialEq, EnumCount)]
pub enum PathKind {
    /// A test, or anything in a folder of tests: their data and snapshots too.
    Test,
    /// As a whole it decides how tests run, or a runtime loads it unasked at start-up.
    TestConfig,
    BenchmarkFolder,
    /// A benchmark, if it is source.
    BenchmarkName,
    Example,
    /// A manifest, lockfile or toolchain pin: when one changes, setup runs again.
    SetupInput,
    /// Settings of the build, which no test can run.
    BuildSettings,
    /// Code that is given nothing but what its maintainer types.
    BuildScript,
    /// Types alone, which never run.
    Declarations,
    /// A list of packages, one to a line.
    Requirements,
    Vendored,
    Generated,
    Minifiable,
    /// Where toolchains and dependencies are installed, as part of an absolute path.
    Installed,
}

const IN_ANY_LANGUAGE: &[(PathKind, &str)] = &[
    (PathKind::Test, "{test,tests,testdata,test[_-]data,unit_tests,unittests,integration_tests,e2e,spec}/**"),
    (PathKind::Test, "*.snap"),
    (PathKind::BenchmarkFolder, "{bench,benches,benchmark,benchmarks}/**"),
    (PathKind::BenchmarkName, "{bench,benches,benchmark,benchmarks}[._-]*"),
    (PathKind::Example, "{examples,_examples,fixtures,__fixtures__}/**"),
    (PathKind::SetupInput, "{.gitmodules,.tool-versions}"),
    (PathKind::Vendored, "{vendor,_vendor,vendored,_vendored,third[_-]party,thirdparty}/**"),
    (PathKind::Generated, "{dist,__generated__}/**"),
    (PathKind::Installed, "usr/**"),
];

impl PathKind {
    pub fn matches(self, path: &str) -> bool {
        static SETS: [OnceLock<GlobSet>; PathKind::COUNT] = [const { OnceLock::new() }; PathKind::COUNT];
        let set = SETS[self as usize].get_or_init(|| {
            let listed = Stack::all().flat_map(|stack| stack.tools().paths).chain(IN_ANY_LANGUAGE);
            let glob =
                |pattern: &str| GlobBuilder::new(&format!("**/{pattern}")).literal_separator(true).build();
            let globs = listed.filter(|(kind, _)| *kind == self).map(|(_, pattern)| glob(pattern));
            globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new).expect("valid patterns")
        });
        set.is_match(path.to_ascii_lowercase())
    }
}

pub fn is_test_path(path: &str) -> bool {
    PathKind::Test.matches(path)
}

pub fn is_test_config(path: &str) -> bool {
    PathKind::TestConfig.matches(path)
}

pub fn is_setup_input(path: &str) -> bool {
    PathKind::SetupInput.matches(path) || PathKind::Requirements.matches(path)
}

/// What people read and no program runs.
pub fn is_prose(path: &str) -> bool {
    const NAMES: [&str; 9] =
        ["readme", "license", "licence", "changelog", "changes", "history", "authors", "notice", "news"];
    let name = path::name(path).to_ascii_lowercase();
    let plain = name.strip_suffix(".txt").unwrap_or(&name);
    ["md", "rst", "adoc", "mdx"].contains(&path::ending(path).as_str())
        || NAMES.contains(&plain)
        || [".gitignore", ".editorconfig", ".mailmap"].contains(&plain)
        || (path.starts_with(".github/") && Language::of(path).is_none() && path::ending(path) != "sh")
}

/// It names the very releases that setup installs. A list of requirements may name ranges.
pub fn is_lockfile(path: &str) -> bool {
    !PathKind::Requirements.matches(path) && Stack::all().any(|it| it.tools().lockfiles.contains(&path))
}

/// It makes its folder a package.
pub fn is_package_file(path: &str) -> bool {
    Language::of(path).is_some_and(|it| it.vocabulary().package_file == Some(path::name(path)))
}

/// Source of the project's own, outside its tests, as far as the path tells.
pub fn is_product_source(path: &str) -> bool {
    Language::of(path).is_some() && FileRole::of(path, "") == FileRole::Product
}

/// Code that only its maintainers run: to build, document, migrate or show the project.
pub fn is_tooling(path: &str) -> bool {
    let folders = regex!(
        r"(?i)^(scripts?|tools|fuzz|\.github)/|(^|/)(docs?|migrations|alembic|(sample|example|demo)s?([_-]\w+)?)/"
    );
    folders.is_match(path)
        || PathKind::BuildScript.matches(path)
        || regex!(r"(?i)(^|/)(gulp|grunt)file\.").is_match(path)
}

pub fn is_vendored(path: &str) -> bool {
    PathKind::Vendored.matches(path)
}

pub fn is_benchmark_path(path: &str) -> bool {
    // The word may also end the name: `parse.bench.ts`.
    let from_last_word =
        || path.rsplit_once('.').and_then(|(stem, _)| path.get(stem.rfind(['.', '-', '_'])? + 1..));
    let is_named = |name: &str| PathKind::BenchmarkName.matches(name);
    PathKind::BenchmarkFolder.matches(path)
        || (Language::of(path).is_some() && (is_named(path) || from_last_word().is_some_and(is_named)))
}

/// Whose code a file is: the project's, its tests', or someone else's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileRole {
    #[default]
    Product,
    /// Also benchmarks, examples, and fixtures, whose faults may be the point.
    Test,
    Vendored,
    /// Also minified.
    Generated,
}

impl FileRole {
    /// With no text at hand, pass an empty one: the path alone then decides.
    pub fn of(path: &str, text: &str) -> Self {
        if is_vendored(path) {
            Self::Vendored
        } else if is_generated(path, text) {
            Self::Generated
        } else if is_test_path(path) || is_benchmark_path(path) || PathKind::Example.matches(path) {
            Self::Test
        } else {
            Self::Product
        }
    }

    pub fn is_audited(self) -> bool {
        matches!(self, Self::Product | Self::Test)
    }
}

fn is_generated(path: &str, text: &str) -> bool {
    let declares = |line: &str| {
        let line = line.trim_start().to_ascii_lowercase();
        let signs =
            ["@generated", "do not edit", "code generated", "file is generated", "file was generated"];
        let automatic = ["auto-generated", "autogenerated", "automatically generated", "generated by"];
        line.starts_with(['#', '/', '*', '"'])
            && signs.iter().chain(&automatic).any(|sign| line.contains(sign))
    };
    let is_minified = || text.len() > 2000 && text.len() / text.lines().count().max(1) > 250;
    PathKind::Generated.matches(path)
        || text.lines().take(8).any(|line| line.len() < 400 && declares(line))
        || (PathKind::Minifiable.matches(path) && is_minified())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_beside_the_workflows_is_code() {
        assert!(is_prose(".github/CODEOWNERS"));
        assert!(!is_prose(".github/scripts/release.py") && !is_prose(".github/a.sh"));
    }

    #[test]
    fn tells_tests_and_benchmarks_from_source() {
        for path in
            ["Tests/data/a.sql", "toolz/tests/x.py", "test.py", "a/b_test.go", "src/a.spec.ts", "test-a.js"]
        {
            assert!(is_test_path(path), "{path}");
        }
        for path in ["bench/run.sh", "benches/a.rs", "src/parse.bench.ts", "bench_parse.py"] {
            assert!(is_benchmark_path(path), "{path}");
        }
        for path in
            ["src/latest.py", "contest.js", "src/testing.rs", "workbench.py", "src/spec.ts", "test.go"]
        {
            assert!(!is_test_path(path) && !is_benchmark_path(path) && !is_test_config(path), "{path}");
        }
    }
}
