//! `guards`: the gain is not paid for by another benchmark, or in memory.

use super::unless;
use crate::config::Strictness;
use crate::domain::{GateResult, GateStatus, Measurement, Verdict};
use crate::verify::appraisal::percent;
use crate::verify::pairs::Pairs;
use crate::verify::stats::Hypothesis;

const NAME: &str = "guards";

/// A small process can grow by a fifth with one more buffer.
const TRIFLING_BYTES: f64 = 2e6;

pub fn rule(goal: Option<&Pairs<'_>>, others: &[Pairs<'_>], strictness: &Strictness) -> GateResult {
    let all = || goal.into_iter().chain(others);
    let memory: Vec<Measurement> = all().filter_map(Pairs::memory_row).collect();
    let worse = |row: &Measurement| {
        (row.verdict == Verdict::Regressed)
            .then(|| format!("`{}` is {} worse", row.name, percent(row.change.abs())))
    };
    let grown = memory.iter().filter(|row| row.after - row.before > TRIFLING_BYTES);
    let faults: Vec<String> =
        others.iter().filter_map(|pairs| worse(&pairs.row())).chain(grown.filter_map(worse)).collect();
    let mut series =
        others.iter().map(|pairs| &pairs.series).chain(all().filter_map(|pairs| pairs.memory.as_ref()));
    if faults.is_empty() && !series.all(|series| series.answers(Hypothesis::Loss)) {
        return GateResult::new(
            NAME,
            GateStatus::Skipped,
            "too few samples were taken to guard memory and the other benchmarks",
        );
    }
    let clauses = [
        (!others.is_empty()).then(|| {
            format!(
                "no {}benchmark was found {} worse",
                if goal.is_some() { "other " } else { "" },
                strictness.guard
            )
        }),
        (!memory.is_empty()).then(|| match memory.iter().filter_map(worse).next() {
            Some(_) => "peak memory grew by under 2 MB".to_owned(),
            None => format!("peak memory did not grow by {}", strictness.memory_guard),
        }),
    ];
    match clauses.into_iter().flatten().collect::<Vec<_>>().join(" and ") {
        nothing if nothing.is_empty() => GateResult::idle(NAME, "there is nothing to guard"),
        held => unless(NAME, &faults, &held),
    }
}
