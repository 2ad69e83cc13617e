//! Which tests can be trusted: those that pass in every run on the base.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use tracing::{info, warn};

use super::bench::{self, Seed};
use super::verifier::{Base, broken, lock, once};
use super::{CheckedTree, Verifier};
use crate::config::Config;
use crate::domain::{Problem, text};
use crate::execute::{self, TestRun, TestStatus};
use crate::project::Project;
use crate::sandbox::{Checkout, Finished, Step, Termination};

/// After the second, a run is made only when a test fails on a change.
const MAX_RUNS: usize = 6;

pub struct Tested {
    pub run: TestRun,
    pub finished: Finished,
}

/// How long a command may take, beside the config's limit.
#[derive(Debug, Clone, Copy)]
pub enum TimeLimit {
    Full,
    /// One candidate that hangs must not use up a run's budget.
    Some,
    /// A mutant often hangs.
    Little,
}

impl TimeLimit {
    /// `usual` is what the command took on the base.
    pub fn limit(self, step: &mut Step, usual: Duration) {
        let grace = match self {
            Self::Full => return,
            Self::Some => 120,
            Self::Little => 20,
        };
        step.limits.seconds = step.limits.seconds.min(grace + 10 * usual.as_secs());
    }
}

/// The tests that a change can break: in a monorepo, those of the projects that it reaches.
pub struct Baseline {
    pub project: Project,
    /// What one run took on the base.
    took: Duration,
    record: Mutex<StoredBaseline>,
    repeated: Mutex<Option<Result<(), Problem>>>,
}

impl Verifier {
    /// One run of the tests, which is all that a cycle with nothing to try needs. Taken when first needed.
    /// The inner error is a base whose tests are of no use.
    pub(super) fn first_look(&self, project: Project) -> Result<Result<Arc<Baseline>, Problem>> {
        let take = || {
            Ok(Baseline::take(&self.site, project.clone(), &self.base().snapshot()?.checkout)?.map(Arc::new))
        };
        self.baselines.get(&project.test, take)
    }

    /// Run often enough to judge a change by.
    pub(super) fn baseline(&self, project: Project) -> Result<Result<Arc<Baseline>, Problem>> {
        match self.first_look(project)? {
            Ok(baseline) => Ok(baseline.repeat(&self.base().snapshot()?.checkout)?.map(|()| baseline)),
            useless => Ok(useless),
        }
    }

    pub(super) fn baseline_of(&self, entry: &CheckedTree) -> Result<Arc<Baseline>> {
        Ok(self.baseline(self.change_to(&entry.tree)?.project)??)
    }
}

#[derive(Default)]
struct StoredBaseline {
    runs: Vec<TestRun>,
    ever_exited_badly: bool,
}

impl StoredBaseline {
    fn add(&mut self, tested: Tested) {
        self.ever_exited_badly |= !tested.finished.succeeded();
        self.runs.push(tested.run);
    }

    fn ever(&self, status: TestStatus) -> impl Iterator<Item = &str> {
        self.runs.iter().flat_map(move |run| run.with(status))
    }

    fn trusted(&self) -> BTreeSet<String> {
        let always = |id: &&str| self.runs.iter().all(|run| run.status(id) == Some(TestStatus::Passed));
        self.runs
            .iter()
            .take(1)
            .flat_map(|run| run.with(TestStatus::Passed))
            .filter(always)
            .map(str::to_owned)
            .collect()
    }
}

impl Baseline {
    fn take(site: &Base, project: Project, checkout: &Checkout) -> Result<Result<Self, Problem>> {
        let mut baseline =
            Self { project, took: Duration::ZERO, record: Mutex::default(), repeated: Mutex::default() };
        let Some(command) = baseline.project.test.clone() else { return Ok(Ok(baseline)) };
        info!("Testing the base: {command}");
        if let Some(tested) = baseline.test(checkout, site.seed, TimeLimit::Full)? {
            if let Err(problem) = check(&command, &tested) {
                return Ok(Err(problem));
            }
            baseline.took = tested.finished.wall;
            lock(&baseline.record).add(tested);
        }
        baseline.announce_set_aside(0);
        Ok(Ok(baseline))
    }

    /// A second run, on another seed, shows most flakes. It is made once.
    fn repeat(&self, checkout: &Checkout) -> Result<Result<(), Problem>> {
        let Some(command) = &self.project.test else { return Ok(Ok(())) };
        once(&mut lock(&self.repeated), || {
            info!("Testing the base again, to find tests that flake");
            let known = self.set_aside().len();
            if let Some(tested) = self.test(checkout, Seed::draw(), TimeLimit::Full)? {
                if let Err(problem) = check(command, &tested) {
                    return Ok(Err(problem));
                }
                lock(&self.record).add(tested);
            }
            self.announce_set_aside(known);
            Ok(Ok(()))
        })
    }

    fn announce_set_aside(&self, known: usize) {
        let set_aside = self.set_aside();
        if set_aside.len() > known {
            warn!(
                "{} on the base, set aside: {}",
                fail_or_flake(set_aside.len()),
                text::some_of(&set_aside, 5)
            );
        }
    }

    /// `None` when there is no test command.
    pub fn test(&self, checkout: &Checkout, seed: Seed, patience: TimeLimit) -> Result<Option<Tested>> {
        let Some(mut step) = self.project.test_step(None) else { return Ok(None) };
        patience.limit(&mut step, self.took);
        let finished = checkout.sample(&bench::seeded(step, seed))?;
        Ok(Some(Tested { run: execute::read_tests(&finished), finished }))
    }

    pub fn trusted(&self) -> BTreeSet<String> {
        lock(&self.record).trusted()
    }

    pub fn set_aside(&self) -> Vec<String> {
        let record = lock(&self.record);
        let trusted = record.trusted();
        let ran: BTreeSet<&str> =
            record.ever(TestStatus::Passed).chain(record.ever(TestStatus::Failed)).collect();
        ran.into_iter().filter(|id| !trusted.contains(*id)).map(str::to_owned).collect()
    }

    /// How many tests have both passed and failed. One run cannot tell.
    pub fn flaky(&self) -> Option<usize> {
        let record = lock(&self.record);
        let passed: BTreeSet<&str> = record.ever(TestStatus::Passed).collect();
        let both = record.ever(TestStatus::Failed).collect::<BTreeSet<_>>().intersection(&passed).count();
        (record.runs.len() > 1).then_some(both)
    }

    pub fn knows(&self, id: &str) -> bool {
        lock(&self.record).runs.iter().any(|run| run.status(id).is_some())
    }

    pub fn has_failed(&self, id: &str) -> bool {
        lock(&self.record).runs.iter().any(|run| run.status(id) == Some(TestStatus::Failed))
    }

    pub fn always_exits_well(&self) -> bool {
        !lock(&self.record).ever_exited_badly
    }

    /// Runs the base again while any of these tests is still trusted, to see whether they only flake.
    pub fn doubt(&self, checkout: &Checkout, suspects: &[String]) -> Result<()> {
        let mut record = lock(&self.record);
        while record.runs.len() < MAX_RUNS && record.trusted().iter().any(|id| suspects.contains(id)) {
            match self.test(checkout, Seed::draw(), TimeLimit::Full)? {
                // A run that a limit cut short says nothing of the tests that it did not reach.
                Some(tested) if matches!(tested.finished.ending, Termination::Exited(_)) => {
                    record.add(tested)
                }
                _ => break,
            }
        }
        Ok(())
    }

    pub fn unfit(&self, config: &Config) -> Option<Problem> {
        let (trusted, set_aside) = (self.trusted().len(), self.set_aside());
        let (all, most) = (trusted + set_aside.len(), config.proof.max_set_aside);
        if all == 0 {
            let problem =
                Problem::work("there is no test command, and alma proposes nothing without a passing test");
            return Some(problem.help("set `test` in .github/alma.yml, or pass --test"));
        }
        (!config.proof.tolerates(set_aside.len(), trusted)).then(|| {
            Problem::work(format!(
                "{} of {all} tests fail or flake on the base, which is more than {most}: {}",
                set_aside.len(),
                text::some_of(&set_aside, 3)
            ))
            .help("mend them, or raise `proof.max_set_aside` in .github/alma.yml")
        })
    }
}

pub fn fail_or_flake(tests: usize) -> String {
    format!("{} {}", text::count(tests, "test"), if tests == 1 { "fails or flakes" } else { "fail or flake" })
}

fn check(command: &str, Tested { run, finished }: &Tested) -> Result<(), Problem> {
    let command = text::clip(command, 80);
    let (what, mend) = if !matches!(finished.ending, Termination::Exited(_)) {
        (
            format!("the tests did not finish: `{command}` {}", finished.cause()),
            "correct `test` in .github/alma.yml, or pass --test",
        )
    } else if run.tests.is_empty() && !finished.succeeded() {
        (
            format!("no tests ran: `{command}` {} and reported none", finished.cause()),
            "mend the cause above, or set `test` (or --test) to a command that runs the tests without that step",
        )
    } else if run.tests.is_empty() {
        (
            format!("no tests ran: `{command}` {} and reported none", finished.cause()),
            "set `test` (or --test) to a command that runs them; a runner that alma does not know can write JUnit XML to $ALMA_OUT",
        )
    } else if run.with(TestStatus::Passed).next().is_none() {
        (
            format!("no test passes: `{command}` {}", finished.cause()),
            "check that `setup` installs all that the tests need; they have no network",
        )
    } else {
        return Ok(());
    };
    Err(broken(&format!("on the base, {what}"), finished, mend))
}
