//! One file for each gate, and the list of them.

mod api;
mod audit;
pub mod behaviour;
mod build;
mod custom;
mod exercised;
pub mod gate;
pub mod growth;
mod guards;
mod installed;
pub mod output;
pub mod scope;
pub mod sealed;
pub mod tests;

use anyhow::Result;

use self::gate::{Gate, GateInput, GateOutcome, GateStage};
use super::change::ChangedTree;
use super::code::Unreadable;
use super::measure::pairs::Samples;
use super::options::{Authorship, Purpose, VerifyOptions};
use crate::domain::{GateResult, GateStatus};

/// In the order shown, which is also the order of checking within a stage.
const GATES: &[Gate] = &[
    sealed::GATE,
    scope::GATE,
    build::GATE,
    tests::GATE,
    installed::GATE,
    sealed::AT_RUN_TIME,
    output::ON_WARM_UP,
    output::ON_SAMPLES,
    exercised::GATE,
    behaviour::GATE,
    api::GATE,
    audit::GATE,
    growth::GATE,
    guards::GATE,
    custom::GATE,
];

/// Adds what the gates of one stage find, as far as the first after which it `is_enough`.
pub fn check(
    stage: GateStage,
    change: &ChangedTree<'_>,
    options: &VerifyOptions,
    samples: &Samples<'_>,
    all: &mut GateOutcome,
    is_enough: impl Fn(&GateOutcome) -> bool,
) -> Result<()> {
    let input = &GateInput { options, samples };
    for gate in GATES.iter().filter(|gate| gate.stage == stage) {
        // A person who is told that no test runs a line still wants to see what it changes.
        let is_telling = input.options.purpose == Purpose::Verify && gate.id == behaviour::GATE.id;
        let stops = |failed: &GateResult| !is_telling || failed.name != exercised::GATE.id;
        if stage != GateStage::Read && all.failed_gate().is_some_and(stops) || is_enough(all) {
            break;
        }
        let mut outcome = (gate.check)(change, input).or_else(|error| {
            error
                .downcast::<Unreadable>()
                .map(|it| GateOutcome::failed(gate.id, it.to_string(), String::new()))
        })?;
        for result in &mut outcome.results {
            if result.has_failed() && gate.is_advisory && input.options.origin == Authorship::Advised {
                result.status = GateStatus::Warned;
            }
        }
        all.add(outcome);
    }
    all.results.sort_by_key(|result| place(&result.name));
    Ok(())
}

/// The repository's own gates come last.
fn place(name: &str) -> usize {
    GATES.iter().position(|gate| gate.id == name).unwrap_or(GATES.len() - 1)
}

/// Says of each gate that was never reached that it was not.
pub fn complete(results: &mut Vec<GateResult>) {
    for id in GATES.iter().map(|gate| gate.id).filter(|&id| id != custom::ID && id != installed::ID) {
        if results.iter().all(|result| result.name != id) {
            results.push(GateResult::new(id, GateStatus::Skipped, "not run, since another gate failed"));
        }
    }
    results.sort_by_key(|result| place(&result.name));
}
