//! How far a benchmark can be trusted: its noise, its output, and the least gain that it could show.

use std::time::{Duration, Instant};

use anyhow::Result;
use tracing::info;

use super::Verifier;
use super::bench::{self, Seed};
use super::gates::output::{self, Comparison};
use super::stats::{MAX_PAIRS, Series};
use super::verifier::lock;
use crate::config::{Benchmark, Metric};

const PAIRS: usize = 5;

/// Below this, starting a process is much of what is timed.
const TOO_SHORT: f64 = 0.05;

#[derive(Debug, Clone)]
pub struct BenchmarkQuality {
    /// The base's median.
    pub value: f64,
    pub unit: &'static str,
    /// How far two runs of the base typically differ, as a share.
    pub noise: f64,
    /// The least gain that the time allowed would probably show. `None` when it is too short to show any.
    pub detectable: Option<f64>,
    /// Clauses on what is wrong with it.
    pub notes: Vec<String>,
}

impl Verifier {
    /// Measures the base against itself. `time` is what all measuring of this benchmark may take.
    pub fn appraise(&self, benchmark: &Benchmark, time: Duration) -> Result<BenchmarkQuality> {
        info!("Checking the benchmark `{}`", benchmark.name);
        let base = self.base().snapshot()?;
        let (mut series, mut output) =
            (Series::new(bench::scale(benchmark)), Comparison::new(self, benchmark));
        let started = Instant::now();
        while series.pairs() == 0 || (series.pairs() < PAIRS && started.elapsed() < time / 10) {
            let seed = Seed::draw();
            let (first, second) =
                (self.sample_sound(base, benchmark, seed)?, self.sample_sound(base, benchmark, seed)?);
            if first.output != second.output {
                lock(&self.unstable).push(benchmark.name.clone());
            }
            output.add(base, seed, &first, &second)?;
            series.push(first.value, second.value);
        }
        let affordable = (time.div_duration_f64(started.elapsed()) * series.pairs() as f64) as usize;
        let detectable = series.detectable(affordable.min(MAX_PAIRS));
        let (value, unit) = (series.measurement("", "", "").before, bench::words(benchmark.metric).1);
        let gate = output::rule(&[&output]).0;
        let mut notes: Vec<String> =
            (!output::is_compared(self, benchmark)).then_some(gate.detail).into_iter().collect();
        notes.extend(weaknesses(value, &output));
        notes.extend(too_noisy(benchmark, &series, detectable));
        Ok(BenchmarkQuality { value, unit, noise: series.noise(), detectable, notes })
    }
}

pub(super) fn weaknesses(value: f64, output: &Comparison<'_>) -> Vec<String> {
    let (benchmark, name) = (output.benchmark, &output.benchmark.name);
    let short =
        matches!(benchmark.metric, Metric::Time | Metric::Cpu) && value < TOO_SHORT && !output.is_harness();
    [
        short.then(|| {
            format!("`{name}` is too short: at {:.0} ms, starting a process is much of its time", value * 1e3)
        }),
        output
            .ignores_seed()
            .then(|| format!("`{name}` prints the same on every seed, so it may try only one input")),
    ]
    .into_iter()
    .flatten()
    .collect()
}

pub(super) fn too_noisy(benchmark: &Benchmark, series: &Series, detectable: Option<f64>) -> Option<String> {
    let name = &benchmark.name;
    match detectable {
        None => Some(format!("`{name}` is too slow for the budget: a verdict takes 18 runs")),
        Some(least) if least > benchmark.min_gain.0 => Some(format!(
            "`{name}` is too noisy to show a change under about {}: paired runs differ by {}",
            percent(least),
            percent(series.noise())
        )),
        Some(_) => None,
    }
}

pub(super) fn percent(share: f64) -> String {
    crate::report::figures::percent(share) + "%"
}
