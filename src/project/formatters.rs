//! The formatter that a project has set up for itself.

use super::Project;
use super::fixers::{WITH_NODE_TOOLS, has_settings};
use crate::domain::path::within;
use crate::domain::text::quote;
use crate::git::Files;
use crate::languages::Language;
use crate::languages::folder::Folder;
use crate::sandbox::Step;

/// The name of its package and of its program.
pub fn python_formatter(folder: Folder<'_>) -> Option<&'static str> {
    let (tools, hooks) = (&folder.document("pyproject.toml")["tool"], folder.text(".pre-commit-config.yaml"));
    let ruff_file = folder.text("ruff.toml") + &folder.text(".ruff.toml");
    if tools["ruff"]["format"].is_object() || hooks.contains("ruff-format") || ruff_file.contains("[format]")
    {
        return Some("ruff");
    }
    (tools["black"].is_object() || hooks.contains("id: black")).then_some("black")
}

/// A step that formats `content` as the project would format the file at `path`, and prints the result.
pub fn format_step(project: &Project, files: &Files, path: &str, content: &[u8]) -> Option<Step> {
    let (folder, name) =
        (Folder { path: &project.folder, ..Folder::root(files) }, quote(within(&project.folder, path)?));
    let command = match Language::of(path)? {
        Language::Python => match python_formatter(folder)? {
            "ruff" => format!("ruff format --no-cache --stdin-filename={name}"),
            black => format!("{black} --quiet --stdin-filename={name} -"),
        },
        Language::Rust => {
            let edition =
                folder.document("Cargo.toml")["package"]["edition"].as_str().unwrap_or("2021").to_owned();
            format!("rustfmt --edition {}", quote(&edition))
        }
        Language::Go => "gofmt".into(),
        _ => {
            let is_set_up = has_settings(folder, &[".prettierrc", "prettier.config."])
                || !folder.document("package.json")["prettier"].is_null();
            is_set_up.then(|| format!("{WITH_NODE_TOOLS} prettier --stdin-filepath={name}"))?
        }
    };
    let mut step = project.bare_step(&format!("{command} < \"$ALMA_IN/unformatted\""));
    step.inputs.insert("unformatted".into(), content.to_vec());
    Some(step)
}
