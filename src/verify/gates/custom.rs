//! The repository's own gates: those in its config, and its linter and type checker. Each has its own result.

use anyhow::Result;
use tracing::info;

use super::GATES;
use super::gate::{Gate, GateInput, GateOutcome, GateStage};
use crate::config::CustomGate;
use crate::domain::{GateStatus, text};
use crate::execute::{BuiltTree, RunRequest};
use crate::sandbox::{StepOutput, Termination};
use crate::verify::change::ChangedTree;
use crate::verify::measure::quality::percent;

/// Of the result that sums up the weighted gates.
pub const ID: &str = "weighted";

pub const GATE: Gate = Gate::new(ID, GateStage::Run, check);

fn check(change: &ChangedTree<'_>, _: &GateInput<'_>) -> Result<GateOutcome> {
    let (base, config) = (change.base, &change.base.config);
    let run = |built: &BuiltTree, command: &str| {
        base.runner.run(built, &RunRequest::command(&base.runner.project, command).seed(base.runner.seed))
    };
    let passes = |name: &str| GateOutcome::new(name, GateStatus::Passed, format!("`{name}` passes"));
    let (mut all, mut earned, mut total) = (GateOutcome::default(), 0.0, 0.0);
    for CustomGate { name, run: command, weight } in &config.gates {
        info!("Running the gate `{name}`");
        // A gate of the repository's must never take the place of one of alma's.
        let is_taken = GATES.iter().any(|gate| gate.id == name);
        let name = &if is_taken { format!("{name} (custom)") } else { name.clone() };
        let finished = &run(change.built()?, command)?.finished;
        let weight = weight.map_or(0.0, |weight| f64::from(weight.get()));
        total += weight;
        let failure = format!("`{name}` {}", finished.cause());
        all.add(if finished.succeeded() {
            earned += weight;
            passes(name)
        } else if weight > 0.0 {
            GateOutcome::new(name, GateStatus::Warned, failure)
        } else {
            GateOutcome::failed(name, failure, finished.tail(60))
        });
    }
    if total > 0.0 {
        let mark = config.proof.pass_mark;
        let status = if earned / total + 1e-9 >= mark.0 { GateStatus::Passed } else { GateStatus::Failed };
        let detail = format!("the weighted gates score {}, and {mark} is needed", percent(earned / total));
        all.add(GateOutcome::new(ID, status, detail));
    }

    let is_declared = |name: &str| config.gates.iter().any(|gate| gate.name == name);
    for check in change.project.checks.iter().filter(|check| !is_declared(&check.name)) {
        let name = &check.name;
        let skipped = |why| GateOutcome::new(name, GateStatus::Skipped, format!("`{name}`, which {why}"));
        let on_base = || Ok(why_no_gate(name, &run(base.built(), &check.command)?.finished));
        if let Some(why) = *base.once(format!("{name} {}", check.command), on_base)? {
            all.add(skipped(why));
            continue;
        }
        let finished = &run(change.built()?, &check.command)?.finished;
        if !finished.succeeded() && run(base.built(), &check.command)?.is_recalled {
            let step =
                RunRequest::command(&base.runner.project, &check.command).seed(base.runner.seed).step();
            if let Some(why) = why_no_gate(name, &base.runner.sample(base.built(), &step)?) {
                all.add(skipped(why));
                continue;
            }
        }
        let detail = format!("`{name}` passes on the base, and {} now", finished.cause());
        all.add(if finished.succeeded() {
            passes(name)
        } else {
            GateOutcome::failed(name, detail, finished.tail(60))
        });
    }
    Ok(all)
}

/// From a linter's run on the base.
fn why_no_gate(name: &str, on_base: &StepOutput) -> Option<&'static str> {
    if on_base.succeeded() {
        return None;
    }
    info!("`{name}` does not pass on the base, so it is no gate: {}", text::clip(&on_base.tail(1), 200));
    let signs = [": not found", "command not found", "no such command", "is not installed"];
    let is_absent =
        on_base.ending == Termination::Exited(127) || signs.iter().any(|it| on_base.tail(6).contains(it));
    Some(if is_absent { "is not installed" } else { "fails on the base too" })
}
