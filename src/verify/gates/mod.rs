//! One file per gate. A gate's detail is a clause that can stand in a list of what was or was not checked.

pub mod api;
pub mod audit;
pub mod build;
pub mod custom;
pub mod exercised;
pub mod guards;
pub mod output;
pub mod scope;
pub mod sealed;
pub mod tests;

use anyhow::Result;

use super::bench::StepFailure;
use super::{Verifier, VerifyOptions};
use crate::domain::{FileChange, GateResult, GateStatus, TreeId};
use crate::git::Files;
use crate::project::Project;

/// The gates of every proof, in the order shown. A repository's own come after them.
pub const NAMES: [&str; 9] =
    ["sealed", "scope", "build", "tests", "output", "exercised", "api", "audit", "guards"];

/// The gates that only warn of a person's change.
pub const ADVISORY: [&str; 5] = ["sealed", "scope", "exercised", "api", "audit"];

/// The difference between the base and a tree.
pub struct TreeDiff<'a> {
    pub verifier: &'a Verifier,
    pub tree: &'a TreeId,
    pub files: Files,
    pub changes: Vec<FileChange>,
    /// Narrowed to what the change can break.
    pub project: Project,
}

/// A failed gate, with what its step printed.
#[derive(Debug, Clone)]
pub struct GateFailure {
    pub gate: GateResult,
    pub log: String,
}

pub type GateOutcome = Result<GateResult, GateFailure>;

impl GateFailure {
    pub fn new(name: &str, detail: impl Into<String>, log: String) -> Self {
        Self { gate: GateResult::new(name, GateStatus::Failed, detail), log }
    }

    pub fn of(name: &str, fault: &StepFailure) -> Self {
        Self::new(name, &fault.detail, fault.finished.tail(60))
    }
}

/// The gates that only read the change.
pub fn read(change: &TreeDiff<'_>, options: &VerifyOptions) -> Result<[GateResult; 4]> {
    Ok([sealed::check(change), scope::check(change, options)?, api::check(change), audit::check(change)?])
}

/// Fails with the first few faults, or passes with `otherwise`.
fn unless(name: &str, faults: &[String], otherwise: &str) -> GateResult {
    let shown = faults.iter().take(3).map(String::as_str).collect::<Vec<_>>().join("; ");
    match faults.len() {
        0 => GateResult::new(name, GateStatus::Passed, otherwise),
        1..=3 => GateResult::new(name, GateStatus::Failed, shown),
        all => GateResult::new(name, GateStatus::Failed, format!("{shown}; and {} more", all - 3)),
    }
}

/// Adds a gate in its place, or replaces the one of that name.
pub fn set(gates: &mut Vec<GateResult>, gate: GateResult) {
    gates.retain(|other| other.name != gate.name);
    gates.push(gate);
    gates.sort_by_key(|gate| NAMES.iter().position(|name| *name == gate.name).unwrap_or(NAMES.len()));
}

/// Says of each gate that was never reached that it was not.
pub fn complete(gates: &mut Vec<GateResult>) {
    for name in NAMES {
        if gates.iter().all(|gate| gate.name != name) {
            set(gates, GateResult::new(name, GateStatus::Skipped, "not run, since another gate failed"));
        }
    }
}
