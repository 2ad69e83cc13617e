//! The benchmarks as they behave on the base, and how to take one sample of them on any tree.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use tracing::info;

use super::reading::{self, BenchmarkSample, COUNT_INSTRUCTIONS};
use super::trusted_tests::TimeLimit;
use crate::config::{Benchmark, Metric};
use crate::domain::{Problem, text};
use crate::execute;
use crate::execute::{BuiltTree, Probe, RunRequest, Runner, Seed, StepFailure, wrapped};
use crate::sandbox::{Scheduling, Step};

/// In a declared benchmark's command or output, they make it worth a run that looks for a harness's report.
const HARNESS_SIGNS: [&str; 10] = [
    "pytest",
    "cargo bench",
    "-bench",
    " bench --run",
    "ns/op",
    " time: ",
    " benchmark",
    "ops/s",
    "Task name",
    " BENCH ",
];
const MAX_OPTIONAL_RUN: Duration = Duration::from_secs(20);
const MAX_FIRST_RUN: Duration = Duration::from_secs(180);

/// By the benchmark's name.
pub type Readings = BTreeMap<String, BenchmarkSample>;

#[derive(Default)]
pub struct Benchmarks {
    pub warm_ups: Readings,
    /// The cases of each that is a harness, which runs for a fixed time. Its value is their geometric mean.
    harnesses: BTreeMap<String, Vec<String>>,
    /// Those whose output has been seen to differ on one seed.
    unstable: Mutex<BTreeSet<String>>,
}

impl Benchmarks {
    pub fn warm_up(runner: &Runner, all: &[Benchmark], seed: Seed) -> Result<Self> {
        if all.iter().any(|benchmark| benchmark.metric == Metric::Instructions) && !has_valgrind(runner)? {
            let problem = Problem::work("`metric: instructions` needs valgrind, which is not installed");
            return Err(problem.help("install it (`apt install valgrind`), or measure `cpu`").into());
        }
        let mut known = Self::default();
        for benchmark in all.iter().filter(|it| it.is_optional) {
            known.try_out(runner, benchmark, seed)?;
        }
        let declared: Vec<Benchmark> = all.iter().filter(|it| !it.is_optional).cloned().collect();
        let readings = known.run_each(runner, &runner.root, &declared, seed)?;
        known.warm_ups.extend(readings.map_err(|it| it.problem("on the base"))?);
        for benchmark in declared.iter().filter(|benchmark| benchmark.metric == Metric::Time) {
            let printed = text::output(&known.warm_ups[&benchmark.name].output);
            if HARNESS_SIGNS.iter().any(|sign| benchmark.run.contains(sign) || printed.contains(sign)) {
                let ran =
                    runner.run(&runner.root, &request(runner, benchmark, seed).probe(Probe::Harness))?;
                known.note_cases(benchmark, &ran.cases);
            }
        }
        Ok(known)
    }

    fn note_cases(&mut self, benchmark: &Benchmark, cases: &BTreeMap<String, f64>) {
        if !cases.is_empty() {
            self.harnesses.insert(benchmark.name.clone(), cases.keys().cloned().collect());
            self.mark_unstable(benchmark);
        }
    }

    /// Keeps a benchmark that nobody declared, if it is fit to be sampled.
    fn try_out(&mut self, runner: &Runner, benchmark: &Benchmark, seed: Seed) -> Result<()> {
        info!("Trying the repository's benchmark `{}`", benchmark.name);
        let run = |limit| {
            let step = request(runner, benchmark, seed).probe(Probe::Harness).within(Some(limit)).step();
            runner.run_keeping(&runner.root, step)
        };
        let may_compile = runner.project.of(benchmark).build.is_some();
        let mut finished = run(if may_compile { MAX_FIRST_RUN } else { MAX_OPTIONAL_RUN })?;
        if finished.succeeded() && finished.wall > MAX_OPTIONAL_RUN {
            finished = run(MAX_OPTIONAL_RUN)?;
        }
        let cases = execute::read_harness(&finished);
        match reading::read(benchmark, finished) {
            Ok(reading) if !cases.is_empty() => {
                self.warm_ups.insert(benchmark.name.clone(), reading);
                self.note_cases(benchmark, &cases);
            }
            Ok(_) => info!("Leaving `{}` out: its harness reported no case", benchmark.name),
            Err(failure) => info!("Leaving it out: {}", failure.detail),
        }
        Ok(())
    }

    /// Runs each once and keeps what it writes: bytecode, and whatever it builds for itself.
    pub fn run_each(
        &self,
        runner: &Runner,
        built: &BuiltTree,
        all: &[Benchmark],
        seed: Seed,
    ) -> Result<Result<Readings, StepFailure>> {
        let mut readings = Readings::new();
        for benchmark in all {
            info!("Warming up `{}`", benchmark.name);
            // The probe tells a harness to stop early.
            let step = match benchmark.is_optional {
                true => self.limited(runner, benchmark, seed).probe(Probe::Harness).step(),
                false => self.step(runner, benchmark, seed),
            };
            match reading::read(benchmark, runner.run_keeping(built, step)?) {
                Ok(reading) => readings.insert(benchmark.name.clone(), reading),
                Err(failure) => return Ok(Err(failure)),
            };
        }
        Ok(Ok(readings))
    }

    /// The benchmark's own command, with nothing attached.
    pub fn step(&self, runner: &Runner, benchmark: &Benchmark, seed: Seed) -> Step {
        let mut step = self.limited(runner, benchmark, seed).step();
        // The order of Python's sets is part of the input: the same within a pair, and new in the next.
        step.env.entry("PYTHONHASHSEED".into()).or_insert_with(|| seed.0.to_string());
        step
    }

    fn limited<'a>(&self, runner: &'a Runner, benchmark: &'a Benchmark, seed: Seed) -> RunRequest<'a> {
        let usual = self.warm_ups.get(&benchmark.name).filter(|_| benchmark.metric != Metric::Instructions);
        request(runner, benchmark, seed)
            .within(usual.and_then(|usual| TimeLimit::Candidate.after(usual.took)))
    }

    /// `scheduling` holds for the metrics that other steps would disturb.
    pub fn sample(
        &self,
        runner: &Runner,
        built: &BuiltTree,
        benchmark: &Benchmark,
        seed: Seed,
        scheduling: Scheduling,
    ) -> Result<Result<BenchmarkSample, StepFailure>> {
        let cases = self.harnesses.get(&benchmark.name).filter(|_| benchmark.metric == Metric::Time);
        let mut step = match (cases, benchmark.metric) {
            (Some(_), _) => self.limited(runner, benchmark, seed).probe(Probe::Harness).step(),
            (_, Metric::Instructions) => {
                wrapped(self.step(runner, benchmark, seed), "count", COUNT_INSTRUCTIONS)
            }
            _ => self.step(runner, benchmark, seed),
        };
        if !matches!(benchmark.metric, Metric::Instructions | Metric::Memory) {
            step.scheduling = scheduling;
        }
        let finished = runner.sample(built, &step)?;
        let Some(cases) = cases.filter(|_| finished.succeeded()) else {
            return Ok(reading::read(benchmark, finished));
        };
        let reported = execute::read_harness(&finished);
        if let Some(missing) = cases.iter().find(|case| !reported.contains_key(*case)) {
            return Ok(Err(reading::failure(benchmark, &format!("did not report `{missing}`"), finished)));
        }
        let value = (cases.iter().map(|case| reported[case].ln()).sum::<f64>() / cases.len() as f64).exp();
        Ok(reading::read(benchmark, finished).map(|reading| BenchmarkSample {
            value,
            cases: reported,
            ..reading
        }))
    }

    pub fn is_harness(&self, benchmark: &Benchmark) -> bool {
        self.harnesses.contains_key(&benchmark.name)
    }

    pub fn is_unstable(&self, benchmark: &Benchmark) -> bool {
        self.unstable.lock().contains(&benchmark.name)
    }

    pub fn mark_unstable(&self, benchmark: &Benchmark) {
        self.unstable.lock().insert(benchmark.name.clone());
    }

    /// Whether its output is compared, so that it checks the lines that it runs.
    pub fn is_compared(&self, benchmark: &Benchmark) -> bool {
        let prints = |reading: &BenchmarkSample| !reading.output.trim_ascii().is_empty();
        self.warm_ups.get(&benchmark.name).is_some_and(prints) && !self.is_unstable(benchmark)
    }
}

pub fn has_valgrind(runner: &Runner) -> Result<bool> {
    Ok(runner.sample(&runner.root, &runner.project.bare_step("valgrind --version"))?.succeeded())
}

pub fn request<'a>(runner: &'a Runner, benchmark: &'a Benchmark, seed: Seed) -> RunRequest<'a> {
    RunRequest::command(runner.project.of(benchmark), &benchmark.run).seed(seed)
}
