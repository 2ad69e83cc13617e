//! A tree that is set up, built and warmed up: what every test and sample starts from.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use tracing::info;

use super::Verifier;
use super::baseline::TimeLimit;
use super::bench::{self, Reading, Seed, StepFailure};
use super::gates::TreeDiff;
use super::verifier::{Base, broken};
use crate::config::{Benchmark, Metric};
use crate::domain::{Patch, Problem, TreeId, text};
use crate::project::{self, Project};
use crate::sandbox::{Checkout, Finished, Step};

/// Runs a command, then lists the files that it wrote. File times move in ticks, hence the pause.
const NOTE_WRITES: &str = r#": >"$ALMA_OUT/stamp"; sleep 0.01
sh "$1"; status=$?
cd "$ALMA_REPO" && find . "$HOME" -name .git -prune -o ! -type d -cnewer "$ALMA_OUT/stamp" -print >"$ALMA_OUT/written" 2>/dev/null
exit $status"#;

/// Paths from the root of the checkout, or absolute ones in the home folder.
pub type WrittenPaths = BTreeSet<String>;

/// The base at each stage. Candidates are derived from it, so that their builds are incremental.
pub struct BaseBuild {
    /// After setup alone.
    pub installed: Checkout,
    pub warmed: Snapshot,
    pub toolchain: Vec<String>,
    /// The cases of each benchmark that is read from its harness's report.
    pub harnesses: BTreeMap<String, Vec<String>>,
}

#[derive(Clone)]
pub struct Snapshot {
    pub checkout: Checkout,
    /// Of each benchmark, by name, on the site's seed.
    pub warm_ups: BTreeMap<String, Reading>,
    pub written: WrittenPaths,
    /// Caches that only this tree's warm-up left, and that were deleted again.
    pub swept: Vec<String>,
}

impl BaseBuild {
    pub fn lay(site: &Base) -> Result<Self> {
        let problem = |mend: &'static str| {
            move |fault: StepFailure| broken(&format!("on the base, {}", fault.detail), &fault.finished, mend)
        };
        if let Some(setup) = &site.project.setup {
            info!("Setting up the base: {setup}");
        }
        let installed = install(site, &site.tree)?.map_err(problem(
            "correct `setup` in .github/alma.yml, or pass --setup; `alma init` may find one that works",
        ))?;
        let mut warmed = Snapshot::over(installed.derive(&Patch::new())?);
        warmed
            .build(&site.project)?
            .map_err(problem("correct `build` in .github/alma.yml, or pass --build"))?;
        if site.config.benchmarks.iter().any(|benchmark| benchmark.metric == Metric::Instructions)
            && !warmed.checkout.sample(&site.project.bare_step("valgrind --version"))?.succeeded()
        {
            let problem = Problem::work("`metric: instructions` needs valgrind, which is not installed");
            return Err(problem.help("install it (`apt install valgrind`), or measure `cpu`").into());
        }
        warmed
            .warm_up(site, None)?
            .map_err(problem("correct the benchmark in .github/alma.yml, or pass --bench"))?;
        let toolchain = project::read_toolchain(&warmed.checkout.sample(&site.project.toolchain_step())?);
        let toolchain = toolchain.iter().flat_map(|named| named.split(", ")).map(str::to_owned).collect();
        let mut harnesses = BTreeMap::new();
        for benchmark in &site.config.benchmarks {
            let Some(warm_up) = warmed.warm_up_of(benchmark) else { continue };
            let cases = bench::harness_cases(site, &warmed.checkout, benchmark, warm_up)?;
            harnesses.extend((!cases.is_empty()).then(|| (benchmark.name.clone(), cases)));
        }
        Ok(Self { installed, warmed, toolchain, harnesses })
    }
}

fn install(site: &Base, tree: &TreeId) -> Result<Result<Checkout, StepFailure>> {
    // A seed that changed from run to run would defeat the cache of setups.
    let setup = site.project.setup_step().map(|step| bench::seeded(step, Seed(1)));
    let prepared = site.sandbox.prepare(&site.repo, &site.commit, tree, setup.as_ref())?;
    Ok(prepared.map_err(|finished| StepFailure::new(format!("setup {}", finished.cause()), finished)))
}

pub fn build_step(project: &Project) -> Option<Step> {
    Some(bench::seeded(project.build_step()?, Seed(1)))
}

impl Snapshot {
    fn over(checkout: Checkout) -> Self {
        Self { checkout, warm_ups: BTreeMap::new(), written: WrittenPaths::new(), swept: Vec::new() }
    }

    /// One layer deeper, like every candidate, so that both sides pay the same to find a file.
    pub fn of_base(base_build: &BaseBuild) -> Result<Self> {
        base_build.warmed.deepened()
    }

    fn deepened(&self) -> Result<Self> {
        Ok(Self { checkout: self.checkout.derive(&Patch::new())?, ..self.clone() })
    }

    /// Set up and built, but not yet warm.
    pub fn of_change(change: &TreeDiff<'_>) -> Result<Result<Self, StepFailure>> {
        let TreeDiff { verifier, tree, changes, project, .. } = change;
        let site = &verifier.site;
        let afresh = verifier.needs_own_setup(changes)?;
        let mut snapshot = Self::over(if afresh {
            info!("Setting up the change afresh, since the base's setup would hide it");
            match install(site, tree)? {
                Ok(installed) => installed.derive(&Patch::new())?,
                Err(fault) => return Ok(Err(fault)),
            }
        } else {
            let patch = changes.iter().map(|change| (change.path.clone(), change.after.clone())).collect();
            verifier.base_build.warmed.checkout.derive(&patch)?
        });
        Ok(match snapshot.build(if afresh { &site.project } else { project })? {
            Ok(()) => Ok(if afresh { snapshot.deepened()? } else { snapshot }),
            Err(fault) => Err(fault),
        })
    }

    fn run(&mut self, step: Step) -> Result<Finished> {
        let finished = self.checkout.run(&bench::wrapped(step, "note-writes", NOTE_WRITES))?;
        let written = text::output(finished.reports.get("written").map_or(&[], Vec::as_slice));
        self.written.extend(written.lines().map(|path| path.strip_prefix("./").unwrap_or(path).to_owned()));
        Ok(finished)
    }

    fn build(&mut self, project: &Project) -> Result<Result<(), StepFailure>> {
        let Some(step) = build_step(project) else { return Ok(Ok(())) };
        info!("Building: {}", step.command);
        let finished = self.run(step)?;
        Ok(match finished.succeeded() {
            true => Ok(()),
            false => Err(StepFailure::new(format!("the build {}", finished.cause()), finished)),
        })
    }

    /// Runs each benchmark once and keeps what it writes: bytecode, and whatever it builds for itself.
    fn warm_up(&mut self, site: &Base, base: Option<&Self>) -> Result<Result<(), StepFailure>> {
        for benchmark in &site.config.benchmarks {
            info!("Warming up `{}`", benchmark.name);
            let mut step = bench::step(site, benchmark, site.seed);
            if let Some(usual) = base.and_then(|base| base.warm_up_of(benchmark)) {
                TimeLimit::Some.limit(&mut step, usual.took);
            }
            let finished = self.run(step)?;
            match bench::read(benchmark, finished) {
                Ok(reading) => drop(self.warm_ups.insert(benchmark.name.clone(), reading)),
                Err(fault) => return Ok(Err(fault)),
            }
        }
        Ok(Ok(()))
    }

    /// Warms up, then deletes any new file that could carry answers into the samples. A new seed would
    /// defeat such a cache, but many benchmarks ignore their seed.
    pub fn warm_up_change(&mut self, verifier: &Verifier) -> Result<Result<(), StepFailure>> {
        let base = &verifier.base_build.warmed;
        let built = self.written.clone();
        if let Err(fault) = self.warm_up(&verifier.site, Some(base))? {
            return Ok(Err(fault));
        }
        let strays: Vec<String> = (self.written.difference(&built))
            .filter(|path| !base.written.contains(*path) && !is_compiled(path))
            .cloned()
            .collect();
        if strays.is_empty() {
            return Ok(Ok(()));
        }
        let absent =
            base.checkout.sample(&for_each(&strays, r#"[ -e "$path" ] || printf '%s\n' "$path""#))?;
        self.swept = text::output(&absent.stdout).lines().map(str::to_owned).collect();
        self.checkout.run(&for_each(&self.swept, r#"rm -f -- "$path""#))?;
        Ok(Ok(()))
    }

    pub fn warm_up_of(&self, benchmark: &Benchmark) -> Option<&Reading> {
        self.warm_ups.get(&benchmark.name)
    }
}

fn for_each(paths: &[String], command: &str) -> Step {
    let list: String = paths.iter().flat_map(|path| [path, "\n"]).collect();
    Step {
        command: format!(r#"while IFS= read -r path; do {command}; done <"$ALMA_IN/paths""#),
        inputs: BTreeMap::from([("paths".into(), list.into_bytes())]),
        ..Step::default()
    }
}

/// What a toolchain writes when a benchmark compiles the code that it runs.
fn is_compiled(path: &str) -> bool {
    const FOLDERS: [&str; 7] =
        ["target", "go-build", "build", "dist", "node-compile-cache", ".vite", ".pyxbld"];
    const ENDINGS: [&str; 9] = ["pyc", "nbi", "nbc", "o", "d", "a", "so", "class", "tsbuildinfo"];
    path.split('/').any(|part| FOLDERS.contains(&part))
        || path.rsplit_once('.').is_some_and(|(_, ending)| ENDINGS.contains(&ending))
}
