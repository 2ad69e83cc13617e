//! What the manifests declare, against what the code imports.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::facts::ImportTime;
use super::graph::Graph;
use super::structure::finding;
use super::{Source, standard};
use crate::domain::{Finding, path};
use crate::languages::{self, FileRole, Language, Stack, syntax};

/// Python distributions that are imported under an unrelated name.
const IMPORTED_AS: [(&str, &str); 12] = [
    ("pillow", "pil"),
    ("beautifulsoup4", "bs4"),
    ("scikitlearn", "sklearn"),
    ("scikitimage", "skimage"),
    ("opencvpython", "cv2"),
    ("setuptools", "pkgresources"),
    ("pycryptodome", "crypto"),
    ("protobuf", "google"),
    ("pymongo", "bson"),
    ("mysqlclient", "mysqldb"),
    ("pymupdf", "fitz"),
    ("pytest", "py"),
];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Dependencies {
    pub manifests: Vec<String>,
    pub declared: usize,
    pub unused: Vec<String>,
    pub undeclared: Vec<String>,
    /// How many steps the farthest package of a lockfile lies from the project. `None` without one.
    pub depth: Option<usize>,
    /// `None` when osv-scanner did not run.
    pub vulnerabilities: Option<usize>,
}

/// The manifests of one language in one folder.
#[derive(Default)]
struct Package<'a> {
    declared: BTreeSet<String>,
    /// Those that only the code can have a use for, with the manifest and line that ask for them.
    needed: Vec<(String, &'a str, u32)>,
    /// Each imported name, and the first place that cannot do without it.
    imported: BTreeMap<String, Option<(&'a str, u32)>>,
}

/// The language of a manifest, and the folder of the package that it describes.
fn package_of(path: &str) -> Option<(Language, &str)> {
    let folder = path::prefix_and_name(path).0;
    Some((Stack::of_manifest(path)?.language(), folder.strip_suffix("requirements/").unwrap_or(folder)))
}

pub fn survey(source: &Source, graph: &Graph<'_>) -> (Dependencies, Vec<Finding>) {
    let mut packages: BTreeMap<(Language, &str), Package<'_>> = BTreeMap::new();
    let mut survey = Dependencies::default();
    for (path, key) in source.paths().filter_map(|path| Some((path, package_of(path)?))) {
        if let Some(text) = source.text(path).filter(|_| FileRole::of(path, "") == FileRole::Product) {
            let package = packages.entry(key).or_default();
            let declared = languages::dependencies(path, &text);
            package
                .needed
                .extend(needed(path, &text, &declared).into_iter().map(|(name, line)| (name, path, line)));
            package.declared.extend(declared.into_keys());
            survey.manifests.push(path.to_owned());
        }
    }
    note_imports(graph, &mut packages);
    let mut findings = Vec::new();
    for ((language, folder), package) in &packages {
        survey.declared += package.declared.len();
        let is_imported =
            |name: &str| package.imported.keys().any(|module| provides(*language, name, module));
        // A module that is loaded by name, or by a script with no ending, still has that name in the code.
        let is_named = |name: &str| {
            let is_code = |path: &&str| graph.modules.contains_key(path) || !path::name(path).contains('.');
            let code = source.paths().filter(|path| path.starts_with(folder)).filter(is_code);
            code.filter_map(|path| source.text(path))
                .any(|text| text.contains(&format!("'{name}")) || text.contains(&format!("\"{name}")))
        };
        let unseen = |path: &str| {
            path.starts_with(folder) && Language::of(path).is_some() && !graph.modules.contains_key(path)
        };
        let all_read = !source.paths().any(|path| unseen(path) && !crate::languages::role::is_vendored(path));
        for (name, path, line) in
            package.needed.iter().filter(|(name, ..)| all_read && !is_imported(name) && !is_named(name))
        {
            findings.push(finding(
                "unused-dependency",
                path,
                *line,
                &format!("Nothing imports `{name}`"),
                name,
            ));
            survey.unused.push(name.clone());
        }
        let around =
            packages.iter().filter(|((other, outer), _)| other == language && folder.starts_with(outer));
        let declared: Vec<&String> = around.flat_map(|(_, package)| &package.declared).collect();
        for (module, (path, line)) in
            package.imported.iter().filter_map(|(module, place)| Some((module, (*place)?)))
        {
            if !declared.is_empty() && !declared.iter().any(|name| provides(*language, name, module)) {
                let message = format!("`{module}` is imported, and no manifest declares it");
                findings.push(finding("undeclared-dependency", path, line, &message, module));
                survey.undeclared.push(module.clone());
            }
        }
    }
    survey.depth = source
        .paths()
        .filter(|path| !crate::languages::role::is_vendored(path))
        .filter_map(|path| depth(source, path))
        .max();
    (survey, findings)
}

fn note_imports<'a>(graph: &Graph<'a>, packages: &mut BTreeMap<(Language, &'a str), Package<'a>>) {
    let own: BTreeSet<&str> = graph.modules.keys().flat_map(|path| path.split(['/', '.'])).collect();
    for (path, module) in &graph.modules {
        let language =
            Language::of(path).filter(|it| matches!(it, Language::Python | Language::Rust | Language::Go));
        let language = language.unwrap_or(Language::JavaScript);
        let outside = module
            .imports
            .iter()
            .filter(|(import, target)| target.is_none() && !import.module.starts_with('.'));
        // The compilers of Rust and Go refuse what is not declared.
        let checked =
            matches!(language, Language::Python | Language::JavaScript) && module.role == FileRole::Product;
        let is_extra = path
            .split('/')
            .any(|part| part.starts_with("doc") || part.starts_with("example") || part == "setup.py");
        let named = outside.map(|(import, _)| {
            let (name, written) = (package_name(language, &import.module), &import.module);
            let vital =
                checked && !is_extra && import.time == ImportTime::Load && !standard::has(language, written);
            let foreign =
                !own.contains(name) && name.trim_start_matches('@').starts_with(char::is_alphabetic);
            (name, (vital && foreign).then_some((*path, import.line)))
        });
        let named: Vec<_> =
            named.chain(module.facts.roots.iter().map(|root| (root.as_str(), None))).collect();
        let holders: Vec<&str> =
            path::prefixes(path).filter(|folder| packages.contains_key(&(language, *folder))).collect();
        for (index, folder) in holders.into_iter().enumerate() {
            let imported = &mut packages.entry((language, folder)).or_default().imported;
            for (name, place) in &named {
                let known = imported.entry((*name).to_owned()).or_default();
                *known = known.or(place.filter(|_| index == 0));
            }
        }
    }
}

fn package_name(language: Language, module: &str) -> &str {
    match language {
        Language::Go => module,
        Language::JavaScript => {
            let end = module.match_indices('/').nth(usize::from(module.starts_with('@')));
            end.map_or(module, |(at, _)| &module[..at])
        }
        _ => module.split('.').next().unwrap_or(module),
    }
}

fn provides(language: Language, declared: &str, module: &str) -> bool {
    let plain = |name: &str| name.to_lowercase().replace(['-', '_', '.'], "");
    match language {
        Language::Go => module.starts_with(declared),
        Language::JavaScript => declared.trim_start_matches("@types/") == module,
        Language::Rust => plain(declared) == plain(module),
        _ => {
            let (declared, module) = (plain(declared), plain(module));
            declared.contains(&module)
                || module.contains(&declared)
                || IMPORTED_AS.contains(&(&declared, &module))
        }
    }
}

/// Dependencies of the running code. Tools, and packages that are there for a feature or a binary, are left out.
fn needed(path: &str, text: &str, declared: &BTreeMap<String, String>) -> Vec<(String, u32)> {
    let document = languages::document(path, text);
    let is_needed = |name: &str| match path::name(path) {
        "package.json" => {
            !document["dependencies"][name].is_null() && !name.starts_with("@types/") && name != "tslib"
        }
        "Cargo.toml" => document["dependencies"][name].is_string() && !name.ends_with("-sys"),
        "go.mod" => text.lines().any(|line| line.contains(name) && !line.contains("// indirect")),
        "pyproject.toml" => {
            let listed = document["project"]["dependencies"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str);
            listed.into_iter().any(|it| it.to_lowercase().starts_with(name))
        }
        _ => false,
    };
    // A second mention is a script or a setting that uses it.
    let lone = declared.keys().filter(|name| is_needed(name) && syntax::mentions(text, name) == 1);
    lone.filter_map(|name| {
        Some((name.clone(), text.lines().position(|line| line.contains(name.as_str()))? as u32 + 1))
    })
    .collect()
}

fn depth(source: &Source, path: &str) -> Option<usize> {
    matches!(path::name(path), "package-lock.json" | "Cargo.lock" | "uv.lock" | "poetry.lock")
        .then_some(())?;
    let lock = languages::document(path, &source.text(path)?);
    let npm = lock["packages"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, it)| (key.rsplit("node_modules/").next(), it));
    let others = lock["package"].as_array().into_iter().flatten().map(|it| (it["name"].as_str(), it));
    let mut needs: HashMap<&str, Vec<&str>> = HashMap::new();
    for (name, package) in npm.chain(others) {
        let listed = package["dependencies"].as_array().into_iter().flatten();
        let listed = listed.filter_map(|it| it.as_str().or(it["name"].as_str())?.split(' ').next());
        let keyed = ["dependencies", "devDependencies"]
            .into_iter()
            .filter_map(|key| package[key].as_object())
            .flatten();
        needs.entry(name?).or_default().extend(listed.chain(keyed.map(|(name, _)| name.as_str())));
    }
    let wanted: BTreeSet<&str> = needs.values().flatten().copied().collect();
    let mut level: BTreeSet<&str> = needs.keys().copied().filter(|name| !wanted.contains(name)).collect();
    // Poetry's lockfile leaves the project itself out.
    let mut depth = usize::from(path.ends_with("poetry.lock"));
    loop {
        let next: Vec<&str> = level.iter().filter_map(|name| needs.remove(name)).flatten().collect();
        level = next.into_iter().filter(|name| needs.contains_key(name)).collect();
        if level.is_empty() {
            return Some(depth);
        }
        depth += 1;
    }
}
