//! One folder of a tree, read with paths relative to it.

use crate::domain::path::{join, within};
use crate::git::Files;

#[derive(Clone, Copy)]
pub struct Folder<'a> {
    pub files: &'a Files,
    /// Empty for the root.
    pub path: &'a str,
    /// The folders of a monorepo's projects. Their files belong to them, and not to a folder around them.
    pub members: &'a [String],
}

impl<'a> Folder<'a> {
    pub fn root(files: &'a Files) -> Self {
        Self { files, path: "", members: &[] }
    }

    /// The members inside it, relative to it.
    pub fn inner(self) -> impl Iterator<Item = &'a str> {
        self.members.iter().filter_map(move |member| within(self.path, member))
    }

    pub fn has(self, name: &str) -> bool {
        self.files.has(&join(self.path, name))
    }

    pub fn first_of(self, names: &[&'static str]) -> Option<&'static str> {
        names.iter().copied().find(|name| self.has(name))
    }

    /// Empty when there is no such file.
    pub fn text(self, name: &str) -> String {
        self.files.text(&join(self.path, name)).unwrap_or_default()
    }

    /// A TOML or JSON file. Null when it is missing or broken: the project's own tools say why.
    pub fn document(self, name: &str) -> serde_json::Value {
        super::manifest::document(name, &self.text(name))
    }

    pub fn paths(self) -> impl Iterator<Item = &'a str> {
        let inner: Vec<&str> = self.inner().collect();
        let paths = self.files.paths_under(self.path).filter_map(move |path| within(self.path, path));
        paths.filter(move |path| !inner.iter().any(|member| within(member, path).is_some()))
    }
}
