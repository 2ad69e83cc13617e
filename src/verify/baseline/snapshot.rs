//! A tree that is built and warmed up: what every sample starts from.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use super::benchmarks::Readings;
use crate::domain::text;
use crate::execute::{BuiltTree, Runner};
use crate::sandbox::{Checkout, Step};

pub struct Snapshot {
    pub built: Arc<BuiltTree>,
    pub checkout: Checkout,
    pub warm_ups: Readings,
    /// Caches that only this tree's warm-up left, and that were deleted again.
    pub deleted: Vec<String>,
}

impl Snapshot {
    pub fn new(built: Arc<BuiltTree>, warm_ups: Readings, deleted: Vec<String>) -> Self {
        Self { checkout: built.checkout(), built, warm_ups, deleted }
    }
}

/// Deletes and returns each of the `written` files that could carry answers into the samples. A new seed
/// would defeat such a cache, but many benchmarks ignore their seed.
pub fn delete_caches(runner: &Runner, built: &BuiltTree, mut written: Vec<String>) -> Result<Vec<String>> {
    let usual = runner.root.written();
    written.retain(|path| !usual.contains(path) && !is_compiled(path));
    if written.is_empty() {
        return Ok(written);
    }
    let absent =
        runner.sample(&runner.root, &for_each(&written, r#"[ -e "$path" ] || printf '%s\n' "$path""#))?;
    let new: Vec<String> = text::output(&absent.stdout).lines().map(str::to_owned).collect();
    runner.run_keeping(built, for_each(&new, r#"rm -f -- "$path""#))?;
    built.note_deleted(&new);
    Ok(new)
}

fn for_each(paths: &[String], command: &str) -> Step {
    let list: String = paths.iter().flat_map(|path| [path, "\n"]).collect();
    Step {
        command: format!(r#"while IFS= read -r path; do {command}; done <"$ALMA_IN/paths""#),
        inputs: BTreeMap::from([("paths".into(), list.into_bytes())]),
        ..Step::default()
    }
}

/// What a toolchain writes when a benchmark compiles the code that it runs.
fn is_compiled(path: &str) -> bool {
    const FOLDERS: [&str; 7] =
        ["target", "go-build", "build", "dist", "node-compile-cache", ".vite", ".pyxbld"];
    const ENDINGS: [&str; 9] = ["pyc", "nbi", "nbc", "o", "d", "a", "so", "class", "tsbuildinfo"];
    path.split('/').any(|part| FOLDERS.contains(&part))
        || path.rsplit_once('.').is_some_and(|(_, ending)| ENDINGS.contains(&ending))
}
