//! Takes pairs of samples of one benchmark until the judge has its answer.

use anyhow::Result;
use tracing::info;

use super::bench::{self, Reading, Seed};
use super::gates::GateFailure;
use super::gates::output::{self, Comparison};
use super::snapshot::Snapshot;
use super::stats::{Hypothesis, Scale, Series};
use super::verifier::broken;
use super::{Verifier, VerifyOptions};
use crate::config::{Benchmark, Better, Metric};
use crate::domain::Measurement;

pub struct Pairs<'a> {
    pub benchmark: &'a Benchmark,
    pub series: Series,
    is_harness: bool,
    /// `None` when the metric is memory itself, or a harness would spend more of it on faster code.
    pub memory: Option<Series>,
    pub output: Comparison<'a>,
}

impl Pairs<'_> {
    pub fn row(&self) -> Measurement {
        let (name, (metric, unit)) = (&self.benchmark.name, bench::words(self.benchmark.metric));
        let metric = if self.is_harness { "time as reported by the harness" } else { metric };
        self.series.measurement(name, &format!("{name}, {metric}"), unit)
    }

    pub fn memory_row(&self) -> Option<Measurement> {
        let (metric, unit) = bench::words(Metric::Memory);
        let name = format!("{}, {metric}", self.benchmark.name);
        Some(self.memory.as_ref()?.measurement(&name, &name, unit))
    }
}

impl Verifier {
    pub(super) fn take_pairs<'a>(
        &'a self,
        [against, change]: [&Snapshot; 2],
        benchmark: &'a Benchmark,
        (scale, question): (Scale, Hypothesis),
        options: &VerifyOptions,
    ) -> Result<Result<Pairs<'a>, GateFailure>> {
        info!("Measuring `{}`", benchmark.name);
        let for_memory = Benchmark { metric: Metric::Memory, ..benchmark.clone() };
        let memory = Scale {
            better: Better::Lower,
            least: self.site.config.proof.memory_guard.0,
            ..bench::scale(&for_memory)
        };
        let is_harness = self.base_build.harnesses.contains_key(&benchmark.name);
        let mut pairs = Pairs {
            benchmark,
            series: Series::new(scale),
            is_harness,
            memory: (benchmark.metric != Metric::Memory && !is_harness).then(|| Series::new(memory)),
            output: Comparison::new(self, benchmark),
        };
        let counts = benchmark.metric == Metric::Instructions;
        while options.has_time() {
            let wants_value = !pairs.series.answers(question);
            let wants_memory = pairs.memory.as_ref().is_some_and(|memory| !memory.answers(Hypothesis::Loss));
            // A candidate that shows no gain is not worth guarding.
            if !wants_value && (!wants_memory || pairs.series.disappoints(question)) {
                break;
            }
            let sampled = if counts && !wants_value { &for_memory } else { benchmark };
            let seed = Seed::draw();
            let (before, after) = if rand::random() {
                let before = self.sample_sound(against, sampled, seed)?;
                (before, self.sample(&change.checkout, sampled, seed)?)
            } else {
                let after = self.sample(&change.checkout, sampled, seed)?;
                (self.sample_sound(against, sampled, seed)?, after)
            };
            let after = match after {
                Ok(after) => after,
                Err(fault) => return Ok(Err(output::refusal(&fault))),
            };
            if let Some(refusal) = pairs.output.add(against, seed, &before, &after)? {
                return Ok(Err(refusal));
            }
            if wants_value {
                pairs.series.push(before.value, after.value);
            }
            if let Some(memory) = pairs.memory.as_mut().filter(|_| !(counts && wants_value)) {
                memory.push(before.peak_memory, after.peak_memory);
            }
        }
        Ok(Ok(pairs))
    }

    /// A sample of the side that is compared against, whose failure is no fault of the change.
    pub(super) fn sample_sound(
        &self,
        snapshot: &Snapshot,
        benchmark: &Benchmark,
        seed: Seed,
    ) -> Result<Reading> {
        Ok(self.sample(&snapshot.checkout, benchmark, seed)?.map_err(|fault| {
            let what = format!("before the change, with ALMA_SEED={}, {}", seed.0, fault.detail);
            broken(&what, &fault.finished, "make the benchmark succeed on every seed")
        })?)
    }
}
