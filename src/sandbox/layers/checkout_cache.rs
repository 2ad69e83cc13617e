//! A repository's checkout, kept between runs and moved from commit to commit by writing only what
//! changed. It is the lowest layer of every step, so no command ever writes to it.

use std::fs::{self, File};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::export::backdate_manifests;
use super::layer::{Layer, listing};
use super::parts::UnfetchedPaths;
use crate::domain::{CommitId, TreeId};
use crate::git::Repo;
use crate::sandbox::exec::{Sandbox, SnapshotMethod};
use crate::sandbox::policy::Caching;
use crate::sandbox::remove_tree;

pub(super) struct CheckoutCache {
    pub layer: Layer,
    pub stamp: CheckoutStamp,
}

/// Written last, so that a half-moved checkout has none.
#[derive(Serialize, Deserialize)]
pub(super) struct CheckoutStamp {
    version: String,
    commit: CommitId,
    /// New after every move. A build is only finished for the very files that it ran on.
    pub generation: u64,
    pub missing: UnfetchedPaths,
    listing: String,
}

impl CheckoutCache {
    /// `None` without overlays, or when another run is using it at another commit.
    pub fn at(
        sandbox: &Sandbox,
        repo: &Repo,
        commit: &CommitId,
        tree: &TreeId,
        is_manifest: fn(&str) -> bool,
    ) -> Result<Option<Self>> {
        if sandbox.snapshots() != SnapshotMethod::Overlays {
            return Ok(None);
        }
        let folder = sandbox.home().part(&sandbox.policy().repository, "pristine")?;
        let (path, stamp_file, lock) =
            (folder.join("layer"), folder.join("stamp.json"), File::open(&folder)?);
        let is_whole = |stamp: &CheckoutStamp| stamp.listing == listing(&path);
        let is_wanted = |stamp: &CheckoutStamp| stamp.commit == *commit && is_whole(stamp);
        let may_move = sandbox.policy().caching == Caching::Lasting;
        if may_move && !read(&stamp_file).is_some_and(|stamp| is_wanted(&stamp)) && lock.try_lock().is_ok() {
            let is_whole = read(&stamp_file).is_some_and(|stamp| is_whole(&stamp));
            let _ = fs::remove_file(&stamp_file);
            let moved = is_whole.then(|| repo.move_export(commit, &path.join("repo")).ok()).flatten();
            let missing = match moved {
                Some(missing) => missing,
                None => {
                    remove_tree(&path);
                    fs::create_dir_all(path.join("home"))?;
                    repo.export(commit, tree, &path.join("repo"))?
                }
            };
            backdate_manifests(&path, &repo.files(tree)?, is_manifest)?;
            let (version, generation) = (env!("CARGO_PKG_VERSION").to_owned(), rand::random());
            let stamp = CheckoutStamp {
                version,
                commit: commit.clone(),
                generation,
                missing,
                listing: listing(&path),
            };
            fs::write(&stamp_file, serde_json::to_vec(&stamp)?)?;
        }
        let stamp = lock.try_lock_shared().ok().and_then(|()| read(&stamp_file)).filter(is_wanted);
        Ok(stamp.map(|stamp| Self { layer: Layer::Kept { path, in_use: lock }, stamp }))
    }
}

fn read(file: &Path) -> Option<CheckoutStamp> {
    let stamp: CheckoutStamp = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
    (stamp.version == env!("CARGO_PKG_VERSION")).then_some(stamp)
}
