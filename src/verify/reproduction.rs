//! A defect that no rule can count is shown by a new test, which fails without the change and passes with it.

use anyhow::Result;

use super::baseline::TimeLimit;
use super::snapshot::Snapshot;
use super::{CheckedTree, Verifier};
use crate::execute::TestStatus;
use crate::languages;

impl Verifier {
    /// How many of the change's new tests fail on the code before it. One that cannot even load there shows nothing.
    pub(super) fn reproductions(&self, against: &CheckedTree, entry: &CheckedTree) -> Result<usize> {
        let (repo, baseline) = (&self.site.repo, self.baseline_of(entry)?);
        let new: Vec<&String> = entry.new_tests.difference(&against.new_tests).collect();
        let mut tests = repo.patch_between(&against.tree, &entry.tree)?;
        tests.retain(|path, _| languages::is_test_path(path));
        if new.is_empty() || tests.is_empty() {
            return Ok(0);
        }
        let unfixed = repo.patched(&against.tree, &tests)?;
        let Ok(unfixed) = Snapshot::of_change(&self.change_to(&unfixed)?)? else { return Ok(0) };
        let test = |snapshot: &Snapshot| baseline.test(&snapshot.checkout, self.site.seed, TimeLimit::Some);
        let Some((before, after)) = test(&unfixed)?.zip(test(entry.snapshot()?)?) else { return Ok(0) };
        let is_mended = |id: &&&String| {
            (before.run.status(id), after.run.status(id))
                == (Some(TestStatus::Failed), Some(TestStatus::Passed))
        };
        Ok(new.iter().filter(is_mended).count())
    }
}
