//! Finished setups and builds, kept between runs.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::layer::{Layer, listing};
use super::opened::OpenedFiles;
use crate::domain::{CommitId, text};
use crate::sandbox::exec::{Sandbox, Step};
use crate::sandbox::scratch::TempFolder;

const MAX_KEPT: usize = 3;
const STAMP: &str = "stamp.json";

/// What a kept layer was made from.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct LayerStamp {
    /// Names this very layer.
    pub id: u64,
    pub commit: CommitId,
    /// Of a setup.
    pub opened: OpenedFiles,
    /// Of a build: that of the kept checkout below it, and the tracked files that it wrote.
    pub generation: Option<u64>,
    pub rewritten: BTreeSet<String>,
    pub made: SystemTime,
    pub expires: SystemTime,
    /// Of its command and the toolchains.
    key: String,
    listing: String,
}

/// One repository's layers of one kind, and the command whose layer is wanted.
pub(super) struct LayerCache<'a> {
    sandbox: &'a Sandbox,
    folder: PathBuf,
    key: String,
}

impl<'a> LayerCache<'a> {
    /// `below` is whatever else the layer depends on.
    pub fn of(sandbox: &'a Sandbox, part: &str, step: Option<&Step>, below: &str) -> Result<Self> {
        let folder = sandbox.home().part(&sandbox.policy().repository, part)?;
        let step = format!("{:?}", step.map(|step| (&step.command, &step.folder, &step.env, &step.inputs)));
        let key = text::fingerprint([env!("CARGO_PKG_VERSION"), below, &step, sandbox.toolchain_stamp()]);
        Ok(Self { sandbox, folder, key })
    }

    /// For a layer that is made now.
    pub fn stamp(&self, commit: &CommitId, lifetime: Duration) -> LayerStamp {
        let (made, (opened, generation, rewritten, listing)) = (SystemTime::now(), Default::default());
        let (id, commit, key) = (rand::random(), commit.clone(), self.key.clone());
        LayerStamp { id, commit, opened, generation, rewritten, made, expires: made + lifetime, key, listing }
    }

    /// The newest that `fits`, and whose files are as they were left.
    pub fn find(&self, fits: impl Fn(&LayerStamp, &Path) -> bool) -> Option<(Layer, LayerStamp)> {
        self.entries().into_iter().find_map(|(stamp, path)| {
            let stamp = stamp.filter(|it| it.key == self.key)?;
            let in_use = File::open(&path).ok()?;
            in_use.try_lock_shared().ok()?;
            let is_good = fits(&stamp, &path) && stamp.listing == listing(&path);
            is_good.then(|| (Layer::Kept { path, in_use }, stamp))
        })
    }

    /// Moves a finished layer into the cache. If that fails, it serves this run alone.
    pub fn keep(&self, finished: TempFolder, stamp: &LayerStamp) -> Layer {
        for (rank, (other, path)) in self.entries().into_iter().enumerate() {
            let is_replaced = other.is_none_or(|it| it.key == stamp.key && it.commit == stamp.commit);
            if let (true, Ok(in_use)) = (is_replaced || rank + 1 >= MAX_KEPT, File::open(&path)) {
                drop(self.take(Layer::Kept { path, in_use }));
            }
        }
        let path = self.folder.join(format!("{:016x}", stamp.id));
        let moved = File::open(finished.path()).and_then(|in_use| {
            in_use.lock_shared()?;
            let stamp = LayerStamp { listing: listing(finished.path()), ..stamp.clone() };
            // A command may have left a link under that name.
            let _ = fs::remove_file(finished.path().join(STAMP));
            serde_json::to_writer(
                std::io::BufWriter::new(File::create_new(finished.path().join(STAMP))?),
                &stamp,
            )?;
            fs::rename(finished.path(), &path).map(|()| in_use)
        });
        moved.map_or(Layer::Temporary(finished), |in_use| Layer::Kept { path, in_use })
    }

    /// Moves a layer out of the cache in one step. `None` while another run is using it.
    pub fn take(&self, layer: Layer) -> Option<TempFolder> {
        let Layer::Kept { path, in_use } = layer else { return None };
        in_use.try_lock().ok()?;
        let folder = self.sandbox.folder().ok()?;
        fs::rename(path, folder.path()).ok().map(|()| folder)
    }

    /// The newest first. One that has expired has no stamp.
    fn entries(&self) -> Vec<(Option<LayerStamp>, PathBuf)> {
        let read = |path: &Path| serde_json::from_slice::<LayerStamp>(&fs::read(path.join(STAMP)).ok()?).ok();
        let paths = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let is_fresh = |stamp: &LayerStamp| stamp.expires > SystemTime::now();
        let mut entries = Vec::from_iter(paths.map(|path| (read(&path).filter(is_fresh), path)));
        entries.sort_by_key(|(stamp, _)| std::cmp::Reverse(stamp.as_ref().map(|it| it.made)));
        entries
    }
}
