//! `growth`: a repair ends the growth that it is for, and no other change makes a function grow faster.

use std::sync::Arc;

use anyhow::Result;
use tracing::info;

use super::behaviour;
use super::gate::{Gate, GateInput, GateOutcome, GateStage};
use crate::audit::without_secrets;
use crate::domain::{GateResult, GateStatus, Growth, Measurement, Objective, Reproducer, Verdict, text};
use crate::verify::change::ChangedTree;
use crate::verify::growth::of_base::{search_time, sentence};
use crate::verify::growth::of_change::{
    RepairOutcome, SEARCH_TIME, TimeCurve, check_repair, new_growth, timed,
};
use crate::verify::growth::rows::{ORDINARY, rows};
use crate::verify::options::Purpose;

const ID: &str = "growth";
/// Seconds for each call. One more check can add a tenth to a call that takes a microsecond.
const MIN_LOSS: f64 = 1e-6;

pub const GATE: Gate = Gate::new(ID, GateStage::Run, check);

fn check(change: &ChangedTree<'_>, GateInput { options, .. }: &GateInput<'_>) -> Result<GateOutcome> {
    if let Some(Objective::Growth { growth, .. }) = &options.objective {
        return Ok(match &*repair(change, &growth.reproducer)? {
            RepairOutcome::Gone { inputs, left, .. } => {
                let gone =
                    format!("a fresh search of {} finds that growth gone", text::count(*inputs, "input"));
                let others = format!(
                    "{gone}, but other input is still slow at {}, as on the base",
                    text::some_of(left, 3)
                );
                match left.is_empty() {
                    true => GateOutcome::new(ID, GateStatus::Passed, gone),
                    false => GateOutcome::new(ID, GateStatus::Warned, text::printable(&others)),
                }
            }
            RepairOutcome::Remains { why, log } => GateOutcome::failed(ID, why, without_secrets(log)),
            RepairOutcome::Unknown(what) => GateOutcome::new(ID, GateStatus::Skipped, *what),
        });
    }
    let time = search_time(change.base)?.min(SEARCH_TIME);
    if options.purpose == Purpose::Propose || time.is_zero() {
        return Ok(GateResult::idle(ID, "no search was asked for").into());
    }
    let searched = change.once(|| {
        let recordings = behaviour::recordings(change)?;
        if !recordings.is_empty() {
            info!("Searching the change for code whose cost outgrows its input");
        }
        new_growth(change, &recordings, time)
    })?;
    let (found, inputs) = (&searched.0, searched.1);
    Ok(match (found.first(), inputs) {
        (Some(growth), _) => {
            let place = &growth.slow.frames[0];
            let detail = format!(
                "it grows faster than on the base, at {}:{}: {}",
                place.path,
                place.line,
                sentence(growth)
            );
            GateOutcome::new(ID, GateStatus::Warned, text::printable(&without_secrets(&detail)))
        }
        (None, 0) => GateResult::idle(ID, "no call that reaches the change can be made larger").into(),
        (None, _) => {
            let detail =
                format!("none of {} grows faster than on the base", text::count(inputs, "larger input"));
            GateOutcome::new(ID, GateStatus::Passed, detail)
        }
    })
}

fn repair(change: &ChangedTree<'_>, reproducer: &Reproducer) -> Result<Arc<RepairOutcome>> {
    let check = || check_repair(change, &behaviour::recordings(change)?, reproducer);
    change.base.once(format!("{} {reproducer}", change.tree), check)
}

/// The rough share of the reproducer's time that the change saves. `None` unless it ends the growth.
pub fn gain([against, change]: [&ChangedTree<'_>; 2], reproducer: &Reproducer) -> Result<Option<f64>> {
    let RepairOutcome::Gone { recording, .. } = *repair(change, reproducer)? else { return Ok(None) };
    let recordings = behaviour::recordings(change)?;
    let curve = |side| TimeCurve::of(&timed(side, change, &recordings[recording])?, reproducer);
    let (before, after) = (curve(against)?, curve(change)?);
    // Repairs that are as good as each other keep their order.
    let left = (after.seconds_at(reproducer.n) * 50.0).floor() / 50.0;
    Ok(before.is_slow.then_some(0.99 - left.min(0.9)))
}

/// Measures a repair that has a [`gain`], and adds to the outcome what that shows.
pub fn measure(
    [against, change]: [&ChangedTree<'_>; 2],
    growth: &Growth,
    outcome: &mut GateOutcome,
) -> Result<(Verdict, Vec<Measurement>)> {
    let RepairOutcome::Gone { recording, ordinary, .. } = &*repair(change, &growth.reproducer)? else {
        return Ok((Verdict::Inconclusive, Vec::new()));
    };
    let recording = &behaviour::recordings(change)?[*recording];
    let (rows, costs) =
        rows([&timed(against, change, recording)?, &timed(change, change, recording)?], growth, ordinary)?;
    outcome.costs = costs;
    match rows.iter().find(|row| row.name == ORDINARY) {
        Some(row)
            if row.verdict == Verdict::Regressed
                && row.after - row.before > MIN_LOSS * ordinary.len() as f64 =>
        {
            let detail = format!("{} take {:.0}% longer", row.label, row.change * 100.0);
            outcome.add(GateOutcome::failed(ID, detail, String::new()));
        }
        Some(_) => {}
        None => outcome.notes.push("the time of the tests' own calls".into()),
    }
    let is_same =
        outcome.results.iter().any(|it| it.name == behaviour::ID && it.status == GateStatus::Passed);
    Ok((rows.first().filter(|_| is_same).map_or(Verdict::Inconclusive, |row| row.verdict), rows))
}
