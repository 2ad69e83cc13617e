//! A tree's way through the gates, cheap ones first.

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};

use anyhow::{Context, Result};

use super::gates::{self, GateFailure, GateOutcome, TreeDiff};
use super::options::Purpose;
use super::snapshot::Snapshot;
use super::verifier::{lock, once};
use super::{Authorship, Verifier, VerifyOptions};
use crate::domain::{GateResult, GateStatus, TreeId};
use crate::sandbox::Checkout;

/// A tree that has met the gates. Its snapshot is deleted when the last clone is dropped.
#[derive(Clone)]
pub struct CheckedTree {
    pub tree: TreeId,
    pub gates: Vec<GateResult>,
    /// What the step that failed printed. Untrusted text.
    pub log: String,
    snapshot: Option<Arc<Snapshot>>,
    pub(super) new_tests: BTreeSet<String>,
    pub(super) set_aside: Vec<String>,
    /// Whether it might fail `exercised` but for being known as safe.
    pub(super) was_exempted: bool,
}

impl CheckedTree {
    pub(super) fn new(tree: TreeId, snapshot: Option<Arc<Snapshot>>) -> Self {
        let (gates, log, new_tests, set_aside) = Default::default();
        Self { tree, gates, log, snapshot, new_tests, set_aside, was_exempted: false }
    }

    /// The first gate that failed.
    pub fn refusal(&self) -> Option<&GateResult> {
        self.gates.iter().find(|gate| gate.has_failed())
    }

    /// Built and warm. `None` when a gate refused the tree.
    pub fn checkout(&self) -> Option<&Checkout> {
        self.snapshot.as_deref().map(|snapshot| &snapshot.checkout)
    }

    pub(super) fn snapshot(&self) -> Result<&Snapshot> {
        self.snapshot.as_deref().context("a tree that a gate refused cannot be measured")
    }

    /// A later ruling of a gate replaces an earlier one.
    fn record(&mut self, gate: GateResult, origin: Authorship) {
        let only_warns = origin == Authorship::Advised
            && gate.has_failed()
            && gates::ADVISORY.contains(&gate.name.as_str());
        gates::set(
            &mut self.gates,
            GateResult { status: if only_warns { GateStatus::Warned } else { gate.status }, ..gate },
        );
    }

    /// Whether the tree may go on.
    fn rule(&mut self, ruling: GateOutcome, origin: Authorship) -> bool {
        match ruling {
            Ok(gate) => self.record(gate, origin),
            Err(GateFailure { gate, log }) => {
                self.log = log;
                self.record(gate, origin);
            }
        }
        self.refusal().is_none()
    }
}

/// What has been run on a tree so far. None of it depends on the terms.
#[derive(Default)]
pub(super) struct Work {
    snapshot: Weak<Snapshot>,
    unbuildable: Option<GateFailure>,
    tests: Option<gates::tests::TestComparison>,
    traced: Option<gates::exercised::Traced>,
    custom: Option<Vec<GateOutcome>>,
}

impl Verifier {
    /// Runs the gates on the change from the base to a tree.
    pub fn enter(&self, tree: &TreeId, options: &VerifyOptions) -> Result<CheckedTree> {
        let change = self.change_to(tree)?;
        let mut entry = CheckedTree::new(tree.clone(), None);
        for gate in gates::read(&change, options)? {
            entry.record(gate, options.origin);
        }
        if entry.refusal().is_none() {
            let work = self.work.get(tree, || Ok(Arc::default()))?;
            entry.snapshot = self.run_gates(&change, options, &mut lock(&work), &mut entry)?;
        }
        Ok(entry)
    }

    pub(super) fn change_to<'a>(&'a self, tree: &'a TreeId) -> Result<TreeDiff<'a>> {
        let (repo, project) = (&self.site.repo, &self.site.project);
        let changes = repo.changes(&self.site.tree, tree)?;
        let project = project.affected_by(changes.iter().map(|file| file.path.as_str()));
        Ok(TreeDiff { verifier: self, tree, files: repo.files(tree)?, changes, project })
    }

    fn run_gates(
        &self,
        change: &TreeDiff<'_>,
        options: &VerifyOptions,
        work: &mut Work,
        entry: &mut CheckedTree,
    ) -> Result<Option<Arc<Snapshot>>> {
        let origin = options.origin;
        if let Some(refusal) = &work.unbuildable {
            entry.rule(Err(refusal.clone()), origin);
            return Ok(None);
        }
        let baseline = self.baseline(change.project.clone())?;
        let unfit =
            baseline.as_ref().map_or_else(|problem| Some(problem.clone()), |it| it.unfit(&self.site.config));
        if let Some(problem) = unfit.filter(|_| options.purpose == Purpose::Propose) {
            let (detail, log) = problem.message.split_once('\n').unwrap_or((&problem.message, ""));
            entry.rule(Err(GateFailure::new("tests", detail, log.to_owned())), origin);
            return Ok(None);
        }
        let baseline = baseline?;

        let warm = work.snapshot.upgrade();
        let built = match &warm {
            Some(snapshot) => Ok(Snapshot::clone(snapshot)),
            None => Snapshot::of_change(change)?,
        };
        let ruling = gates::build::rule(&change.project, built.as_ref().err());
        work.unbuildable = ruling.clone().err();
        let (true, Ok(mut snapshot)) = (entry.rule(ruling, origin), built) else { return Ok(None) };

        let tests = once(&mut work.tests, || {
            gates::tests::run(change, &baseline, &snapshot.checkout, options.purpose)
        })?;
        (entry.new_tests, entry.set_aside) = (tests.new.clone(), baseline.set_aside());
        if !entry.rule(tests.ruling.clone(), origin) {
            return Ok(None);
        }

        let fault = if warm.is_none() { snapshot.warm_up_change(self)?.err() } else { None };
        let snapshot = warm.unwrap_or_else(|| Arc::new(snapshot));
        if let Some(gate) = gates::sealed::check_writes(change, &snapshot) {
            entry.record(gate, origin);
        }
        if !entry.rule(gates::output::of_warm_up(self, &snapshot, fault)?, origin) {
            return Ok(None);
        }
        work.snapshot = Arc::downgrade(&snapshot);

        let exercised = if origin == Authorship::Safe {
            entry.was_exempted = gates::exercised::would_check(change);
            gates::exercised::exempt()
        } else {
            let traced =
                once(&mut work.traced, || gates::exercised::trace(change, &baseline, &snapshot, &tests.new))?;
            let exempt = options.exempt.as_ref().map(|tree| self.change_to(tree)).transpose()?;
            let gate = gates::exercised::rule(&traced, exempt.as_ref());
            entry.was_exempted = !gate.has_failed() && gates::exercised::rule(&traced, None).has_failed();
            gate
        };
        if !entry.rule(Ok(exercised), origin) {
            return Ok(None);
        }

        for ruling in once(&mut work.custom, || gates::custom::run(change, &snapshot.checkout))? {
            entry.rule(ruling, origin);
        }
        Ok(entry.refusal().is_none().then_some(snapshot))
    }
}
