//! Finds the file of the repository that an import means.

use std::collections::BTreeMap;

use crate::audit::AuditSource;
use crate::languages::syntax::{FileSet, Import, ImportResolver};
use crate::languages::{Language, Stack};

pub struct Resolver<'a>(BTreeMap<Stack, Box<ImportResolver<'a>>>);

impl<'a> Resolver<'a> {
    pub fn new(source: &'a AuditSource) -> Self {
        let stacks: BTreeMap<Stack, Language> = Language::all().map(|it| (it.stack(), it)).collect();
        Self(
            stacks.into_iter().map(|(stack, language)| (stack, language.syntax().resolver(source))).collect(),
        )
    }

    pub fn resolve(&self, from: &str, import: &Import) -> Option<String> {
        self.0.get(&Stack::of(from)?)?(from, import)
    }
}

impl FileSet for AuditSource {
    fn paths(&self) -> Box<dyn Iterator<Item = &str> + '_> {
        self.paths()
    }

    fn has(&self, path: &str) -> bool {
        self.has(path)
    }

    fn text(&self, path: &str) -> Option<String> {
        self.text(path)
    }
}
