//! A bug fix is shown by tests that fail on the base's code and pass on the change.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use tracing::info;

use super::baseline::trusted_tests::TimeLimit;
use super::change::ChangedTree;
use super::gates::sealed;
use super::options::VerifyOptions;
use crate::execute::{BuiltTree, Coverage, Probe, Seed, TestStatus};
use crate::languages;
use crate::project::LineSelection;

#[derive(Default)]
pub struct BugFix {
    /// All that fail before and pass after. One that cannot even load on the base shows nothing.
    pub tests: BTreeSet<String>,
    /// Those of them that the change adds.
    pub added: BTreeSet<String>,
    /// New tests that fail on the base, or could not be run there.
    pub not_passing_on_base: BTreeSet<String>,
}

impl BugFix {
    /// A goal of speed or clarity must keep behaviour, so for it no test counts as fixed.
    pub fn of(change: &ChangedTree<'_>, options: &VerifyOptions) -> Result<Arc<Self>> {
        let found = change.once_in_scope("", || find(change))?;
        let none = || Self { not_passing_on_base: found.not_passing_on_base.clone(), ..Self::default() };
        Ok(if options.allows_bug_fix() { Arc::clone(&found) } else { Arc::new(none()) })
    }

    /// Those of the lines that these tests run, on the change.
    pub fn reached(&self, change: &ChangedTree<'_>, mut lines: LineSelection) -> Result<Coverage> {
        if self.tests.is_empty() {
            return Ok(Coverage::new());
        }
        let all = change.tests(TimeLimit::Full)?;
        lines.without = all.tests.tests.keys().filter(|id| !self.tests.contains(*id)).cloned().collect();
        let baseline = change.baseline()?;
        let alone = baseline.is_slow().then(|| baseline.select(self.tests.clone(), &BTreeSet::new(), None));
        let request = baseline.request(TimeLimit::Full).selecting(alone).probe(Probe::Lines(lines));
        Ok(change.base.runner.run(change.built()?, &request)?.coverage.clone())
    }
}

fn find(change: &ChangedTree<'_>) -> Result<BugFix> {
    let mut fix = BugFix { not_passing_on_base: change.new_tests()?, ..BugFix::default() };
    if change.changes.is_empty() {
        return Ok(fix);
    }
    let (runner, baseline, after) = (&change.base.runner, change.baseline()?, change.tests(TimeLimit::Full)?);
    let history = baseline.history();
    let always_failed = &history.ever(TestStatus::Failed) - &history.ever(TestStatus::Passed);
    let mut tests = runner.repo.patch_between(&runner.tree, &change.tree)?;
    tests.retain(|path, _| languages::is_test_path(path));
    if tests.is_empty() && !after.tests.with(TestStatus::Passed).any(|id| always_failed.contains(id)) {
        return Ok(fix);
    }
    info!("Running the change's tests on the base");
    let unfixed = ChangedTree::new(change.base, &runner.repo.patched(&runner.tree, &tests)?)?;
    let Ok(unfixed) = unfixed.try_build()? else { return Ok(fix) };
    let request = baseline.request(TimeLimit::Candidate).selecting(change.selection()?);
    let run = |built: &BuiltTree, seed| runner.run(built, &request.clone().seed(seed));
    let before = run(unfixed, change.base.runner.seed)?;
    fix.not_passing_on_base.retain(|id| before.tests.status(id) != Some(TestStatus::Passed));

    // A test that was edited to expect something else shows no bug. But a case that is added to a list can
    // take the id of an old one.
    let is_grown = !tests.is_empty() && sealed::only_adds_tests(change);
    let trusted = history.trusted();
    let is_added = |id: &str| !history.knows(id) || (is_grown && trusted.contains(id));
    let passed = after.tests.with(TestStatus::Passed).filter(|id| is_added(id) || always_failed.contains(id));
    fix.tests =
        passed.filter(|id| before.tests.status(id) == Some(TestStatus::Failed)).map(str::to_owned).collect();
    // Once more on each side, so that a flake is not taken for a fix.
    let seed = Seed::draw();
    for (built, expected) in [(unfixed, TestStatus::Failed), (change.built()?, TestStatus::Passed)] {
        if !fix.tests.is_empty() {
            let again = run(built, seed)?;
            fix.tests.retain(|id| again.tests.status(id) == Some(expected));
        }
    }
    fix.added = fix.tests.iter().filter(|id| is_added(id)).cloned().collect();
    Ok(fix)
}
