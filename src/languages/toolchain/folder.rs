//! One folder of a tree, read with paths relative to it.

use globset::GlobBuilder;

use crate::domain::path::{join, split, within};
use crate::git::Files;
use crate::languages::Stack;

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
        Self::at(files, "")
    }

    pub fn at(files: &'a Files, path: &'a str) -> Self {
        Self { files, path, members: &[] }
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

    /// Empty when there is no such text. What is detected from it is a guess, which running then tests.
    pub fn text(self, name: &str) -> String {
        self.files.text(&join(self.path, name)).unwrap_or_default()
    }

    /// A TOML or JSON file. Null when it is missing or broken: the project's own tools say why.
    pub fn document(self, name: &str) -> serde_json::Value {
        super::manifest::document(name, &self.text(name))
    }

    /// The files that a command run here names, by their paths from the root.
    pub fn named_in(self, command: &str) -> Vec<String> {
        let words = command.split(|letter: char| letter.is_whitespace() || "\"'=;&|<>()".contains(letter));
        let spellings = words.map(|word| word.trim_start_matches("./")).flat_map(|word| {
            [word.to_owned()].into_iter().chain(Stack::all().flat_map(|it| it.toolchain().files_meant(word)))
        });
        spellings.map(|path| join(self.path, &path)).filter(|path| self.files.has(path)).collect()
    }

    /// Whether a file directly in it has a name that starts in one of these ways.
    pub fn has_settings(self, starts: &[&str]) -> bool {
        self.paths().any(|path| !path.contains('/') && starts.iter().any(|start| path.starts_with(start)))
    }

    /// The folders with this manifest that match a pattern, and none that starts with `!`.
    pub fn members_matching(self, manifest: &str, patterns: &[String]) -> Vec<String> {
        let compile = |pattern: &str| {
            let pattern = pattern.trim_start_matches('!').trim_start_matches("./").trim_end_matches('/');
            Some(GlobBuilder::new(pattern).literal_separator(true).build().ok()?.compile_matcher())
        };
        let [excluded, included] = [true, false].map(|negated| {
            let patterns = patterns.iter().filter(|pattern| pattern.starts_with('!') == negated);
            patterns.filter_map(|pattern| compile(pattern)).collect::<Vec<_>>()
        });
        let folders =
            self.paths().map(split).filter(|(folder, name)| *name == manifest && !folder.is_empty());
        let wanted = |folder: &&str| {
            included.iter().any(|glob| glob.is_match(folder))
                && !excluded.iter().any(|glob| glob.is_match(folder))
        };
        folders.map(|(folder, _)| folder).filter(wanted).map(str::to_owned).collect()
    }

    pub fn paths(self) -> impl Iterator<Item = &'a str> {
        let inner: Vec<&str> = self.inner().collect();
        let paths = self.files.paths_under(self.path).filter_map(move |path| within(self.path, path));
        paths.filter(move |path| !inner.iter().any(|member| within(member, path).is_some()))
    }
}
