//! Clears `ALMA_HOME` of what belongs to repositories that are gone or no longer worked on.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::config::Home;
use crate::sandbox::{discard, remove_tree};
use crate::store::{Store, now};

const DAY: Duration = Duration::from_secs(24 * 3600);
/// Long enough for a repository on a drive that is not always mounted.
const KEPT: Duration = Duration::from_secs(30 * 24 * 3600);
/// All else in a repository's folder can be fetched or built again.
const RECORDS: [&str; 2] = ["runs", "retro"];

/// Deletes a repository's caches a month after its last use, or a day after if it is gone. The records of
/// one that is gone follow after a month.
pub fn clear_unused_folders(home: &Home) -> Result<()> {
    for folder in entries(&home.root().join("repositories")) {
        let Some(_idle) = File::open(&folder).ok().filter(|lock| lock.try_lock().is_ok()) else { continue };
        let age = |path: PathBuf| Some(path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default());
        let unused_for = entries(&folder).filter_map(age).min().unwrap_or_default();
        let is_gone = Home::key_of(&folder).is_some_and(|key| is_gone(&key));
        if is_gone && unused_for > KEPT {
            discard(home, &folder)?;
        } else if unused_for > if is_gone { DAY } else { KEPT } {
            let is_cache = |part: &PathBuf| part.is_dir() && !RECORDS.iter().any(|name| part.ends_with(name));
            entries(&folder).filter(is_cache).try_for_each(|cache| discard(home, &cache))?;
        }
    }
    Ok(())
}

/// Deletes the rows of each repository that is gone and has had no run for a month.
pub fn forget_gone_repositories(home: &Home, store: &Store) -> Result<()> {
    for key in store.repositories_idle_since(now() - KEPT.as_millis() as i64)? {
        if is_gone(&key) {
            remove_tree(&home.repository(&key));
            store.forget_repository(&key)?;
        }
    }
    Ok(())
}

/// Only a local repository's key is a path.
fn is_gone(key: &str) -> bool {
    // A path that is not UTF-8 cannot be found again from its key.
    let is_path = key.starts_with('/') && !key.contains(char::REPLACEMENT_CHARACTER);
    is_path && matches!(Path::new(key).try_exists(), Ok(false))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
