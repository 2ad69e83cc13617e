//! Turns a goal's wins into a branch, proves it once more as a whole, and words the pull request.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::prepare::prepare;
use super::work::GoalResult;
use crate::audit;
use crate::config::Config;
use crate::domain::{GateStatus, Goal, Outcome, Proof, Proposal, ProvedCommit, Safety, Verdict};
use crate::engine::run::{Run, SHARE_FOR_ROUNDS};

use crate::report::figures;
use crate::report::pull_request::{self, Caveats, CommitConvention};
use crate::tournament::{RunContext, Win};
use crate::verify::VerifyOptions;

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
    let (proposal, notes): (Option<Proposal>, Vec<String>) =
        run.journal.once(&format!("{}/proposal", goal.slug), || {
            let mut notes = Vec::new();
            let _keeps_its_build = &won.current_best;
            let mut wins =
                without_idle_wins(context, goal, squashed(context, won.wins.clone())?, &mut notes)?;
            let prepared = match prepare(context, goal, &wins)? {
                Ok(prepared) => prepared,
                Err(why) => return Ok((None, vec![format!("{} is not proposed: {why}", goal.slug)])),
            };

            wins.extend(prepared);
            // A win was chosen for its confirmation, whose samples therefore flatter it.
            run.journal.announce(format!("{}: proving the branch against the base", goal.slug));
            let proof = prove(context, goal, &[], &wins)?;
            if proof.verdict != Verdict::Improved {
                let why =
                    proof.failed_gate().map_or_else(|| figures::headline(&proof), |gate| gate.refusal());
                notes.push(format!(
                    "{} is not proposed: its final proof was {} ({why}).",
                    goal.slug, proof.verdict
                ));
                return Ok((None, notes));
            }
            let is_tested = !proof.fixed_tests.is_empty() && is_asked_for(context, goal, &wins)?;
            Ok((Some(proposal(run, goal, &wins, proof, is_tested)?), notes))
        })?;
    outcome.notes.extend(notes);
    if let Some(mut proposal) = proposal {
        proposal.branch = context.repo.place_branch(&proposal.branch, &proposal.head)?;
        outcome.proposals.push(proposal);
    }
    Ok(())
}

fn prove(context: &RunContext<'_>, goal: &Goal, against: &[Win], wins: &[Win]) -> Result<Proof> {
    let (against, checked) = (context.check(goal, against)?, context.check(goal, wins)?);
    let reserve = context.config.budget.time().mul_f64(1.0 - SHARE_FOR_ROUNDS).max(MIN_TIME);
    let options = VerifyOptions {
        deadline: context.deadline.max(Instant::now()) + reserve,
        ..context.options(goal, wins)?
    };
    context.verifier.get()?.prove(&against, &checked, &options)
}

/// Steps toward one value make one commit.
fn squashed(context: &RunContext<'_>, mut wins: Vec<Win>) -> Result<Vec<Win>> {
    let subject = |win: &Win| context.proposer(win.proposer)?.subject(&win.family).map(str::to_owned);
    for later in (1..wins.len()).rev() {
        let same = |win: &Win| subject(win).is_some() && subject(win) == subject(&wins[later]);
        let Some(earlier) = wins[..later].iter().rposition(same) else { continue };
        let (first, last) = (&wins[earlier], &wins[later]);
        let Some(after) = context.repo.replayed(&last.before, &last.after, &first.after)? else { continue };
        let fingerprints = context.repo.edit_fingerprints(&first.before, &after)?;
        let mut fewer = wins.clone();
        fewer[earlier] = Win { before: first.before.clone(), after, fingerprints, ..fewer.remove(later) };
        let (fewer, conflicting) = Win::replay(context.repo, &wins[0].before, fewer)?;
        if conflicting.is_empty() && fewer.len() + 1 == wins.len() {
            wins = fewer;
        }
    }
    Ok(wins)
}

/// Drops each win that later ones have made pointless. The last was confirmed on top of all the others.
fn without_idle_wins(
    context: &RunContext<'_>,
    goal: &Goal,
    mut wins: Vec<Win>,
    notes: &mut Vec<String>,
) -> Result<Vec<Win>> {
    let Some(benchmark) = context.benchmark(goal) else { return Ok(wins) };
    let base = context.repo.tree_of(context.base)?;
    for index in (0..wins.len().saturating_sub(1)).rev() {
        let title = wins[index].title.clone();
        let others = wins.iter().enumerate().filter(|(other, _)| *other != index).map(|(_, win)| win.clone());
        let (without, conflicting) = Win::replay(context.repo, &base, others)?;
        if !conflicting.is_empty() {
            continue;
        }
        let earns = context.journal.once(&format!("{}/earns/{index}", goal.slug), || {
            let rest = context.check(goal, &without)?;
            if rest.refusal().is_some() || Instant::now() >= context.deadline {
                return Ok(true);
            }
            context
                .journal
                .announce(format!("{}: checking that \"{title}\" still earns its place", goal.slug));
            let proof = prove(context, goal, &without, &wins)?;
            Ok(benchmark.gain_in(&proof).is_none_or(|gain| gain >= benchmark.min_gain.0))
        })?;
        if !earns {
            notes.push(format!(
                "\"{title}\" won its round, but was dropped: after later wins it gains nothing."
            ));
            wins = without;
        }
    }
    Ok(wins)
}

fn behaviour_changes(win: &Win) -> impl Iterator<Item = &'static str> {
    win.family.split(", ").filter_map(audit::behaviour_change)
}

/// Why a speed-up or a refactoring cannot be taken to keep behaviour.
fn why_behaviour_is_unproved(config: &Config, goal: &Goal, proof: &Proof) -> Option<String> {
    let seen = proof.behaviour.as_ref().filter(|_| !goal.objective.fixes_faults())?;
    let tuned = || config.benchmarks.iter().flat_map(|benchmark| &benchmark.tune);
    if !seen.not_compared.is_empty() {
        Some("alma could not compare the behaviour of all that it changes".into())
    } else if seen.differences.iter().any(|it| tuned().all(|constant| constant.name != it.function)) {
        Some("it changes results to improve a score".into())
    } else {
        None
    }
}

/// Whether each win that changes behaviour makes a test pass that failed before it.
fn is_asked_for(context: &RunContext<'_>, goal: &Goal, wins: &[Win]) -> Result<bool> {
    let fixed = |count: usize| context.check(goal, &wins[..count]).map(|tree| tree.fixed_tests().len());
    for (index, win) in wins.iter().enumerate() {
        if behaviour_changes(win).next().is_some() && fixed(index + 1)? <= fixed(index)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn proposal(run: &Run<'_>, goal: &Goal, wins: &[Win], proof: Proof, is_tested: bool) -> Result<Proposal> {
    let (repo, base) = (&run.request.repo, &run.intent.base);
    let convention = CommitConvention::of(&repo.subjects(base)?);
    let mut changes: Vec<ProvedCommit> = Vec::new();
    for win in wins.iter().cloned() {
        let parent = changes.last().map_or(base, |last| &last.commit);
        let commit = repo.commit(
            parent,
            &win.after,
            &pull_request::commit_message(convention, goal, &win.title, &win.why),
        )?;
        let Win { title, why, place, proposer, family, safety, fingerprints, .. } = win;
        changes.push(ProvedCommit { commit, title, why, place, proposer, family, safety, fingerprints });
    }
    let unseen = proof.gate("exercised").is_some_and(|gate| gate.status == GateStatus::Skipped && !gate.idle);
    let mut caveats = Caveats {
        behaviour_changes: wins.iter().flat_map(behaviour_changes).collect(),
        draft_reasons: Vec::new(),
    };
    if unseen && wins.iter().any(|win| win.safety == Safety::Risky) {
        caveats.draft_reasons.push("alma could not see whether any test runs the changed lines".into());
    }
    if !caveats.behaviour_changes.is_empty() && !is_tested {
        let why = match proof.fixed_tests.is_empty() {
            true => "it changes behaviour, and no test fails before the change and passes after it",
            false => "not each of its changes of behaviour makes a failing test pass",
        };
        caveats.draft_reasons.push(why.into());
    }
    let is_unasked = proof.fixed_tests.is_empty() && !proof.differences().is_empty();
    if is_unasked && goal.objective.fixes_faults() && caveats.behaviour_changes.is_empty() {
        caveats
            .draft_reasons
            .push("it changes results, and no test fails before the change and passes after it".into());
    }
    caveats.draft_reasons.extend(why_behaviour_is_unproved(&run.intent.config, goal, &proof));
    let mut proposal = Proposal {
        branch: format!("alma/{}", goal.slug),
        title: String::new(),
        body: String::new(),
        url: None,
        draft: !caveats.draft_reasons.is_empty(),
        goal: goal.clone(),
        base: base.clone(),
        head: changes.last().map_or(base, |last| &last.commit).clone(),
        changes,
        proof,
    };
    let flags = [run.intent.flags.as_slice(), &proposal.proof.flags].concat();
    // Its commit is part of the branch, but not of its description.
    let prepared = proposal.changes.pop_if(|change| change.family == Win::PREPARED);
    proposal.title = pull_request::title(convention, &proposal);
    proposal.body =
        pull_request::body(&proposal, &caveats, &run.host.store.attempts_of_run(&run.journal.run)?, &flags);
    proposal.changes.extend(prepared);
    Ok(proposal)
}
