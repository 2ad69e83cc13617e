//! Turns a goal's wins into a branch, proves it once more as a whole, and words the pull request.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::prepare::prepare;
use super::work::GoalResult;
use crate::audit;
use crate::domain::{
    ChangeInfo, GateStatus, Goal, Measurement, Outcome, Proof, Proposal, ProvedCommit, Safety, Verdict,
};
use crate::engine::run::{Run, SHARE_FOR_ROUNDS};
use crate::report::figures;
use crate::report::pull_request::{self, Caveats, CommitConvention};
use crate::tournament::{RunContext, Win};
use crate::verify::{TestScope, VerifyOptions};

/// The least time for the final proof, however late the rounds ended.
const MIN_TIME: Duration = Duration::from_secs(120);

/// Adds the proposal to the outcome, or a note on why there is none.
pub fn propose(
    run: &Run<'_>,
    context: &RunContext<'_>,
    goal: &Goal,
    won: &GoalResult,
    outcome: &mut Outcome,
) -> Result<()> {
    let (proposal, notes) = run.journal.once(&format!("{}/proposal", goal.slug), || {
        let (slug, mut notes) = (&goal.slug, Vec::new());
        let (mut wins, shares) =
            without_idle_wins(context, goal, squashed(context, won.wins.clone())?, &mut notes)?;
        match prepare(context, goal, &wins)? {
            Ok(prepared) => wins.extend(prepared),
            Err(why) => return Ok((None, vec![format!("{slug} is not proposed: {why}")])),
        }
        // A win was chosen for its confirmation, whose samples therefore flatter it.
        run.journal.announce(format!("{slug}: proving the branch against the base"));
        let proof = prove(context, goal, &wins)?;
        if proof.verdict != Verdict::Improved {
            let why = proof.failed_gate().map_or_else(|| figures::headline(&proof), |gate| gate.refusal());
            notes.push(format!("{slug} is not proposed: its final proof was {} ({why}).", proof.verdict));
            return Ok((None, notes));
        }
        Ok((Some(proposal(run, context, goal, &wins, shares, proof)?), notes))
    })?;
    outcome.notes.extend(notes);
    proposal.map_or(Ok(()), |proposal| run.offer(proposal, outcome))
}

fn prove(context: &RunContext<'_>, goal: &Goal, wins: &[Win]) -> Result<Proof> {
    let verifier = context.verifier()?;
    let options = VerifyOptions { defers_warnings: false, ..context.options(goal, wins)? };
    let tree = wins.last().map_or(&verifier.base().tree, |last| &last.after);
    let checked = verifier.check(tree, &options, TestScope::All)?;
    let reserve = context.config.budget.time().mul_f64(1.0 - SHARE_FOR_ROUNDS).max(MIN_TIME);
    let deadline = context.deadline.max(Instant::now()) + reserve;
    verifier.prove(verifier.base(), &checked, &VerifyOptions { deadline, ..options })
}

/// Steps toward one value make one commit, and so do the places of one fix.
fn squashed(context: &RunContext<'_>, mut wins: Vec<Win>) -> Result<Vec<Win>> {
    let subject = |Win { info, .. }: &Win| match &info.place {
        Some(_) => Some(format!("{} {}", info.family, info.title)),
        None => context.proposers.get(&info.proposer)?.subject(&info.family).map(str::to_owned),
    };
    for later in (1..wins.len()).rev() {
        let same = |win: &Win| subject(win).is_some() && subject(win) == subject(&wins[later]);
        let Some(earlier) = wins[..later].iter().rposition(same) else { continue };
        let (first, last) = (&wins[earlier], &wins[later]);
        let Some(after) = context.repo.replayed(&last.before, &last.after, &first.after)? else { continue };
        let (before, mut fewer) = (first.before.clone(), wins.clone());
        let info = match (&first.info, fewer.remove(later).info) {
            (first, ChangeInfo { place: Some(place), also, fingerprints, .. }) => ChangeInfo {
                also: [first.also.clone(), vec![place], also].concat(),
                fingerprints: [first.fingerprints.clone(), fingerprints].concat(),
                ..first.clone()
            },
            (_, last) => {
                ChangeInfo { fingerprints: context.repo.edit_fingerprints(&before, &after)?, ..last }
            }
        };
        fewer[earlier] = Win { before, after, info };
        let (fewer, conflicting) = Win::replay(context.repo, &wins[0].before, fewer)?;
        if conflicting.is_empty() && fewer.len() + 1 == wins.len() {
            wins = fewer;
        }
    }
    Ok(wins)
}

/// Drops each win that adds nothing to the branch, and measures on fresh samples what each of the others adds.
fn without_idle_wins(
    context: &RunContext<'_>,
    goal: &Goal,
    mut wins: Vec<Win>,
    notes: &mut Vec<String>,
) -> Result<(Vec<Win>, Vec<Option<Measurement>>)> {
    let Some(benchmark) = context.benchmark(goal) else { return Ok((wins, Vec::new())) };
    let (base, mut shares) = (context.repo.tree_of(context.base)?, Vec::new());
    while wins.len() > 1 && shares.len() < wins.len() {
        let (index, title) = (shares.len(), wins[shares.len()].info.title.clone());
        let others = wins.iter().enumerate().filter(|(other, _)| *other != index).map(|(_, win)| win.clone());
        let (without, conflicting) = Win::replay(context.repo, &base, others)?;
        let place = format!("{}/share/{}/{index}", goal.slug, wins[wins.len() - 1].after);
        let (share, is_needless): (Option<Measurement>, bool) = context.journal.once(&place, || {
            if Instant::now() >= context.deadline {
                return Ok((None, false));
            }
            context.journal.announce(format!("{}: measuring what \"{title}\" adds", goal.slug));
            let screened = |wins: &[Win]| context.check_within(TestScope::Reaching, goal, wins);
            // A win that later ones build on cannot be taken out, so it is measured where it stands.
            let can_go = conflicting.is_empty() && screened(&without)?.refusal().is_none();
            let (before, after) =
                if can_go { (&without[..], &wins[..]) } else { (&wins[..index], &wins[..=index]) };
            let (options, against) = (context.options(goal, after)?, screened(before)?);
            if against.refusal().is_some() {
                return Ok((None, false));
            }
            let proof = context.verifier()?.prove(&against, &screened(after)?, &options)?;
            // It has been confirmed once, so noise alone does not drop it.
            let is_idle = benchmark.gain_in(&proof).is_some_and(|gain| gain < benchmark.min_gain.0)
                && options.deadline > Instant::now();
            let share = proof.metrics.into_iter().find(|row| row.name == benchmark.name);
            Ok((share, can_go && is_idle && context.check(goal, &without)?.refusal().is_none()))
        })?;
        if is_needless {
            notes.push(format!("\"{title}\" won its round, but was dropped: fresh samples of the branch show no gain from it."));
            wins = without;
        } else {
            shares.push(share.filter(|it| it.verdict == Verdict::Improved));
        }
    }
    if wins.len() == 1 {
        shares.clear();
    }
    Ok((wins, shares))
}

fn behaviour_changes(win: &Win) -> impl Iterator<Item = &'static str> {
    win.info.families().filter_map(audit::behaviour_change)
}

/// Why a person must judge it before it is merged.
fn draft_reasons(
    context: &RunContext<'_>,
    goal: &Goal,
    wins: &[Win],
    proof: &Proof,
) -> Result<Vec<&'static str>> {
    let mut reasons = Vec::new();
    let unseen = proof.gate("exercised").is_some_and(|gate| gate.status == GateStatus::Skipped && !gate.idle);
    if unseen && wins.iter().any(|win| win.info.safety == Safety::Risky) {
        reasons.push("alma could not see whether any test runs the changed lines");
    }
    if proof.gate("installed").is_some_and(|gate| gate.status == GateStatus::Warned) {
        reasons.push("no test is seen to reach the upgraded package");
    }
    let changes_behaviour = wins.iter().flat_map(behaviour_changes).next().is_some();
    match (changes_behaviour, proof.fixed_tests.is_empty()) {
        (true, true) => {
            reasons.push("it changes behaviour, and no test fails before the change and passes after it")
        }
        (true, false) if !is_asked_for(context, goal, wins)? => {
            reasons.push("not each of its changes of behaviour makes a failing test pass")
        }
        (false, true) if goal.objective.fixes_faults() && !proof.differences().is_empty() => {
            reasons.push("it changes results, and no test fails before the change and passes after it")
        }
        _ => {}
    }
    // A speed-up or a refactoring must be seen to keep behaviour.
    if let Some(seen) = proof.behaviour.as_ref().filter(|_| !goal.objective.fixes_faults()) {
        let tuned = || context.config.benchmarks.iter().flat_map(|benchmark| &benchmark.tune);
        if !seen.not_compared.is_empty() {
            reasons.push("alma could not compare the behaviour of all that it changes");
        } else if seen.differences.iter().any(|it| tuned().all(|constant| constant.name != it.function)) {
            reasons.push("it changes results to improve a score");
        }
    }
    Ok(reasons)
}

/// Whether each win that changes behaviour makes a test pass that failed before it.
fn is_asked_for(context: &RunContext<'_>, goal: &Goal, wins: &[Win]) -> Result<bool> {
    let fixed = |count: usize| context.check(goal, &wins[..count]).map(|tree| tree.fixed_tests().len());
    for (index, win) in wins.iter().enumerate() {
        // Each hole needs a test of its own.
        let needed = if audit::test_of(&win.info.family).is_some() { 1 + win.info.also.len() } else { 1 };
        if behaviour_changes(win).next().is_some() && fixed(index + 1)? < fixed(index)? + needed {
            return Ok(false);
        }
    }
    Ok(true)
}

fn proposal(
    run: &Run<'_>,
    context: &RunContext<'_>,
    goal: &Goal,
    wins: &[Win],
    shares: Vec<Option<Measurement>>,
    proof: Proof,
) -> Result<Proposal> {
    let RunContext { repo, base, .. } = *context;
    let convention = CommitConvention::of(&repo.subjects(base)?);
    let mut changes: Vec<ProvedCommit> = Vec::new();
    let mut shares = shares.into_iter();
    for Win { after, info, .. } in wins {
        let parent = changes.last().map_or(base, |last| &last.commit);
        let message = pull_request::commit_message(convention, goal, &info.title, &info.why);
        changes.push(ProvedCommit {
            commit: repo.commit(parent, after, &message)?,
            info: info.clone(),
            share: shares.next().flatten(),
        });
    }
    let caveats = Caveats {
        behaviour_changes: wins.iter().flat_map(behaviour_changes).collect(),
        draft_reasons: draft_reasons(context, goal, wins, &proof)?,
    };
    let flags = [run.intent.flags.as_slice(), &proof.flags].concat();
    let proposal = Proposal::new(goal.clone(), base, changes, proof);
    Ok(Proposal {
        title: pull_request::title(convention, &proposal),
        body: pull_request::body(&proposal, &caveats, &run.journal.attempts()?, &flags),
        draft: !caveats.draft_reasons.is_empty(),
        ..proposal
    })
}
