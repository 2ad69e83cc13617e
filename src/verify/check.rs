//! A tree's way through the gates, cheap ones first.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use tracing::Span;

use super::baseline::snapshot::Snapshot;
use super::change::ChangedTree;
use super::gates;
use super::gates::gate::{GateOutcome, GateStage};
use super::measure::pairs::Samples;
use super::options::{Purpose, TestScope, VerifyOptions};
use crate::domain::{GateResult, Problem, TreeId};
use crate::execute::TestStatus;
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
    if outcome.failed_gate().is_none() {
        test_beside_other_gates(change, options)?;
    }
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

/// Runs all the tests on one core, and meanwhile the gates that can do with a few. It decides nothing: the gates
/// are then checked in order, and find most of their work done.
fn test_beside_other_gates(change: &ChangedTree<'_>, options: &VerifyOptions) -> Result<()> {
    let (base, tree) = (change.base, &change.tree);
    if jobs() < 2 || change.changes.is_empty() || change.try_build()?.is_err() {
        return Ok(());
    }
    let Ok(baseline) = base.baseline(&change.project)? else { return Ok(()) };
    // A tournament's rivals keep the cores busy by themselves.
    let is_worth_it = baseline.is_slow() || options.purpose == Purpose::Verify;
    if !is_worth_it || baseline.history().unfit(&base.config).is_some() || change.selection()?.is_some() {
        return Ok(());
    }
    let (few, has_failed, span) =
        (ChangedTree::new(base, tree)?.within(TestScope::Few), AtomicBool::new(false), Span::current());
    std::thread::scope(|scope| {
        let all = scope.spawn(|| -> Result<()> {
            let _entered = span.enter();
            let ran = ChangedTree::new(base, tree)?.tests(gates::tests::time_limit(options))?;
            let passes = |id: &String| ran.tests.status(id) == Some(TestStatus::Passed);
            has_failed.store(!baseline.history().trusted().iter().all(passes), Ordering::SeqCst);
            Ok(())
        });
        if few.selection()?.is_some() {
            let is_needless = |_: &GateOutcome| has_failed.load(Ordering::SeqCst);
            gates::check(
                GateStage::Run,
                &few,
                options,
                &Samples::default(),
                &mut GateOutcome::default(),
                is_needless,
            )?;
        } else {
            // A file that cannot be read is for the gate to report.
            drop(Problem::unless_interrupted(gates::behaviour::recordings(&few))?);
        }
        all.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
