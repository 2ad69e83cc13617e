//! Counts instructions where a clock is too noisy to tell candidates apart. The counts only rank them.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;
use tracing::info;

use crate::config::{Benchmark, Metric};
use crate::execute::{BuiltTree, Seed};
use crate::sandbox::Scheduling;
use crate::verify::baseline::base::Base;
use crate::verify::baseline::benchmarks::has_valgrind;
use crate::verify::stats::{REFERENCE, change};

/// How many times as long a program takes under valgrind, at worst.
const SLOWDOWN: u32 = 50;
/// Of the time that is left.
const MAX_SHARE: f64 = 0.25;

/// The share of the reference's instructions that each of these candidates saves. Empty where they cannot be
/// counted in time. Candidate `n` is side `n + 1`.
pub fn saved(
    base: &Base,
    sides: &[&BuiltTree],
    candidates: &[usize],
    benchmark: &Benchmark,
    deadline: Instant,
) -> Result<BTreeMap<usize, f64>> {
    let (Base { runner, benchmarks, .. }, mut saved) = (base, BTreeMap::new());
    let is_clock =
        matches!(benchmark.metric, Metric::Time | Metric::Cpu) && !benchmarks.is_harness(benchmark);
    let needed = benchmarks.warm_ups[&benchmark.name].took * SLOWDOWN * (candidates.len() as u32 + 1);
    if !is_clock
        || needed > deadline.saturating_duration_since(Instant::now()).mul_f64(MAX_SHARE)
        || !has_valgrind(runner)?
    {
        return Ok(saved);
    }
    info!("Counting instructions, since the clock cannot tell the candidates apart");
    let (counted, seed) = (Benchmark { metric: Metric::Instructions, ..benchmark.clone() }, Seed::draw());
    let count = |side: usize| -> Result<Option<f64>> {
        let sample = benchmarks.sample(runner, sides[side], &counted, seed, Scheduling::BesideOthers)?;
        Ok(sample.ok().map(|it| it.value).filter(|count| *count > 0.0))
    };
    let Some(before) = count(REFERENCE)? else { return Ok(saved) };
    for &candidate in candidates {
        saved.extend(count(candidate + 1)?.map(|after| (candidate, -change(before, after))));
    }
    Ok(saved)
}
