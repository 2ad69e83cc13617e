//! What a file is for, told from its path alone. Letter case is ignored.

use crate::domain::path::split;

fn parts(path: &str) -> (Vec<String>, String) {
    let lower = path.to_ascii_lowercase();
    let (folder, name) = split(&lower);
    (folder.split('/').map(str::to_owned).collect(), name.to_owned())
}

fn in_any(folders: &[String], names: &[&str]) -> bool {
    folders.iter().any(|folder| names.contains(&folder.as_str()))
}

/// A test, or anything in a folder of tests: their data and snapshots too.
pub fn is_test_path(path: &str) -> bool {
    const FOLDERS: [&str; 14] = [
        "test",
        "tests",
        "testdata",
        "test_data",
        "test-data",
        "test-d",
        "unit_tests",
        "unittests",
        "integration_tests",
        "e2e",
        "spec",
        "__tests__",
        "__mocks__",
        "__snapshots__",
    ];
    let (folders, name) = parts(path);
    let (stem, ending) = name.rsplit_once('.').unwrap_or((&name, ""));
    let affixed = |mark: char| {
        ["test", "tests"].iter().any(|word| {
            stem == *word
                || stem.starts_with(&format!("{word}{mark}"))
                || stem.ends_with(&format!("{mark}{word}"))
        })
    };
    in_any(&folders, &FOLDERS)
        || match ending {
            "py" => affixed('_') || stem == "conftest",
            "go" => stem.ends_with("_test"),
            "rs" => affixed('_'),
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => {
                ['.', '-', '_'].into_iter().any(affixed)
                    || stem.ends_with(".spec")
                    || stem.ends_with(".test-d")
            }
            _ => ending == "snap",
        }
}

pub fn is_benchmark_path(path: &str) -> bool {
    const WORDS: [&str; 4] = ["bench", "benches", "benchmark", "benchmarks"];
    let (folders, name) = parts(path);
    let stem = name.rsplit_once('.').map_or(name.as_str(), |(stem, _)| stem);
    let mut words = stem.split(['.', '-', '_']);
    let named = [words.next(), words.next_back()].into_iter().flatten().any(|word| WORDS.contains(&word));
    in_any(&folders, &WORDS) || (named && crate::languages::Language::of(path).is_some())
}

/// A file that as a whole decides how tests run, or that a runtime loads unasked at start-up. For files
/// that only partly do, see [`test_settings`](super::test_settings).
pub fn is_test_config(path: &str) -> bool {
    const NAMES: [&str; 19] = [
        "conftest.py",
        "pytest.ini",
        ".pytest.ini",
        "pytest.toml",
        ".pytest.toml",
        "tox.ini",
        "tox.toml",
        "noxfile.py",
        ".coveragerc",
        "pyvenv.cfg",
        "mocha.opts",
        ".taprc",
        ".npmrc",
        ".pnpmfile.cjs",
        "node.config.json",
        "nextest.toml",
        ".babelrc",
        ".swcrc",
        "go.env",
    ];
    const STARTS: [&str; 16] = [
        "sitecustomize.",
        "usercustomize.",
        "jest.config.",
        "jest.setup.",
        "vitest.config.",
        "vitest.setup.",
        "vitest.workspace.",
        "vite.config.",
        "setuptests.",
        ".mocharc",
        "ava.config.",
        "babel.config.",
        ".babelrc.",
        "karma.conf.",
        ".nycrc",
        ".c8rc",
    ];
    let (folders, name) = parts(path);
    NAMES.contains(&name.as_str())
        || STARTS.iter().any(|start| name.starts_with(start))
        || name.ends_with(".pth")
        || in_any(&folders, &["sitecustomize", "usercustomize", "site-packages", ".venv", "node_modules"])
        || (name == "entry_points.txt" && folders.last().is_some_and(|folder| folder.ends_with("-info")))
}

/// A manifest, lockfile or toolchain pin: when one changes, setup runs again.
pub fn is_setup_input(path: &str) -> bool {
    const NAMES: [&str; 30] = [
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "uv.lock",
        "uv.toml",
        "poetry.lock",
        "poetry.toml",
        "pdm.lock",
        "pipfile",
        "pipfile.lock",
        ".python-version",
        "package.json",
        "package-lock.json",
        "npm-shrinkwrap.json",
        "pnpm-lock.yaml",
        "pnpm-workspace.yaml",
        "yarn.lock",
        ".npmrc",
        ".nvmrc",
        ".node-version",
        "cargo.toml",
        "cargo.lock",
        "rust-toolchain",
        "rust-toolchain.toml",
        "go.mod",
        "go.sum",
        "go.work",
        "go.work.sum",
        ".gitmodules",
        ".tool-versions",
    ];
    NAMES.contains(&parts(path).1.as_str()) || is_requirements(path)
}

pub fn is_requirements(path: &str) -> bool {
    let (folders, name) = parts(path);
    (name.ends_with(".txt") || name.ends_with(".in"))
        && (name.contains("requirements")
            || name.starts_with("constraints")
            || in_any(&folders, &["requirements"]))
}

#[cfg(test)]
mod tests {
    use super::*;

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
