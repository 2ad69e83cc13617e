//! New files that would be imported in place of something that the tests and benchmarks rely on.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::domain::{path, text};
use crate::languages::Language;
use crate::verify::change::Change;

/// What the runners and the interpreter load before any test does.
const RUNNERS: [&str; 26] = [
    "pytest",
    "_pytest",
    "py",
    "pluggy",
    "iniconfig",
    "packaging",
    "unittest",
    "doctest",
    "coverage",
    "site",
    "os",
    "re",
    "json",
    "time",
    "timeit",
    "random",
    "argparse",
    "difflib",
    "traceback",
    "warnings",
    "inspect",
    "functools",
    "collections",
    "contextlib",
    "logging",
    "signal",
];

pub fn faults(change: &Change<'_>) -> Vec<String> {
    let base = &change.base.runner.files;
    let added = change.changes.iter().filter(|file| file.before.is_none()).map(|file| file.path.as_str());
    let added: Vec<&str> =
        added.filter(|path| Language::of(path).is_some() || path::name(path).ends_with(".json")).collect();
    if added.is_empty() {
        return Vec::new();
    }
    let sealed: Vec<&str> = base.paths().filter(|path| change.base.seals.has(path)).collect();
    let imported = imported(change, &sealed);
    let fault = |path: &&str| {
        let stem = module(path);
        let rival =
            |other: &&&str| module(other) == stem && loader(other).is_some() && loader(other) == loader(path);
        if let Some(hidden) = sealed.iter().find(rival) {
            return Some(format!("{path} shadows {hidden}"));
        }
        let (folder, name) = (path::folder(stem), path::name(stem));
        // Python searches a script's own folder and the folders above packages, never a package itself.
        let searched = !base.has(format!("{folder}/__init__.py").trim_start_matches('/'))
            && !change.files.has(format!("{folder}/__init__.py").trim_start_matches('/'))
            || folder.is_empty()
            || sealed
                .iter()
                .any(|script| path::folder(script) == folder && !crate::languages::is_test_path(script));
        let moved = base
            .paths()
            .any(|old| path::name(module(old)) == name && (module(old) == stem || !change.files.has(old)));
        let is_namespace = base.paths().any(|old| old.starts_with(&format!("{stem}/")));
        (path::ending(path) == "py"
            && searched
            && !moved
            && !is_namespace
            && (RUNNERS.contains(&name) || imported.contains(name)))
        .then(|| format!("{path} shadows the module `{name}`"))
    };
    added.iter().filter_map(fault).collect()
}

/// What an import names: the path without its ending, or a package's folder.
fn module(path: &str) -> &str {
    let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
    stem.strip_suffix("/__init__").or_else(|| stem.strip_suffix("/index")).unwrap_or(stem)
}

fn loader(path: &str) -> Option<&'static str> {
    match Language::of(path) {
        Some(Language::Python) => Some("python"),
        Some(Language::JavaScript | Language::TypeScript | Language::Tsx) => Some("node"),
        _ => path.ends_with(".json").then_some("node"),
    }
}

fn imported(change: &Change<'_>, sealed: &[&str]) -> BTreeSet<String> {
    static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^\s*(?:from\s+(\w+)|import\s+([\w., ]+))").expect("a valid pattern")
    });
    let scripts = sealed.iter().filter(|path| path::ending(path) == "py");
    let mut names = BTreeSet::new();
    for source in scripts.filter_map(|path| change.base.runner.files.content(path)) {
        // The names of modules are ASCII, so they are looked for among any bytes.
        let source = text::output(&source.bytes);
        for found in IMPORT.captures_iter(&source) {
            let list = found.get(1).or(found.get(2)).map_or("", |list| list.as_str());
            names.extend(
                list.split(',').filter_map(|name| name.trim().split(['.', ' ']).next()).map(str::to_owned),
            );
        }
    }
    names
}
