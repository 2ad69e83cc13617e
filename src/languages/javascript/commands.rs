//! How a package is set up, built and tested: npm and pnpm; node:test, Jest, Vitest, Mocha and tape.

use serde_json::Value;

use super::scripts;
use crate::domain::text::quote;
use crate::languages::syntax::quotes_package;
use crate::languages::toolchain::manifest::{entries, select};
use crate::languages::toolchain::{DetectedCommands, Folder};
use crate::languages::{Language, is_test_path};

pub fn detect(folder: Folder<'_>) -> DetectedCommands {
    let package = folder.document("package.json");
    let manager = manager(folder, &package);
    let run =
        |name: &str| if name == "test" { format!("{manager} test") } else { format!("{manager} run {name}") };
    let test = |name: &str| {
        scripts::without_linters(&package, name).map_or_else(|| run(name), |(_, rest)| as_script(&rest))
    };
    let uses_node_test = || {
        let mut tests = folder.paths().filter(|path| is_test_path(path) && Language::of(path).is_some());
        tests.any(|path| folder.text(path).contains("node:test")).then(|| "node --test".to_owned())
    };
    DetectedCommands {
        setup: setup(folder, &package),
        build: script(folder, &package, "build").filter(|_| is_built(folder, &package)).map(|_| run("build")),
        test: test_script(folder, &package).map(test).or_else(uses_node_test),
        ..DetectedCommands::default()
    }
}

fn script<'p>(folder: Folder<'_>, package: &'p Value, name: &str) -> Option<&'p str> {
    let script = package["scripts"][name].as_str();
    script.filter(|script| !script.contains("no test specified") && !only_delegates(folder, script))
}

fn test_script(folder: Folder<'_>, package: &Value) -> Option<&'static str> {
    scripts::TESTS.into_iter().find(|name| script(folder, package, name).is_some())
}

fn as_script(command: &str) -> String {
    format!("npm exec -c {}", quote(command))
}

/// The linters that were taken out of the test script, each as its name and a command.
pub fn linters_of_tests<'p>(folder: Folder<'_>, package: &'p Value) -> Vec<(&'p str, String)> {
    let name = test_script(folder, package);
    let (linters, _) = name.and_then(|name| scripts::without_linters(package, name)).unwrap_or_default();
    let named = |command| match str::split_once(command, ' ') {
        Some(("npm" | "pnpm" | "yarn", rest)) => rest.rsplit(' ').next().unwrap_or(rest),
        first => first.map_or(command, |(program, _)| program),
    };
    linters.into_iter().map(|command| (named(command), as_script(command))).collect()
}

/// Installs only what the package and its tests load, for when a tool that no test needs cannot be installed.
pub fn lean_setup(folder: Folder<'_>, commands: &str) -> Option<String> {
    let package = folder.document("package.json");
    (package["workspaces"].is_null() && manager(folder, &package) == "npm").then_some(())?;
    let words = scripts::words(&package, commands);
    let is_loaded = |path: &&str| Language::of(path).is_some() && is_test_path(path);
    let tests: String = folder.paths().filter(is_loaded).map(|path| folder.text(path)).collect();
    let is_used = |name: &str| {
        words
            .iter()
            .any(|word| word.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
            || (words.contains("tsc") && (name == "typescript" || name.starts_with("@types/")))
            || quotes_package(&tests, name)
    };
    let (used, unused): (Vec<_>, Vec<_>) =
        entries(&package["devDependencies"]).partition(|(name, _)| is_used(name));
    let wanted = entries(&package["dependencies"]).chain(used);
    let wanted: Vec<String> =
        wanted.filter_map(|(name, range)| Some(quote(&format!("{name}@{}", range.as_str()?)))).collect();
    // In the package's own folder, npm would look all the others up as well.
    (!unused.is_empty() && !wanted.is_empty())
        .then(|| format!("npm install --prefix ~/lean {} && ln -s ~/lean/node_modules .", wanted.join(" ")))
}

/// Whether a workspace's script just runs those of its members, which alma does one by one.
fn only_delegates(folder: Folder<'_>, script: &str) -> bool {
    let signs = [
        "--workspaces",
        "-ws",
        "--ws",
        "-r",
        "--recursive",
        "--filter",
        "workspaces",
        "turbo",
        "lerna",
        "nx",
    ];
    let is_manager =
        script.split(' ').any(|word| ["npm", "pnpm", "yarn", "turbo", "lerna", "nx"].contains(&word));
    folder.inner().next().is_some()
        && is_manager
        && script.split([' ', '=']).any(|word| signs.contains(&word))
}

pub fn manager(folder: Folder<'_>, package: &Value) -> &'static str {
    let named =
        |name: &str| package["packageManager"].as_str().is_some_and(|manager| manager.starts_with(name));
    if named("pnpm") || folder.has("pnpm-lock.yaml") || folder.files.has("pnpm-workspace.yaml") {
        "pnpm"
    } else {
        "npm"
    }
}

fn setup(folder: Folder<'_>, package: &Value) -> Option<String> {
    if manager(folder, package) == "pnpm" {
        let pinned = package["packageManager"]
            .as_str()
            .and_then(|manager| manager.strip_prefix("pnpm@")?.split('+').next());
        let lockfile = folder.text("pnpm-lock.yaml");
        let by_lockfile = match lockfile.lines().next().unwrap_or_default() {
            first if first.contains(" 5.") || first.contains("'5.") => "7",
            first if first.contains("'6.") => "8",
            _ => "10",
        };
        let version = quote(&format!("pnpm@{}", pinned.unwrap_or(by_lockfile)));
        let frozen = if lockfile.is_empty() { "" } else { " --frozen-lockfile" };
        return Some(format!("npm install --global --prefix ~/.local {version} && pnpm install{frozen}"));
    }
    let has_dependencies =
        entries(package).any(|(key, table)| key.ends_with("ependencies") && entries(table).next().is_some());
    let calls_yarn = entries(&package["scripts"])
        .any(|(_, script)| script.as_str().is_some_and(|it| it.split(' ').any(|word| word == "yarn")));
    let yarn = if calls_yarn { "npm install --global --prefix ~/.local yarn@1 && " } else { "" };
    match folder.first_of(&["package-lock.json", "npm-shrinkwrap.json"]) {
        _ if !has_dependencies && package["workspaces"].is_null() => None,
        // `npm ci` refuses a lockfile that has fallen behind its manifest, as many have.
        Some(_) => Some(format!("{yarn}npm install --no-save")),
        None => Some(format!("{yarn}npm install --no-package-lock")),
    }
}

/// Whether the package's entry points are made by its build, so that a change shows only after one.
fn is_built(folder: Folder<'_>, package: &Value) -> bool {
    let keys = ["main", "module", "exports", "exports.*", "exports.*.*", "exports.*.*.*"];
    let mut entries =
        keys.iter().flat_map(|key| select(package, key)).filter_map(|(_, value)| value.as_str());
    let has_source = folder.paths().any(|path| path.starts_with("src/") || path.starts_with("source/"));
    entries.any(|entry| {
        let entry = entry.trim_start_matches("./");
        let missing = !entry.contains('*') && !folder.paths().any(|path| path.starts_with(entry));
        missing || (has_source && ["dist/", "build/", "out/"].iter().any(|built| entry.starts_with(built)))
    })
}
