//! `exercised`: each changed hunk of code is run by something that could have noticed a difference.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use tracing::info;

use super::{TreeDiff, tests, unless};
use crate::audit;
use crate::domain::{Finding, GateResult, GateStatus, Hunk, Patch, Safety, path, text};
use crate::execute::TestStatus;
use crate::languages::{self, Language};
use crate::project::LineSelection;
use crate::verify::baseline::{Baseline, TimeLimit};
use crate::verify::snapshot::Snapshot;
use crate::verify::trace::Trace;
use crate::verify::{Verifier, code};

const NAME: &str = "exercised";

pub fn exempt() -> GateResult {
    GateResult::idle(NAME, "a safe fix or a build setting needs no test to run it")
}

/// Whether the gate has anything to look at, if it is not told that the patch is safe.
pub fn would_check(change: &TreeDiff<'_>) -> bool {
    !edits(change).is_empty()
}

/// A hunk that changes code, and not only comments or layout.
#[derive(Clone)]
struct CodeHunk {
    path: String,
    hunk: Hunk,
    /// The code that goes and the code that comes, squeezed.
    code: [String; 2],
    /// Its lines that can run, and those of them that did. `None` when they could not be traced.
    lines: Option<(Vec<u32>, Vec<u32>)>,
}

impl CodeHunk {
    /// With no code added, it is judged by whether the lines that it removes ran on the base.
    fn only_removes(&self) -> bool {
        self.code[1].is_empty()
    }

    fn read(&mut self, [before, after]: &[Trace<'_>; 2]) {
        let (trace, range) =
            if self.only_removes() { (before, &self.hunk.removed) } else { (after, &self.hunk.added) };
        let within = |lines: &BTreeSet<u32>| lines.range(range.clone()).copied().collect();
        self.lines = trace.coverage.get(&self.path).map(|file| (within(&file.executable), within(&file.ran)));
    }
}

#[derive(Clone)]
pub struct Traced {
    edits: Vec<CodeHunk>,
    runners: &'static str,
}

fn edits(change: &TreeDiff<'_>) -> Vec<CodeHunk> {
    let is_code = |path: &str| {
        let is_setting = Language::of(path).is_none()
            && (languages::is_setup_input(path)
                || path.contains(".cargo/")
                || path::name(path).starts_with("tsconfig"));
        !change.verifier.is_sealed(path) && !code::is_prose(path) && !is_setting
    };
    let mut edits = Vec::new();
    // What needed a deleted file fails without it, so only edits are in doubt.
    for file in change.changes.iter().filter(|file| file.after.is_some() && is_code(&file.path)) {
        let path = file.path.as_str();
        let Ok(texts) = code::texts(file) else {
            // Nothing shows that such a hunk is only layout.
            let code = || [String::new(), "unreadable".to_owned()];
            let edit = |hunk: &Hunk| CodeHunk {
                path: path.to_owned(),
                hunk: hunk.clone(),
                code: code(),
                lines: None,
            };
            edits.extend(file.hunks.iter().map(edit));
            continue;
        };
        let safe = safe_fixes(change.verifier, path, &texts[0]);
        let [before, after] = texts.map(|source| code::bare(path, &source));
        for hunk in &file.hunks {
            let squeeze = |source: &str, range: &Range<u32>| code::squeezed(code::lines(source, range), path);
            let edit = [squeeze(&before, &hunk.removed), squeeze(&after, &hunk.added)];
            if edit[0] != edit[1] && !safe.contains(&edit) {
                edits.push(CodeHunk { path: path.to_owned(), hunk: hunk.clone(), code: edit, lines: None });
            }
        }
    }
    edits
}

/// The hunks that alma's safe rules would make in this file, whoever made them this time.
fn safe_fixes(verifier: &Verifier, path: &str, source: &str) -> BTreeSet<[String; 2]> {
    const MAX_ALONE: usize = 30;

    let findings =
        [verifier.auditor.findings_in(path, source), verifier.auditor.rewrites_in(path, source)].concat();
    let safe: Vec<&Finding> = findings
        .iter()
        .filter(|finding| finding.fix.as_ref().is_some_and(|fix| fix.safety == Safety::Safe))
        .collect();
    let before = code::bare(path, source);
    let hunks = |fixes: &[&Finding]| -> Vec<[String; 2]> {
        let after = code::bare(path, &text::output(&audit::fixed(source.as_bytes(), fixes)));
        let diff = similar::TextDiff::from_lines(&before, &after);
        let squeeze = |lines: &[&str]| code::squeezed(lines.iter().copied(), path);
        let changed = diff.ops().iter().filter(|step| step.tag() != similar::DiffTag::Equal);
        changed
            .map(|step| {
                [squeeze(&diff.old_slices()[step.old_range()]), squeeze(&diff.new_slices()[step.new_range()])]
            })
            .collect()
    };
    safe.chunks(1)
        .take(MAX_ALONE)
        .chain((safe.len() > 1).then_some(safe.as_slice()))
        .flat_map(hunks)
        .collect()
}

pub fn trace(
    change: &TreeDiff<'_>,
    baseline: &Baseline,
    snapshot: &Snapshot,
    new_tests: &BTreeSet<String>,
) -> Result<Traced> {
    let (verifier, mut edits, mut runners) = (change.verifier, edits(change), "the tests");
    if edits.is_empty() {
        return Ok(Traced { edits, runners });
    }
    info!("Tracing which changed lines are run");
    let lines = |only_removes: bool, without| LineSelection {
        files: edits
            .iter()
            .filter(|edit| edit.only_removes() == only_removes)
            .map(|edit| edit.path.clone())
            .collect(),
        without,
    };
    let mut traces = [
        Trace::of_tests(
            verifier,
            baseline,
            &verifier.base().snapshot()?.checkout,
            &verifier.site.files,
            lines(true, BTreeSet::new()),
        )?,
        Trace::of_tests(
            verifier,
            baseline,
            &snapshot.checkout,
            &change.files,
            lines(false, failing_on_base(change, baseline, new_tests)?),
        )?,
    ];
    let mut count = |traces: &[Trace<'_>; 2]| {
        edits.iter_mut().for_each(|edit| edit.read(traces));
        let lines = edits.iter().filter_map(|edit| edit.lines.as_ref());
        lines.fold((0, 0), |(all, run), (can_run, ran)| (all + can_run.len(), run + ran.len()))
    };
    let (all, run) = count(&traces);
    if run < all {
        traces.iter_mut().try_for_each(Trace::add_benchmarks)?;
        if count(&traces).1 > run {
            runners = "the tests and benchmarks";
        }
    }
    Ok(Traced { edits, runners })
}

/// A new test vouches for a change only if the old code passes it too.
fn failing_on_base(
    change: &TreeDiff<'_>,
    baseline: &Baseline,
    new_tests: &BTreeSet<String>,
) -> Result<BTreeSet<String>> {
    let verifier = change.verifier;
    let patch: Patch =
        tests::test_files(change).map(|file| (file.path.clone(), file.after.clone())).collect();
    if new_tests.is_empty() || patch.is_empty() {
        return Ok(new_tests.clone());
    }
    let tested = baseline.test(
        &verifier.base_build.warmed.checkout.derive(&patch)?,
        verifier.site.seed,
        TimeLimit::Some,
    )?;
    let run = tested.map(|tested| tested.run).unwrap_or_default();
    Ok(new_tests.iter().filter(|id| run.status(id) != Some(TestStatus::Passed)).cloned().collect())
}

/// The hunks of `exempt` are not judged.
pub fn rule(Traced { edits: traced, runners }: &Traced, exempt: Option<&TreeDiff<'_>>) -> GateResult {
    let exempt = exempt.map(edits).unwrap_or_default();
    let (mut faults, mut untraced, mut missed, mut all) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for edit in traced {
        let is_run = edit.lines.as_ref().is_some_and(|(_, ran)| !ran.is_empty());
        if !is_run && exempt.iter().any(|other| other.path == edit.path && other.code == edit.code) {
            continue;
        }
        let Some((can_run, ran)) = &edit.lines else {
            untraced.push(&edit.path);
            continue;
        };
        if let Some(first) = can_run.first().filter(|_| ran.is_empty()) {
            let what = if edit.only_removes() { "the code removed from" } else { "the change at" };
            faults.push(format!("no test or compared benchmark runs {what} {}:{first}", edit.path));
        }
        let side = if edit.only_removes() { " (removed)" } else { "" };
        missed.extend(
            can_run
                .iter()
                .filter(|line| !ran.contains(line))
                .map(|line| format!("{}:{line}{side}", edit.path)),
        );
        all += can_run.len();
    }
    untraced.dedup();
    if faults.is_empty() && !untraced.is_empty() {
        let detail = format!(
            "whether any test runs the changes in {}, whose lines could not be traced",
            text::some_of(&untraced, 3)
        );
        return GateResult::new(NAME, GateStatus::Skipped, detail);
    }
    let passed = match (all, missed.len()) {
        (0, _) => return GateResult::idle(NAME, "no code is changed that a test would need to run"),
        (1, 0) => format!("{runners} run the changed line"),
        (_, 0) => format!("{runners} run all {all} changed lines"),
        (_, not_run) => format!(
            "{runners} run {} of {all} changed lines (not {})",
            all - not_run,
            text::some_of(&missed, 4)
        ),
    };
    unless(NAME, &faults, &passed)
}
