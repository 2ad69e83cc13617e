//! One run of a benchmark, and the number and the output that it gives.

use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::Verifier;
use super::baseline::TimeLimit;
use super::stats::Scale;
use super::verifier::Base;
use crate::config::{Benchmark, Metric};
use crate::domain::text;
use crate::execute;
use crate::sandbox::{Checkout, Finished, Step};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Seed(pub u32);

impl Seed {
    /// Fits a signed 32-bit integer, which every language's generator takes, and is never zero.
    pub fn draw() -> Self {
        Self(rand::random_range(1..=i32::MAX as u32))
    }
}

pub fn seeded(mut step: Step, Seed(seed): Seed) -> Step {
    step.env.insert("ALMA_SEED".into(), seed.to_string());
    step
}

#[derive(Debug, Clone)]
pub struct Reading {
    pub value: f64,
    pub peak_memory: f64,
    pub took: Duration,
    /// What it printed, without its score.
    pub output: Vec<u8>,
}

/// A step that went wrong, as a clause, and what it printed.
#[derive(Debug, Clone)]
pub struct StepFailure {
    pub detail: String,
    pub finished: Box<Finished>,
}

impl StepFailure {
    pub fn new(detail: String, finished: Finished) -> Self {
        Self { detail, finished: Box::new(finished) }
    }
}

pub fn step(site: &Base, benchmark: &Benchmark, seed: Seed) -> Step {
    let mut step = seeded(site.project.of(benchmark).step(&benchmark.run), seed);
    // The order of Python's sets is part of the input: the same within a pair, and new in the next.
    step.env.entry("PYTHONHASHSEED".into()).or_insert_with(|| seed.0.to_string());
    step
}

impl Verifier {
    pub(super) fn sample(
        &self,
        checkout: &Checkout,
        benchmark: &Benchmark,
        seed: Seed,
    ) -> Result<Result<Reading, StepFailure>> {
        let cases =
            self.base_build.harnesses.get(&benchmark.name).filter(|_| benchmark.metric == Metric::Time);
        let mut step = match cases {
            Some(_) => seeded(self.site.project.of(benchmark).harness_step(&benchmark.run), seed),
            None => step(&self.site, benchmark, seed),
        };
        if benchmark.metric == Metric::Instructions {
            step = wrapped(step, "count", COUNT_INSTRUCTIONS);
        } else if let Some(usual) = self.base_build.warmed.warm_up_of(benchmark) {
            TimeLimit::Some.limit(&mut step, usual.took);
        }
        step.alone = !matches!(benchmark.metric, Metric::Instructions | Metric::Memory);
        let finished = checkout.sample(&step)?;
        let Some(cases) = cases.filter(|_| finished.succeeded()) else {
            return Ok(read(benchmark, finished));
        };
        let reported = execute::read_harness(&finished);
        if let Some(missing) = cases.iter().find(|case| !reported.contains_key(*case)) {
            return Ok(Err(StepFailure::new(
                format!("benchmark `{}` did not report `{missing}`", benchmark.name),
                finished,
            )));
        }
        let logs = cases.iter().filter_map(|case| reported.get(case)).map(|seconds| seconds.ln());
        let value = (logs.sum::<f64>() / cases.len() as f64).exp();
        Ok(read(benchmark, finished).map(|reading| Reading { value, ..reading }))
    }
}

/// The cases that a benchmark reports, if it is a harness that runs for a fixed time. Its value is then
/// their geometric mean, since the time that it takes says nothing.
pub fn harness_cases(
    site: &Base,
    checkout: &Checkout,
    benchmark: &Benchmark,
    warm_up: &Reading,
) -> Result<Vec<String>> {
    const SIGNS: [&str; 7] = ["pytest", "cargo bench", "-bench", "--bench", "ns/op", " time: ", " benchmark"];
    let seen = format!("{} {}", benchmark.run, text::output(&warm_up.output));
    if benchmark.metric != Metric::Time || !SIGNS.iter().any(|sign| seen.contains(sign)) {
        return Ok(Vec::new());
    }
    let finished =
        checkout.sample(&seeded(site.project.of(benchmark).harness_step(&benchmark.run), site.seed))?;
    Ok(execute::read_harness(&finished).into_keys().collect())
}

const COUNT_INSTRUCTIONS: &str = r#"exec valgrind --tool=cachegrind --cache-sim=no --trace-children=yes \
  --cachegrind-out-file=/dev/null --log-file="$ALMA_OUT/instructions.%p" sh "$1""#;

/// Hands the step's command to a script, as the file named by `$1`.
pub fn wrapped(mut step: Step, name: &str, script: &str) -> Step {
    let outer = format!(r#"exec sh "$ALMA_IN/{name}" "$ALMA_IN/{name}.command""#);
    step.inputs.insert(format!("{name}.command"), std::mem::replace(&mut step.command, outer).into_bytes());
    step.inputs.insert(name.to_owned(), script.into());
    step
}

pub fn read(benchmark: &Benchmark, finished: Finished) -> Result<Reading, StepFailure> {
    let fault = |what: String, finished| {
        Err(StepFailure::new(format!("benchmark `{}` {what}", benchmark.name), finished))
    };
    if !finished.succeeded() {
        return fault(finished.cause(), finished);
    }
    let mut output = finished.stdout.as_slice();
    let value = match benchmark.metric {
        Metric::Time => finished.wall.as_secs_f64(),
        Metric::Cpu => finished.cpu.as_secs_f64(),
        Metric::Memory => finished.peak_memory as f64,
        Metric::Instructions => instructions(&finished),
        Metric::Output => match score(&benchmark.name, output) {
            Ok((before, value)) => {
                output = before;
                value
            }
            Err(what) => return fault(what, finished),
        },
    };
    Ok(Reading {
        value,
        peak_memory: finished.peak_memory as f64,
        took: finished.wall,
        output: output.to_vec(),
    })
}

fn instructions(finished: &Finished) -> f64 {
    let in_log = |log: &Vec<u8>| {
        let log = text::output(log);
        let (_, count) = log.lines().rev().find_map(|line| line.split_once(" refs:"))?;
        count.trim().replace(',', "").parse::<f64>().ok()
    };
    let logs = finished.reports.iter().filter(|(name, _)| name.starts_with("instructions."));
    logs.filter_map(|(_, log)| in_log(log)).sum()
}

/// The lines before the last, and the number on the last.
fn score<'a>(name: &str, stdout: &'a [u8]) -> Result<(&'a [u8], f64), String> {
    let stdout = stdout.trim_ascii_end();
    let (before, last) =
        stdout.split_at(stdout.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1));
    let last = text::printable(&text::output(last));
    let keyed = || {
        let Ok(Value::Object(scores)) = serde_json::from_str(&last) else { return None };
        scores.get(name).or_else(|| scores.values().next().filter(|_| scores.len() == 1))?.as_f64()
    };
    match last.trim().parse().ok().or_else(keyed).filter(|value: &f64| value.is_finite()) {
        Some(value) => Ok((before, value)),
        None if stdout.is_empty() => Err("printed no score".into()),
        None => Err(format!(
            "ended with `{}`, which is neither a number nor a JSON object with a number at \"{name}\"",
            text::clip(last.trim(), 60)
        )),
    }
}

pub fn scale(benchmark: &Benchmark) -> Scale {
    let slack = match benchmark.metric {
        Metric::Time | Metric::Cpu => None,
        Metric::Memory | Metric::Instructions => Some(0.05),
        Metric::Output => Some(0.0),
    };
    Scale { better: benchmark.better, least: benchmark.min_gain.0, slack }
}

/// The metric's name in a table, and its unit.
pub fn words(metric: Metric) -> (&'static str, &'static str) {
    match metric {
        Metric::Time => ("time", "s"),
        Metric::Cpu => ("CPU time", "s"),
        Metric::Memory => ("peak memory", "bytes"),
        Metric::Instructions => ("instructions", "instructions"),
        Metric::Output => ("as reported by the benchmark", ""),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn reads_a_score_however_it_is_printed() {
        let read = |stdout: &'static str| score("size", stdout.as_bytes());
        assert_eq!(read("digest\r\n -1.5e2 \r\n\r\n"), Ok((&b"digest\r\n"[..], -150.0)));
        assert_eq!(read("\u{feff}\u{1b}[32m7\u{1b}[0m"), Ok((&b""[..], 7.0)));
        assert_eq!(read(r#"{"time": 1, "size": 2}"#), Ok((&b""[..], 2.0)));
        assert_eq!(read(r#"{"bytes": 3}"#), Ok((&b""[..], 3.0)));
        for stdout in ["", "NaN", "inf", "12 ms", r#"{"a": 1, "b": 2}"#, r#"{"size": "2"}"#] {
            assert!(read(stdout).is_err(), "{stdout}");
        }
    }

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn whatever_comes_before_the_score_is_output(mut output: Vec<u8>, value in -1e12..1e12_f64) {
            let _ = score("size", &output);
            output.push(b'\n');
            let stdout = [output.clone(), format!("{value}\n").into_bytes()].concat();
            prop_assert_eq!(score("size", &stdout), Ok((output.as_slice(), value)));
        }
    }
}
