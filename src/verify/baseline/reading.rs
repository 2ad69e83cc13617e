//! The number and the output that one run of a benchmark gives.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use crate::config::{Benchmark, Metric};
use crate::domain::text;
use crate::execute::StepFailure;
use crate::sandbox::StepOutput;

pub const COUNT_INSTRUCTIONS: &str = r#"exec valgrind --tool=cachegrind --cache-sim=no --trace-children=yes \
  --cachegrind-out-file=/dev/null --log-file="$ALMA_OUT/instructions.%p" sh "$1""#;

/// As a share of its CPU time.
const MAX_WAITING: f64 = 0.1;
/// As a share of its wall time. Runtimes compile and collect garbage on threads of their own.
const MAX_PARALLEL: f64 = 0.33;

#[derive(Debug, Clone)]
pub struct BenchmarkSample {
    pub value: f64,
    pub peak_memory: f64,
    pub took: Duration,
    /// It was seen to compute on about one thread and hardly to wait, so it can be timed on a shared core.
    pub is_serial: bool,
    /// What it would take with a core to itself: its CPU time, and the time in which no thread could run.
    pub own_time: Duration,
    /// The share of its time in which several threads could run.
    pub parallel: f64,
    /// What it printed, without its score.
    pub output: Vec<u8>,
    /// Seconds for each case of a harness.
    pub cases: BTreeMap<String, f64>,
}

pub fn failure(benchmark: &Benchmark, what: &str, finished: StepOutput) -> StepFailure {
    const HELP: &str = "correct the benchmark in .github/alma.yml, or pass --bench";
    StepFailure::new(format!("benchmark `{}` {what}", benchmark.name), finished, HELP)
}

pub fn read(benchmark: &Benchmark, finished: StepOutput) -> Result<BenchmarkSample, StepFailure> {
    if !finished.succeeded() {
        return Err(failure(benchmark, &finished.cause(), finished));
    }
    let stdout = finished.stdout.as_slice();
    let (output, value) = match benchmark.metric {
        Metric::Time => (stdout, finished.wall.as_secs_f64()),
        Metric::Cpu => (stdout, finished.cpu.as_secs_f64()),
        Metric::Memory => (stdout, finished.peak_memory as f64),
        Metric::Instructions => (stdout, instructions(&finished)),
        Metric::Output => match score(&benchmark.name, stdout) {
            Ok(split) => split,
            Err(what) => return Err(failure(benchmark, &what, finished)),
        },
    };
    let (peak_memory, took) = (finished.peak_memory as f64, finished.wall);
    let seen = finished.activity.unwrap_or_default();
    let parallel = seen.parallel.div_duration_f64(took);
    let is_serial = finished.activity.is_some()
        && seen.waiting <= finished.cpu.mul_f64(MAX_WAITING)
        && parallel <= MAX_PARALLEL;
    Ok(BenchmarkSample {
        value,
        peak_memory,
        took,
        is_serial,
        own_time: finished.cpu + seen.waiting,
        parallel,
        output: output.to_vec(),
        cases: BTreeMap::new(),
    })
}

fn instructions(finished: &StepOutput) -> f64 {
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
