//! What the rest of alma asks of a base and of changes to it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::baseline::audits::Audits;
use super::baseline::base::Base;
use super::baseline::trace;
use super::baseline::trusted_tests::Baseline;
use super::change::Change;
use super::check::CheckedTree;
use super::gates::scope;
use super::measure::quality::{self, BenchmarkQuality};
use super::measure::{lints, runtime_metrics};
use super::options::VerifyOptions;
use super::prove;
use super::rank::{self, Ranking};
use crate::audit::{AuditReport, RuntimeMetrics};
use crate::config::{Benchmark, Config};
use crate::domain::{CommitId, Finding, Problem, Proof, TreeId};
use crate::execute::Runner;
use crate::git::Repo;
use crate::project::Project;
use crate::sandbox::Sandbox;

/// May be used from several threads at once.
pub struct Verifier {
    base: Base,
    checked_base: CheckedTree,
    /// Of the whole repository. In a monorepo each change takes one of the projects that it reaches.
    baseline: Option<Arc<Baseline>>,
}

impl Verifier {
    /// Fails with a [`Problem`] when the base cannot be set up, built, tested or benchmarked.
    pub fn open(
        sandbox: Sandbox,
        repo: Repo,
        commit: CommitId,
        project: Project,
        config: &Config,
    ) -> Result<Self> {
        let audits = Arc::new(Audits::new(&sandbox, &repo, &commit, config)?);
        repo.files(&repo.tree_of(&commit)?)?.check_projects(config)?;
        let runner = Runner::open(sandbox, repo, commit, project)??;
        let base = Base::new(runner, config, audits)?;
        let project = &base.runner.project;
        let baseline = if project.members.is_empty() { Some(base.first_baseline(project)??) } else { None };
        Ok(Self { checked_base: CheckedTree::of_base(&base.snapshot), base, baseline })
    }

    pub fn base(&self) -> &CheckedTree {
        &self.checked_base
    }

    /// Why the tests cannot support any proposal, if they cannot.
    pub fn unfit(&self) -> Option<Problem> {
        self.baseline.as_ref()?.history().unfit(&self.base.config)
    }

    /// How many tests have passed in every run on the base.
    pub fn passing_tests(&self) -> Option<usize> {
        Some(self.baseline.as_ref()?.history().trusted().len())
    }

    /// Whether the gates refuse every change to this file, whatever the goal.
    pub fn is_off_limits(&self, path: &str) -> bool {
        self.base.seals.has(path) || self.base.config.ignore.matches(path) || scope::is_workflow(path)
    }

    pub fn audit(&self, tree: &TreeId) -> Result<Arc<AuditReport>> {
        self.base.audits.of(tree)
    }

    /// Runs the gates on the change from the base to a tree.
    pub fn check(&self, tree: &TreeId, options: &VerifyOptions) -> Result<CheckedTree> {
        CheckedTree::of(&Change::new(&self.base, tree)?, options)
    }

    /// One for each candidate, the best first.
    pub fn rank(
        &self,
        against: &CheckedTree,
        candidates: &[&CheckedTree],
        options: &VerifyOptions,
    ) -> Result<Vec<Ranking>> {
        rank::rank(&self.base, against, candidates, options)
    }

    /// `checked` was checked with the same options.
    pub fn prove(
        &self,
        against: &CheckedTree,
        checked: &CheckedTree,
        options: &VerifyOptions,
    ) -> Result<Proof> {
        prove::prove(&self.base, against, checked, options)
    }

    /// Which of these lines no trusted test and no compared benchmark runs. `None` when none can be traced.
    pub fn lines_not_run(
        &self,
        checked: &CheckedTree,
        places: &[(String, u32)],
    ) -> Result<Option<BTreeSet<(String, u32)>>> {
        trace::lines_not_run(&self.base, Change::new(&self.base, &checked.tree)?.built()?, places)
    }

    /// `time` is what all measuring of this benchmark may take.
    pub fn benchmark_quality(&self, benchmark: &Benchmark, time: Duration) -> Result<BenchmarkQuality> {
        quality::of(&self.base, benchmark, time)
    }

    /// What the baseline has already shown. Runs nothing.
    pub fn test_runtime_metrics(&self) -> RuntimeMetrics {
        self.baseline.as_deref().map(runtime_metrics::of_tests).unwrap_or_default()
    }

    /// Also traces the tests and runs the benchmarks, on the base.
    pub fn runtime_metrics(&self) -> Result<RuntimeMetrics> {
        let (coverage, benchmarks) =
            (runtime_metrics::coverage(&self.base)?, runtime_metrics::benchmarks(&self.base)?);
        Ok(RuntimeMetrics { coverage, benchmarks, ..self.test_runtime_metrics() })
    }

    /// What the repository's own linters could fix in a tree. `None` when one that it sets up gave no report.
    pub fn linted(&self, checked: &CheckedTree) -> Result<Option<Arc<Vec<Finding>>>> {
        lints::of(&Change::new(&self.base, &checked.tree)?)
    }
}
