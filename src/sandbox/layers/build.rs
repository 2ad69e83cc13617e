//! The base's build, kept between runs on top of its kept setup.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::checkout::Checkout;
use super::layer::{Layer, hides};
use super::layer_cache::{LayerCache, LayerStamp};
use crate::git::Repo;
use crate::sandbox::exec::{Sandbox, SnapshotMethod, Step};
use crate::sandbox::policy::Caching;

/// As long as any setup.
const LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);

/// Those on a kept setup. Without overlays, a layer would hold all the files of one commit.
fn builds<'a>(sandbox: &'a Sandbox, setup: Option<u64>, step: &Step) -> Result<Option<LayerCache<'a>>> {
    let setup = setup.filter(|_| sandbox.snapshots() == SnapshotMethod::Overlays);
    setup.map(|id| LayerCache::of(sandbox, "builds", Some(step), &id.to_string())).transpose()
}

pub struct KeptBuild {
    pub checkout: Checkout,
    /// Otherwise the build has yet to run on it.
    pub is_finished: bool,
    /// The tracked files that earlier builds wrote.
    pub rewritten: BTreeSet<String>,
}

impl Checkout {
    /// This checkout with what earlier builds left. Only a build that `is_incremental`, and so finds out by itself
    /// what is stale, starts from that of an earlier commit.
    pub fn with_kept_build(&self, repo: &Repo, step: &Step, is_incremental: bool) -> Result<KeptBuild> {
        let is_same =
            |stamp: &LayerStamp| stamp.generation.is_some_and(|it| Some(it) == self.origin.generation);
        let fits = |stamp: &LayerStamp, layer: &Path| {
            is_same(stamp) || is_incremental && self.can_update(repo, stamp, layer).unwrap_or(false)
        };
        let find = |cache: LayerCache<'_>| {
            let (layer, stamp) = cache.find(fits)?;
            // It is built on in place, or else the layers would pile up.
            let is_updated = !is_same(&stamp) && self.sandbox.policy().caching == Caching::Lasting;
            Some((if is_updated { Layer::Temporary(cache.take(layer)?) } else { layer }, stamp))
        };
        let (layer, stamp) = builds(&self.sandbox, self.origin.id, step)?.and_then(find).unzip();
        let mut checkout = self.clone();
        checkout.layers.extend(layer.map(Arc::new));
        checkout.own_top()?;
        let is_finished = stamp.as_ref().is_some_and(is_same);
        Ok(KeptBuild { checkout, is_finished, rewritten: stamp.map(|it| it.rewritten).unwrap_or_default() })
    }

    /// Keeps the top layer, in which that build has just succeeded.
    pub fn keep_build(&mut self, step: &Step, rewritten: BTreeSet<String>) -> Result<()> {
        let sandbox = self.sandbox.clone();
        let cache = builds(&sandbox, self.origin.id, step)?;
        let Some(cache) = cache.filter(|_| sandbox.policy().caching == Caching::Lasting) else {
            return Ok(());
        };
        let mut stamp = cache.stamp(&self.origin.commit, LIFETIME);
        (stamp.generation, stamp.rewritten) = (self.origin.generation, rewritten);
        let kept = self.layers.pop().map(|top| match Arc::try_unwrap(top) {
            Ok(Layer::Temporary(folder)) => Arc::new(cache.keep(folder, &stamp)),
            Ok(layer) => Arc::new(layer),
            Err(shared) => shared,
        });
        self.layers.extend(kept);
        self.own_top()
    }

    /// Whether a build tool would see each file that differs as newer than that build. The build must be of an
    /// ancestor: another branch may be a stranger's, whose build could have left anything.
    fn can_update(&self, repo: &Repo, stamp: &LayerStamp, layer: &Path) -> Result<bool> {
        let commit = &self.origin.commit;
        if repo.common_ancestor(&stamp.commit, commit).as_ref() != Some(&stamp.commit) {
            return Ok(false);
        }
        let is_seen = |path: &str| {
            let written =
                self.layers[0].path().join("repo").join(path).symlink_metadata().and_then(|it| it.modified());
            !hides(layer, path) && written.ok().is_none_or(|it| it > stamp.made)
        };
        Ok(repo
            .differing(&repo.tree_of(&stamp.commit)?, &repo.tree_of(commit)?)?
            .iter()
            .all(|it| is_seen(&it.0)))
    }
}
