//! Ruff, Flake8, mypy and Black.

use serde_json::Value;

use crate::languages::toolchain::{Folder, LintCheck, LintMessage, Linter};

pub const RUFF: Linter = Linter {
    name: "ruff",
    is_set_up: |_, checks, _| checks.iter().any(|check| check.name == "ruff"),
    report: |_| "ruff check --no-fix --no-cache --output-format json".into(),
    fix: Some(|paths| format!("ruff check --fix --no-unsafe-fixes --no-cache {paths}")),
    read: |finished| {
        let report: Vec<Value> = serde_json::from_slice(&finished.stdout).ok()?;
        let safe = report.iter().filter(|it| it["fix"]["applicability"] == "safe");
        let rows = safe.map(|it| [&it["filename"], &it["location"]["row"], &it["code"], &it["message"]]);
        Some(rows.filter_map(LintMessage::from_json).collect())
    },
};

/// Each is named after its package.
pub fn checks(folder: Folder<'_>) -> Vec<LintCheck> {
    let has = |names| folder.first_of(names).is_some();
    let (tools, setup_cfg) = (&folder.document("pyproject.toml")["tool"], folder.text("setup.cfg"));
    let ruff = tools["ruff"].is_object() || has(&["ruff.toml", ".ruff.toml"]);
    let flake8 = has(&[".flake8"]) || (setup_cfg.clone() + &folder.text("tox.ini")).contains("[flake8]");
    let mypy = tools["mypy"].is_object() || has(&["mypy.ini", ".mypy.ini"]) || setup_cfg.contains("[mypy]");
    let listed = !tools["mypy"]["files"].is_null() || !tools["mypy"]["packages"].is_null();
    let each = [
        (ruff, "ruff", "ruff check --no-fix"),
        (flake8 && !ruff, "flake8", "flake8 --extend-exclude .venv"),
        (mypy, "mypy", if listed { "mypy" } else { "mypy ." }),
    ];
    each.into_iter().filter(|it| it.0).map(|(_, name, command)| LintCheck::new(name, command)).collect()
}

/// The name of its package and of its program.
pub fn formatter(folder: Folder<'_>) -> Option<&'static str> {
    let (tools, hooks) = (&folder.document("pyproject.toml")["tool"], folder.text(".pre-commit-config.yaml"));
    let ruff_file = folder.text("ruff.toml") + &folder.text(".ruff.toml");
    if tools["ruff"]["format"].is_object() || hooks.contains("ruff-format") || ruff_file.contains("[format]")
    {
        return Some("ruff");
    }
    (tools["black"].is_object() || hooks.contains("id: black")).then_some("black")
}
