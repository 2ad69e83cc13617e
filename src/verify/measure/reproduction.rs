//! A defect that no rule can count is shown by a new test, which fails without the change and passes with it.

use anyhow::Result;

use crate::execute::TestStatus;
use crate::languages;
use crate::verify::baseline::trusted_tests::TimeLimit;
use crate::verify::change::Change;

/// How many of the change's new tests fail on the code before it. One that cannot even load there shows nothing.
pub fn count([against, change]: [&Change<'_>; 2]) -> Result<usize> {
    let runner = &change.base.runner;
    let new = &change.new_tests()? - &against.new_tests()?;
    let mut tests = runner.repo.patch_between(&against.tree, &change.tree)?;
    tests.retain(|path, _| languages::is_test_path(path));
    if new.is_empty() || tests.is_empty() {
        return Ok(0);
    }
    let unfixed = Change::new(change.base, &runner.repo.patched(&against.tree, &tests)?)?;
    let Ok(unfixed) = unfixed.try_build()? else { return Ok(0) };
    let before = runner.run(unfixed, &change.baseline()?.request(TimeLimit::Candidate))?;
    let after = change.tests(TimeLimit::Full)?;
    let is_fixed = |id: &&String| {
        (before.tests.status(id), after.tests.status(id))
            == (Some(TestStatus::Failed), Some(TestStatus::Passed))
    };
    Ok(new.iter().filter(is_fixed).count())
}
