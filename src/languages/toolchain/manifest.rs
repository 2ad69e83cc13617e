//! What a manifest or a lockfile declares, and the means to read one.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use crate::languages::Stack;

#[derive(Default)]
pub struct Manifest {
    /// The name of its own package.
    pub name: Option<String>,
    /// For running, building or testing: each name, and the version or source asked for.
    pub dependencies: BTreeMap<String, String>,
    /// Those that only the running code can have a use for: no tools, and none for a feature or a binary.
    pub needed: BTreeSet<String>,
    /// The real names of the dependencies that it knows by another.
    pub renamed: BTreeMap<String, String>,
    /// The keys that decide how tests and benchmarks run.
    pub test_settings: BTreeMap<String, String>,
    /// Code that a package manager runs when it installs or builds the package, by key.
    pub install_scripts: BTreeMap<String, String>,
    /// In a lockfile, each package and those that it needs.
    pub locked: Vec<(String, Vec<String>)>,
}

impl Manifest {
    /// Empty for any other file.
    pub fn read(path: &str, text: &str) -> Self {
        Stack::all().find_map(|stack| stack.toolchain().manifest(path, text)).unwrap_or_default()
    }

    /// A file that as a whole is run on installing.
    pub fn script(name: &str, text: &str) -> Self {
        let script = (!text.is_empty()).then(|| (name.to_owned(), text.to_owned()));
        Self { install_scripts: script.into_iter().collect(), ..Self::default() }
    }

    /// The `[[package]]` tables of a TOML lockfile.
    pub fn toml_lock(text: &str) -> Self {
        let package = |package: &Value| {
            let needs = &package["dependencies"];
            let listed = items(needs).filter_map(|it| it.as_str().or(it["name"].as_str())?.split(' ').next());
            let needs = listed.chain(entries(needs).map(|(name, _)| name));
            Some((package["name"].as_str()?.to_owned(), needs.map(str::to_owned).collect()))
        };
        Self {
            locked: items(&document(".toml", text)["package"]).filter_map(package).collect(),
            ..Self::default()
        }
    }
}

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

/// A TOML or JSON file; null when it is broken.
pub fn document(path: &str, text: &str) -> Value {
    if path.ends_with(".json") { serde_json::from_str(text).ok() } else { toml::from_str(text).ok() }
        .unwrap_or_default()
}

/// The items of an array.
pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The strings of an array.
pub fn strings(value: &Value) -> impl Iterator<Item = &str> {
    items(value).filter_map(Value::as_str)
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

/// The values at some dotted keys, parted by spaces, as JSON.
pub fn pick(document: &Value, keys: &str) -> BTreeMap<String, String> {
    let found = keys.split_whitespace().flat_map(|key| select(document, key));
    found.map(|(path, value)| (path.join("."), value.to_string())).collect()
}

/// The entries of the tables at some dotted keys, parted by spaces.
pub fn listed(document: &Value, keys: &str) -> BTreeMap<String, String> {
    let tables = keys.split_whitespace().flat_map(|key| select(document, key));
    let written = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    tables
        .flat_map(|(_, table)| entries(table))
        .map(|(name, value)| (name.to_owned(), written(value)))
        .collect()
}

/// The patterns of a table with `members` and `exclude`, for [`Folder::members_matching`](super::Folder::members_matching).
pub fn member_patterns(workspace: &Value) -> Vec<String> {
    let excluded = strings(&workspace["exclude"]).map(|pattern| format!("!{pattern}"));
    strings(&workspace["members"]).map(str::to_owned).chain(excluded).collect()
}

/// The version in a file that holds nothing else, in lower case and without a prefix.
pub fn lone_version(text: &str, prefixes: &[&str]) -> Option<String> {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'))?;
    let word = line.split_whitespace().next()?.to_ascii_lowercase();
    let version = prefixes.iter().fold(word.as_str(), |rest, prefix| rest.trim_start_matches(prefix));
    let is_open = ["system", "stable", "latest", "current", ""].contains(&version);
    (!is_open).then(|| version.trim_end_matches(".x").to_owned())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn dependencies(path: &str, text: &str) -> BTreeMap<String, String> {
        Manifest::read(path, text).dependencies
    }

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
                    Vec::from_iter(
                        dependencies(path, &crate::domain::SourceText::decode(saved.as_bytes()).unwrap())
                            .into_keys()
                    )
                    .join(" "),
                    expected,
                    "{saved}"
                );
            }
        }
    }

    #[test]
    fn only_the_keys_for_tests_are_settings() {
        let settings = |path, text| Vec::from_iter(Manifest::read(path, text).test_settings.into_keys());
        assert_eq!(
            settings("pyproject.toml", "[project]\nname = 'a'\n[tool.pytest.ini_options]\naddopts = '-k a'"),
            ["tool.pytest"]
        );
        assert_eq!(
            settings("a/setup.cfg", "[metadata]\nname = a\n[tool:pytest]\nAddOpts: -k a\n  [b"),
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
