//! Samples one benchmark on several trees, and compares their output as it goes.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use tracing::info;

use super::output::OutputComparison;
use crate::config::{Benchmark, Metric};
use crate::domain::text;
use crate::execute::{BuiltTree, Seed, StepFailure};
use crate::report::figures;
use crate::sandbox::Scheduling;
use crate::verify::baseline::base::Base;
use crate::verify::baseline::reading::BenchmarkSample;
use crate::verify::stats::{Observation, REFERENCE, RoundKind, SampledRound, Sampler, Series};

/// Of all the sides that run at once, in bytes.
const MAX_SHARED_MEMORY: f64 = 2e9;
/// A longer round would come near the limit on a command's time, or near the end of the budget.
const MAX_SHARE_OF_LIMIT: f64 = 0.25;
/// Sides whose shares of time on several threads differ by more are compared by the clock.
const MAX_PARALLEL_GAP: f64 = 0.1;
const PROGRESS_EVERY: Duration = Duration::from_secs(10);

pub struct BenchmarkSampler<'a, 's> {
    base: &'a Base,
    sides: &'s [&'s BuiltTree],
    benchmark: &'a Benchmark,
    deadline: Instant,
    best_kind: RoundKind,
    last_progress: Instant,
    /// "`sort` seems 12% better after 14 runs".
    pub estimate: Option<String>,
    /// Of each side after the reference.
    pub outputs: Vec<OutputComparison<'a>>,
    /// For each case of a harness, its time on the reference and on the side after it.
    pub cases: BTreeMap<String, Vec<[f64; 2]>>,
}

impl<'a, 's> BenchmarkSampler<'a, 's> {
    pub fn new(
        base: &'a Base,
        sides: &'s [&'s BuiltTree],
        benchmark: &'a Benchmark,
        deadline: Instant,
    ) -> Self {
        let outputs = sides.iter().skip(1).map(|_| OutputComparison::new(base, benchmark)).collect();
        let is_clock =
            matches!(benchmark.metric, Metric::Time | Metric::Cpu) && !base.benchmarks.is_harness(benchmark);
        let best_kind = if is_clock { RoundKind::Watched } else { RoundKind::InTurn };
        let (last_progress, estimate, cases) = (Instant::now(), None, BTreeMap::new());
        Self { base, sides, benchmark, deadline, best_kind, last_progress, estimate, outputs, cases }
    }

    /// In the same order.
    pub fn read(
        &mut self,
        order: &[usize],
        kind: RoundKind,
        seed: Seed,
    ) -> Result<Vec<Result<BenchmarkSample, StepFailure>>> {
        let (Base { runner, benchmarks, .. }, sides) = (self.base, self.sides);
        let benchmark = Benchmark { metric: self.metric(kind), ..self.benchmark.clone() };
        let sample =
            |&side: &usize, scheduling| benchmarks.sample(runner, sides[side], &benchmark, seed, scheduling);
        let in_turn =
            |scheduling| order.iter().map(|side| sample(side, scheduling)).collect::<Result<Vec<_>>>();
        let mut readings = match kind {
            RoundKind::SharedCore => runner.sandbox.on_one_core(order, sample)?,
            RoundKind::Watched => in_turn(Scheduling::Watched)?,
            RoundKind::InTurn | RoundKind::MemoryOnly => return in_turn(Scheduling::Alone),
        };
        let read = || readings.iter().flatten();
        if self.best_kind == RoundKind::Watched {
            let limit = benchmarks.step(runner, &benchmark, seed).limits.seconds as f64;
            let limit = limit.min(self.base.config.budget.time().as_secs_f64());
            let can_share = read().all(|it| it.is_serial)
                && read().map(|it| it.peak_memory).sum::<f64>() <= MAX_SHARED_MEMORY
                && read().map(|it| it.took.as_secs_f64()).sum::<f64>() <= limit * MAX_SHARE_OF_LIMIT;
            self.best_kind = if can_share { RoundKind::SharedCore } else { RoundKind::InTurn };
        }
        let is_alike =
            read().all(|one| read().all(|other| one.parallel - other.parallel <= MAX_PARALLEL_GAP));
        if benchmark.metric == Metric::Time
            && self.best_kind == RoundKind::SharedCore
            && (kind == RoundKind::SharedCore || is_alike)
        {
            // The clock also ran while others had the core. A change that sleeps is still charged for that.
            readings.iter_mut().flatten().for_each(|it| it.value = it.own_time.as_secs_f64());
        }
        Ok(readings)
    }

    fn metric(&self, kind: RoundKind) -> Metric {
        match (self.benchmark.metric, kind) {
            // valgrind's own memory would be measured.
            (Metric::Instructions, RoundKind::MemoryOnly) => Metric::Memory,
            (metric, _) => metric,
        }
    }
}

impl Sampler for BenchmarkSampler<'_, '_> {
    fn best_kind(&self) -> RoundKind {
        self.best_kind
    }

    fn progress(&mut self, series: &Series) {
        let (gain, runs) = (series.gain(), text::count(2 * series.pairs(), "run"));
        let (name, direction) = (&self.benchmark.name, if gain < 0.0 { "worse" } else { "better" });
        let estimate = format!("`{name}` seems {}% {direction} after {runs}", figures::percent(gain));
        if self.last_progress.elapsed() >= PROGRESS_EVERY {
            info!("{estimate}");
            self.last_progress = Instant::now();
        }
        self.estimate = Some(estimate);
    }

    fn sample(&mut self, order: &[usize], kind: RoundKind) -> Result<SampledRound> {
        if Instant::now() >= self.deadline {
            return Ok(SampledRound::new());
        }
        let (metric, seed) = (self.metric(kind), Seed::draw());
        let mut readings = BTreeMap::new();
        for (&side, reading) in order.iter().zip(self.read(order, kind, seed)?) {
            match reading {
                Ok(reading) => drop(readings.insert(side, reading)),
                Err(failure) if side == REFERENCE => return Err(failure_of_reference(&failure, seed)),
                Err(failure) => self.outputs[side - 1].fail(&failure),
            }
        }
        if let (Some(before), Some(after)) = (readings.get(&REFERENCE), readings.get(&(REFERENCE + 1))) {
            for (case, &seconds) in &before.cases {
                self.cases
                    .entry(case.clone())
                    .or_default()
                    .extend(after.cases.get(case).map(|&it| [seconds, it]));
            }
        }
        let mut round = SampledRound::new();
        for (&side, reading) in &readings {
            if side != REFERENCE {
                self.outputs[side - 1].add(self.sides[REFERENCE], seed, &readings[&REFERENCE], reading)?;
            }
            if side == REFERENCE || self.outputs[side - 1].failure.is_none() {
                let peak_memory = (metric != Metric::Instructions).then_some(reading.peak_memory);
                round.insert(side, Observation { value: reading.value, peak_memory });
            }
        }
        Ok(round)
    }
}

/// A failure here is no fault of the change, so it is an error.
pub fn failure_of_reference(failure: &StepFailure, seed: Seed) -> anyhow::Error {
    let help = failure.finished.help().unwrap_or_else(|| "make the benchmark succeed on every seed".into());
    failure.problem(&format!("before the change, with ALMA_SEED={}", seed.0)).help(help).into()
}
