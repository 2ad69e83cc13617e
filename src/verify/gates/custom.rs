//! The repository's own gates: those in its config, and its linter and type checker.

use std::sync::Arc;

use anyhow::Result;
use tracing::info;

use super::{GateFailure, GateOutcome, NAMES, TreeDiff};
use crate::config::CustomGate;
use crate::domain::{GateResult, GateStatus, text};
use crate::sandbox::Checkout;
use crate::verify::appraisal::percent;
use crate::verify::bench;

const WEIGHTED: &str = "weighted";

pub fn run(change: &TreeDiff<'_>, checkout: &Checkout) -> Result<Vec<GateOutcome>> {
    let (verifier, site) = (change.verifier, &change.verifier.site);
    let (mut rulings, mut earned, mut total) = (Vec::new(), 0.0, 0.0);
    let run = |checkout: &Checkout, command: &str| {
        checkout.sample(&bench::seeded(site.project.step(command), site.seed))
    };
    for CustomGate { name, run: command, weight } in &site.config.gates {
        info!("Running the gate `{name}`");
        // A gate of the repository's must never take the place of one of alma's.
        let name = &if NAMES.contains(&name.as_str()) || name == WEIGHTED {
            format!("{name} (custom)")
        } else {
            name.clone()
        };
        let finished = run(checkout, command)?;
        let weight = weight.map_or(0.0, |weight| f64::from(weight.get()));
        total += weight;
        let failure = format!("`{name}` {}", finished.cause());
        rulings.push(if finished.succeeded() {
            earned += weight;
            Ok(GateResult::new(name, GateStatus::Passed, format!("`{name}` passes")))
        } else if weight > 0.0 {
            Ok(GateResult::new(name, GateStatus::Warned, failure))
        } else {
            Err(GateFailure::new(name, failure, finished.tail(60)))
        });
    }
    if total > 0.0 {
        let mark = site.config.proof.pass_mark;
        let status = if earned / total + 1e-9 >= mark.0 { GateStatus::Passed } else { GateStatus::Failed };
        rulings.push(Ok(GateResult::new(
            WEIGHTED,
            status,
            format!("the weighted gates score {}, and {mark} is needed", percent(earned / total)),
        )));
    }

    let is_declared = |name: &str| site.config.gates.iter().any(|gate| gate.name == name);
    for check in change.project.checks.iter().filter(|check| !is_declared(&check.name)) {
        let name = &check.name;
        let on_base = verifier.base_checks.get(&check.command, || {
            Ok(Arc::new(run(&verifier.base().snapshot()?.checkout, &check.command)?))
        })?;
        if !on_base.succeeded() {
            info!(
                "`{name}` does not pass on the base, so it is no gate: {}",
                text::clip(&on_base.tail(1), 200)
            );
            rulings.push(Ok(GateResult::new(
                name,
                GateStatus::Skipped,
                format!("`{name}`, which fails on the base too"),
            )));
            continue;
        }
        let finished = run(checkout, &check.command)?;
        rulings.push(match finished.succeeded() {
            true => Ok(GateResult::new(name, GateStatus::Passed, format!("`{name}` passes"))),
            false => Err(GateFailure::new(
                name,
                format!("`{name}` passes on the base, and {} now", finished.cause()),
                finished.tail(60),
            )),
        });
    }
    Ok(rulings)
}
