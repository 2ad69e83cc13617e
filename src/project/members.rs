//! The packages of a Cargo, npm, pnpm, uv or Go workspace, and which of them use which.

use std::collections::BTreeSet;

use globset::GlobBuilder;
use serde_json::Value;

use crate::domain::path::{join, resolve, split};
use crate::languages::folder::Folder;
use crate::languages::manifest::{dependencies, select, strings};
use crate::languages::python::requirements;
use crate::languages::{Stack, go};

/// The folders that the root's manifests list as members, without the root.
pub fn listed(root: Folder<'_>) -> BTreeSet<String> {
    let (cargo, package, pyproject) =
        (root.document("Cargo.toml"), root.document("package.json"), root.document("pyproject.toml"));
    let pnpm: Value = serde_saphyr::from_str(&root.text("pnpm-workspace.yaml")).unwrap_or_default();
    let table = |workspace: &Value| -> Vec<String> {
        let excluded = strings(&workspace["exclude"]).map(|pattern| format!("!{pattern}"));
        strings(&workspace["members"]).map(str::to_owned).chain(excluded).collect()
    };
    let mut crates = table(&cargo["workspace"]);
    if cargo["workspace"].is_object() {
        crates.extend(used_by_path(root, matching(root, "Cargo.toml", &crates)));
    }
    let npm = [&package["workspaces"], &package["workspaces"]["packages"], &pnpm["packages"]];
    let go_work = root.text("go.work");
    [
        ("Cargo.toml", crates),
        ("package.json", npm.into_iter().flat_map(strings).map(str::to_owned).collect()),
        ("pyproject.toml", table(&pyproject["tool"]["uv"]["workspace"])),
        ("go.mod", go::directives(&go_work, "use").concat().into_iter().map(str::to_owned).collect()),
    ]
    .iter()
    .flat_map(|(manifest, patterns)| matching(root, manifest, patterns))
    .collect()
}

/// Cargo makes a member of whatever the root or another member depends on by path.
fn used_by_path(root: Folder<'_>, members: Vec<String>) -> BTreeSet<String> {
    let (mut found, mut pending) = (BTreeSet::new(), [vec![String::new()], members].concat());
    while let Some(folder) = pending.pop() {
        let manifest = root.document(&join(&folder, "Cargo.toml"));
        let written =
            ["*.*.path", "workspace.dependencies.*.path"].into_iter().flat_map(|key| select(&manifest, key));
        let used = written.filter_map(|(_, path)| resolve(&folder, path.as_str()?));
        pending.extend(used.filter(|path| found.insert(path.clone())));
    }
    found
}

fn matching(root: Folder<'_>, manifest: &str, patterns: &[String]) -> Vec<String> {
    let compile = |pattern: &str| {
        let glob = GlobBuilder::new(pattern.trim_start_matches("./").trim_end_matches('/'))
            .literal_separator(true)
            .build();
        glob.ok().map(|glob| glob.compile_matcher())
    };
    let excluded: Vec<_> =
        patterns.iter().filter_map(|pattern| compile(pattern.strip_prefix('!')?)).collect();
    let included: Vec<_> = patterns
        .iter()
        .filter(|pattern| !pattern.starts_with('!'))
        .filter_map(|pattern| compile(pattern))
        .collect();
    let folders = root.paths().map(split).filter(|(folder, name)| *name == manifest && !folder.is_empty());
    folders
        .map(|(folder, _)| folder.to_owned())
        .filter(|folder| {
            included.iter().any(|glob| glob.is_match(folder)) && !folder.contains("node_modules")
        })
        .filter(|folder| !excluded.iter().any(|glob| glob.is_match(folder)))
        .collect()
}

/// The names that a folder's package goes by, and those that it asks for.
pub struct PackageNames {
    pub own: BTreeSet<(Stack, String)>,
    pub used: BTreeSet<(Stack, String)>,
}

impl PackageNames {
    pub fn of(folder: Folder<'_>) -> Self {
        let (cargo, pyproject, go_mod) =
            (folder.document("Cargo.toml"), folder.document("pyproject.toml"), folder.text("go.mod"));
        let python = pyproject["project"]["name"].as_str().or(pyproject["tool"]["poetry"]["name"].as_str());
        let own = [
            (Stack::Rust, cargo["package"]["name"].as_str().map(str::to_owned)),
            (Stack::Node, folder.document("package.json")["name"].as_str().map(str::to_owned)),
            (Stack::Python, python.map(requirements::name)),
            (Stack::Go, go::directives(&go_mod, "module").concat().first().map(|name| (*name).to_owned())),
        ];
        let mut used = BTreeSet::new();
        for stack in Stack::ALL {
            for manifest in stack.manifests() {
                used.extend(
                    dependencies(manifest, &folder.text(manifest)).into_keys().map(|name| (stack, name)),
                );
            }
        }
        // A crate may be known by another name, given in its user's manifest or in the workspace's.
        let workspace = Folder::root(folder.files).document("Cargo.toml");
        let renamed = [
            (&cargo, "*.*.package"),
            (&cargo, "target.*.*.*.package"),
            (&workspace, "workspace.dependencies.*.package"),
        ];
        for (path, name) in renamed.into_iter().flat_map(|(manifest, key)| select(manifest, key)) {
            if used.contains(&(Stack::Rust, path[path.len() - 2].to_owned())) {
                used.extend(name.as_str().map(|name| (Stack::Rust, name.to_owned())));
            }
        }
        Self { own: own.into_iter().filter_map(|(stack, name)| Some((stack, name?))).collect(), used }
    }

    /// A workspace lets its packages import each other undeclared, so their source is asked too.
    pub fn imported(folder: Folder<'_>, wanted: &BTreeSet<(Stack, String)>) -> BTreeSet<(Stack, String)> {
        let mut found = BTreeSet::new();
        for path in folder.paths() {
            let stack =
                crate::languages::Language::of(path).map(Stack::of).filter(|stack| *stack != Stack::Rust);
            let Some(stack) = stack.filter(|stack| wanted.iter().any(|name| name.0 == *stack)) else {
                continue;
            };
            let source = folder.files.text(&join(folder.path, path)).unwrap_or_default();
            let mentioned: BTreeSet<String> = if stack == Stack::Python {
                let imports = source.lines().filter_map(|line| {
                    line.trim_start().strip_prefix("import ").or(line.trim_start().strip_prefix("from "))
                });
                imports
                    .filter_map(|rest| rest.split([' ', '.', ',']).next())
                    .map(requirements::name)
                    .collect()
            } else {
                let quoted = source.lines().filter(|line| {
                    stack == Stack::Go || ["from", "import", "require"].iter().any(|word| line.contains(word))
                });
                let quoted = quoted.flat_map(|line| line.split(['"', '\'']).skip(1).step_by(2));
                quoted
                    .flat_map(|path| path.match_indices('/').map(|(at, _)| &path[..at]).chain([path]))
                    .map(str::to_owned)
                    .collect()
            };
            found
                .extend(mentioned.into_iter().map(|name| (stack, name)).filter(|name| wanted.contains(name)));
        }
        found
    }
}
