//! A tree's way through the gates, cheap ones first.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use tracing::{Span, info};

use super::baseline::snapshot::Snapshot;
use super::change::ChangedTree;
use super::gates;
use super::gates::gate::{GateOutcome, GateStage};
use super::measure::pairs::Samples;
use super::options::{TestScope, VerifyOptions};
use crate::domain::{GateResult, TreeId};
use crate::execute::{RunResult, TestStatus};
use crate::sandbox::{Checkout, jobs};

/// A tree that has met the gates. It stays on disk until the last clone is dropped.
#[derive(Clone)]
pub struct CheckedTree {
    pub tree: TreeId,
    /// What the step that failed printed. Untrusted text.
    pub log: String,
    pub(super) outcome: GateOutcome,
    snapshot: Option<Arc<Snapshot>>,
}

impl CheckedTree {
    pub(super) fn of_base(snapshot: &Arc<Snapshot>) -> Self {
        let (log, outcome) = Default::default();
        Self { tree: snapshot.built.tree.clone(), log, outcome, snapshot: Some(Arc::clone(snapshot)) }
    }

    /// The first gate that failed.
    pub fn refusal(&self) -> Option<&GateResult> {
        self.outcome.failed_gate()
    }

    /// See [`Proof::fixed_tests`](crate::domain::Proof::fixed_tests).
    pub fn fixed_tests(&self) -> &[String] {
        &self.outcome.fixed_tests
    }

    /// Built and warm. `None` when a gate failed.
    pub fn checkout(&self) -> Option<&Checkout> {
        self.snapshot.as_deref().map(|snapshot| &snapshot.checkout)
    }
}

/// The gates that only read the change.
pub fn read(change: &ChangedTree<'_>, options: &VerifyOptions) -> Result<GateOutcome> {
    let mut outcome = GateOutcome::default();
    gates::check(GateStage::Read, change, options, &Samples::default(), &mut outcome, |_| false)?;
    Ok(outcome)
}

/// The gates that run it, unless one of those has failed.
pub fn run(
    change: &ChangedTree<'_>,
    options: &VerifyOptions,
    mut outcome: GateOutcome,
) -> Result<CheckedTree> {
    // Held, so that it is not warmed up twice.
    let _few =
        outcome.failed_gate().is_none().then(|| test_beside_other_gates(change, options)).transpose()?;
    gates::check(GateStage::Run, change, options, &Samples::default(), &mut outcome, |_| false)?;
    let snapshot = outcome.failed_gate().is_none().then(|| change.snapshot().cloned()).transpose()?;
    Ok(CheckedTree { tree: change.tree.clone(), log: outcome.log.clone(), outcome, snapshot })
}

/// The first gate that fails, of those up to the one named.
pub fn refusal_by(
    gate: &str,
    change: &ChangedTree<'_>,
    options: &VerifyOptions,
    mut outcome: GateOutcome,
) -> Result<Option<GateResult>> {
    let is_past = |outcome: &GateOutcome| outcome.results.iter().any(|it| it.name == gate);
    gates::check(GateStage::Run, change, options, &Samples::default(), &mut outcome, is_past)?;
    Ok(outcome.failed_gate().cloned())
}

/// Runs all of a slow suite on one core, and meanwhile the gates that can do with a few tests. It decides nothing:
/// the gates are then checked in order, and find most of their work done.
fn test_beside_other_gates<'a>(
    change: &ChangedTree<'a>,
    options: &VerifyOptions,
) -> Result<Option<ChangedTree<'a>>> {
    let (base, tree) = (change.base, &change.tree);
    if jobs() < 2 || change.changes.is_empty() || change.try_build()?.is_err() {
        return Ok(None);
    }
    let Ok(baseline) = base.baseline(&change.project)? else { return Ok(None) };
    let few = ChangedTree::new(base, tree)?.within(TestScope::Few);
    if baseline.history().unfit(&base.config).is_some()
        || change.selection()?.is_some()
        || few.selection()?.is_none()
    {
        return Ok(None);
    }
    let (has_failed, span, history) = (AtomicBool::new(false), Span::current(), baseline.history());
    let test_all = || -> Result<(Arc<RunResult>, Vec<String>)> {
        let _entered = span.enter();
        let request = baseline.request(gates::tests::time_limit(options)).seed(base.runner.seed.next());
        let ran = Arc::unwrap_or_clone(base.once(format!("{tree} beside"), || {
            info!("Testing the change");
            base.runner.run(ChangedTree::new(base, tree)?.built()?, &request)
        })?);
        let mut lost = Vec::from_iter(history.trusted());
        lost.retain(|id| ran.tests.status(id) != Some(TestStatus::Passed));
        has_failed.store(!lost.is_empty(), Ordering::SeqCst);
        Ok((ran, lost))
    };
    let (ran, lost) = std::thread::scope(|scope| {
        let (all, is_needless) = (scope.spawn(test_all), |_: &GateOutcome| has_failed.load(Ordering::SeqCst));
        gates::check(
            GateStage::Run,
            &few,
            options,
            &Samples::default(),
            &mut GateOutcome::default(),
            is_needless,
        )?;
        all.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    // A test may fail only for the load. Then the gate makes a run of its own.
    let stands = match lost.is_empty() {
        true => {
            ran.tests.with(TestStatus::Failed).all(|id| history.knows(id))
                && (ran.finished.succeeded() || !history.always_succeeded())
        }
        false => baseline.blames(&base.runner, [base.built(), change.built()?], &lost)?,
    };
    if stands {
        change.once_in_scope("", || Ok(ran))?;
    }
    Ok(Some(few))
}
