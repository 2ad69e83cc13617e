//! What a manifest declares. Each reader takes a path and its text, and gives nothing for other files.

use std::collections::BTreeMap;

use serde_json::Value;

use super::paths::is_requirements;
use super::python::{ini, requirements};
use crate::domain::path::split;

/// A TOML or JSON file; null when it is broken.
pub fn document(path: &str, text: &str) -> Value {
    let text = text.trim_start_matches('\u{feff}');
    if path.ends_with(".json") { serde_json::from_str(text).ok() } else { toml::from_str(text).ok() }
        .unwrap_or_default()
}

/// The strings of an array.
pub fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// The entries of a table.
pub fn entries(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

/// The values at a dotted key, where `*` stands for any part, each with the parts that lead to it.
pub fn select<'a>(document: &'a Value, key: &str) -> Vec<(Vec<&'a str>, &'a Value)> {
    key.split('.').fold(vec![(Vec::new(), document)], |found, part| {
        let mut deeper = Vec::new();
        for (path, value) in found {
            let wanted = entries(value).filter(|(name, _)| part == "*" || part == *name);
            deeper.extend(wanted.map(|(name, inner)| ([path.as_slice(), &[name]].concat(), inner)));
        }
        deeper
    })
}

fn pick(document: &Value, keys: &[&str]) -> BTreeMap<String, String> {
    let found = keys.iter().flat_map(|key| select(document, key));
    found.map(|(path, value)| (path.join("."), value.to_string())).collect()
}

/// The keys of a mixed file that decide how tests and benchmarks run, with their values. Compare the maps
/// from before and after a patch; a missing file reads as an empty text.
pub fn test_settings(path: &str, text: &str) -> BTreeMap<String, String> {
    let keys: &[&str] = match split(path) {
        (_, "pyproject.toml") => &[
            "tool.pytest",
            "tool.coverage",
            "tool.tox",
            "tool.hatch.envs",
            "tool.pdm.scripts",
            "tool.poe",
            "project.entry-points.pytest11",
            "tool.poetry.plugins.pytest11",
        ],
        (_, "package.json") => &[
            "scripts.*",
            "jest",
            "mocha",
            "ava",
            "tap",
            "vitest",
            "babel",
            "nyc",
            "c8",
            "config",
            "workspaces",
        ],
        (_, "Cargo.toml") => &[
            "test",
            "bench",
            "lib.test",
            "lib.doctest",
            "lib.bench",
            "lib.harness",
            "package.autotests",
            "package.autobenches",
            "profile.test",
            "profile.bench",
            "profile.dev.debug-assertions",
            "profile.dev.overflow-checks",
            "workspace.members",
            "workspace.default-members",
            "workspace.exclude",
        ],
        (folder, "config.toml" | "config") if split(folder).1 == ".cargo" => &[
            "alias",
            "env",
            "target.*.runner",
            "build.rustc",
            "build.rustc-wrapper",
            "build.rustdoc",
            "build.rustc-workspace-wrapper",
        ],
        (_, "setup.cfg") => {
            let sealed = |key: &str| {
                ["tool:pytest.", "pytest.", "coverage:", "tox:", "testenv", "options.entry_points.pytest11"]
                    .iter()
                    .any(|start| key.starts_with(start))
            };
            return ini(text).into_iter().filter(|(key, _)| sealed(key)).collect();
        }
        (_, "setup.py") if text.contains("pytest11") => {
            let plugins =
                text.split("pytest11").skip(1).map(|rest| rest.split(']').next().unwrap_or_default());
            return BTreeMap::from([("pytest11".into(), plugins.collect())]);
        }
        _ => &[],
    };
    if keys.is_empty() { BTreeMap::new() } else { pick(&document(path, text), keys) }
}

/// Code that a package manager runs when it installs or builds the package, by key.
pub fn install_scripts(path: &str, text: &str) -> BTreeMap<String, String> {
    let keys: &[&str] = match split(path).1 {
        "setup.py" | "build.rs" | "hatch_build.py" | "binding.gyp" if !text.is_empty() => {
            return BTreeMap::from([(split(path).1.to_owned(), text.to_owned())]);
        }
        "package.json" => &[
            "scripts.preinstall",
            "scripts.install",
            "scripts.postinstall",
            "scripts.prepare",
            "scripts.preprepare",
            "scripts.postprepare",
            "scripts.prepublish",
        ],
        "pyproject.toml" => &[
            "build-system.build-backend",
            "build-system.backend-path",
            "tool.hatch.build.hooks",
            "tool.setuptools.cmdclass",
            "tool.poetry.build",
        ],
        "Cargo.toml" => &["package.build"],
        _ => return BTreeMap::new(),
    };
    pick(&document(path, text), keys)
}

/// Every declared dependency, for running, building or testing: its name, and the version or source asked for.
pub fn dependencies(path: &str, text: &str) -> BTreeMap<String, String> {
    let text = text.trim_start_matches('\u{feff}');
    let keys: &[&str] = match split(path).1 {
        "package.json" => {
            &["dependencies.*", "devDependencies.*", "peerDependencies.*", "optionalDependencies.*"]
        }
        "Cargo.toml" => &[
            "dependencies.*",
            "dev-dependencies.*",
            "build-dependencies.*",
            "workspace.dependencies.*",
            "target.*.dependencies.*",
            "target.*.dev-dependencies.*",
            "target.*.build-dependencies.*",
            "patch.*.*",
        ],
        "go.mod" => return super::go::requirements(text),
        name @ ("pyproject.toml" | "setup.py" | "setup.cfg") => {
            return requirements::Declared::read(name, text).all();
        }
        _ if is_requirements(path) => return requirements::by_name(requirements::lines(text)),
        _ => return BTreeMap::new(),
    };
    let document = document(path, text);
    let found = keys.iter().flat_map(|key| select(&document, key));
    found
        .filter_map(|(path, value)| {
            Some((
                (*path.last()?).to_owned(),
                value.as_str().map_or_else(|| value.to_string(), str::to_owned),
            ))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const MANIFESTS: [(&str, &str, &str); 8] = [
        ("setup.py", "needs = ['a']\nother = ['no']\nsetup(install_requires=needs)\n", "a"),
        (
            "pyproject.toml",
            "[project]\ndependencies = ['A_b>=1']\n[dependency-groups]\ndev = ['c[x]']\n",
            "a-b c",
        ),
        (
            "setup.cfg",
            "[options]\ninstall_requires =\n  a\n  b ; os_name == 'nt'\n[options.extras_require]\nx = c\n",
            "a b c",
        ),
        (
            "setup.py",
            "setup(install_requires=[\n 'a', # 'no'\n], extras_require={'x': [\"b[y]\"]}, classifiers=['no'])\n",
            "a b",
        ),
        (
            "requirements/dev.txt",
            "# no\na==1 \\\n --hash=sha256:0\ngit+https://b.test/b\n",
            "a git+https://b.test/b",
        ),
        (
            "web/package.json",
            "{\"dependencies\": {\"a\": \"1\"},\n\"devDependencies\": {\"@b/c\": \"2\"}}",
            "@b/c a",
        ),
        (
            "Cargo.toml",
            "[dependencies]\na = '1'\n[target.'cfg(unix)'.dev-dependencies]\nb = { path = 'b' }\n",
            "a b",
        ),
        ("go.mod", "module m\nrequire a v1.0.0\nrequire (\n\tb v2.0.0 // indirect\n)\n", "a b"),
    ];

    #[test]
    fn reads_dependencies_however_the_file_is_saved() {
        for (path, text, expected) in MANIFESTS {
            for saved in [text.to_owned(), format!("\u{feff}\r\n{}", text.replace('\n', "\r\n\r\n"))] {
                assert_eq!(
                    Vec::from_iter(dependencies(path, &saved).into_keys()).join(" "),
                    expected,
                    "{saved}"
                );
            }
        }
    }

    #[test]
    fn only_the_keys_for_tests_are_settings() {
        let settings = |path, text| Vec::from_iter(test_settings(path, text).into_keys());
        assert_eq!(
            settings("pyproject.toml", "[project]\nname = 'a'\n[tool.pytest.ini_options]\naddopts = '-k a'"),
            ["tool.pytest"]
        );
        assert_eq!(
            settings("a/setup.cfg", "[metadata]\nname = a\n[tool:pytest]\nAddOpts: -k a"),
            ["tool:pytest.addopts"]
        );
        assert_eq!(
            settings("Cargo.toml", "[lib]\ntest = false\n[profile.release]\nlto = true"),
            ["lib.test"]
        );
    }

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn damage_after_the_end_loses_at_most_the_whole_file(which in 0..MANIFESTS.len(), noise in "[ -~é\n\t]{0,16}") {
            let (path, text, _) = MANIFESTS[which];
            let (clean, damaged) = (dependencies(path, text), dependencies(path, &format!("{text}\n{noise}")));
            prop_assert!(damaged.is_empty() || clean.keys().all(|name| damaged.contains_key(name)));
        }
    }
}
