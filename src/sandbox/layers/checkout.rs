//! A checkout with its home folder, as a stack of layers that steps run on.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Result, bail, ensure};

use super::layer::Layer;
use crate::domain::{CommitId, FileMode, Patch};
use crate::git::Files;
use crate::sandbox::exec::{
    FileTransfer, LaunchSpec, LayerStack, ReturnedFiles, Sandbox, Scheduling, SnapshotMethod, Step,
    StepOutput,
};
use crate::sandbox::scratch::{TempFolder, copy_tree};

/// Cloning is cheap, and a clone never sees what is later written to the other.
#[derive(Clone)]
pub struct Checkout {
    /// Lowest first. Declared before the sandbox, whose folder holds them.
    pub(super) layers: Vec<Arc<Layer>>,
    pub(super) last_write: SystemTime,
    /// Whether an earlier run made its setup, with the releases of that day.
    pub is_reused: bool,
    pub origin: Arc<SetupOrigin>,
    pub(super) sandbox: Sandbox,
}

/// What a checkout was set up from.
#[derive(Default)]
pub struct SetupOrigin {
    /// Names its setup, if later runs may meet that again.
    pub id: Option<u64>,
    pub(super) commit: CommitId,
    /// Of the kept checkout below it, if there is one.
    pub(super) generation: Option<u64>,
}

impl Sandbox {
    /// Runs a step on no repository at all, to try the sandbox or ask a tool for its version.
    pub fn run_alone(&self, step: &Step) -> Result<StepOutput> {
        self.stacked([Layer::Temporary(self.empty_layer()?)].into_iter(), Arc::default()).sample(step)
    }

    pub(super) fn empty_layer(&self) -> Result<TempFolder> {
        let folder = self.folder()?;
        fs::create_dir(folder.path().join("repo"))?;
        fs::create_dir(folder.path().join("home"))?;
        Ok(folder)
    }

    pub(super) fn stacked(&self, layers: impl Iterator<Item = Layer>, origin: Arc<SetupOrigin>) -> Checkout {
        let (layers, last_write) = (layers.map(Arc::new).collect(), SystemTime::now());
        Checkout { layers, last_write, is_reused: false, origin, sandbox: self.clone() }
    }
}

impl Checkout {
    /// A new checkout with the patch applied. A changed submodule needs [`Sandbox::prepare`] instead.
    pub fn derive(&self, patch: &Patch) -> Result<Self> {
        let mut derived = self.clone();
        derived.own_top()?;
        if patch.is_empty() {
            return Ok(derived);
        }
        if let Some((path, _)) =
            patch.iter().find(|(_, file)| file.as_ref().is_some_and(|f| f.mode == FileMode::Submodule))
        {
            bail!("the submodule {path} changed, which needs a fresh checkout");
        }
        self.wait_for_a_later_second();
        // Written from inside, where a symlink that setup left can lead nowhere that matters.
        let step = Step { command: "true".into(), ..Step::default() };
        let transfer = FileTransfer { write: patch.clone(), ..FileTransfer::default() };
        let (written, _) = derived.keeping(&LaunchSpec { transfer, ..LaunchSpec::of(&step) })?;
        ensure!(written.succeeded(), "cannot write the patch into the checkout: {}", written.tail(3));
        Ok(derived)
    }

    /// Adds empty layers until it has one more than the other, so that it pays as much to find a file as
    /// a checkout derived from that one.
    pub fn deepen_past(&mut self, other: &Self) -> Result<()> {
        for _ in self.layers.len()..=other.layers.len() {
            *self = self.derive(&Patch::new())?;
        }
        Ok(())
    }

    /// Runs a step and keeps what it writes.
    pub fn run(&mut self, step: &Step) -> Result<StepOutput> {
        Ok(self.keeping(&LaunchSpec::of(step))?.0)
    }

    /// Runs a step from the snapshot, and throws away what it writes.
    pub fn sample(&self, step: &Step) -> Result<StepOutput> {
        let started = Instant::now();
        let finished = self.clone().run(step)?;
        if step.scheduling != Scheduling::BesideOthers {
            tracing::debug!(
                scheduling = ?step.scheduling,
                cpu = ?finished.cpu,
                activity = ?finished.activity,
                "a sample of {} µs, {} µs of it in the command",
                started.elapsed().as_micros(),
                finished.wall.as_micros()
            );
        }
        Ok(finished)
    }

    /// Runs a step like [`Checkout::sample`], and reads its edits out as data: changes to `tracked`,
    /// and new files that are neither ignored nor build products.
    pub fn edited_by(&self, step: &Step, tracked: &Files) -> Result<(StepOutput, Patch)> {
        let watch = Some(tracked.paths().map(str::to_owned).collect());
        let transfer = FileTransfer { watch, ..FileTransfer::default() };
        self.wait_for_a_later_second();
        let (finished, files) = self.clone().keeping(&LaunchSpec { transfer, ..LaunchSpec::of(step) })?;
        Ok((finished, files.edits))
    }

    fn keeping(&mut self, job: &LaunchSpec<'_>) -> Result<(StepOutput, ReturnedFiles)> {
        self.own_top()?;
        let mut below: Vec<&Path> = self.layers.iter().map(|layer| layer.path()).collect();
        let Some(top) = below.pop() else { bail!("a checkout has no layers") };
        let result = self.sandbox.launch(&LayerStack { below, top }, job);
        self.last_write = SystemTime::now();
        result
    }

    /// Makes the top layer one that nothing else reads.
    pub(super) fn own_top(&mut self) -> Result<()> {
        let Some(top) = self.layers.last() else { return Ok(()) };
        if Arc::strong_count(top) == 1 && matches!(**top, Layer::Temporary(_)) {
            return Ok(());
        }
        let folder = self.sandbox.folder()?;
        if self.sandbox.snapshots() == SnapshotMethod::Copies {
            copy_tree(top.path(), folder.path())?;
            self.layers.clear();
        }
        self.layers.push(Arc::new(Layer::Temporary(folder)));
        Ok(())
    }

    /// Some build tools compare sizes and whole seconds, so an edit must fall in a later second than any build.
    fn wait_for_a_later_second(&self) {
        let second = self.last_write.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        // File times come from a clock that lags by a tick.
        let later = UNIX_EPOCH + Duration::from_secs(second + 1) + Duration::from_millis(20);
        std::thread::sleep(
            later.duration_since(SystemTime::now()).unwrap_or_default().min(Duration::from_secs(2)),
        );
    }
}
