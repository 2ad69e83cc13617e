//! The files that a setup opened, which are those that it depends on.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::domain::path;
use crate::git::Files;

/// `None` when that is not known, and so may be any.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct OpenedFiles(pub(super) Option<BTreeSet<String>>);

impl OpenedFiles {
    /// Whether it opened this path, or would if it were added to `files`, which it ran on. That is assumed where
    /// it opened half of the files in the nearest folder, not counting those that `is_usual` to open.
    pub fn may_include(&self, path: &str, files: &Files, is_usual: impl Fn(&str) -> bool) -> bool {
        let Some(opened) = &self.0 else { return true };
        if files.has(path) {
            return opened.contains(path);
        }
        let folders = path::prefixes(path).map(|it| it.trim_end_matches('/'));
        let within = |folder: &str| Vec::from_iter(files.paths_under(folder).filter(|it| !is_usual(it)));
        let Some((folder, all)) = folders.map(|it| (it, within(it))).find(|it| !it.1.is_empty()) else {
            return false;
        };
        let beside = Vec::from_iter(all.iter().copied().filter(|it| path::folder(it) == folder));
        let is_alike = |it: &&str| path::ending(it) == path::ending(path);
        let is_half = |paths: Vec<&str>| {
            !paths.is_empty() && 2 * paths.iter().filter(|it| opened.contains(**it)).count() >= paths.len()
        };
        is_half(beside.iter().copied().filter(is_alike).collect()) || is_half(beside) || is_half(all)
    }
}

#[test]
fn a_new_file_counts_where_its_neighbours_were_opened() {
    let paths = [
        "setup.py",
        "pkg/a.py",
        "pkg/b.py",
        "pkg/c.py",
        "gen/x/a.proto",
        "doc/a.c",
        "doc/b.txt",
        "doc/c.txt",
    ];
    let files = Files::of(&paths.map(|path| (path, "")));
    let opened =
        OpenedFiles(Some(["setup.py", "pkg/a.py", "gen/x/a.proto", "doc/a.c"].map(String::from).into()));
    let counts = |path| opened.may_include(path, &files, |it| it == "setup.py");
    assert!(["pkg/a.py", "gen/x/b.proto", "gen/y/b.proto", "doc/b.c"].into_iter().all(counts));
    assert!(!["pkg/b.py", "pkg/d.py", "pkg/sub/d.py", "doc/d.txt", "run.py"].into_iter().any(counts));
    assert!(OpenedFiles(None).may_include("pkg/b.py", &files, |_| false));
}
