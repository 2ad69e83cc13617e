//! The difference between the base and a tree. It is built, tested and warmed up when first asked.

use std::any::Any;
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use tracing::info;

use super::baseline::base::Base;
use super::baseline::reaching::{ReachedCode, SomeTests};
use super::baseline::snapshot::{self, Snapshot};
use super::baseline::stale_install;
use super::baseline::trusted_tests::{Baseline, TimeLimit};
use super::options::TestScope;
use crate::domain::{FileChange, TreeId, text};
use crate::execute::{BuiltTree, RunResult, StepFailure};
use crate::git::Files;
use crate::languages::{self, Stack};
use crate::project::Project;

pub struct ChangedTree<'a> {
    pub base: &'a Base,
    pub tree: TreeId,
    pub files: Files,
    pub changes: Vec<FileChange>,
    /// Narrowed to what the change can break.
    pub project: Project,
    scope: TestScope,
    /// Held, so that they stay on disk from one gate to the next.
    built: OnceCell<Arc<BuiltTree>>,
    snapshot: OnceCell<Arc<Snapshot>>,
    selection: OnceCell<SomeTests>,
}

impl<'a> ChangedTree<'a> {
    pub fn new(base: &'a Base, tree: &TreeId) -> Result<Self> {
        let runner = &base.runner;
        let changes = runner.repo.changes(&runner.tree, tree)?;
        let project = runner.project.affected_by(changes.iter().map(|file| file.path.as_str()));
        let (files, (scope, built, snapshot, selection)) = (runner.repo.files(tree)?, Default::default());
        Ok(Self { base, tree: tree.clone(), files, changes, project, scope, built, snapshot, selection })
    }

    pub fn within(mut self, scope: TestScope) -> Self {
        self.scope = scope;
        self
    }

    /// Computes one value of each type for each tree, however often the tree is checked.
    pub fn once<T: Any + Send + Sync>(&self, compute: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        self.base.once(&self.tree.0, compute)
    }

    pub fn try_build(&self) -> Result<Result<&Arc<BuiltTree>, StepFailure>> {
        let built =
            self.base.runner.build(&self.tree, stale_install::setup_for(self.base, &self.changes)?)?;
        Ok(built.map(|built| self.built.get_or_init(|| built)))
    }

    /// For whatever comes after the `build` gate.
    pub fn built(&self) -> Result<&Arc<BuiltTree>> {
        Ok(self.try_build()?.map_err(|failure| failure.problem("on the change"))?)
    }

    pub fn try_warm_up(&self) -> Result<Result<&Arc<Snapshot>, StepFailure>> {
        let Base { runner, config, benchmarks, .. } = self.base;
        if self.changes.is_empty() {
            return Ok(Ok(&self.base.snapshot));
        }
        let snapshot = self.base.snapshots.while_held(self.tree.clone(), || {
            let built = self.built()?;
            let by_build = built.written();
            let warm_ups = match benchmarks.run_each(runner, built, &config.benchmarks, runner.seed)? {
                Ok(warm_ups) => warm_ups,
                Err(failure) => return Ok(Err(failure)),
            };
            let written = built.written().difference(&by_build).cloned().collect();
            let deleted = snapshot::delete_caches(runner, built, written)?;
            Ok(Ok(Snapshot::new(Arc::clone(built), warm_ups, deleted)))
        })?;
        Ok(snapshot.map(|snapshot| self.snapshot.get_or_init(|| snapshot)))
    }

    /// For whatever comes after the `output` gate.
    pub fn snapshot(&self) -> Result<&Arc<Snapshot>> {
        Ok(self.try_warm_up()?.map_err(|failure| failure.problem("on the change"))?)
    }

    pub fn baseline(&self) -> Result<Arc<Baseline>> {
        Ok(self.base.baseline(&self.project)??)
    }

    /// The tests in its scope.
    pub fn selection(&self) -> Result<SomeTests> {
        if self.scope == TestScope::All || self.selection.get().is_some() {
            return Ok(self.selection.get().cloned().flatten());
        }
        let baseline = self.baseline()?;
        let code = ReachedCode::of_change(self.base, &baseline, &self.changes);
        let selection = if self.scope == TestScope::Few { code.few() } else { code.for_screening()? };
        Ok(self.selection.get_or_init(|| selection).clone())
    }

    /// Like [`ChangedTree::once`], for what depends on the tests in its scope.
    pub fn once_in_scope<T: Any + Send + Sync>(
        &self,
        key: &str,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let selection = self.selection()?.map(|it| text::fingerprint(&it.skipped));
        self.base.once(format!("{} {selection:?} {key}", self.tree), compute)
    }

    /// The one run of those tests on this tree, under the limit of whoever asks first.
    pub fn tests(&self, limit: TimeLimit) -> Result<Arc<RunResult>> {
        let selection = self.selection()?;
        let run = || {
            let some = selection
                .as_ref()
                .map(|it| text::count(it.wanted.iter().filter(|id| !id.is_empty()).count(), "test"));
            info!("Testing the change{}", some.map(|some| format!(" with {some}")).unwrap_or_default());
            self.base.runner.run(self.built()?, &self.baseline()?.request(limit).selecting(selection.clone()))
        };
        Ok(Arc::unwrap_or_clone(self.once_in_scope("", run)?))
    }

    /// The tests that the base does not have.
    pub fn new_tests(&self) -> Result<BTreeSet<String>> {
        if self.changes.is_empty() {
            return Ok(BTreeSet::new());
        }
        let (known, ran) = (self.baseline()?.history(), self.tests(TimeLimit::Full)?);
        Ok(ran.tests.tests.keys().filter(|id| !known.knows(id)).cloned().collect())
    }

    /// The changed tests that can be put in or left out by themselves. A Rust module cannot.
    pub fn test_files(&self) -> impl Iterator<Item = &FileChange> {
        let separable = |path: &str| {
            languages::is_test_path(path) && !Stack::of(path).is_some_and(|it| it.tools().tests_are_modules)
        };
        self.changes.iter().filter(move |file| separable(&file.path))
    }
}
