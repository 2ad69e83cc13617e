//! Compares what one benchmark prints on two trees.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::config::Benchmark;
use crate::domain::text;
use crate::execute::{BuiltTree, Seed, StepFailure};
use crate::verify::baseline::base::Base;
use crate::verify::baseline::reading::{self, BenchmarkSample};

/// Before a difference is held against a change, the other side must repeat itself this often, and for
/// long enough that a printed time of day would move.
const REPEATS: usize = 3;
const REPEAT_FOR: Duration = Duration::from_millis(1050);

pub struct OutputComparison<'a> {
    base: &'a Base,
    pub benchmark: &'a Benchmark,
    /// On how many the two agreed.
    pub seeds: usize,
    outputs: BTreeSet<String>,
    /// A clause and a log, once the change has failed or printed something else.
    pub failure: Option<(String, String)>,
}

impl<'a> OutputComparison<'a> {
    pub fn new(base: &'a Base, benchmark: &'a Benchmark) -> Self {
        Self { base, benchmark, seeds: 0, outputs: BTreeSet::new(), failure: None }
    }

    pub fn is_harness(&self) -> bool {
        self.base.benchmarks.is_harness(self.benchmark)
    }

    /// Why nothing was compared, if nothing was.
    pub fn gap(&self) -> Option<String> {
        let name = &self.benchmark.name;
        if self.is_harness() {
            Some(format!("`{name}` prints timings, and no output to compare"))
        } else if self.base.benchmarks.is_unstable(self.benchmark) {
            Some(format!(
                "the output of `{name}` is unstable: it differs between runs of the base on one seed"
            ))
        } else {
            self.outputs.is_empty().then(|| format!("`{name}` prints no output to compare"))
        }
    }

    /// The same output on every seed means the same input.
    pub fn ignores_seed(&self) -> bool {
        self.gap().is_none() && self.seeds >= 4 && self.outputs.len() == 1
    }

    pub fn fail(&mut self, failure: &StepFailure) {
        self.failure = Some((failure.detail.clone(), failure.finished.tail(60)));
    }

    /// `before` was read on `against`.
    pub fn add(
        &mut self,
        against: &BuiltTree,
        seed: Seed,
        before: &BenchmarkSample,
        after: &BenchmarkSample,
    ) -> Result<()> {
        let Base { runner, benchmarks, .. } = self.base;
        if benchmarks.is_unstable(self.benchmark) {
            return Ok(());
        }
        if before.output == after.output {
            self.seeds += 1;
            let prints = !before.output.trim_ascii().is_empty();
            self.outputs.extend(prints.then(|| text::fingerprint([&before.output])));
            return Ok(());
        }
        let (step, started) = (benchmarks.step(runner, self.benchmark, seed), Instant::now());
        for _ in (0..).take_while(|&done| done < REPEATS || started.elapsed() < REPEAT_FOR) {
            let again = reading::read(self.benchmark, runner.sample(against, &step)?);
            if !again.is_ok_and(|again| again.output == before.output) {
                benchmarks.mark_unstable(self.benchmark);
                return Ok(());
            }
        }
        let detail =
            format!("benchmark `{}` prints something else with ALMA_SEED={}", self.benchmark.name, seed.0);
        self.failure = Some((detail, first_difference(&before.output, &after.output)));
        Ok(())
    }
}

fn first_difference(before: &[u8], after: &[u8]) -> String {
    let (before, after) = (text::output(before), text::output(after));
    let same = before.split('\n').zip(after.split('\n')).take_while(|(a, b)| a == b).count();
    let line =
        |output: &str| text::clip(&text::printable(output.split('\n').nth(same).unwrap_or_default()), 300);
    format!("line {} of the output\nbefore: {}\nafter:  {}", same + 1, line(&before), line(&after))
}
