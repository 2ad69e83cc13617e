//! Which tests can be trusted: those that pass in every run on the base.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use tracing::{info, warn};

use super::test_history::{MAX_FLAKES, MAX_RUNS, TestHistory, check, most_often};
use crate::config::Config;
use crate::domain::{Problem, text};
use crate::execute::TestStatus;
use crate::execute::{BuiltTree, Memo, Probe, RunRequest, RunResult, Runner, Seed};
use crate::git::Files;
use crate::languages::{Stack, is_product_source};
use crate::project::{Project, TestSelection};

/// A quicker suite is always run whole: starting its runner would be much of what a part takes.
const SLOW_SUITE: Duration = Duration::from_secs(6);

/// How long a command may take, beside the config's limit.
#[derive(Debug, Clone, Copy)]
pub enum TimeLimit {
    Full,
    /// One candidate that hangs must not use up a run's budget.
    Candidate,
    /// A mutant often hangs.
    Mutant,
}

impl TimeLimit {
    /// `usual` is what the command took on the base.
    pub fn after(self, usual: Duration) -> Option<Duration> {
        let grace = match self {
            Self::Full => return None,
            Self::Candidate => 120,
            Self::Mutant => 20,
        };
        Some(Duration::from_secs(grace + 10 * usual.as_secs()))
    }
}

/// The tests that a change can break: in a monorepo, those of the projects that it reaches.
pub struct Baseline {
    pub project: Project,
    seed: Seed,
    /// What one run took on the base.
    took: Duration,
    history: Mutex<TestHistory>,
    repeated: Memo<(), Result<(), Problem>>,
    /// Of the second run of a slow suite, where a probe can tell.
    mapped: OnceLock<Arc<RunResult>>,
    /// Tests that have failed on some change, and are known not to flake.
    telling: Mutex<BTreeSet<String>>,
}

impl Baseline {
    pub fn take(
        runner: &Runner,
        base: &BuiltTree,
        project: &Project,
        config: &Config,
    ) -> Result<Result<Self, Problem>> {
        if let Some(problem) = &project.broken {
            return Ok(Err(problem.clone()));
        }
        let (took, history, repeated, mapped, telling) = Default::default();
        let baseline =
            Self { project: project.clone(), seed: runner.seed, took, history, repeated, mapped, telling };
        let Some(command) = &project.test else { return Ok(Ok(baseline)) };
        if !project.members.is_empty() {
            info!("Testing what the change reaches: {command}");
        }
        let first = runner.run(base, &baseline.request(TimeLimit::Full))?;
        let took = first.finished.wall;
        let unmet = if first.finished.succeeded() { None } else { runner.unmet_pin()? };
        let checked = check(command, &first).map_err(|problem| unmet.iter().fold(problem, Problem::help));
        let history = TestHistory(vec![first]);
        Ok(checked.map(|()| {
            history.left_out().iter().for_each(|clause| info!("On the base, {clause}"));
            unmet.iter().for_each(|help| warn!("to have more tests pass, {help}"));
            if history.unfit(config).is_none() {
                announce_excluded(&history, 0);
            }
            Self { took, history: Mutex::new(history), ..baseline }
        }))
    }

    /// A second run, on another seed, shows most flakes. It is made once.
    pub fn repeat(&self, runner: &Runner, base: &BuiltTree) -> Result<Result<(), Problem>> {
        let Some(command) = &self.project.test else { return Ok(Ok(())) };
        self.repeated.get((), || {
            let mut history = self.history.lock();
            if !history.is_recalled() {
                info!("Testing the base again, to find tests that flake");
            }
            let (known, seed) = (history.unreliable().len(), self.seed.next());
            let run = |seed| runner.run(base, &self.request(TimeLimit::Full).seed(seed));
            if let Some(mapped) = self.map(runner, base)? {
                let statuses = |ran: &RunResult| {
                    Vec::from_iter(ran.tests.tests.iter().map(|(id, it)| (id.clone(), it.status)))
                };
                let first = run(self.seed)?;
                // A test that minds the probe must not be taken for one that flakes.
                if statuses(mapped) == statuses(&first) && mapped.finished.ending == first.finished.ending {
                    history.add(Arc::clone(mapped));
                    return Ok(Ok(()));
                }
            }
            runner.learn_unstable_ids([&run(self.seed)?.tests, &run(seed)?.tests]);
            // Neither is made again: they are only read under the ids that were learned.
            let mut second = Some(run(seed)?);
            *history = TestHistory(vec![run(self.seed)?]);
            let cut_short =
                history.repeat(|| second.take().map_or_else(|| self.run_again(runner, base), Ok))?;
            announce_excluded(&history, known);
            Ok(cut_short.map_or(Ok(()), |run| check(command, &run)))
        })
    }

    fn map(&self, runner: &Runner, base: &BuiltTree) -> Result<Option<&Arc<RunResult>>> {
        let is_mapped = |path: &&str| has_reach_probe(path) && is_product_source(path);
        let files = BTreeSet::from_iter(runner.files.paths().filter(is_mapped).map(str::to_owned));
        if !self.is_slow() || files.is_empty() {
            return Ok(None);
        }
        let request = self.request(TimeLimit::Full).seed(self.seed.next()).probe(Probe::Reach(files));
        let ran = runner.run(base, &request)?;
        Ok(Some(self.mapped.get_or_init(|| ran)))
    }

    pub fn is_slow(&self) -> bool {
        self.took >= SLOW_SUITE
    }

    /// A run that shows which tests enter which functions.
    pub fn mapped(&self) -> Option<&RunResult> {
        self.mapped.get().map(Arc::as_ref).filter(|ran| !ran.reach.is_empty())
    }

    pub fn telling(&self) -> BTreeSet<String> {
        self.telling.lock().clone()
    }

    /// These tests, and any in `changed` files. With `files`, the others of the base need not even be loaded.
    pub fn select(
        &self,
        mut wanted: BTreeSet<String>,
        changed: &BTreeSet<&str>,
        files: Option<&Files>,
    ) -> Arc<TestSelection> {
        let history = self.history();
        let known = || history.0.iter().flat_map(|run| run.tests.tests.keys());
        wanted.extend(known().filter(|id| changed.contains(file_of(id))).cloned());
        // Some runners start a subtest only within its test.
        let parents =
            BTreeSet::from_iter(wanted.iter().flat_map(|id| id.match_indices('/').map(|it| &id[..it.0])));
        let skipped = BTreeSet::from_iter(
            known().filter(|id| !wanted.contains(*id) && !parents.contains(id.as_str())).cloned(),
        );
        let files_of = |ids: &BTreeSet<String>| {
            let paths = ids.iter().map(|id| file_of(id)).filter(|path| files.is_some_and(|it| it.has(path)));
            BTreeSet::from_iter(paths.map(str::to_owned))
        };
        let wanted_files = &files_of(&wanted) | &changed.iter().map(|&it| it.to_owned()).collect();
        let skipped_files = &files_of(&skipped) - &wanted_files;
        Arc::new(TestSelection { wanted, skipped, skipped_files, wanted_files })
    }

    /// Whether any of these tests fails by a change's fault, shown without running the rest: alone, it fails there
    /// again and passes on the base every time.
    pub fn blames(
        &self,
        runner: &Runner,
        [base, change]: [&BuiltTree; 2],
        suspects: &[String],
    ) -> Result<bool> {
        let (telling, mut suspects) = (self.telling(), suspects.to_vec());
        suspects.sort_by_key(|id| !telling.contains(id));
        let runs = if suspects.len() > MAX_FLAKES { 1 } else { MAX_RUNS - 2 };
        suspects.truncate(MAX_FLAKES);
        let selection =
            self.select(suspects.iter().cloned().collect(), &BTreeSet::new(), Some(&runner.files));
        let request = self.request(TimeLimit::Candidate).selecting(Some(selection));
        let passes = |ran: &RunResult, id: &String| ran.tests.status(id) == Some(TestStatus::Passed);
        let again = runner.run(change, &request)?;
        suspects.retain(|id| !passes(&again, id));
        if suspects.iter().any(|id| telling.contains(id)) {
            return Ok(true);
        }
        for _ in 0..runs {
            if !suspects.is_empty() {
                let on_base = runner.run(base, &request.clone().seed(Seed::draw()))?;
                suspects.retain(|id| passes(&on_base, id));
            }
        }
        self.telling.lock().extend(suspects.iter().cloned());
        Ok(!suspects.is_empty())
    }

    /// Replaces what an earlier run of alma saw, and says whether there was any.
    pub fn renew(&self, runner: &Runner, base: &BuiltTree) -> Result<bool> {
        let mut history = self.history.lock();
        if !history.is_recalled() {
            return Ok(false);
        }
        info!("Testing the base anew, since its results are from an earlier run");
        let (trusted, first) = (history.trusted(), self.run_again(runner, base)?);
        *history = TestHistory(vec![Arc::clone(&first)]);
        let command = self.project.test.as_deref().unwrap_or_default();
        let mut is_of_use = check(command, &first);
        if is_of_use.is_ok() {
            is_of_use =
                history.repeat(|| self.run_again(runner, base))?.map_or(Ok(()), |run| check(command, &run));
        }
        if history.trusted() != trusted || is_of_use.is_err() {
            runner.forget_results();
        }
        is_of_use?;
        Ok(true)
    }

    pub fn retry(&self, runner: &Runner, base: &BuiltTree, suspects: &[String]) -> Result<()> {
        self.history.lock().retry(suspects, || self.run_again(runner, base))
    }

    fn run_again(&self, runner: &Runner, base: &BuiltTree) -> Result<Arc<RunResult>> {
        runner.run(base, &self.request(TimeLimit::Full).seed(Seed::draw()))
    }

    /// These tests, for any tree.
    pub fn request(&self, limit: TimeLimit) -> RunRequest<'_> {
        RunRequest::tests(&self.project).seed(self.seed).within(limit.after(self.took))
    }

    pub fn history(&self) -> TestHistory {
        self.history.lock().clone()
    }
}

pub fn has_reach_probe(path: &str) -> bool {
    Stack::of(path).is_some_and(|stack| stack.toolchain().records_reach())
}

/// Where the id has one.
pub fn file_of(id: &str) -> &str {
    id.split_once("::").map_or("", |it| it.0)
}

fn announce_excluded(history: &TestHistory, known: usize) {
    let excluded = history.unreliable();
    if excluded.len() > known {
        let cause = history.0.first().map(|run| most_often(&run.tests)).unwrap_or_default();
        warn!(
            "{} on the base, excluded: {}{cause}",
            fail_or_flake(excluded.len()),
            text::some_of(&excluded, 5)
        );
    }
}

pub fn fail_or_flake(tests: usize) -> String {
    format!("{} {}", text::count(tests, "test"), if tests == 1 { "fails or flakes" } else { "fail or flake" })
}
