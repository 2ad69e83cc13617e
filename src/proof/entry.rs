//! A tree's way through the gates, cheap ones first.

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};

use anyhow::{Context, Result};

use super::gates::{self, Change, Refusal, Ruling};
use super::lab::{lock, once};
use super::snapshot::Snapshot;
use super::terms::Purpose;
use super::{Lab, Origin, Terms};
use crate::domain::{Gate, GateStatus, TreeId};
use crate::workspace::Checkout;

/// A tree that has met the gates. Its snapshot is deleted when the last clone is dropped.
#[derive(Clone)]
pub struct Entry {
    pub tree: TreeId,
    pub gates: Vec<Gate>,
    /// What the step that failed printed. Untrusted text.
    pub log: String,
    snapshot: Option<Arc<Snapshot>>,
    pub(super) new_tests: BTreeSet<String>,
    pub(super) set_aside: Vec<String>,
    /// Whether it might fail `exercised` but for being known as safe.
    pub(super) was_exempted: bool,
}

impl Entry {
    pub(super) fn new(tree: TreeId, snapshot: Option<Arc<Snapshot>>) -> Self {
        let (gates, log, new_tests, set_aside) = Default::default();
        Self { tree, gates, log, snapshot, new_tests, set_aside, was_exempted: false }
    }

    /// The first gate that failed.
    pub fn refusal(&self) -> Option<&Gate> {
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
    fn record(&mut self, gate: Gate, origin: Origin) {
        let only_warns =
            origin == Origin::Advised && gate.has_failed() && gates::ADVISORY.contains(&gate.name.as_str());
        gates::set(
            &mut self.gates,
            Gate { status: if only_warns { GateStatus::Warned } else { gate.status }, ..gate },
        );
    }

    /// Whether the tree may go on.
    fn rule(&mut self, ruling: Ruling, origin: Origin) -> bool {
        match ruling {
            Ok(gate) => self.record(gate, origin),
            Err(Refusal { gate, log }) => {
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
    unbuildable: Option<Refusal>,
    tests: Option<gates::tests::Outcome>,
    traced: Option<gates::exercised::Traced>,
    custom: Option<Vec<Ruling>>,
}

impl Lab {
    /// Runs the gates on the change from the base to a tree.
    pub fn enter(&self, tree: &TreeId, terms: &Terms) -> Result<Entry> {
        let change = self.change_to(tree)?;
        let mut entry = Entry::new(tree.clone(), None);
        for gate in gates::read(&change, terms)? {
            entry.record(gate, terms.origin);
        }
        if entry.refusal().is_none() {
            let work = self.work.get(tree, || Ok(Arc::default()))?;
            entry.snapshot = self.run_gates(&change, terms, &mut lock(&work), &mut entry)?;
        }
        Ok(entry)
    }

    pub(super) fn change_to<'a>(&'a self, tree: &'a TreeId) -> Result<Change<'a>> {
        let (repo, project) = (&self.site.repo, &self.site.project);
        let changes = repo.changes(&self.site.tree, tree)?;
        let project = project.affected_by(changes.iter().map(|file| file.path.as_str()));
        Ok(Change { lab: self, tree, files: repo.files(tree)?, changes, project })
    }

    fn run_gates(
        &self,
        change: &Change<'_>,
        terms: &Terms,
        work: &mut Work,
        entry: &mut Entry,
    ) -> Result<Option<Arc<Snapshot>>> {
        let origin = terms.origin;
        if let Some(refusal) = &work.unbuildable {
            entry.rule(Err(refusal.clone()), origin);
            return Ok(None);
        }
        let baseline = self.baseline(change.project.clone())?;
        let unfit =
            baseline.as_ref().map_or_else(|problem| Some(problem.clone()), |it| it.unfit(&self.site.config));
        if let Some(problem) = unfit.filter(|_| terms.purpose == Purpose::Propose) {
            let (detail, log) = problem.message.split_once('\n').unwrap_or((&problem.message, ""));
            entry.rule(Err(Refusal::new("tests", detail, log.to_owned())), origin);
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
            gates::tests::run(change, &baseline, &snapshot.checkout, terms.purpose)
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

        let exercised = if origin == Origin::Safe {
            entry.was_exempted = gates::exercised::would_check(change);
            gates::exercised::exempt()
        } else {
            let traced =
                once(&mut work.traced, || gates::exercised::trace(change, &baseline, &snapshot, &tests.new))?;
            let exempt = terms.exempt.as_ref().map(|tree| self.change_to(tree)).transpose()?;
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
