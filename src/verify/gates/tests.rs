//! `tests`: every test that passes on the base passes on the change, one by one.

use std::collections::BTreeSet;

use anyhow::Result;
use tracing::info;

use super::{GateFailure, GateOutcome, TreeDiff, sealed};
use crate::domain::{FileChange, GateResult, GateStatus, Patch, text};
use crate::execute::TestStatus;
use crate::languages::{self, Language};
use crate::sandbox::{Checkout, Termination};
use crate::verify::Verifier;
use crate::verify::baseline::{Baseline, Tested, TimeLimit};
use crate::verify::options::Purpose;

const NAME: &str = "tests";

/// More failures than this at once are no flake.
const MAX_SUSPECTS: usize = 5;

#[derive(Clone)]
pub struct TestComparison {
    pub ruling: GateOutcome,
    /// The tests that the change adds.
    pub new: BTreeSet<String>,
}

pub fn run(
    change: &TreeDiff<'_>,
    baseline: &Baseline,
    checkout: &Checkout,
    purpose: Purpose,
) -> Result<TestComparison> {
    let verifier = change.verifier;
    let patience = if purpose == Purpose::Propose { TimeLimit::Some } else { TimeLimit::Full };
    info!("Testing the change");
    let Some(tested) = baseline.test(checkout, verifier.site.seed, patience)? else {
        let gate = GateResult::new(NAME, GateStatus::Skipped, "there is no test command");
        return Ok(TestComparison { ruling: Ok(gate), new: BTreeSet::new() });
    };
    let new: BTreeSet<String> = tested.run.tests.keys().filter(|id| !baseline.knows(id)).cloned().collect();
    let mut refusal = compare(verifier, baseline, &tested)?;

    // A new test can mend or mask an old one, if only by being imported first.
    let undo: Patch = test_files(change).map(|file| (file.path.clone(), file.before.clone())).collect();
    if refusal.is_none()
        && !undo.is_empty()
        && !sealed::check(change).has_failed()
        && let Some(alone) = baseline.test(&checkout.derive(&undo)?, verifier.site.seed, patience)?
    {
        refusal = lost(verifier, baseline, &alone)?
            .map(|(detail, log)| GateFailure::new(NAME, format!("without the new tests, {detail}"), log));
    }

    let added = new.iter().filter(|id| tested.run.status(id) == Some(TestStatus::Passed)).count();
    let passing = baseline.trusted().len();
    let mut detail = match passing {
        1 => "the same 1 test passes".to_owned(),
        _ => format!("the same {passing} tests pass"),
    };
    if added > 0 {
        detail += &format!(", with {}", text::count(added, "new one"));
    }
    let gate = match baseline.unfit(&verifier.site.config) {
        Some(problem) => GateResult::new(NAME, GateStatus::Warned, format!("{detail}, but {problem}")),
        None => GateResult::new(NAME, GateStatus::Passed, detail),
    };
    Ok(TestComparison { ruling: refusal.map_or(Ok(gate), Err), new })
}

/// The changed tests that can be put in or left out by themselves. A Rust module cannot.
pub fn test_files<'a>(change: &'a TreeDiff<'_>) -> impl Iterator<Item = &'a FileChange> {
    let separable = |path: &str| languages::is_test_path(path) && Language::of(path) != Some(Language::Rust);
    change.changes.iter().filter(move |file| separable(&file.path))
}

fn compare(verifier: &Verifier, baseline: &Baseline, tested: &Tested) -> Result<Option<GateFailure>> {
    let Tested { run, finished } = tested;
    if !matches!(finished.ending, Termination::Exited(_)) {
        return Ok(Some(GateFailure::new(
            NAME,
            format!("the tests {}", finished.cause()),
            finished.tail(60),
        )));
    }
    if let Some((detail, log)) = lost(verifier, baseline, tested)? {
        return Ok(Some(GateFailure::new(NAME, detail, log)));
    }
    let failing: Vec<&str> = run.with(TestStatus::Failed).filter(|id| !baseline.has_failed(id)).collect();
    let detail = if !failing.is_empty() {
        clause(&failing, "that did not run on the base", "fails", "fail")
    } else if !finished.succeeded() && baseline.always_exits_well() {
        format!("every test passes, but the test command {}", finished.cause())
    } else {
        return Ok(None);
    };
    Ok(Some(GateFailure::new(NAME, detail, log(tested, &failing))))
}

/// The trusted tests that no longer pass, and their messages.
fn lost(verifier: &Verifier, baseline: &Baseline, tested: &Tested) -> Result<Option<(String, String)>> {
    let with = |status| -> Vec<String> {
        baseline.trusted().into_iter().filter(|id| tested.run.status(id) == status).collect()
    };
    let suspects = [with(Some(TestStatus::Failed)), with(Some(TestStatus::Skipped))].concat();
    if suspects.len() <= MAX_SUSPECTS {
        baseline.doubt(&verifier.base().snapshot()?.checkout, &suspects)?;
    }
    let failed = with(Some(TestStatus::Failed));
    let kinds = [
        (&failed, "fails", "fail"),
        (&with(Some(TestStatus::Skipped)), "is skipped", "are skipped"),
        (&with(None), "did not run", "did not run"),
    ];
    let clauses: Vec<String> = (kinds.iter().filter(|(ids, ..)| !ids.is_empty()))
        .map(|(ids, one, many)| clause(ids, "that passed on the base", one, many))
        .collect();
    Ok((!clauses.is_empty()).then(|| (clauses.join("; "), log(tested, &failed))))
}

fn clause(ids: &[impl AsRef<str>], which: &str, one: &str, many: &str) -> String {
    let named: Vec<String> = ids.iter().map(|id| text::clip(id.as_ref(), 100)).collect();
    let verb = if ids.len() == 1 { one } else { many };
    format!("{} {which} {verb}: {}", text::count(ids.len(), "test"), text::some_of(&named, 3))
}

fn log(tested: &Tested, failed: &[impl AsRef<str>]) -> String {
    let results = failed.iter().take(5).filter_map(|id| tested.run.tests.get_key_value(id.as_ref()));
    let messages: String = results.map(|(id, result)| format!("{id}\n{}\n\n", result.message)).collect();
    messages + &tested.finished.tail(40)
}
