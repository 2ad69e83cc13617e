//! Tries a project's commands once, to learn whether a run could work.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::config::Benchmark;
use crate::domain::{CommitId, Problem};
use crate::execute::{self, Coverage, HotFunction, TestRun, TestStatus};
use crate::git::{Files, Repo};
use crate::languages::{self, Language};
use crate::project::{self, LineSelection, Project};
use crate::sandbox::{Checkout, Finished, Sandbox, Step, Termination};

/// A command that takes longer is not run a second time for its coverage or profile.
const QUICK: Duration = Duration::from_secs(30);
/// A proof needs a dozen runs or more.
const MAX_BENCHMARK_SECONDS: u64 = 120;
const MAX_COVERED_FILES: usize = 2000;

#[derive(Default, Serialize)]
pub struct TrialRun {
    pub toolchain: Option<String>,
    #[serde(flatten)]
    pub tests: TestRun,
    /// How the test command ended, if it did not end by itself.
    pub cut_short: Option<String>,
    pub coverage: Coverage,
    pub benchmarks: BTreeMap<String, TriedBenchmark>,
}

#[derive(Default, Serialize)]
pub struct TriedBenchmark {
    /// How it ended, if not well.
    pub failure: Option<String>,
    pub seconds: f64,
    /// Seconds for an iteration of each case, when it runs a harness.
    pub cases: BTreeMap<String, f64>,
    pub hot: Vec<HotFunction>,
}

/// The inner error is a setup that failed.
pub fn rehearse(
    sandbox: &Sandbox,
    repo: &Repo,
    base: &CommitId,
    project: &Project,
    benchmarks: &[Benchmark],
) -> Result<Result<TrialRun, Problem>> {
    let tree = repo.tree_of(base)?;
    let files = repo.files(&tree)?;
    let announce = |name: &str, command: &Option<String>| {
        command.iter().for_each(|command| tracing::info!("trying {name}: {command}"))
    };
    announce("setup", &project.setup);
    let mut checkout = match sandbox.prepare(repo, base, &tree, project.setup_step().as_ref())? {
        Ok(checkout) => checkout,
        Err(finished) => return Ok(Err(failure("setup", &finished))),
    };
    announce("the build", &project.build);
    if let Some(built) =
        project.build_step().map(|step| checkout.run(&step)).transpose()?.filter(|built| !built.succeeded())
    {
        let mut problem = failure("build", &built);
        problem.help = project::build_mend(&files, project).map(str::to_owned).or(problem.help);
        return Err(problem.into());
    }
    let mut trial_run = TrialRun {
        toolchain: project::read_toolchain(&checkout.sample(&project.toolchain_step())?),
        ..TrialRun::default()
    };
    announce("the tests", &project.test);
    if let Some(finished) = project.test_step(None).map(|step| checkout.sample(&step)).transpose()? {
        trial_run.tests = execute::read_tests(&finished);
        if !matches!(finished.ending, Termination::Exited(_)) {
            trial_run.cut_short = Some(finished.cause());
            tracing::warn!("the test command {}:\n{}", finished.cause(), finished.tail(15));
        } else if trial_run.tests.with(TestStatus::Passed).next().is_none() {
            tracing::warn!("no test passed; the command {}:\n{}", finished.cause(), finished.tail(15));
        } else if finished.wall < QUICK {
            trial_run.coverage = cover(&checkout, project, &files, &trial_run.tests)?;
        }
    }
    for benchmark in benchmarks {
        announce("a benchmark", &Some(benchmark.run.clone()));
        trial_run.benchmarks.insert(
            benchmark.name.clone(),
            try_benchmark(&checkout, project.of(benchmark), &files, &benchmark.run)?,
        );
    }
    Ok(Ok(trial_run))
}

pub(super) fn failure(name: &str, finished: &Finished) -> Problem {
    Problem::work(format!("the {name} command {}:\n{}", finished.cause(), finished.tail(15))).help(
        finished
            .mend()
            .unwrap_or_else(|| format!("mend the cause above, or name a command that works with --{name}")),
    )
}

fn cover(checkout: &Checkout, project: &Project, files: &Files, tests: &TestRun) -> Result<Coverage> {
    let is_source = |path: &&str| {
        Language::of(path).is_some()
            && ![
                languages::is_test_path,
                languages::is_benchmark_path,
                languages::is_test_config,
                languages::is_setup_input,
            ]
            .iter()
            .any(|has_role| has_role(path))
    };
    let lines = LineSelection {
        files: files.paths().filter(is_source).take(MAX_COVERED_FILES).map(str::to_owned).collect(),
        without: tests.with(TestStatus::Failed).map(str::to_owned).collect(),
    };
    let finished = project.test_step(Some(&lines)).map(|step| checkout.sample(&step)).transpose()?;
    Ok(finished.map(|finished| execute::read_coverage(&finished, files, &lines)).unwrap_or_default())
}

fn try_benchmark(
    checkout: &Checkout,
    project: &Project,
    files: &Files,
    command: &str,
) -> Result<TriedBenchmark> {
    let run = |mut step: Step| {
        step.env.insert("ALMA_SEED".into(), "1".into());
        step.limits.seconds = step.limits.seconds.min(MAX_BENCHMARK_SECONDS);
        checkout.sample(&step)
    };
    let finished = run(project.harness_step(command))?;
    let mut tried = TriedBenchmark {
        seconds: finished.wall.as_secs_f64(),
        cases: execute::read_harness(&finished),
        ..TriedBenchmark::default()
    };
    if !finished.succeeded() {
        tracing::warn!("the benchmark {}:\n{}", finished.cause(), finished.tail(10));
        tried.failure = Some(finished.cause());
    } else if tried.cases.is_empty() && finished.wall < QUICK / 10 {
        tried.hot = execute::read_profile(&run(project.profile_step(command))?, files);
    }
    Ok(tried)
}
