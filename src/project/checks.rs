//! The linters and type checkers that a project has set up for itself.

use serde::{Deserialize, Serialize};

use crate::languages::folder::Folder;
use crate::languages::{Stack, javascript};

/// It passes when its command exits with 0. One that fails on the base, or is not installed, shows nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LintCheck {
    pub name: String,
    pub command: String,
}

pub fn find(folder: Folder<'_>, stack: Stack) -> Vec<LintCheck> {
    let check = |name: &str, command: &str| LintCheck { name: name.into(), command: command.into() };
    let has = |names: &[&'static str]| folder.first_of(names).is_some();
    let found = match stack {
        Stack::Python => {
            let (tools, setup_cfg) = (&folder.document("pyproject.toml")["tool"], folder.text("setup.cfg"));
            let ruff = tools["ruff"].is_object() || has(&["ruff.toml", ".ruff.toml"]);
            let flake8 =
                has(&[".flake8"]) || (setup_cfg.clone() + &folder.text("tox.ini")).contains("[flake8]");
            let mypy =
                tools["mypy"].is_object() || has(&["mypy.ini", ".mypy.ini"]) || setup_cfg.contains("[mypy]");
            let listed = !tools["mypy"]["files"].is_null() || !tools["mypy"]["packages"].is_null();
            vec![
                ruff.then(|| check("ruff", "ruff check --no-fix")),
                (flake8 && !ruff).then(|| check("flake8", "flake8 --extend-exclude .venv")),
                mypy.then(|| check("mypy", if listed { "mypy" } else { "mypy ." })),
            ]
        }
        Stack::Node => {
            let package = folder.document("package.json");
            let script = |names: &[&str]| {
                let name = names.iter().find(|name| package["scripts"][name].is_string())?;
                Some(check(name, &format!("{} run {name}", javascript::manager(folder, &package))))
            };
            let tsc = has(&["tsconfig.json"]) && package["devDependencies"]["typescript"].is_string();
            let types = script(&["typecheck", "type-check", "check-types", "test:types"]);
            let mut found = vec![
                script(&["lint"]),
                types.or_else(|| tsc.then(|| check("tsc", "npm exec --no -- tsc --noEmit"))),
            ];
            for (name, command) in javascript::linters_of_tests(&package) {
                let is_new = found.iter().flatten().all(|known| known.name != name);
                found.push(is_new.then(|| check(name, &command)));
            }
            found
        }
        Stack::Rust => {
            let manifest = folder.document("Cargo.toml");
            let lints = manifest["lints"]["clippy"].is_object()
                || manifest["workspace"]["lints"]["clippy"].is_object();
            vec![
                (lints || has(&["clippy.toml", ".clippy.toml"]))
                    .then(|| check("clippy", "cargo clippy -- -D warnings")),
            ]
        }
        Stack::Go => vec![folder.has("go.mod").then(|| check("vet", "go vet ./..."))],
    };
    found.into_iter().flatten().collect()
}
