//! A base that is set up, built and tested, ready to judge changes against.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::CheckedTree;
use super::baseline::Baseline;
use super::bench::Seed;
use super::checked_tree::Work;
use super::count::Count;
use super::seals::Seals;
use super::snapshot::{BaseBuild, Snapshot};
use super::stale_install::Kind;
use crate::audit::{AuditReport, Auditor, Selection, Source};
use crate::config::Config;
use crate::domain::{CommitId, Dimension, Finding, Problem, TreeId};
use crate::git::{Files, Repo};
use crate::project::Project;
use crate::sandbox::{Finished, Sandbox};

/// What every part of the proof needs to run a command on a tree.
pub(super) struct Base {
    pub sandbox: Sandbox,
    pub repo: Repo,
    pub commit: CommitId,
    pub tree: TreeId,
    pub files: Files,
    pub project: Project,
    pub config: Config,
    /// For warm-ups and tests. No sample is taken on it.
    pub seed: Seed,
}

/// May be used from several threads at once.
pub struct Verifier {
    pub(super) site: Base,
    pub(super) base_build: BaseBuild,
    /// By test command.
    pub(super) baselines: Memo<Option<String>, Result<Arc<Baseline>, Problem>>,
    /// The baseline of the whole repository, unless it is a monorepo.
    pub(super) whole: Option<Arc<Baseline>>,
    pub(super) lints: Memo<TreeId, Option<Arc<Vec<Finding>>>>,
    pub(super) tallies: Memo<(TreeId, TreeId, Option<String>), Count>,
    pub(super) seals: Seals,
    pub(super) auditor: Auditor,
    base: CheckedTree,
    pub(super) work: Memo<TreeId, Arc<Mutex<Work>>>,
    /// Whether the commands see edits to a kind of file without a new setup.
    pub(super) sees: Memo<Kind, bool>,
    /// Whether a command succeeds on the base, and what it printed.
    pub(super) base_checks: Memo<String, Arc<Finished>>,
    /// The benchmarks whose output has been seen to differ on one seed.
    pub(super) unstable: Mutex<Vec<String>>,
    audits: Memo<TreeId, Arc<AuditReport>>,
}

impl Verifier {
    /// Fails with a [`Problem`] when the base cannot be set up, built, tested or benchmarked.
    pub fn open(
        sandbox: Sandbox,
        repo: Repo,
        commit: CommitId,
        project: Project,
        config: &Config,
    ) -> Result<Self> {
        let tree = repo.tree_of(&commit)?;
        let files = repo.files(&tree)?;
        // Whatever the goal, a patch must not bring in a hole or a bug.
        let mut audited = config.clone();
        if !audited.dimensions.is_empty() {
            audited.dimensions.extend([Dimension::Security, Dimension::Reliability]);
        }
        let auditor = Auditor::new(&audited, &Source::tree(&repo, &commit, files.clone()))?
            .cached(sandbox.home(), &sandbox.policy().repository)
            .until(sandbox.cancel());
        files.check_projects(config)?;
        let site =
            Base { sandbox, repo, commit, tree, files, project, config: config.clone(), seed: Seed::draw() };
        let base_build = BaseBuild::lay(&site)?;
        let snapshot = Arc::new(Snapshot::of_base(&base_build)?);
        let mut verifier = Self {
            unstable: Mutex::new(base_build.harnesses.keys().cloned().collect()),
            baselines: Memo::default(),
            whole: None,
            lints: Memo::default(),
            tallies: Memo::default(),
            seals: Seals::of(&site)?,
            base: CheckedTree::new(site.tree.clone(), Some(snapshot)),
            site,
            base_build,
            auditor,
            work: Memo::default(),
            sees: Memo::default(),
            base_checks: Memo::default(),
            audits: Memo::default(),
        };
        if verifier.site.project.members.is_empty() {
            verifier.whole = Some(verifier.first_look(verifier.site.project.clone())??);
        }
        Ok(verifier)
    }

    pub fn base(&self) -> &CheckedTree {
        &self.base
    }

    /// Why the tests cannot vouch for any proposal, if they cannot. In a monorepo each change finds out
    /// for the projects that it reaches.
    pub fn unfit(&self) -> Option<Problem> {
        self.whole.as_ref()?.unfit(&self.site.config)
    }

    /// How many tests have passed in every run on the base.
    pub fn passing_tests(&self) -> Option<usize> {
        Some(self.whole.as_ref()?.trusted().len())
    }

    /// Whether the `sealed` gate guards the whole of this file.
    pub fn is_sealed(&self, path: &str) -> bool {
        self.seals.covers(path).is_some()
    }

    pub(super) fn source(&self, tree: &TreeId) -> Result<Source> {
        Ok(Source::tree(&self.site.repo, &self.site.commit, self.site.repo.files(tree)?))
    }

    pub fn audit(&self, tree: &TreeId) -> Result<Arc<AuditReport>> {
        self.audits.get(tree, || {
            let source = self.source(tree)?;
            let report = self.auditor.audit(&source, &Selection::resolve(&source, None)?);
            // An audit that was cut short has lost findings.
            self.site.sandbox.cancel().check()?;
            Ok(Arc::new(report))
        })
    }
}

/// Computes each value once. Threads that want the same key wait; others do not.
pub(super) struct Memo<K, V>(Mutex<HashMap<K, Arc<Mutex<Option<V>>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq + Clone, V: Clone> Memo<K, V> {
    pub fn get(&self, key: &K, compute: impl FnOnce() -> Result<V>) -> Result<V> {
        let slot = Arc::clone(lock(&self.0).entry(key.clone()).or_default());
        once(&mut lock(&slot), compute)
    }
}

pub(super) fn once<V: Clone>(slot: &mut Option<V>, compute: impl FnOnce() -> Result<V>) -> Result<V> {
    match slot {
        Some(value) => Ok(value.clone()),
        None => Ok(slot.insert(compute()?).clone()),
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A command that failed on the base: the cause, its last lines and the mend.
pub(super) fn broken(what: &str, finished: &Finished, mend: &str) -> Problem {
    let lines: String = finished.tail(15).lines().map(|line| format!("\n  | {line}")).collect();
    Problem::work(format!("{what}{lines}")).help(finished.mend().unwrap_or_else(|| mend.to_owned()))
}
