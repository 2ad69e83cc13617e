//! `output`: on the same seed, each benchmark prints what it prints on the base.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{GateFailure, GateOutcome};
use crate::config::Benchmark;
use crate::domain::{GateResult, GateStatus, text};
use crate::verify::Verifier;
use crate::verify::bench::{self, Reading, Seed, StepFailure};
use crate::verify::snapshot::Snapshot;
use crate::verify::verifier::lock;

const NAME: &str = "output";

/// Before a difference is held against a change, the other side must repeat itself this often, and for
/// long enough that a printed time of day would move.
const REPEATS: usize = 3;
const TIMEOUT: Duration = Duration::from_millis(1050);

/// The comparisons made so far of one benchmark's output.
pub struct Comparison<'a> {
    verifier: &'a Verifier,
    pub benchmark: &'a Benchmark,
    seeds: usize,
    outputs: BTreeSet<String>,
}

impl<'a> Comparison<'a> {
    pub fn new(verifier: &'a Verifier, benchmark: &'a Benchmark) -> Self {
        Self { verifier, benchmark, seeds: 0, outputs: BTreeSet::new() }
    }

    fn is_unstable(&self) -> bool {
        lock(&self.verifier.unstable).contains(&self.benchmark.name)
    }

    pub fn is_harness(&self) -> bool {
        self.verifier.base_build.harnesses.contains_key(&self.benchmark.name)
    }

    fn is_made(&self) -> bool {
        !self.is_unstable() && !self.outputs.is_empty()
    }

    /// The same output on every seed means the same input.
    pub fn ignores_seed(&self) -> bool {
        self.is_made() && self.seeds >= 4 && self.outputs.len() == 1
    }

    pub fn add(
        &mut self,
        against: &Snapshot,
        seed: Seed,
        before: &Reading,
        after: &Reading,
    ) -> Result<Option<GateFailure>> {
        if self.is_unstable() {
            return Ok(None);
        }
        if before.output == after.output {
            self.seeds += 1;
            self.outputs.extend(
                (!before.output.trim_ascii().is_empty()).then(|| text::fingerprint([&before.output])),
            );
            return Ok(None);
        }
        let step = bench::step(&self.verifier.site, self.benchmark, seed);
        let started = Instant::now();
        for _ in (0..).take_while(|&done| done < REPEATS || started.elapsed() < TIMEOUT) {
            let again = bench::read(self.benchmark, against.checkout.sample(&step)?);
            if !again.is_ok_and(|again| again.output == before.output) {
                lock(&self.verifier.unstable).push(self.benchmark.name.clone());
                return Ok(None);
            }
        }
        let detail =
            format!("benchmark `{}` prints something else with ALMA_SEED={}", self.benchmark.name, seed.0);
        Ok(Some(GateFailure::new(NAME, detail, first_difference(&before.output, &after.output))))
    }
}

pub fn refusal(fault: &StepFailure) -> GateFailure {
    GateFailure::of(NAME, fault)
}

/// Whether a benchmark can vouch for the lines that it runs.
pub fn is_compared(verifier: &Verifier, benchmark: &Benchmark) -> bool {
    let prints = |reading: &Reading| !reading.output.trim_ascii().is_empty();
    verifier.base_build.warmed.warm_up_of(benchmark).is_some_and(prints)
        && !lock(&verifier.unstable).contains(&benchmark.name)
}

/// The first comparison comes free, and spares most wrong patches any timing.
pub fn of_warm_up(
    verifier: &Verifier,
    snapshot: &Snapshot,
    fault: Option<StepFailure>,
) -> Result<GateOutcome> {
    if let Some(fault) = fault {
        return Ok(Err(refusal(&fault)));
    }
    let base = verifier.base().snapshot()?;
    let mut comparisons = Vec::new();
    for benchmark in &verifier.site.config.benchmarks {
        let mut comparison = Comparison::new(verifier, benchmark);
        if let (Some(before), Some(after)) = (base.warm_up_of(benchmark), snapshot.warm_up_of(benchmark))
            && let Some(refusal) = comparison.add(base, verifier.site.seed, before, after)?
        {
            return Ok(Err(refusal));
        }
        comparisons.push(comparison);
    }
    Ok(Ok(rule(&comparisons.iter().collect::<Vec<_>>()).0))
}

/// The gate, and a note on each benchmark that a passed gate does not speak for.
pub fn rule(comparisons: &[&Comparison<'_>]) -> (GateResult, Vec<String>) {
    let gaps: Vec<String> = (comparisons.iter().filter(|comparison| !comparison.is_made()))
        .map(|comparison| match comparison.is_unstable() {
            true if comparison.is_harness() => {
                format!("`{}` prints timings, and no output to compare", comparison.benchmark.name)
            }
            true => format!(
                "the output of `{}` is unstable: it differs between runs of the base on one seed",
                comparison.benchmark.name
            ),
            false => format!("`{}` prints no output to compare", comparison.benchmark.name),
        })
        .collect();
    match comparisons
        .iter()
        .filter(|comparison| comparison.is_made())
        .map(|comparison| comparison.seeds)
        .sum()
    {
        0 if gaps.is_empty() => (GateResult::idle(NAME, "there is no benchmark"), gaps),
        0 => (GateResult::new(NAME, GateStatus::Skipped, gaps.join("; ")), Vec::new()),
        seeds => (
            GateResult::new(
                NAME,
                GateStatus::Passed,
                format!("output is identical on {}", text::count(seeds, "seed")),
            ),
            gaps,
        ),
    }
}

fn first_difference(before: &[u8], after: &[u8]) -> String {
    let (before, after) = (text::output(before), text::output(after));
    let same = before.split('\n').zip(after.split('\n')).take_while(|(a, b)| a == b).count();
    let line =
        |output: &str| text::clip(&text::printable(output.split('\n').nth(same).unwrap_or_default()), 300);
    format!("line {} of the output\nbefore: {}\nafter:  {}", same + 1, line(&before), line(&after))
}
