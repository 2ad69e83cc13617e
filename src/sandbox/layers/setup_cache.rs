//! Finished setups, kept between runs so that the same commit is not installed twice.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::layer::{Layer, listing};
use crate::domain::{CommitId, text};
use crate::sandbox::exec::{Sandbox, Step};
use crate::sandbox::policy::Isolation;
use crate::sandbox::scratch::TempFolder;

/// Unpinned dependencies move on, so a setup is trusted for only so long.
const FRESH_FOR: Duration = Duration::from_secs(24 * 3600);
const MAX_KEPT: usize = 3;
/// In each entry, what its files were when it was kept.
const LISTING: &str = "listing";

/// One repository's cache, and the entry for one setup in it.
pub(super) struct SetupCache<'a> {
    sandbox: &'a Sandbox,
    folder: PathBuf,
    entry: PathBuf,
}

impl<'a> SetupCache<'a> {
    /// `None` without the sandbox, where a checkout's path differs from run to run.
    /// `generation` names the pristine checkout that the setup is a layer on, if it is one.
    pub fn of(
        sandbox: &'a Sandbox,
        base: &CommitId,
        generation: Option<u64>,
        setup: Option<&Step>,
    ) -> Result<Option<Self>> {
        if sandbox.policy().isolation == Isolation::None {
            return Ok(None);
        }
        let folder = sandbox.home().part(&sandbox.policy().repository, "setups")?;
        let step = setup.map(|step| format!("{:?}", (&step.command, &step.folder, &step.env, &step.inputs)));
        let key = text::fingerprint([
            env!("CARGO_PKG_VERSION"),
            &base.0,
            &format!("{generation:?}"),
            &step.unwrap_or_default(),
            sandbox.toolchain_stamp(),
        ]);
        Ok(Some(Self { sandbox, entry: folder.join(key), folder }))
    }

    /// Where package managers keep what they download.
    pub fn downloads(&self) -> Result<PathBuf> {
        self.sandbox.home().part(&self.sandbox.policy().repository, "downloads")
    }

    pub fn find(&self) -> Option<Layer> {
        let in_use = File::open(&self.entry).ok()?;
        in_use.try_lock_shared().ok()?;
        let is_whole =
            || fs::read_to_string(self.entry.join(LISTING)).is_ok_and(|kept| kept == listing(&self.entry));
        (age(&self.entry)? < FRESH_FOR && is_whole())
            .then(|| Layer::Kept { path: self.entry.clone(), _in_use: in_use })
    }

    /// Moves a finished setup into the cache. If another run got there first, it serves this run alone.
    pub fn keep(&self, finished: TempFolder) -> Layer {
        self.evict();
        let moved = File::open(finished.path()).and_then(|in_use| {
            in_use.lock_shared()?;
            File::create_new(finished.path().join(LISTING))?
                .write_all(listing(finished.path()).as_bytes())?;
            in_use.set_modified(SystemTime::now())?;
            fs::rename(finished.path(), &self.entry).map(|()| in_use)
        });
        match moved {
            Ok(in_use) => Layer::Kept { path: self.entry.clone(), _in_use: in_use },
            Err(_) => Layer::Temporary(finished),
        }
    }

    fn evict(&self) {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut aged: Vec<(Duration, PathBuf)> =
            entries.filter_map(|path| Some((age(&path)?, path))).collect();
        aged.sort();
        for (rank, (age, path)) in aged.into_iter().enumerate() {
            let is_outdated = rank + 1 >= MAX_KEPT || age >= FRESH_FOR || path == self.entry;
            let unused = File::open(&path).ok().filter(|lock| is_outdated && lock.try_lock().is_ok());
            // Moved aside first, so that a kill never leaves half a setup to be found.
            if let (Some(_lock), Ok(bin)) = (unused, self.sandbox.folder()) {
                let _ = fs::rename(&path, bin.path().join("evicted"));
            }
        }
    }
}

fn age(path: &Path) -> Option<Duration> {
    Some(fs::metadata(path).ok()?.modified().ok()?.elapsed().unwrap_or_default())
}
