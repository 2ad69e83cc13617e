//! What the rest of alma asks of a base and of changes to it.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;

use super::baseline::audits::AuditsByTree;
use super::baseline::base::Base;
use super::baseline::trusted_tests::{Baseline, TimeLimit};
use super::baseline::{stale_install, trace};
use super::change::ChangedTree;
use super::check::{self, CheckedTree};
use super::gates::gate::GateOutcome;
use super::gates::{behaviour, scope};
use super::growth::of_base::{self, GrowthReport};
use super::growth::tree::base_recordings;
use super::measure::quality::{self, BenchmarkQuality};
use super::measure::{lints, runtime_metrics};
use super::options::{Purpose, TestScope, VerifyOptions};
use super::prove;
use super::rank::{self, Ranking};
use crate::audit::{AuditReport, FileSelection, RuntimeMetrics};
use crate::config::{Benchmark, Config};
use crate::domain::{CommitId, Finding, GateResult, Problem, Proof, TreeId, text};
use crate::execute::calls::{Recording, last_name};
use crate::execute::{self, HotFunction, Probe, RunRequest, Runner, RunnerOptions, Seed, SetupMode, TestRun};
use crate::git::Repo;

use crate::sandbox::Sandbox;

/// However small the budget, a command gets this long.
const MIN_SECONDS: u64 = 10;
/// Enough for examples, even if the tests take longer.
const RECORDING_TIME: Duration = Duration::from_secs(40);

/// May be used from several threads at once.
pub struct Verifier {
    base: Base,
    /// Takes its place once a change needs a setup of its own, if the base's setup is an old one.
    renewed: OnceLock<Arc<Base>>,
    checked_base: CheckedTree,
    /// Of the whole repository. In a monorepo each change takes one of the projects that it reaches.
    baseline: Option<Arc<Baseline>>,
}

impl Verifier {
    /// Fails with a [`Problem`] when the base cannot be set up, built, tested or benchmarked. In a monorepo,
    /// only the projects that `changed` reaches must work.
    pub fn open(
        purpose: Purpose,
        sandbox: &Sandbox,
        repo: &Repo,
        commit: &CommitId,
        config: &Config,
        changed: Option<&[&str]>,
    ) -> Result<Self> {
        // No command may outlast the budget. But a slow setup must not cost a person's change its verdict.
        let seconds = (config.budget.time().as_secs_f64().ceil() as u64).max(MIN_SECONDS);
        let max_build_seconds = if purpose == Purpose::Propose { seconds } else { u64::MAX };
        // A run says what fails or is skipped on the base, and whoever mends that must see it at once.
        let recall_results = purpose == Purpose::Verify;
        let options = RunnerOptions {
            max_build_seconds,
            max_run_seconds: seconds,
            recall_results,
            ..RunnerOptions::default()
        };
        let audits = Arc::new(AuditsByTree::new(sandbox, repo, commit, config)?);
        let (runner, is_fit) = execute::open(sandbox, repo, commit, config, options, changed)?;
        let base = Base::new(runner, config, audits)?;
        let project = &base.runner.project;
        let is_whole = project.members.is_empty() || (!is_fit && changed.is_none());
        let baseline = if is_whole { Some(base.first_baseline(project)??) } else { None };
        let checked_base = CheckedTree::of_base(&base.snapshot);
        Ok(Self { base, renewed: OnceLock::new(), checked_base, baseline })
    }

    fn current(&self) -> &Base {
        self.renewed.get().map_or(&self.base, Arc::as_ref)
    }

    fn change(&self, checked: &CheckedTree) -> Result<ChangedTree<'_>> {
        ChangedTree::new(self.current(), &checked.tree)
    }

    pub fn base(&self) -> &CheckedTree {
        &self.checked_base
    }

    /// Its project has the commands that were chosen.
    pub fn runner(&self) -> &Runner {
        &self.base.runner
    }

    /// The calls that the base's tests make.
    pub fn recordings(&self) -> Result<Arc<Vec<Recording>>> {
        base_recordings(&self.base, &self.base.runner.project, RECORDING_TIME)
    }

    /// Those that were declared, and those that were found and proved fit.
    pub fn benchmarks(&self) -> &[Benchmark] {
        &self.base.config.benchmarks
    }

    /// Why the tests cannot support any proposal, if they cannot.
    pub fn unfit(&self) -> Option<Problem> {
        self.baseline.as_ref()?.history().unfit(&self.base.config)
    }

    /// The commands that were chosen and what the tests did on the base, a line each.
    pub fn baseline_lines(&self) -> Vec<String> {
        let project = &self.base.runner.project;
        let commands = [("Setup", &project.setup), ("Build", &project.build), ("Test", &project.test)];
        let commands =
            commands.iter().filter_map(|(step, command)| Some(format!("{step}: `{}`", command.as_ref()?)));
        let tests = self.baseline.iter().map(|it| it.history()).flat_map(|history| {
            let passing = format!("Passing on the base: {}", text::count(history.trusted().len(), "test"));
            [passing].into_iter().chain(history.left_out()).map(|line| line + ".")
        });
        commands.chain(tests).collect()
    }

    /// Whether the gates refuse every change to this file, whatever the goal.
    pub fn is_off_limits(&self, path: &str) -> bool {
        self.base.seals.has(path) || self.base.config.ignore.matches(path) || scope::is_workflow(path)
    }

    pub fn audit(&self, tree: &TreeId) -> Result<Arc<AuditReport>> {
        self.base.audits.of(tree)
    }

    /// Searches the base for code whose cost outgrows its input.
    pub fn search_growth(&self, selection: &FileSelection, with_text: bool) -> Result<GrowthReport> {
        of_base::search(&self.base, selection, with_text)
    }

    /// Runs the gates on the change from the base to a tree.
    pub fn check(&self, tree: &TreeId, options: &VerifyOptions, scope: TestScope) -> Result<CheckedTree> {
        let (change, outcome) = self.read(tree, options)?;
        check::run(&change.within(scope), options, outcome)
    }

    /// For bisecting a change that a gate has refused: no later gate is run, and few of the tests.
    pub fn refusal_by(
        &self,
        gate: &str,
        tree: &TreeId,
        options: &VerifyOptions,
    ) -> Result<Option<GateResult>> {
        let (change, outcome) = self.read(tree, options)?;
        check::refusal_by(gate, &change.within(TestScope::Few), options, outcome)
    }

    fn read(&self, tree: &TreeId, options: &VerifyOptions) -> Result<(ChangedTree<'_>, GateOutcome)> {
        let mut change = ChangedTree::new(self.current(), tree)?;
        let outcome = check::read(&change, options)?;
        let base = change.base;
        if outcome.failed_gate().is_none()
            && base.runner.installed.checkout().is_reused
            && stale_install::setup_for(base, &change.changes)? == SetupMode::Own
        {
            // Otherwise a dependency's new release would count as the change's doing.
            let renewed =
                base.once("", || Base::new(base.runner.reopen()?, &base.config, Arc::clone(&base.audits)))?;
            change = ChangedTree::new(self.renewed.get_or_init(|| renewed), tree)?;
        }
        Ok((change, outcome))
    }

    /// One for each candidate, the best first.
    pub fn rank(
        &self,
        against: &CheckedTree,
        candidates: &[&CheckedTree],
        options: &VerifyOptions,
    ) -> Result<Vec<Ranking>> {
        rank::rank(self.current(), against, candidates, options)
    }

    /// `checked` was checked with the same options, and all the tests.
    pub fn prove(
        &self,
        against: &CheckedTree,
        checked: &CheckedTree,
        options: &VerifyOptions,
    ) -> Result<Proof> {
        prove::prove(self.current(), against, checked, options)
    }

    /// Which of these lines no trusted test and no compared benchmark runs. `None` when none can be traced.
    pub fn lines_not_run(
        &self,
        checked: &CheckedTree,
        places: &[(String, u32)],
    ) -> Result<Option<BTreeSet<(String, u32)>>> {
        trace::lines_not_run(self.current(), self.change(checked)?.built()?, places)
    }

    /// The names of the functions whose recorded calls run what a tree changes, or may.
    pub fn functions_reaching(&self, tree: &TreeId) -> Result<BTreeSet<String>> {
        let recordings = behaviour::recordings(&ChangedTree::new(self.current(), tree)?)?;
        let calls = recordings.iter().flat_map(|it| &it.calls);
        let reaching = calls.filter(|it| it.entered.as_ref().is_some_and(|spans| !spans.is_empty()));
        Ok(reaching.map(|it| last_name(&it.call.function).to_owned()).collect())
    }

    /// What the tests do on a tree, with no gate. `None` if it does not build.
    pub fn test_results(&self, tree: &TreeId) -> Result<Option<TestRun>> {
        let change = ChangedTree::new(self.current(), tree)?;
        let builds = change.try_build()?.is_ok();
        builds.then(|| Ok(change.tests(TimeLimit::Candidate)?.tests.clone())).transpose()
    }

    /// Where a benchmark's time goes on a tree, the hottest first.
    pub fn profile(&self, checked: &CheckedTree, benchmark: &Benchmark) -> Result<Vec<HotFunction>> {
        let runner = &self.current().runner;
        let request = RunRequest::command(runner.project.of(benchmark), &benchmark.run).seed(Seed::draw());
        let ran = runner.run(self.change(checked)?.built()?, &request.probe(Probe::Profile))?;
        if !ran.finished.succeeded() {
            let (cause, last_line) = (ran.finished.cause(), ran.finished.tail(1));
            tracing::warn!("the profiler {cause}, so proposers work without a profile: {last_line}");
        }
        Ok(ran.hot.clone())
    }

    /// `time` is what all measuring of this benchmark may take.
    pub fn benchmark_quality(&self, benchmark: &Benchmark, time: Duration) -> Result<BenchmarkQuality> {
        quality::of(self.current(), benchmark, time)
    }

    /// What the baseline has already shown. Runs nothing.
    pub fn test_runtime_metrics(&self) -> RuntimeMetrics {
        self.baseline.as_deref().map(runtime_metrics::of_tests).unwrap_or_default()
    }

    /// Also traces the tests and runs the benchmarks, on the base.
    pub fn runtime_metrics(&self) -> Result<RuntimeMetrics> {
        let (coverage, benchmarks) =
            (runtime_metrics::coverage(self.current())?, runtime_metrics::benchmarks(self.current())?);
        Ok(RuntimeMetrics { coverage, benchmarks, ..self.test_runtime_metrics() })
    }

    /// What the repository's own linters could fix in a tree. `None` when one that it sets up gave no report.
    pub fn linted(&self, checked: &CheckedTree) -> Result<Option<Arc<Vec<Finding>>>> {
        lints::of(&self.change(checked)?)
    }
}
