//! Which lines are run by something that could have noticed a difference.

use std::collections::BTreeSet;

use anyhow::Result;

use super::baseline::Baseline;
use super::gates::output;
use super::{CheckedTree, Verifier, bench};
use crate::execute::{self, Coverage};
use crate::git::Files;
use crate::project::LineSelection;
use crate::sandbox::{Checkout, Step};

/// The lines of some files of one tree that have run so far.
pub struct Trace<'a> {
    verifier: &'a Verifier,
    checkout: &'a Checkout,
    files: &'a Files,
    lines: LineSelection,
    pub coverage: Coverage,
}

impl<'a> Trace<'a> {
    /// Runs the tests. Those set aside do not count, nor do those in `lines.without`.
    pub fn of_tests(
        verifier: &'a Verifier,
        baseline: &Baseline,
        checkout: &'a Checkout,
        files: &'a Files,
        mut lines: LineSelection,
    ) -> Result<Self> {
        lines.without.extend(baseline.set_aside());
        let step = baseline.project.test_step(Some(&lines));
        let mut trace = Self { verifier, checkout, files, lines, coverage: Coverage::new() };
        step.map(|step| trace.add(step)).transpose()?;
        Ok(trace)
    }

    /// Runs the benchmarks whose output is compared.
    pub fn add_benchmarks(&mut self) -> Result<()> {
        let verifier = self.verifier;
        for benchmark in verifier
            .site
            .config
            .benchmarks
            .iter()
            .filter(|benchmark| output::is_compared(verifier, benchmark))
        {
            self.add(verifier.site.project.of(benchmark).coverage_step(&benchmark.run, &self.lines))?;
        }
        Ok(())
    }

    fn add(&mut self, step: Step) -> Result<()> {
        if self.lines.files.is_empty() {
            return Ok(());
        }
        let finished = self.checkout.sample(&bench::seeded(step, self.verifier.site.seed))?;
        for (path, traced) in execute::read_coverage(&finished, self.files, &self.lines) {
            let file = self.coverage.entry(path).or_default();
            file.executable.extend(traced.executable);
            file.ran.extend(traced.ran);
        }
        Ok(())
    }
}

impl Verifier {
    /// Which of these lines no trusted test and no compared benchmark runs. `None` when none can be traced.
    pub fn unrun(
        &self,
        entry: &CheckedTree,
        places: &[(String, u32)],
    ) -> Result<Option<BTreeSet<(String, u32)>>> {
        let files = self.site.repo.files(&entry.tree)?;
        let lines = LineSelection {
            files: places.iter().map(|(path, _)| path.clone()).collect(),
            ..LineSelection::default()
        };
        let project = self.site.project.affected_by(places.iter().map(|(path, _)| path.as_str()));
        let Ok(baseline) = self.baseline(project)? else { return Ok(None) };
        let mut trace = Trace::of_tests(self, &baseline, &entry.snapshot()?.checkout, &files, lines)?;
        let unrun = |coverage: &Coverage| -> BTreeSet<(String, u32)> {
            let is_unrun = |(path, line): &&(String, u32)| {
                coverage
                    .get(path)
                    .is_some_and(|file| file.executable.contains(line) && !file.ran.contains(line))
            };
            places.iter().filter(is_unrun).cloned().collect()
        };
        if !unrun(&trace.coverage).is_empty() {
            trace.add_benchmarks()?;
        }
        Ok((!trace.coverage.is_empty()).then(|| unrun(&trace.coverage)))
    }
}
