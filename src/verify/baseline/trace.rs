//! Which lines are run by something that could have noticed a difference.

use std::collections::BTreeSet;

use anyhow::Result;

use super::base::Base;
use super::benchmarks;
use super::reaching::{ReachedCode, SomeTests};
use super::trusted_tests::{Baseline, TimeLimit};
use crate::execute::Coverage;
use crate::execute::calls::Span;
use crate::execute::{BuiltTree, Probe, RunRequest};
use crate::project::LineSelection;

/// The lines of some files of one tree that have run so far.
pub struct Trace<'a> {
    base: &'a Base,
    built: &'a BuiltTree,
    lines: LineSelection,
    pub coverage: Coverage,
}

impl<'a> Trace<'a> {
    /// Runs the tests. The excluded ones do not count, nor do those in `without`.
    pub fn of_tests(
        base: &'a Base,
        baseline: &Baseline,
        built: &'a BuiltTree,
        files: BTreeSet<String>,
        without: BTreeSet<String>,
    ) -> Result<Self> {
        let mut trace =
            Self::new(base, baseline, built, LineSelection { files, without, ..LineSelection::default() });
        trace.add_tests(baseline, &None)?;
        Ok(trace)
    }

    /// Runs nothing yet.
    pub fn new(base: &'a Base, baseline: &Baseline, built: &'a BuiltTree, mut lines: LineSelection) -> Self {
        lines.without.extend(baseline.history().excluded());
        Self { base, built, lines, coverage: Coverage::new() }
    }

    pub fn add_tests(&mut self, baseline: &Baseline, tests: &SomeTests) -> Result<()> {
        self.add(baseline.request(TimeLimit::Full).selecting(tests.clone()))
    }

    /// Runs the benchmarks whose output is compared.
    pub fn add_benchmarks(&mut self) -> Result<()> {
        let base = self.base;
        let mut compared = base.config.benchmarks.iter().filter(|it| base.benchmarks.is_compared(it));
        compared.try_for_each(|benchmark| {
            self.add(benchmarks::request(&base.runner, benchmark, base.runner.seed))
        })
    }

    fn add(&mut self, request: RunRequest<'_>) -> Result<()> {
        if self.lines.files.is_empty() {
            return Ok(());
        }
        let ran = self.base.runner.run(self.built, &request.probe(Probe::Lines(self.lines.clone())))?;
        for (path, traced) in &ran.coverage {
            let file = self.coverage.entry(path.clone()).or_default();
            file.executable.extend(&traced.executable);
            file.ran.extend(&traced.ran);
            traced
                .expressions
                .iter()
                .for_each(|(index, ran)| *file.expressions.entry(*index).or_default() |= ran);
        }
        Ok(())
    }
}

/// Which of these lines no trusted test and no compared benchmark runs. `None` when none can be traced.
pub fn lines_not_run(
    base: &Base,
    built: &BuiltTree,
    places: &[(String, u32)],
) -> Result<Option<BTreeSet<(String, u32)>>> {
    let files: BTreeSet<String> = places.iter().map(|(path, _)| path.clone()).collect();
    let project = base.runner.project.affected_by(files.iter().map(String::as_str));
    let Ok(baseline) = base.baseline(&project)? else { return Ok(None) };
    let mut trace = Trace::new(base, &baseline, built, LineSelection { files, ..LineSelection::default() });
    let not_run = |coverage: &Coverage| -> BTreeSet<(String, u32)> {
        let is_missed = |(path, line): &&(String, u32)| {
            coverage.get(path).is_some_and(|file| file.executable.contains(line) && !file.ran.contains(line))
        };
        places.iter().filter(is_missed).cloned().collect()
    };
    let spans = Vec::from_iter(places.iter().map(|(file, line)| Span {
        file: file.clone(),
        first: *line,
        last: *line,
    }));
    for tests in ReachedCode::of_spans(base, &baseline, &spans, built.tree == base.runner.tree).for_tracing()
    {
        trace.add_tests(&baseline, &tests)?;
        if !trace.coverage.is_empty() && not_run(&trace.coverage).is_empty() {
            break;
        }
    }
    if !not_run(&trace.coverage).is_empty() {
        trace.add_benchmarks()?;
    }
    Ok((!trace.coverage.is_empty()).then(|| not_run(&trace.coverage)))
}
