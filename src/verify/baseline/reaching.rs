//! The tests of a slow suite that reach some code. Each answer is `None` where it is all of them, or not known.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::base::Base;
use super::trusted_tests::{Baseline, file_of, has_reach_probe};
use crate::domain::FileChange;
use crate::execute::calls::Span;
use crate::execute::{RunResult, TestStatus};
use crate::languages::{self, FileRole, Language};
use crate::project::TestSelection;
use crate::sandbox::jobs;
use crate::verify::behaviour::{ChangeKind, ChangedCode, SourcePair};
use crate::verify::code;

/// Of each function, for a first look.
const FEW: usize = 8;
/// Of the tests. A larger part saves too little to be worth a run of its own.
const MAX_SHARE: f64 = 0.6;
/// For the tests that only show how other functions are called.
const SECONDS_FOR_OTHERS: f64 = 2.0;
/// A test that was quick after the others may have much to load by itself.
const MAX_OTHERS: usize = 100;
/// Each part also pays for loading the tests.
const SECONDS_FOR_A_PART: f64 = 2.0;

pub type SomeTests = Option<Arc<TestSelection>>;

/// Code on the base, and how much is known of the tests that reach it.
pub struct ReachedCode<'a> {
    base: &'a Base,
    baseline: &'a Baseline,
    spans: Vec<Span>,
    /// The source files that hold it.
    files: BTreeSet<&'a str>,
    changed_tests: BTreeSet<&'a str>,
    /// It holds data, a constant or the like, which any test may use without entering a function of it.
    is_open: bool,
    /// No test can run it without entering one of the spans.
    is_exact: bool,
}

impl<'a> ReachedCode<'a> {
    pub fn of_spans(base: &'a Base, baseline: &'a Baseline, spans: &'a [Span], is_exact: bool) -> Self {
        let files = spans.iter().map(|it| it.file.as_str()).filter(|it| !it.is_empty()).collect();
        Self {
            base,
            baseline,
            spans: spans.to_vec(),
            files,
            changed_tests: BTreeSet::new(),
            is_open: false,
            is_exact,
        }
    }

    pub fn of_change(base: &'a Base, baseline: &'a Baseline, changes: &'a [FileChange]) -> Self {
        let (mut code, mut sources) = (Self::of_spans(base, baseline, &[], true), Vec::new());
        let history = baseline.history().trusted();
        for file in changes.iter().filter(|it| baseline.is_slow() && !languages::is_prose(&it.path)) {
            let path = file.path.as_str();
            match (code::texts(file), Language::of(path), FileRole::of(path, "")) {
                (Ok([before, after]), Some(_), FileRole::Product) => {
                    code.files.insert(path);
                    sources.push(SourcePair { path: path.to_owned(), before, after });
                }
                (_, Some(_), FileRole::Test) if !languages::is_test_config(path) => {
                    code.changed_tests.insert(path);
                    // A helper of other tests has none of its own.
                    code.is_open |= file.before.is_some() && history.iter().all(|id| file_of(id) != path);
                }
                _ => code.is_open = true,
            }
        }
        let changed = ChangedCode::of(&sources);
        let has = |kind| changed.subjects.iter().any(|it| it.role == kind);
        code.is_open |= has(ChangeKind::Constant) || has(ChangeKind::NewMethod);
        // A decorator can hand a new function to old callers.
        code.is_exact = !code.is_open && !has(ChangeKind::NewFunction) && !changed.subjects.is_empty();
        Self { spans: changed.before, ..code }
    }

    /// What a candidate is screened with.
    pub fn for_screening(&self) -> Result<SomeTests> {
        let wanted = match self.entering(usize::MAX) {
            Some(wanted) => Some(wanted).filter(|it| !self.is_open && !it.contains("")),
            None => self.importing()?,
        };
        let most = MAX_SHARE * self.baseline.history().trusted().len() as f64;
        Ok(wanted
            .filter(|it| it.len() as f64 <= most)
            .map(|it| self.select(&it | &self.baseline.telling(), true)))
    }

    /// Those that other changes have failed, and a few more.
    pub fn few(&self) -> SomeTests {
        let telling = self.baseline.telling();
        let wanted = match self.entering(FEW) {
            Some(wanted) => &wanted | &telling,
            None => Some(telling).filter(|it| !it.is_empty())?,
        };
        Some(self.select(wanted, true))
    }

    /// What to trace, one after the other, for as long as some line has not run.
    pub fn for_tracing(&self) -> Vec<SomeTests> {
        let mut wanted = Vec::from_iter([FEW, usize::MAX].into_iter().filter_map(|most| self.entering(most)));
        wanted.dedup();
        let whole = (wanted.is_empty() || !self.is_exact).then_some(None);
        wanted.into_iter().map(|it| Some(self.select(it, false))).chain(whole).collect()
    }

    /// All that enter the spans, and the quickest of other functions, whose calls can show a stale cache.
    /// Many are split among the cores, since it does not matter here whether they pass.
    pub fn for_recording(&self) -> Vec<SomeTests> {
        let (Some(mut wanted), Some(RunResult { reach, .. })) =
            (self.entering(usize::MAX), self.baseline.mapped())
        else {
            return vec![None];
        };
        let (mut seconds, skips_files) = (0.0, !wanted.contains(""));
        let others = [reach.cover(|file| self.files.contains(file)), reach.cover(|_| true)].concat();
        let others = others.into_iter().take(MAX_OTHERS).take_while(|it| {
            seconds += it.1;
            seconds <= SECONDS_FOR_OTHERS
        });
        wanted.extend(others.map(|it| it.0.to_owned()));
        let times = reach.seconds();
        let time = |id: &String| times.get(id.as_str()).copied().unwrap_or(0.0);
        let all: f64 = wanted.iter().map(time).sum();
        let mut parts = vec![BTreeSet::new(); ((all / SECONDS_FOR_A_PART) as usize).clamp(1, jobs())];
        let (count, mut before) = (parts.len(), 0.0);
        for id in wanted {
            let part = ((before / all * count as f64) as usize).min(count - 1);
            before += time(&id);
            parts[part].insert(id);
        }
        parts.into_iter().map(|it| Some(self.select(it, skips_files))).collect()
    }

    fn select(&self, wanted: BTreeSet<String>, skips_files: bool) -> Arc<TestSelection> {
        self.baseline.select(wanted, &self.changed_tests, skips_files.then_some(&self.base.runner.files))
    }

    /// So many of the tests of each function, spread from quick to slow, and those that load the files. An empty
    /// id says that a function also runs outside any test.
    fn entering(&self, most: usize) -> Option<BTreeSet<String>> {
        let mapped = self.baseline.mapped()?;
        self.files.iter().all(|it| has_reach_probe(it) && mapped.reach.has_watched(it)).then_some(())?;
        let some = |span: &Span| {
            let spread = move |tests: Vec<(&'a str, f64)>| {
                let step = tests.len().div_ceil(most).max(1);
                tests.into_iter().step_by(step).map(|it| it.0.to_owned())
            };
            mapped.reach.entering(span).into_iter().flat_map(spread)
        };
        let loading =
            Vec::from_iter(self.files.iter().map(|&file| Span { file: file.into(), ..Span::default() }));
        let mut wanted = BTreeSet::from_iter(self.spans.iter().flat_map(some));
        wanted.extend(loading.iter().flat_map(some).filter(|id| !id.is_empty()));
        // Nothing is known of a test that the probe missed or broke.
        let seen = mapped.reach.seconds();
        let is_unknown = |id: &String| {
            !seen.contains_key(id.as_str()) || mapped.tests.status(id) != Some(TestStatus::Passed)
        };
        wanted.extend(self.baseline.history().trusted().into_iter().filter(is_unknown));
        Some(wanted)
    }

    /// The tests in the files that import the code, directly or not.
    fn importing(&self) -> Result<Option<BTreeSet<String>>> {
        if !self.baseline.is_slow() || self.is_open {
            return Ok(None);
        }
        let report = self.base.audits.of(&self.base.runner.tree)?;
        let (mut reached, mut pending) = (self.files.clone(), Vec::from_iter(self.files.iter().copied()));
        while let Some(file) = pending.pop() {
            let importers = report.importers.get(file).into_iter().flatten().map(String::as_str);
            pending.extend(importers.filter(|it| reached.insert(it)));
        }
        let mut wanted = self.baseline.history().trusted();
        wanted.retain(|id| reached.contains(file_of(id)));
        Ok(Some(wanted).filter(|it| !it.is_empty()))
    }
}
