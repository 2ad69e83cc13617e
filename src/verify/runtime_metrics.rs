//! What running a tree shows of its health: its tests, its coverage, its speed and its own linters.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::bench::Seed;
use super::trace::Trace;
use super::{CheckedTree, Verifier};
use crate::audit::{self, RuntimeMetrics};
use crate::domain::{Dimension, Finding};
use crate::languages::{FileRole, Language};
use crate::project::{Fixer, LineSelection};

const BENCHMARK_RUNS: usize = 3;

impl Verifier {
    /// What the baseline has already shown. Runs nothing.
    pub fn test_runtime_metrics(&self) -> RuntimeMetrics {
        let Some(baseline) = &self.whole else { return RuntimeMetrics::default() };
        let failing: BTreeSet<String> = baseline.set_aside().into_iter().collect();
        RuntimeMetrics {
            passing: baseline.trusted(),
            flaky: baseline.flaky(),
            failing,
            ..RuntimeMetrics::default()
        }
    }

    /// Also traces the tests and runs the benchmarks, on the base.
    pub fn runtime_metrics(&self) -> Result<RuntimeMetrics> {
        let baseline = self.baseline(self.site.project.clone())?;
        let (mut runtime_metrics, checkout, files) =
            (self.test_runtime_metrics(), &self.base().snapshot()?.checkout, &self.site.files);
        if let Ok(baseline) = baseline {
            let is_product =
                |path: &&str| Language::of(path).is_some() && FileRole::of(path, "") == FileRole::Product;
            let lines = LineSelection {
                files: files.paths().filter(is_product).map(str::to_owned).collect(),
                ..LineSelection::default()
            };
            for (path, file) in Trace::of_tests(self, &baseline, checkout, files, lines)?.coverage {
                runtime_metrics
                    .coverage
                    .insert(path, (file.ran.intersection(&file.executable).count(), file.executable.len()));
            }
        }
        for benchmark in &self.site.config.benchmarks {
            let mut values = Vec::new();
            for _ in 0..BENCHMARK_RUNS {
                values.extend(
                    self.sample(checkout, benchmark, Seed::draw())?.ok().map(|reading| reading.value),
                );
            }
            values.sort_by(f64::total_cmp);
            runtime_metrics
                .benchmarks
                .extend(values.get(values.len() / 2).map(|median| (benchmark.name.clone(), *median)));
        }
        Ok(runtime_metrics)
    }

    /// What the repository's own linters could fix in a tree. `None` when one that it sets up gave no report.
    pub fn linted(&self, entry: &CheckedTree) -> Result<Option<Arc<Vec<Finding>>>> {
        self.lints.get(&entry.tree, || {
            let (files, mut findings) = (self.site.repo.files(&entry.tree)?, Vec::new());
            let place = |it: &Finding| (it.path.clone(), it.line, it.rule.clone());
            for (project, fixer) in Fixer::all(&self.site.project, &self.site.files) {
                let finished = entry.snapshot()?.checkout.sample(&fixer.report_step(project))?;
                let Some(found) = fixer.read(&finished, project, &files) else {
                    tracing::info!(
                        "{fixer} gave no report, so its fixes are not tried: {}",
                        finished.tail(1)
                    );
                    return Ok(None);
                };
                // A root's linter reads its members too, and Cargo compiles a file once more for its tests.
                let known: BTreeSet<_> = findings.iter().map(place).collect();
                let mut fixes = BTreeSet::new();
                findings.extend(found.into_iter().filter(|it| {
                    let is_repeat = it
                        .fix
                        .as_ref()
                        .is_some_and(|fix| !fixes.insert((place(it), fix.replacements.clone())));
                    self.auditor.is_allowed(it) && !known.contains(&place(it)) && !is_repeat
                }));
            }
            findings.iter_mut().for_each(|it| it.message = audit::without_secrets(&it.message));
            Ok(Some(Arc::new(findings)))
        })
    }

    /// Each side's findings that no rule of alma's can count: the linters', and those of `goal` that came
    /// from another scanner. One of the latter stands for as long as its line does.
    pub(super) fn foreign_findings(
        &self,
        sides: [&CheckedTree; 2],
        dimensions: &[Dimension],
        goal: &[Finding],
    ) -> Result<[Vec<Finding>; 2]> {
        let mut found = [Vec::new(), Vec::new()];
        if dimensions == [Dimension::Maintainability]
            && let Some(before) = self.linted(sides[0])?
            && let Some(after) = self.linted(sides[1])?
        {
            found = [before.to_vec(), after.to_vec()];
        }
        let own = &self.audit(&self.site.tree)?.findings;
        let is_imported =
            |it: &&Finding| !it.fixable && !it.is_by_model() && own.iter().all(|ours| ours.rule != it.rule);
        for (side, entry) in found.iter_mut().zip(sides) {
            let files = self.site.repo.files(&entry.tree)?;
            let stands = |finding: &&Finding| {
                let [base, now] =
                    [&self.site.files, &files].map(|files| files.text(&finding.path).unwrap_or_default());
                finding.line_survives(&base, &now)
            };
            side.extend(goal.iter().filter(is_imported).filter(stands).cloned());
        }
        Ok(found)
    }
}
