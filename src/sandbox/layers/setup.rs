//! Checks a tree out and sets it up, or finds a kept setup that still holds for it.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::checkout::{Checkout, SetupOrigin};
use super::checkout_cache::CheckoutCache;
use super::export::backdate_manifests;
use super::layer::{Layer, hides};
use super::layer_cache::{LayerCache, LayerStamp};
use super::opened::OpenedFiles;
use super::parts::UnfetchedPaths;
use crate::domain::{CommitId, FileMode, TreeId, text};
use crate::git::Repo;
use crate::sandbox::anonymous;
use crate::sandbox::exec::{FileTransfer, LaunchSpec, LayerStack, Sandbox, SnapshotMethod, Step, StepOutput};
use crate::sandbox::policy::{Caching, Isolation};

pub struct SetupRequest<'a> {
    pub base: &'a CommitId,
    /// The base's own, or a candidate's. Only the base's setup is kept.
    pub tree: &'a TreeId,
    pub step: Option<Step>,
    /// What to say if it has to run.
    pub announcement: String,
    /// For how long it may be reused. With none, it is neither looked for nor kept.
    pub lifetime: Option<Duration>,
    /// A change to such a file needs a new setup, whether or not the old one opened it.
    pub is_manifest: fn(&str) -> bool,
    /// A change to such a file never does.
    pub is_prose: fn(&str) -> bool,
}

impl Sandbox {
    /// A checkout with setup run, or the failed setup.
    pub fn prepare(&self, repo: &Repo, request: &SetupRequest<'_>) -> Result<Result<Checkout, StepOutput>> {
        let (started, SetupRequest { base, tree, step, .. }) = (Instant::now(), request);
        let is_base = repo.tree_of(base)? == **tree;
        let (top, has_overlays) = (self.empty_layer()?, self.snapshots() == SnapshotMethod::Overlays);
        let (below, generation, missing) = match is_base
            .then(|| CheckoutCache::at(self, repo, base, tree, request.is_manifest))
            .transpose()?
            .flatten()
        {
            Some(CheckoutCache { layer, stamp }) => (Some(layer), Some(stamp.generation), stamp.missing),
            None => {
                let own = has_overlays.then(|| self.empty_layer()).transpose()?;
                let layer = own.as_ref().unwrap_or(&top).path();
                let missing = repo.export(base, tree, &layer.join("repo"))?;
                backdate_manifests(layer, &repo.files(tree)?, request.is_manifest)?;
                (own.map(Layer::Temporary), None, missing)
            }
        };
        tracing::debug!("the checkout took {} ms", started.elapsed().as_millis());

        // Without the sandbox, a checkout's path differs from run to run.
        let lifetime = request.lifetime.filter(|_| is_base && self.policy().isolation != Isolation::None);
        let cache = lifetime
            .map(|_| LayerCache::of(self, "setups", step.as_ref(), &format!("{has_overlays} {missing:?}")));
        let cache = cache.transpose()?;
        let fits = |stamp: &LayerStamp, layer: &Path| {
            stamp.commit == **base
                || has_overlays && still_holds(repo, request, stamp, layer).unwrap_or(false)
        };
        let origin = |id| Arc::new(SetupOrigin { id, commit: (*base).clone(), generation });
        if let Some((kept, stamp)) = cache.as_ref().and_then(|it| it.find(fits)) {
            let checkout = self.stacked(below.into_iter().chain([kept]), origin(Some(stamp.id)));
            return Ok(Ok(Checkout { is_reused: step.is_some(), ..checkout }));
        }

        let stack = LayerStack { below: below.iter().map(Layer::path).collect(), top: top.path() };
        let is_whole = self.fetch(repo, &stack, missing, step.as_ref())?;
        let lasting = cache.zip(lifetime).filter(|_| is_whole && self.policy().caching == Caching::Lasting);
        let mut opened = OpenedFiles(Some(Default::default()));
        if let Some(step) = step {
            tracing::info!("{}", request.announcement);
            let downloads =
                lasting.as_ref().map(|_| self.home().part(&self.policy().repository, "downloads"));
            let transfer = FileTransfer { wants_opened: true, ..FileTransfer::default() };
            let (finished, files) = self.launch(
                &stack,
                &LaunchSpec { step, transfer, downloads: downloads.transpose()?.as_deref() },
            )?;
            if !finished.succeeded() {
                return Ok(Err(finished));
            }
            opened = OpenedFiles(files.opened);
        }
        let (top, id) = match lasting {
            Some((cache, lifetime)) => {
                // git rewrites its index whenever it looks, and that one must not stand for a later commit's.
                let index = top.path().join("repo/.git/index");
                if has_overlays && index.canonicalize().is_ok_and(|real| real == index) {
                    fs::remove_file(index)?;
                }
                let mut stamp = cache.stamp(base, lifetime);
                stamp.opened = opened;
                (cache.keep(top, &stamp), Some(stamp.id))
            }
            None => (Layer::Temporary(top), None),
        };
        Ok(Ok(self.stacked(below.into_iter().chain([top]), origin(id))))
    }

    /// Says whether all were fetched. The tests may not need them; if they do, the next run tries again.
    fn fetch(
        &self,
        repo: &Repo,
        stack: &LayerStack<'_>,
        missing: UnfetchedPaths,
        setup: Option<&Step>,
    ) -> Result<bool> {
        let origin = self.policy().origin.as_ref().map(|origin| origin.url.clone());
        let (origin, mut is_whole) = (origin.or_else(|| Some(anonymous(&repo.remote_url()?))), true);
        for (paths, step) in
            missing.steps(origin.as_deref(), setup.map(|step| step.limits).unwrap_or_default())
        {
            let (fetched, _) = self.launch(stack, &LaunchSpec::of(&step))?;
            if !fetched.succeeded() {
                is_whole = false;
                let help = fetched
                    .help()
                    .unwrap_or_else(|| "a private host needs a credential in ALMA_SOURCES_FILE".into());
                tracing::warn!("could not fetch {}: {}; {help}", text::some_of(&paths, 3), fetched.tail(3));
            }
        }
        Ok(is_whole)
    }
}

/// Whether a setup that ran on another commit met nothing that differs, and covers none of it up.
fn still_holds(repo: &Repo, request: &SetupRequest<'_>, stamp: &LayerStamp, layer: &Path) -> Result<bool> {
    let (SetupRequest { is_manifest, is_prose, .. }, old) = (request, repo.tree_of(&stamp.commit)?);
    let (files, is_usual) = (repo.files(&old)?, |path: &str| is_manifest(path) || is_prose(path));
    let matters = |path: &str| !is_prose(path) && stamp.opened.may_include(path, &files, is_usual);
    let is_harmless = |(path, modes): &(String, [FileMode; 2])| {
        !modes.iter().any(|mode| matches!(mode, FileMode::Symlink | FileMode::Submodule))
            && !is_manifest(path)
            && !matters(path)
            && !hides(layer, path)
    };
    let moved_git = [".git/HEAD", ".git/refs/heads/main", ".git/shallow"].iter().any(|it| hides(layer, it));
    Ok(!moved_git && repo.differing(&old, request.tree)?.iter().all(is_harmless))
}
