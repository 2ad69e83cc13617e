//! `tests`: every test that passes on the base passes on the change, one by one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;

use super::gate::{Gate, GateInput, GateOutcome, GateStage};
use super::sealed;
use crate::domain::{GateStatus, Patch, text};
use crate::execute::{BuiltTree, RunResult, TestStatus};
use crate::sandbox::Termination;
use crate::verify::baseline::test_history::{MAX_FLAKES, TestHistory};
use crate::verify::baseline::trusted_tests::{TimeLimit, fail_or_flake, file_of};
use crate::verify::bug_fix::BugFix;
use crate::verify::change::ChangedTree;
use crate::verify::options::{Purpose, VerifyOptions};

const ID: &str = "tests";

/// A clause, and the log that goes with it.
type Fault = (String, String);

pub const GATE: Gate = Gate::new(ID, GateStage::Run, check);

fn check(change: &ChangedTree<'_>, input: &GateInput<'_>) -> Result<GateOutcome> {
    let (base, proposing) = (change.base, input.options.purpose == Purpose::Propose);
    let baseline = base.baseline(&change.project)?;
    let unfit = baseline.as_ref().map_or_else(|it| Some(it.clone()), |it| it.history().unfit(&base.config));
    if let Some(problem) = unfit.filter(|_| proposing) {
        let (detail, log) = problem.message.split_once('\n').unwrap_or((&problem.message, ""));
        return Ok(GateOutcome::failed(ID, detail, log.to_owned()));
    }
    let baseline = baseline?;
    if baseline.project.test.is_none() {
        return Ok(GateOutcome::new(ID, GateStatus::Skipped, "there is no test command"));
    }
    let limit = time_limit(input.options);
    let (ran, selection) = (change.tests(limit)?, change.selection()?);
    let undo: Patch = change.test_files().map(|file| (file.path.clone(), file.before.clone())).collect();
    let is_grown = !undo.is_empty() && sealed::only_adds_tests(change);
    let find_fault = || -> Result<Option<Fault>> {
        let fault = compare(change, &ran, is_grown)?;
        if fault.is_some() || !is_grown {
            return Ok(fault);
        }
        // A new test can fix or mask an old one, if only by being imported first.
        let undone = base.runner.patched(change.built()?, &undo)?;
        let alone = base.runner.run(&undone, &baseline.request(limit).selecting(selection.clone()))?;
        Ok(lost(change, &undone, &alone, false)?
            .map(|(detail, log)| (format!("without the new tests, {detail}"), log)))
    };
    let mut fault = find_fault()?;
    if fault.is_some() && baseline.telling().is_empty() && baseline.renew(&base.runner, base.built())? {
        fault = find_fault()?;
    }
    let fixed = if fault.is_none() { BugFix::of(change, input.options)? } else { Arc::default() };

    let history = baseline.history();
    let trusted = expected(change)?;
    let mut detail = match trusted.len() {
        1 => "the same 1 test passes".to_owned(),
        passing => format!("the same {passing} tests pass"),
    };
    let new = ran.tests.with(TestStatus::Passed).filter(|id| !history.knows(id)).count();
    let gone = trusted.iter().filter(|id| ran.tests.status(id).is_none()).count();
    if new > gone {
        detail += &format!(", with {}", text::count(new - gone, "new one"));
    }
    if !fixed.tests.is_empty() {
        detail += "; ";
        detail += &clause(&Vec::from_iter(&fixed.tests), "that failed on the base", "passes", "pass");
    }
    let mut outcome = match (fault, history.unfit(&base.config)) {
        (Some((detail, log)), _) => GateOutcome::failed(ID, detail, log),
        // Retries may have excluded more tests than there were at first.
        (None, Some(problem)) if proposing || history.trusted().is_empty() => {
            GateOutcome::failed(ID, problem.message, String::new())
        }
        (None, Some(problem)) => GateOutcome::new(ID, GateStatus::Warned, format!("{detail}, but {problem}")),
        (None, None) => GateOutcome::new(ID, GateStatus::Passed, detail),
    };
    outcome.fixed_tests = fixed.tests.iter().cloned().collect();
    outcome.set_aside = history.excluded().into_iter().filter(|id| !fixed.tests.contains(id)).collect();
    if let failing @ 1.. = history.unreliable().iter().filter(|id| !fixed.tests.contains(*id)).count() {
        outcome.notes.push(format!("{} on the base too", fail_or_flake(failing)));
    }
    outcome.notes.extend(history.left_out());
    Ok(outcome)
}

pub fn time_limit(options: &VerifyOptions) -> TimeLimit {
    if options.purpose == Purpose::Propose { TimeLimit::Candidate } else { TimeLimit::Full }
}

/// The trusted tests in the change's scope.
fn expected(change: &ChangedTree<'_>) -> Result<BTreeSet<String>> {
    let trusted = change.baseline()?.history().trusted();
    Ok(change.selection()?.map(|it| &trusted & &it.wanted).unwrap_or(trusted))
}

/// A case that is added to a list renumbers those after it. Then each missing id has a new one with its letters.
fn is_renumbered(history: &TestHistory, expected: &BTreeSet<String>, ran: &RunResult) -> bool {
    let letters = |id: &str| id.replace(|it: char| !it.is_alphabetic(), "");
    let mut spare = BTreeMap::<String, isize>::new();
    for id in ran.tests.with(TestStatus::Passed).filter(|id| !history.knows(id)) {
        *spare.entry(letters(id)).or_default() += 1;
    }
    for id in expected.iter().filter(|id| ran.tests.status(id).is_none()) {
        *spare.entry(letters(id)).or_default() -= 1;
    }
    spare.values().all(|left| *left >= 0)
}

/// With `is_grown`, tests were added, and the old ones will also be run alone.
fn compare(change: &ChangedTree<'_>, ran: &RunResult, is_grown: bool) -> Result<Option<Fault>> {
    let RunResult { tests, finished, .. } = ran;
    if !matches!(finished.ending, Termination::Exited(_)) {
        return Ok(Some((format!("the tests {}", finished.cause()), finished.tail(60))));
    }
    let edits_old_file = change.test_files().any(|file| file.before.is_some());
    let may_be_renamed =
        is_grown && edits_old_file && is_renumbered(&change.baseline()?.history(), &expected(change)?, ran);
    if let Some(fault) = lost(change, change.built()?, ran, may_be_renamed)? {
        return Ok(Some(fault));
    }
    let history = change.baseline()?.history();
    let known = &history.ever(TestStatus::Failed) | &history.ever(TestStatus::Passed);
    // Leaving tests out can break the loading or the clearing up of others, which then fails under a new id.
    let is_partial = change.selection()?.is_some();
    let counts = |id: &&str| !is_partial || change.test_files().any(|file| file.path == file_of(id));
    let failing: Vec<&str> =
        tests.with(TestStatus::Failed).filter(|id| !known.contains(id)).filter(counts).collect();
    let detail = if !failing.is_empty() {
        clause(&failing, "that did not run on the base", "fails", "fail")
    } else if !finished.succeeded() && history.always_succeeded() && !is_partial {
        format!("every test passes, but the test command {}", finished.cause())
    } else {
        return Ok(None);
    };
    Ok(Some((detail, log(ran, &failing))))
}

/// The trusted tests that no longer pass.
fn lost(
    change: &ChangedTree<'_>,
    built: &BuiltTree,
    ran: &RunResult,
    may_be_renamed: bool,
) -> Result<Option<Fault>> {
    let (base, baseline, is_partial) = (change.base, change.baseline()?, change.selection()?.is_some());
    let with = |status| -> Result<Vec<String>> {
        Ok(expected(change)?.into_iter().filter(|id| ran.tests.status(id) == status).collect())
    };
    let gone = || if may_be_renamed { Ok(Vec::new()) } else { with(None) };
    let suspects = [with(Some(TestStatus::Failed))?, with(Some(TestStatus::Skipped))?].concat();
    let all = [suspects.clone(), gone()?].concat();
    if !(baseline.is_slow()
        && !all.is_empty()
        && baseline.blames(&base.runner, [base.built(), built], &all)?)
    {
        // A test may need the others, so only a run of all of them can tell.
        if is_partial {
            return Ok(None);
        }
        if !all.is_empty() {
            baseline.renew(&base.runner, base.built())?;
        }
        if suspects.len() <= MAX_FLAKES {
            baseline.retry(&base.runner, base.built(), &suspects)?;
        }
    }
    let failed = with(Some(TestStatus::Failed))?;
    let kinds = [
        (&failed, "fails", "fail"),
        (&with(Some(TestStatus::Skipped))?, "is skipped", "are skipped"),
        (&gone()?, "did not run", "did not run"),
    ];
    let clauses: Vec<String> = (kinds.iter().filter(|(ids, ..)| !ids.is_empty()))
        .map(|(ids, one, many)| clause(ids, "that passed on the base", one, many))
        .collect();
    Ok((!clauses.is_empty()).then(|| (clauses.join("; "), log(ran, &failed))))
}

fn clause(ids: &[impl AsRef<str>], which: &str, one: &str, many: &str) -> String {
    let named: Vec<String> = ids.iter().map(|id| text::clip(id.as_ref(), 100)).collect();
    let verb = if ids.len() == 1 { one } else { many };
    format!("{} {which} {verb}: {}", text::count(ids.len(), "test"), text::some_of(&named, 3))
}

fn log(ran: &RunResult, failed: &[impl AsRef<str>]) -> String {
    let results = failed.iter().take(5).filter_map(|id| ran.tests.tests.get_key_value(id.as_ref()));
    let messages: String = results.map(|(id, result)| format!("{id}\n{}\n\n", result.message)).collect();
    messages + &ran.finished.tail(40)
}
