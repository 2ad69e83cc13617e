//! How many inputs were tried in vain on each function, for as long as the code that it runs stays the same.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;

use super::search::SearchResult;
use super::seeds::SeedCall;
use crate::audit;
use crate::domain::text;
use crate::git::Files;
use crate::sandbox::Sandbox;

pub struct ClearedFunctions {
    file: PathBuf,
    /// By function: a digest of its code, and the count.
    stored: BTreeMap<String, (String, usize)>,
    digests: BTreeMap<String, String>,
}

impl ClearedFunctions {
    /// A file that cannot be read only costs the time to search again.
    pub fn read(sandbox: &Sandbox, files: &Files, seeds: &[&SeedCall]) -> Result<Self> {
        let file = sandbox.home().part(&sandbox.policy().repository, "growth")?.join("cleared.json");
        let stored = std::fs::read(&file).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let mut paths = BTreeMap::<&str, BTreeSet<&str>>::new();
        for seed in seeds {
            // A pattern or a table may be defined in one file and used in another.
            let folders = seed.reached.iter().map(|(path, _)| path.rsplit_once('/').map_or("", |it| it.0));
            paths.entry(seed.function()).or_default().extend(folders);
        }
        let digest = |folders: &BTreeSet<&str>| {
            let near =
                files.paths().filter(|path| folders.contains(path.rsplit_once('/').map_or("", |it| it.0)));
            let sources = near.filter(|path| crate::languages::Language::of(path).is_some());
            let ids = sources.map(|path| format!("{path} {:?}", files.id(path)));
            text::fingerprint(ids.chain([env!("CARGO_PKG_VERSION").to_owned()]))
        };
        let digests =
            paths.iter().map(|(function, folders)| (function.to_string(), digest(folders))).collect();
        Ok(Self { file, stored: stored.unwrap_or_default(), digests })
    }

    pub fn tried(&self, function: &str) -> usize {
        let stored =
            self.stored.get(function).filter(|(digest, _)| self.digests.get(function) == Some(digest));
        stored.map_or(0, |(_, tried)| *tried)
    }

    pub fn write(mut self, result: &SearchResult) -> Result<()> {
        for (function, progress) in &result.functions {
            let tried = if progress.is_suspect { 0 } else { progress.tried };
            self.stored
                .extend(self.digests.remove_entry(function).map(|(name, digest)| (name, (digest, tried))));
        }
        audit::store(&self.file, &self.stored)
    }
}
