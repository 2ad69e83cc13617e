//! Proposals that change no code, and so need no tournament: a learned rule, and paths that follow a rename.

use anyhow::Result;

use super::plan::findings_goal;
use crate::audit::{MovedLink, moved_references, with_new_paths};
use crate::config::{self, Better};
use crate::domain::{
    ChangeInfo, Dimension, GateResult, GateStatus, Goal, Measurement, Objective, Outcome, Patch, PatchWriter,
    Problem, Proof, Proposal, ProvedCommit, Verdict, text,
};
use crate::engine::doctor::{MOVED_PATHS, MOVED_TITLE};
use crate::engine::run::Run;
use crate::engine::{ProposalPlan, Rework};
use crate::git::Files;
use crate::learn::{FixExample, LearnedRule, Maturity, draft_skills};
use crate::report::markdown;
use crate::report::pull_request::CommitConvention;
use crate::verify::counted;

const MAX_LISTED: usize = 20;

struct MaintenanceChange {
    slug: String,
    title: String,
    /// Markdown.
    explanation: String,
    patch: Patch,
    fingerprints: Vec<String>,
    proof: Proof,
}

/// Runs after the goals, and takes what room they left. `worked` is how they ended.
pub fn propose(run: &Run<'_>, outcome: &mut Outcome, worked: Result<()>) -> Result<()> {
    let (repo, intent) = (&run.request.repo, &run.intent);
    if intent.skip_fix || worked.as_ref().is_err_and(Problem::is_interruption) {
        return worked;
    }
    let files = repo.files_at(&intent.base)?;
    let is_general = intent.target.is_none()
        && !intent.benchmarks_only
        && intent.config.audits(Dimension::Maintainability);
    let mut moved = if is_general || worked.is_err() { stale_in(run, &files)? } else { Vec::new() };
    moved.retain(|moved| !is_settled(run, &moved.fingerprint(), Some(&moved.path)));
    if let Err(error) = worked {
        // A stale path in the config may be the very reason, and no run would ever get to fix it.
        if !moved.iter().any(|moved| config::PATHS.contains(&moved.path.as_str())) {
            return Err(error);
        }
        outcome.notes.push(format!(
            "No goal could be worked on, and the config names a file that was renamed: {error:#}"
        ));
    }
    let learned_rules = learned_rules(run, outcome, &files, is_general)?;
    for change in repair(run, &files, &moved)?.into_iter().chain(learned_rules.iter().map(rule)) {
        if !run.request.settled.pending_goals.contains(&change.slug)
            && run.has_room_for(&change.slug, outcome)
        {
            offer(run, change, outcome)?;
        }
    }
    Ok(())
}

/// Makes an earlier maintenance change anew on the run's base, and proves it as it was proved then.
pub fn redo(run: &Run<'_>, earlier: &ProposalPlan, rework: &Rework, outcome: &mut Outcome) -> Result<()> {
    if *rework != Rework::Rebase {
        let note = "No model or agent wrote this, so none can revise it. Change the branch by hand.";
        outcome.notes.push(note.into());
        return Ok(());
    }
    let (repo, intent, slug) = (&run.request.repo, &run.intent, &earlier.goal.slug);
    let files = repo.files_at(&intent.base)?;
    let maintenance = if slug == MOVED_PATHS {
        let mut moved = stale_in(run, &files)?;
        moved
            .retain(|moved| earlier.listed().iter().any(|it| it.fingerprints.contains(&moved.fingerprint())));
        repair(run, &files, &moved)?
    } else {
        let known: Vec<LearnedRule> = run.journal.store.memories(&run.journal.repository)?;
        let learned = known.iter().find(|learned| learned.rule == *slug).ok_or_else(|| {
            Problem::work("alma no longer has the fixes that this rule was learned from")
                .help("add the rule's file by hand")
        })?;
        (!files.has(&learned.path())).then(|| rule(learned))
    };
    let Some(maintenance) = maintenance else {
        outcome.notes.push(format!("{} no longer needs this change.", intent.base_name));
        return Ok(());
    };
    offer(run, maintenance, outcome)
}

fn offer(run: &Run<'_>, change: MaintenanceChange, outcome: &mut Outcome) -> Result<()> {
    run.offer(run.journal.once(&format!("{}/proposal", change.slug), || proposal(run, change))?, outcome)
}

fn stale_in(run: &Run<'_>, files: &Files) -> Result<Vec<MovedLink>> {
    moved_references(&run.request.repo, &run.intent.base, files, &run.intent.config.ignore)
}

fn is_settled(run: &Run<'_>, fingerprint: &str, path: Option<&str>) -> bool {
    run.request.settled.declined.has(fingerprint, path) || run.request.settled.pending.has(fingerprint, path)
}

/// Learns from this run's wins, and returns the rules to propose. One drafted earlier waits for a general run.
fn learned_rules(
    run: &Run<'_>,
    outcome: &mut Outcome,
    files: &Files,
    is_general: bool,
) -> Result<Vec<LearnedRule>> {
    let (store, key, repo) = (&run.journal.store, &run.journal.repository, &run.request.repo);
    let mut known: Vec<LearnedRule> = store.memories(key)?;
    for learned in known.iter_mut().filter(|learned| !learned.merged && files.has(&learned.path())) {
        learned.merged = true;
        store.memorize(key, learned)?;
    }
    let mut has_learned = false;
    for proposal in &mut outcome.proposals {
        let is_used =
            |learned: &&LearnedRule| proposal.changes.iter().any(|it| it.info.family == learned.rule);
        let is_new = |learned: &&LearnedRule| learned.maturity(&run.advisor.log) == Maturity::Probationary;
        if let Some(learned) = known.iter().filter(is_used).find(is_new) {
            proposal.draft = true;
            proposal.body = format!(
                "This is a draft because the learned rule `{}` has not yet succeeded three times.\n\n{}",
                learned.rule, proposal.body
            );
        }
        // A severe security fix may be kept from the public, and a rule made of it would give it away.
        if proposal.goal.fixes_secret() {
            continue;
        }
        for (parent, change) in
            proposal.commits().filter(|(_, it)| it.info.proposer.writer() != PatchWriter::Tool)
        {
            let edits = repo.changes(&repo.tree_of(parent)?, &repo.tree_of(&change.commit)?)?;
            if let Some(example) = FixExample::of(&edits, dimension_of(&proposal.goal)) {
                store.memorize(key, &example)?;
                has_learned = true;
            }
        }
    }
    let drafted: Vec<LearnedRule> = run.journal.once("skills", || match has_learned {
        true => draft_skills(repo, &run.intent.base, &store.memories(key)?, &known),
        false => Ok(Vec::new()),
    })?;
    drafted.iter().try_for_each(|learned| store.memorize(key, learned))?;
    known.retain(|learned| {
        is_general && !learned.merged && drafted.iter().all(|new| new.rule != learned.rule)
    });
    let is_open = |learned: &LearnedRule| !is_settled(run, &text::fingerprint([&learned.rule]), None);
    Ok(drafted.into_iter().chain(known).filter(is_open).collect())
}

fn dimension_of(goal: &Goal) -> Dimension {
    match goal.objective {
        Objective::Benchmark { .. } | Objective::Growth { .. } | Objective::Idea { .. } => {
            Dimension::Performance
        }
        Objective::Findings { dimension, .. } => dimension,
        _ => Dimension::Maintainability,
    }
}

fn rule(learned: &LearnedRule) -> MaintenanceChange {
    let wins = learned.learned_from.len();
    let explanation = format!(
        "The same change has now been proved {wins} times ({}). Merge this rule, and alma makes the next one with no model. \
         Each use is still proved, and opens as a draft until three have succeeded.\n\n{}",
        markdown::escape(&text::some_of(&learned.learned_from, 3)),
        markdown::block("yaml", &learned.yaml),
    );
    let detail = format!("the rule reproduces all {wins} fixes, and does not match the fixed code");
    MaintenanceChange {
        slug: learned.rule.clone(),
        title: format!("add a rule to {}", learned.title),
        patch: learned.patch(),
        fingerprints: vec![text::fingerprint([&learned.rule])],
        proof: proof("reproduces", &detail, None),
        explanation,
    }
}

fn repair(run: &Run<'_>, files: &Files, moved: &[MovedLink]) -> Result<Option<MaintenanceChange>> {
    if moved.is_empty() {
        return Ok(None);
    }
    let (repo, patch) = (&run.request.repo, with_new_paths(files, moved));
    let repaired = repo.files(&repo.patched(&repo.tree_of(&run.intent.base)?, &patch)?)?;
    let counts = [stale_in(run, files)?, stale_in(run, &repaired)?].map(|stale| stale.len() as f64);
    let stale = counted("paths to renamed files", "paths", counts, Better::Lower);
    let item = |moved: &MovedLink| format!("\n- {}", markdown::escape(&moved.to_string()));
    let list: String = moved.iter().take(MAX_LISTED).map(item).collect();
    Ok(Some(MaintenanceChange {
        slug: MOVED_PATHS.into(),
        title: MOVED_TITLE.into(),
        explanation: format!("These lead nowhere, since their files were renamed:\n{list}"),
        fingerprints: moved.iter().map(MovedLink::fingerprint).collect(),
        proof: proof("renames", "git's history shows each move, and each new path exists", Some(stale)),
        patch,
    }))
}

fn proof(gate: &str, detail: &str, metric: Option<Measurement>) -> Proof {
    Proof {
        verdict: metric.as_ref().map_or(Verdict::Unchanged, |metric| metric.verdict),
        gates: vec![GateResult::new(gate, GateStatus::Passed, detail)],
        metrics: Vec::from_iter(metric),
        notes: vec!["no test was run, since no code changes".into()],
        ..Proof::default()
    }
}

fn proposal(run: &Run<'_>, change: MaintenanceChange) -> Result<Proposal> {
    let MaintenanceChange { slug, title, explanation, patch, fingerprints, proof } = change;
    let (repo, base) = (&run.request.repo, &run.intent.base);
    let subject = CommitConvention::of(&repo.subjects(base)?).subject("chore", &title);
    let commit = repo.commit(base, &repo.patched(&repo.tree_of(base)?, &patch)?, &subject)?;
    let closing = "Close this and it will not be proposed again.".into();
    let body =
        markdown::paragraphs(&[explanation, markdown::table(&proof), markdown::checks(&proof), closing]);
    let info = ChangeInfo { title, family: slug.clone(), fingerprints, ..ChangeInfo::default() };
    let goal = Goal { slug, ..findings_goal(Dimension::Maintainability, Vec::new()) };
    Ok(Proposal {
        title: subject,
        body,
        ..Proposal::new(goal, base, vec![ProvedCommit { commit, info, share: None }], proof)
    })
}
