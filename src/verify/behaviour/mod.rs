//! Compares what the changed code does on two trees, by making the tests' calls and variations of them.

mod changes;
mod compare;
mod confirm;
mod example;
pub mod scalars;
mod search;
pub mod seeds;
mod shrink;
mod trees;
pub mod units;
mod users;
mod vary;

use std::collections::BTreeSet;

use anyhow::Result;

pub use changes::{ChangeKind, ChangedCode, ChangedItem, SourcePair};
use search::DifferenceSearch;
pub use trees::TreeSide;
use trees::Trees;
pub use users::watch_users;

use crate::domain::{BehaviourReport, Difference};
use crate::execute::calls::{CallBatch, CallReply, Driver, Recording};

const SECONDS_FOR_A_RECORDED_CALL: f64 = 2.0;

/// Makes a batch of calls on one tree.
pub type Serve<'a> = dyn Fn(TreeSide, &Driver, &CallBatch<'_>) -> Result<Vec<CallReply>> + Sync + 'a;

/// Where a difference is meant.
#[derive(Debug)]
pub struct Intent {
    pub spans: BTreeSet<usize>,
    /// Those of them where a call that the tests make must still give what it gave.
    pub keeps_recorded: BTreeSet<usize>,
}

impl Intent {
    /// Whether a call that runs any of the watched code may differ.
    pub fn allows_all(&self, changes: &ChangedCode) -> bool {
        self.keeps_recorded.is_empty() && (0..changes.before.len()).all(|span| self.spans.contains(&span))
    }
}

/// What the searches of all recordings saw.
#[derive(Default)]
struct Tally {
    calls: usize,
    variations: usize,
    unstable: usize,
    /// The spans that a compared call ran.
    compared: BTreeSet<usize>,
    lines: BTreeSet<(String, u32)>,
    differences: Vec<Difference>,
}

impl Tally {
    fn has_failed(&self) -> bool {
        self.differences.iter().any(|difference| !difference.intended)
    }
}

/// `reproducer` is the call that a repair of slow code is for, or empty.
pub fn compare_trees(
    changes: &ChangedCode,
    recordings: &[Recording],
    intended: &Intent,
    reproducer: &str,
    seed: u32,
    serve: &Serve<'_>,
) -> Result<BehaviourReport> {
    let mut tally = Tally::default();
    for recording in recordings.iter().filter(|recording| !recording.driver.command.is_empty()) {
        let serve = |side, batch: &CallBatch<'_>| serve(side, &recording.driver, batch);
        let trees = Trees { serve: &serve, seed, seconds: SECONDS_FOR_A_RECORDED_CALL, show: false };
        DifferenceSearch::new(trees, recording, changes, intended, &mut tally).run(reproducer)?;
    }

    let reached = recordings.iter().flat_map(|it| &it.entered).chain(&tally.compared).copied().collect();
    let (compared, rest): (Vec<_>, Vec<_>) =
        changes.subjects.iter().partition(|subject| !subject.spans.is_disjoint(&tally.compared));
    let not_compared: Vec<String> =
        rest.iter().filter(|it| it.role != ChangeKind::NewFunction).map(|it| it.name.clone()).collect();
    Ok(BehaviourReport {
        calls: tally.calls,
        variations: tally.variations,
        unstable: tally.unstable,
        branches: changes.branches.len(),
        branches_reached: changes.branches.intersection(&tally.lines).count(),
        functions: compared.len() + not_compared.len(),
        functions_reached: changes.subjects_in(&reached).count(),
        functions_compared: compared.len(),
        not_compared,
        differences: tally.differences,
        ..BehaviourReport::default()
    })
}
