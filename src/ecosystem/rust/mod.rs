//! Rust: Cargo and its test harness.

use super::folder::Folder;
use super::stack::Recipe;

pub fn recipe(folder: Folder<'_>) -> Recipe {
    if !folder.has("Cargo.toml") {
        return Recipe::default();
    }
    let all =
        if folder.document("Cargo.toml")["workspace"]["members"].is_array() { " --workspace" } else { "" };
    Recipe {
        setup: Some("cargo fetch".into()),
        build: Some(format!("cargo test{all} --no-run")),
        test: Some(format!("cargo test{all} --no-fail-fast")),
        ..Recipe::default()
    }
}
