//! `exercised`: each changed hunk of code is run by something that could have noticed a difference.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use tracing::info;

use super::behaviour;
use super::gate::{Gate, GateInput, GateOutcome, GateStage};
use crate::audit::{self, Auditor};
use crate::domain::{FileChange, Finding, GateResult, GateStatus, Hunk, Objective, Safety, path, text};
use crate::execute::Coverage;
use crate::languages::syntax::WatchedExpression;
use crate::languages::{self, Language};
use crate::project::LineSelection;
use crate::verify::baseline::reaching::ReachedCode;
use crate::verify::baseline::trace::Trace;
use crate::verify::bug_fix::BugFix;
use crate::verify::change::ChangedTree;
use crate::verify::code;
use crate::verify::expressions::{ChangedToken, changed_tokens};
use crate::verify::options::{Authorship, Purpose, VerifyOptions};

const ID: &str = "exercised";

pub const GATE: Gate = Gate { is_advisory: true, ..Gate::new(ID, GateStage::Run, check) };

fn check(change: &ChangedTree<'_>, input @ GateInput { options, .. }: &GateInput<'_>) -> Result<GateOutcome> {
    let (mut outcome, is_exempted) = if options.origin == Authorship::Safe {
        let idle = GateResult::idle(ID, "a safe fix or a build setting needs no test to run it");
        (idle.into(), !hunks(change)?.is_empty())
    } else {
        let traced =
            change.once_in_scope(&options.allows_bug_fix().to_string(), || trace(change, options))?;
        let exempt = options.exempt.as_ref().map(|tree| hunks(&ChangedTree::new(change.base, tree)?));
        let exempt = exempt.transpose()?;
        let outcome = traced.outcome(&exempt.unwrap_or_default());
        let is_exempted = outcome.failed_gate().is_none() && traced.outcome(&[]).failed_gate().is_some();
        (outcome, is_exempted)
    };
    // The search for slow code reaches lines that no test does, and so may the calls that are compared.
    if outcome.failed_gate().is_some() && matches!(options.objective, Some(Objective::Growth { .. })) {
        let compared = (behaviour::GATE.check)(change, input)?.behaviour;
        if compared.is_some_and(|it| {
            it.not_compared.is_empty() && it.branches > 0 && it.branches_reached == it.branches
        }) {
            let detail = "some changed lines are run by the compared calls, but by no test";
            outcome = GateOutcome::new(ID, GateStatus::Passed, detail);
        }
    }
    let paths = change.changes.iter().map(|file| file.path.as_str());
    let data: Vec<&str> = paths.filter(|path| is_product(change, path) && is_data(path)).collect();
    outcome
        .notes
        .extend((!data.is_empty()).then(|| format!("whether a test reads {}", text::some_of(&data, 3))));
    if is_exempted {
        outcome.flags.push("--safe".into());
        let note = "whether a test runs the lines of a fix that is declared safe";
        outcome.notes.extend((options.purpose == Purpose::Propose).then(|| note.to_owned()));
    }
    Ok(outcome)
}

/// A hunk that changes code, and not only comments or layout.
struct CodeHunk {
    path: String,
    hunk: Hunk,
    /// The code that goes and the code that comes, squeezed.
    code: [String; 2],
    /// On the side that is traced.
    tokens: Vec<ChangedToken>,
    /// Its lines that can run, and those of them that did. `None` when they could not be traced.
    lines: Option<(Vec<u32>, Vec<u32>)>,
}

impl CodeHunk {
    /// With no code added, what counts is whether the lines that it removes ran on the base.
    fn only_removes(&self) -> bool {
        self.code[1].is_empty()
    }

    fn side(&self) -> usize {
        usize::from(!self.only_removes())
    }

    fn range(&self, side: usize) -> Range<u32> {
        [&self.hunk.removed, &self.hunk.added][side].clone()
    }

    /// `watched` is what each side's trace was asked about, in order.
    fn read(&mut self, coverage: [&Coverage; 2], watched: &[Vec<WatchedExpression>; 2]) {
        let side = self.side();
        self.lines = coverage[side].get(&self.path).and_then(|file| {
            let within = |lines: &BTreeSet<u32>| Vec::from_iter(lines.range(self.range(side)).copied());
            let (mut ran, mut missed, mut unknown) = (within(&file.ran), BTreeSet::new(), BTreeSet::new());
            for (token, need) in self.tokens.iter().flat_map(|it| it.needs.iter().map(move |need| (it, need)))
            {
                match watched[side].binary_search(need).ok().and_then(|it| file.expressions.get(&it)) {
                    Some(false) => missed.extend(token.lines.iter().copied()),
                    None if need.callee.is_empty() => unknown.extend(token.lines.iter().copied()),
                    _ => {}
                }
            }
            // A line that was only laid out anew must not stand in for the one that changed.
            let is_changed = |line: &u32| self.tokens.iter().any(|token| token.lines.contains(line));
            ran.retain(|line| missed.is_empty() || (is_changed(line) && !missed.contains(line)));
            let may_have_run = !ran.is_empty();
            ran.retain(|line| !unknown.contains(line));
            (!may_have_run || !ran.is_empty()).then(|| (within(&file.executable), ran))
        });
    }
}

fn is_product(change: &ChangedTree<'_>, path: &str) -> bool {
    !change.base.seals.has(path) && !languages::is_prose(path) && !is_setting(path)
}

fn is_setting(path: &str) -> bool {
    let is_hidden = path.split('/').any(|part| part.starts_with('.')) && path::ending(path) != "sh";
    let is_known = languages::is_setup_input(path) || languages::PathKind::BuildSettings.matches(path);
    Language::of(path).is_none() && (is_hidden || is_known)
}

fn is_data(path: &str) -> bool {
    let endings = "json jsonc json5 yml yaml toml ini cfg conf lock txt csv tsv po svg png jpg gif ico";
    endings.split(' ').any(|ending| ending == path::ending(path))
}

fn hunks(change: &ChangedTree<'_>) -> Result<Vec<CodeHunk>> {
    let is_code = |path: &str| is_product(change, path) && !is_data(path);
    // What needed a deleted file fails without it, so only edits need a test to run them.
    let edited = change.changes.iter().filter(|file| file.after.is_some() && is_code(&file.path));
    let of_files =
        edited.map(|file| hunks_in(&change.base.audits.auditor, file)).collect::<Result<Vec<_>>>()?;
    Ok(of_files.into_iter().flatten().collect())
}

fn hunks_in(auditor: &Auditor, file: &FileChange) -> Result<Vec<CodeHunk>> {
    let path = &file.path;
    let new = |hunk: &Hunk, code| CodeHunk {
        path: path.clone(),
        hunk: hunk.clone(),
        code,
        tokens: vec![],
        lines: None,
    };
    let texts = match code::texts(file) {
        Err(_) if code::is_binary_data(file) => {
            return Ok(file.hunks.iter().map(|hunk| new(hunk, [String::new(), "data".into()])).collect());
        }
        texts => texts?,
    };
    let safe = safe_fixes(auditor, path, &texts[0]);
    let [before, after] = texts.each_ref().map(|source| code::bare(path, source));
    let squeeze = |source: &str, range: &Range<u32>| code::squeezed(code::lines(source, range), path);
    let all =
        file.hunks.iter().map(|it| new(it, [squeeze(&before, &it.removed), squeeze(&after, &it.added)]));
    let mut hunks: Vec<_> =
        all.filter(|hunk| hunk.code[0] != hunk.code[1] && !safe.contains(&hunk.code)).collect();
    for (other, own) in [(0, 1), (1, 0)] {
        let traced: Vec<&mut CodeHunk> = hunks.iter_mut().filter(|hunk| hunk.side() == own).collect();
        let ranges: Vec<_> = traced.iter().map(|it| [it.range(other), it.range(own)]).collect();
        let tokens = changed_tokens(path, [&texts[other], &texts[own]], &ranges);
        traced.into_iter().zip(tokens).for_each(|(hunk, tokens)| hunk.tokens = tokens);
    }
    Ok(hunks)
}

/// The hunks that alma's safe rules would make in this file, whoever made them this time.
fn safe_fixes(auditor: &Auditor, path: &str, source: &str) -> BTreeSet<[String; 2]> {
    const MAX_ALONE: usize = 30;

    let findings = auditor.all_in(path, source);
    let is_safe = |finding: &&Finding| finding.fix.as_ref().is_some_and(|fix| fix.safety == Safety::Safe);
    let safe: Vec<&Finding> = findings.iter().filter(is_safe).collect();
    let before = code::bare(path, source);
    let hunks = |fixes: &[&Finding]| -> Vec<[String; 2]> {
        let after = code::bare(path, &text::output(&audit::fixed(source.as_bytes(), fixes)));
        let diff = similar::TextDiff::from_lines(&before, &after);
        let squeeze = |lines: &[&str]| code::squeezed(lines.iter().copied(), path);
        let changed = diff.ops().iter().filter(|step| step.tag() != similar::DiffTag::Equal);
        let (old, new) = (diff.old_slices(), diff.new_slices());
        changed.map(|step| [squeeze(&old[step.old_range()]), squeeze(&new[step.new_range()])]).collect()
    };
    let together = (safe.len() > 1).then_some(safe.as_slice());
    safe.chunks(1).take(MAX_ALONE).chain(together).flat_map(hunks).collect()
}

struct TracedHunks {
    hunks: Vec<CodeHunk>,
    runners: &'static str,
}

fn trace(change: &ChangedTree<'_>, options: &VerifyOptions) -> Result<TracedHunks> {
    let (base, mut hunks, mut runners) = (change.base, hunks(change)?, "the tests");
    if hunks.is_empty() {
        return Ok(TracedHunks { hunks, runners });
    }
    info!("Tracing which changed lines are run");
    let baseline = change.baseline()?;
    // A new test counts only if the old code passes it too, or if it shows a bug that may be fixed.
    let fix = BugFix::of(change, options)?;
    let on_side = |side| hunks.iter().filter(move |hunk| hunk.side() == side);
    let watched = [0, 1].map(|side| {
        let needs = on_side(side).flat_map(|hunk| &hunk.tokens).flat_map(|token| token.needs.clone());
        Vec::from_iter(needs.collect::<BTreeSet<_>>())
    });
    let is_test = |path: &&str| {
        Language::of(path).is_some() && (languages::is_test_path(path) || languages::is_test_config(path))
    };
    let selection = |side: usize, without| LineSelection {
        files: on_side(side).map(|hunk| hunk.path.clone()).collect(),
        without,
        expressions: watched[side].clone(),
        test_files: change.files.paths().filter(is_test).map(str::to_owned).collect(),
    };
    let unproved = &fix.not_passing_on_base - &fix.tests;
    let mut traces = [
        Trace::new(base, &baseline, base.built(), selection(0, BTreeSet::new())),
        Trace::new(base, &baseline, change.built()?, selection(1, unproved)),
    ];
    let count = |hunks: &mut [CodeHunk], traces: &[Trace<'_>; 2]| {
        hunks.iter_mut().for_each(|hunk| hunk.read(traces.each_ref().map(|trace| &trace.coverage), &watched));
        let lines = hunks.iter().filter_map(|hunk| hunk.lines.as_ref());
        lines.fold((0, 0), |(all, run), (can_run, ran)| (all + can_run.len(), run + ran.len()))
    };
    let (mut all, mut run, mut is_whole) = (0, 0, false);
    for tests in ReachedCode::of_change(base, &baseline, &change.changes).for_tracing() {
        traces.iter_mut().try_for_each(|trace| trace.add_tests(&baseline, &tests))?;
        ((all, run), is_whole) = (count(&mut hunks, &traces), tests.is_none());
        if run == all && all > 0 {
            break;
        }
    }
    // A test may reach a hunk only after its neighbours have run, so no part of the tests can refuse one.
    if !is_whole
        && hunks.iter().flat_map(|it| &it.lines).any(|(can_run, ran)| ran.is_empty() && !can_run.is_empty())
    {
        traces.iter_mut().try_for_each(|trace| trace.add_tests(&baseline, &None))?;
        (all, run) = count(&mut hunks, &traces);
    }
    if run < all {
        traces.iter_mut().try_for_each(Trace::add_benchmarks)?;
        if count(&mut hunks, &traces).1 > run {
            runners = "the tests and benchmarks";
        }
    }
    Ok(TracedHunks { hunks, runners })
}

impl TracedHunks {
    /// A hunk that is among `exempt` need not run.
    fn outcome(&self, exempt: &[CodeHunk]) -> GateOutcome {
        let (mut faults, mut untraced, mut missed, mut all) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for hunk in &self.hunks {
            let is_run = hunk.lines.as_ref().is_some_and(|(_, ran)| !ran.is_empty());
            if !is_run && exempt.iter().any(|other| other.path == hunk.path && other.code == hunk.code) {
                continue;
            }
            let (path, Some((can_run, ran))) = (&hunk.path, &hunk.lines) else {
                untraced.push(&hunk.path);
                continue;
            };
            // A compiler counts no lines in a macro, a constant or a type, so nothing shows that a test needs them.
            if can_run.is_empty()
                && !hunk.tokens.iter().all(|it| it.only_declares)
                && Language::of(path).is_some_and(|it| it.stack().tools().is_compiled)
            {
                untraced.push(path);
                continue;
            }
            let (what, side) = [("the code removed from", " (removed)"), ("the change at", "")][hunk.side()];
            if let Some(first) = can_run.first().filter(|_| !is_run) {
                faults.push(format!("no test or compared benchmark runs {what} {path}:{first}"));
            }
            missed.extend(
                can_run.iter().filter(|line| !ran.contains(line)).map(|line| format!("{path}:{line}{side}")),
            );
            all += can_run.len();
        }
        untraced.dedup();
        if faults.is_empty() && !untraced.is_empty() {
            let files = text::some_of(&untraced, 3);
            let detail =
                format!("whether any test runs the changes in {files}, whose lines could not be traced");
            return GateOutcome::new(ID, GateStatus::Skipped, detail);
        }
        let (runners, shown) = (self.runners, text::some_of(&missed, 4));
        let passed = match (all, missed.len()) {
            (0, _) => return GateResult::idle(ID, "no code is changed that a test would need to run").into(),
            (1, 0) => format!("{runners} run the changed line"),
            (_, 0) => format!("{runners} run all {all} changed lines"),
            (_, not_run) => format!("{runners} run {} of {all} changed lines (not {shown})", all - not_run),
        };
        GateOutcome::of_faults(ID, &faults, &passed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::FileContent;
    use crate::execute::FileCoverage;

    /// Lines 2 and 3 of a function are replaced. Each line from 2 on can run.
    fn edit(path: &str, body: &str) -> Result<Vec<CodeHunk>> {
        let [before, after] = ["    a = 1\n    b = 2\n", body]
            .map(|body| Some(FileContent::plain(format!("def f():\n{body}    return\n"))));
        let hunks = vec![Hunk { removed: 2..4, added: 2..2 + body.lines().count() as u32 }];
        hunks_in(&Auditor::default(), &FileChange { path: path.into(), before, after, hunks })
    }

    fn result(body: &str, ran: [&[u32]; 2], exempt: &[CodeHunk]) -> (GateStatus, String) {
        let file = |ran: &[u32]| FileCoverage {
            executable: (2..5).collect(),
            ran: ran.iter().copied().collect(),
            ..FileCoverage::default()
        };
        let coverage = ran.map(|ran| Coverage::from([("m.py".to_owned(), file(ran))]));
        let mut hunks = edit("m.py", body).unwrap();
        hunks.iter_mut().for_each(|hunk| hunk.read(coverage.each_ref(), &Default::default()));
        let result = TracedHunks { hunks, runners: "the tests" }.outcome(exempt).results.remove(0);
        (result.status, result.detail)
    }

    const NEW: &str = "    a = 3\n    b = 4\n";

    #[test]
    fn a_hunk_needs_one_line_run_and_names_the_rest() {
        let detail = |ran| result(NEW, [&[2, 3], ran], &[]).1;
        assert_eq!(detail(&[2, 3]), "the tests run all 2 changed lines");
        assert_eq!(detail(&[2]), "the tests run 1 of 2 changed lines (not m.py:3)");
        assert_eq!(detail(&[4]), "no test or compared benchmark runs the change at m.py:2");
    }

    #[test]
    fn removed_code_must_have_run_on_the_base() {
        assert_eq!(result("", [&[2], &[]], &[]).0, GateStatus::Passed);
        assert_eq!(result("", [&[4], &[2]], &[]).0, GateStatus::Failed);
    }

    #[test]
    fn only_the_very_same_hunk_is_exempt() {
        assert_eq!(result(NEW, [&[], &[]], &edit("m.py", NEW).unwrap()).0, GateStatus::Skipped);
        assert_eq!(result(NEW, [&[], &[]], &edit("other.py", NEW).unwrap()).0, GateStatus::Failed);
        assert_eq!(result(NEW, [&[], &[]], &edit("m.py", "    a = 5\n").unwrap()).0, GateStatus::Failed);
    }

    #[test]
    fn where_a_compiler_counts_no_lines_only_imports_and_attributes_need_no_test() {
        let is_idle = |after: &str| {
            let [before, after] =
                ["use a::b;", after].map(|line| Some(FileContent::plain(format!("{line}\nfn f() {{}}\n"))));
            let hunks = vec![Hunk { removed: 1..2, added: 1..2 }];
            let file = FileChange { path: "a.rs".into(), before, after, hunks };
            let mut hunks = hunks_in(&Auditor::default(), &file).unwrap();
            hunks[0].lines = Some(Default::default());
            TracedHunks { hunks, runners: "" }.outcome(&[]).results[0].idle
        };
        assert!(is_idle("pub(crate) use a::c;") && is_idle("#[inline]"));
        assert!(!is_idle("use_limit!(3);") && !is_idle("use a::b; const LIMIT: u8 = 3;"));
    }

    #[test]
    fn comments_need_no_test_and_untraced_code_is_no_pass() {
        assert!(edit("m.py", "    a=1  # one\n\n    b = 2\n").unwrap().is_empty());
        let untraced = TracedHunks { hunks: edit("m.py", NEW).unwrap(), runners: "" }.outcome(&[]);
        assert!(untraced.results[0].status == GateStatus::Skipped && !untraced.results[0].idle);
    }
}
