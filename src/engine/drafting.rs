//! Has the model draft a benchmark, and tries it before a person is asked to accept it.

use std::ops::RangeInclusive;

use anyhow::Result;

use super::trial_run::failure;
use crate::config::{Benchmark, Config};
use crate::domain::{CommitId, Problem};
use crate::execute::{self, HotFunction};
use crate::git::Repo;
use crate::languages;
use crate::llm::Model;
use crate::project;
use crate::propose::{DraftedBenchmark, ModelSession, UsageMeter};
use crate::sandbox::{Checkout, Sandbox, Step};

const TRIES: usize = 3;
/// Of CPU time: long enough to outweigh starting up, and short enough for dozens of samples.
const SECONDS: RangeInclusive<f64> = 0.1..=30.0;
const MIN_SHARE: f64 = 0.5;

pub fn draft_benchmark(
    sandbox: &Sandbox,
    repo: &Repo,
    base: &CommitId,
    config: &Config,
    model: &Model,
) -> Result<DraftedBenchmark> {
    if config.forbid_models.is_whole() {
        return Err(Problem::input("this repository forbids models")
            .help("remove `forbid_models` from its config, or write the benchmark yourself")
            .into());
    }
    let tree = repo.tree_of(base)?;
    let (files, meter) = (&repo.files(&tree)?, &UsageMeter::default());
    let project = project::detect(files, config);
    let checkout = sandbox
        .prepare(repo, base, &tree, project.setup_step().as_ref())?
        .map_err(|finished| failure("setup", &finished))?;
    let session = ModelSession { model, config, files, meter, cancel: sandbox.cancel() };
    let mut refused = None;
    for _ in 0..TRIES {
        tracing::info!("asking {} for a benchmark", model.name());
        let draft = crate::propose::model::draft_benchmark(&session, &project, refused.as_ref())?;
        let drafted = repo.files(&repo.patched(&tree, &draft.patch)?)?;
        let project = project::detect(
            &drafted,
            &Config { benchmarks: vec![Benchmark::new("draft", &draft.command)], ..config.clone() },
        );
        let mut checkout = checkout.derive(&draft.patch)?;
        let fault = match project.build_step().map(|step| checkout.run(&step)).transpose()? {
            Some(built) if !built.succeeded() => {
                Some(format!("its build {}\n{}", built.cause(), built.tail(30)))
            }
            _ => match fault_in_runs(&checkout, &project.step(&draft.command))? {
                None => fault_in_profile(&execute::read_profile(
                    &checkout.sample(&seeded(&project.profile_step(&draft.command), 1))?,
                    &drafted,
                )),
                fault => fault,
            },
        };
        let Some(fault) = fault else {
            tracing::info!("the draft works; it took {} tokens", meter.used().tokens());
            return Ok(draft);
        };
        tracing::info!("the draft will not do: {}", fault.lines().next().unwrap_or_default());
        refused = Some((draft, fault));
    }
    let fault = refused.map(|(_, fault)| fault).unwrap_or_default();
    Err(Problem::work(format!("the model drafted no benchmark that works; of the last: {fault}"))
        .help("try another model, or name your own with --bench")
        .into())
}

fn seeded(step: &Step, seed: u32) -> Step {
    let mut step = step.clone();
    step.env.insert("ALMA_SEED".into(), seed.to_string());
    step.limits.seconds = step.limits.seconds.min(10 * *SECONDS.end() as u64);
    step
}

fn fault_in_runs(checkout: &Checkout, step: &Step) -> Result<Option<String>> {
    let mut printed = Vec::new();
    for seed in [1, 1, 2] {
        let run = checkout.sample(&seeded(step, seed))?;
        if !run.succeeded() {
            return Ok(Some(format!("it {}\n{}", run.cause(), run.tail(30))));
        }
        if !SECONDS.contains(&run.cpu.as_secs_f64()) {
            return Ok(Some(format!(
                "it takes {:.2} s of CPU time, and should take about a second",
                run.cpu.as_secs_f64()
            )));
        }
        printed.push(run.stdout);
    }
    let differs = (printed[0] != printed[1]).then_some("its output differs between runs on the same seed");
    Ok(differs
        .or((printed[0] == printed[2]).then_some("its output is the same for different seeds"))
        .map(str::to_owned))
}

fn fault_in_profile(profile: &[HotFunction]) -> Option<String> {
    let share: f64 = profile
        .iter()
        .filter(|function| !languages::is_benchmark_path(&function.path))
        .map(|function| function.own)
        .sum();
    if profile.is_empty() {
        tracing::warn!("the draft could not be profiled: check that its time goes to the project's own code");
    }
    (!profile.is_empty() && share < MIN_SHARE)
        .then(|| format!("only {:.0}% of its time goes to the project's own code", share * 100.0))
}
