//! Proposals that change no code, and so need no tournament: a learned rule, and paths that follow a rename.

use anyhow::Result;

use super::plan::findings_goal;
use crate::audit::{MovedLink, moved_references, with_new_paths};
use crate::config;
use crate::domain::{
    Dimension, GateResult, GateStatus, Goal, Measurement, Objective, Outcome, Patch, PatchWriter, Problem,
    Proof, Proposal, ProposerKind, ProvedCommit, Safety, Verdict, text,
};
use crate::engine::doctor::{MOVED_PATHS, MOVED_TITLE};
use crate::engine::run::Run;
use crate::engine::{ProposalPlan, Rework};
use crate::git::Files;
use crate::learn::{FixExample, LearnedRule, Maturity, draft_skills};
use crate::report::markdown;
use crate::report::pull_request::CommitConvention;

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
    let files = repo.files(&repo.tree_of(&intent.base)?)?;
    let dimensions = &intent.config.dimensions;
    let is_general = intent.target.is_none()
        && !intent.benchmarks_only
        && (dimensions.is_empty() || dimensions.contains(&Dimension::Maintainability));
    let mut moved = if is_general || worked.is_err() {
        moved_references(repo, &intent.base, &files, &intent.config.ignore)?
    } else {
        Vec::new()
    };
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
    let skills = skills(run, outcome, &files, is_general)?;
    let repair = (!moved.is_empty()).then(|| repair(run, &files, &moved)).transpose()?;
    for maintenance in repair.into_iter().chain(skills.iter().map(rule)) {
        if run.request.settled.pending_goals.contains(&maintenance.slug) {
            continue;
        } else if outcome.proposals.len() >= run.request.most_proposals {
            outcome.notes.push(format!(
                "{} waits for a later run: no more pull requests may be opened now.",
                maintenance.slug
            ));
            continue;
        }
        offer(run, maintenance, outcome)?;
    }
    Ok(())
}

/// Makes an earlier maintenance change anew on the run's base, and proves it as it was proved then.
pub fn redo(run: &Run<'_>, earlier: &ProposalPlan, rework: &Rework, outcome: &mut Outcome) -> Result<()> {
    if *rework != Rework::Rebase {
        outcome
            .notes
            .push("No model or agent wrote this, so none can revise it. Change the branch by hand.".into());
        return Ok(());
    }
    let (repo, intent, slug) = (&run.request.repo, &run.intent, &earlier.goal.slug);
    let files = repo.files(&repo.tree_of(&intent.base)?)?;
    let maintenance = if slug == MOVED_PATHS {
        let mut moved = moved_references(repo, &intent.base, &files, &intent.config.ignore)?;
        moved.retain(|moved| earlier.changes.iter().any(|it| it.fingerprints.contains(&moved.fingerprint())));
        (!moved.is_empty()).then(|| repair(run, &files, &moved)).transpose()?
    } else {
        let known: Vec<LearnedRule> = run.journal.store.memories(&run.journal.repository)?;
        let skill = known.iter().find(|skill| skill.rule == *slug).ok_or_else(|| {
            Problem::work("alma no longer has the fixes that this rule was learned from")
                .help("add the rule's file by hand")
        })?;
        (!files.has(&skill.path())).then(|| rule(skill))
    };
    let Some(maintenance) = maintenance else {
        outcome.notes.push(format!("{} no longer needs this change.", intent.base_name));
        return Ok(());
    };
    offer(run, maintenance, outcome)
}

fn offer(run: &Run<'_>, maintenance: MaintenanceChange, outcome: &mut Outcome) -> Result<()> {
    let mut proposal: Proposal =
        run.journal.once(&format!("{}/proposal", maintenance.slug), || proposal(run, maintenance))?;
    proposal.branch = run.request.repo.place_branch(&proposal.branch, &proposal.head)?;
    outcome.proposals.push(proposal);
    Ok(())
}

fn is_settled(run: &Run<'_>, fingerprint: &str, path: Option<&str>) -> bool {
    run.request.settled.declined.has(fingerprint, path) || run.request.settled.pending.has(fingerprint, path)
}

/// Learns from this run's wins, and returns the rules to propose. One drafted earlier waits for a general run.
fn skills(run: &Run<'_>, outcome: &mut Outcome, files: &Files, is_general: bool) -> Result<Vec<LearnedRule>> {
    let (store, key, repo) = (&run.journal.store, &run.journal.repository, &run.request.repo);
    let mut known: Vec<LearnedRule> = store.memories(key)?;
    for skill in known.iter_mut().filter(|skill| !skill.merged && files.has(&skill.path())) {
        skill.merged = true;
        store.memorize(key, skill)?;
    }
    let mut has_learned = false;
    for proposal in &mut outcome.proposals {
        let is_used =
            |skill: &&LearnedRule| proposal.changes.iter().any(|change| change.family == skill.rule);
        if let Some(skill) = known
            .iter()
            .filter(is_used)
            .find(|skill| skill.maturity(&run.advisor.log) == Maturity::Probationary)
        {
            proposal.draft = true;
            proposal.body = format!(
                "This is a draft because the learned rule `{}` has not yet succeeded three times.\n\n{}",
                skill.rule, proposal.body
            );
        }
        // A severe security fix may be kept from the public, and a rule made of it would give it away.
        if proposal.goal.fixes_secret() {
            continue;
        }
        let parents =
            [&proposal.base].into_iter().chain(proposal.changes.iter().map(|change| &change.commit));
        for (change, parent) in proposal
            .changes
            .iter()
            .zip(parents)
            .filter(|(change, _)| change.proposer.writer() != PatchWriter::Tool)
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
    drafted.iter().try_for_each(|skill| store.memorize(key, skill))?;
    known.retain(|skill| is_general && !skill.merged && drafted.iter().all(|new| new.rule != skill.rule));
    Ok(drafted
        .into_iter()
        .chain(known)
        .filter(|skill| !is_settled(run, &text::fingerprint([&skill.rule]), None))
        .collect())
}

fn dimension_of(goal: &Goal) -> Dimension {
    match goal.objective {
        Objective::Benchmark { .. } | Objective::Growth { .. } => Dimension::Performance,
        Objective::Findings { dimension, .. } => dimension,
        _ => Dimension::Maintainability,
    }
}

fn rule(skill: &LearnedRule) -> MaintenanceChange {
    let wins = skill.learned_from.len();
    let explanation = format!(
        "The same change has now been proved {wins} times ({}). Merge this rule, and alma makes the next one with no model. \
         Each use is still proved, and opens as a draft until three have succeeded.\n\n{}",
        markdown::escape(&text::some_of(&skill.learned_from, 3)),
        markdown::block("yaml", &skill.yaml),
    );
    let detail = format!("the rule reproduces all {wins} fixes, and does not match the fixed code");
    MaintenanceChange {
        slug: skill.rule.clone(),
        title: format!("add a rule to {}", skill.title),
        patch: skill.patch(),
        fingerprints: vec![text::fingerprint([&skill.rule])],
        proof: proof(GateResult::new("reproduces", GateStatus::Passed, detail), None),
        explanation,
    }
}

fn repair(run: &Run<'_>, files: &Files, moved: &[MovedLink]) -> Result<MaintenanceChange> {
    let (repo, base, ignored) = (&run.request.repo, &run.intent.base, &run.intent.config.ignore);
    let patch = with_new_paths(files, moved);
    let stale_in =
        |files: &Files| Ok::<_, anyhow::Error>(moved_references(repo, base, files, ignored)?.len() as f64);
    let (before, after) =
        (stale_in(files)?, stale_in(&repo.files(&repo.patched(&repo.tree_of(base)?, &patch)?)?)?);
    let (name, change) = ("paths to renamed files".to_owned(), after / before - 1.0);
    let verdict = if after < before { Verdict::Improved } else { Verdict::Unchanged };
    let stale = Measurement {
        label: name.clone(),
        name,
        unit: "paths".into(),
        before,
        after,
        change,
        interval: [change; 2],
        samples: 2,
        verdict,
    };
    let list: String = moved
        .iter()
        .take(MAX_LISTED)
        .map(|moved| format!("\n- {}", markdown::escape(&moved.to_string())))
        .collect();
    Ok(MaintenanceChange {
        slug: MOVED_PATHS.into(),
        title: MOVED_TITLE.into(),
        explanation: format!("These lead nowhere, since their files were renamed:\n{list}"),
        fingerprints: moved.iter().map(MovedLink::fingerprint).collect(),
        proof: proof(
            GateResult::new(
                "renames",
                GateStatus::Passed,
                "git's history shows each move, and each new path exists",
            ),
            Some(stale),
        ),
        patch,
    })
}

fn proof(gate: GateResult, metric: Option<Measurement>) -> Proof {
    Proof {
        verdict: metric.as_ref().map_or(Verdict::Unchanged, |metric| metric.verdict),
        gates: vec![gate],
        metrics: Vec::from_iter(metric),
        set_aside: Vec::new(),
        fixed_tests: Vec::new(),
        fixed_findings: Vec::new(),
        notes: vec!["no test was run, since no code changes".into()],
        toolchain: Vec::new(),
        cpu: String::new(),
        flags: Vec::new(),
        log: String::new(),
        behaviour: None,
    }
}

fn proposal(
    run: &Run<'_>,
    MaintenanceChange { slug, title, explanation, patch, fingerprints, proof }: MaintenanceChange,
) -> Result<Proposal> {
    let (repo, base) = (&run.request.repo, &run.intent.base);
    let subject = CommitConvention::of(&repo.subjects(base)?).subject("chore", &title);
    let head = repo.commit(base, &repo.patched(&repo.tree_of(base)?, &patch)?, &subject)?;
    let parts = [
        explanation,
        markdown::table(&proof),
        markdown::checks(&proof),
        "Close this and it will not be proposed again.".into(),
    ];
    let change = ProvedCommit {
        commit: head.clone(),
        title,
        why: String::new(),
        place: None,
        proposer: ProposerKind::Rules,
        family: slug.clone(),
        safety: Safety::Safe,
        fingerprints,
    };
    Ok(Proposal {
        branch: format!("alma/{slug}"),
        title: subject,
        body: parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"),
        url: None,
        draft: false,
        goal: Goal { slug, ..findings_goal(Dimension::Maintainability, Vec::new()) },
        base: base.clone(),
        changes: vec![change],
        head,
        proof,
    })
}
