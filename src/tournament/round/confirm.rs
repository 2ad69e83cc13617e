//! Ranks a round's candidates, confirms the best on fresh samples, and tries the runners-up on top of it.

use anyhow::Result;

use super::candidate::PassedCandidate;
use super::context::RoundContext;
use crate::domain::{Attempt, AttemptOutcome, GateResult, Verdict};
use crate::report::figures;
use crate::tournament::Win;
use crate::tournament::state::RoundResult;
use crate::verify::{CheckedTree, RankOutcome, TestScope};

pub fn decide(round: &RoundContext<'_>, candidates: &[PassedCandidate], place: &str) -> Result<RoundResult> {
    let mut result = RoundResult::default();
    if candidates.is_empty() {
        return Ok(result);
    }
    let journal = round.context.journal;
    let ranking = journal.once(&format!("{place}/ranking"), || {
        let trees = candidates
            .iter()
            .map(|candidate| round.check(TestScope::Reaching, &candidate.wins))
            .collect::<Result<Vec<_>>>()?;
        let options = round.context.options(&round.task.goal, &round.state.wins)?;
        round.verifier.rank(round.current_best, &trees.iter().collect::<Vec<_>>(), &options)
    })?;
    for ranked in ranking {
        let candidate = &candidates[ranked.candidate];
        let refused = |gate: &GateResult| candidate.rejected(round, Some(&gate.name), &gate.refusal());
        let lost = |reason: &str| -> Result<Attempt> {
            Ok(with_gain(round, candidate.attempt(round, AttemptOutcome::Lost, reason)?, ranked.gain, &[]))
        };
        let behind = match &ranked.outcome {
            RankOutcome::Leads => "",
            RankOutcome::Behind(reason) => reason,
            RankOutcome::Lost(reason) => {
                result.attempts.push(lost(reason)?);
                continue;
            }
            RankOutcome::Refused(gate) => {
                result.attempts.push(refused(gate)?);
                continue;
            }
        };
        let start = result.wins.last().map_or(round.source.tree, |last| &last.after);
        let (wins, conflicting) = Win::replay(round.source.repo, start, candidate.wins.clone())?;
        if wins.is_empty() || (!conflicting.is_empty() && round.brief.benchmark.is_some()) {
            result.attempts.push(lost(&format!("{behind}, and it changes the same lines as the winner"))?);
            continue;
        }
        let mut checked: Option<CheckedTree> = None;
        let proof = journal.once(&format!("{place}/confirmation/{}", ranked.candidate), || {
            journal.announce(format!("{}: confirming {}", round.task.id, candidate.plan.name));
            let all = [round.state.wins.as_slice(), &result.wins, &wins].concat();
            let (against, options) =
                (round.check(TestScope::All, &result.wins)?, round.context.options(&round.task.goal, &all)?);
            let checked = checked.insert(round.context.check(&round.task.goal, &all)?);
            round.verifier.prove(&against, checked, &options)
        })?;
        let gain = round.brief.benchmark.and_then(|benchmark| benchmark.gain_in(&proof));
        let on_top = if result.wins.is_empty() { "" } else { "on top of the winner, " };
        let attempt = match (proof.failed_gate(), proof.verdict) {
            (Some(gate), _) if result.wins.is_empty() => refused(gate)?,
            (Some(gate), _) => lost(&format!("{behind}; {on_top}{}", gate.refusal()))?,
            (None, Verdict::Improved) => {
                let reason = format!("{on_top}{}", figures::headline(&proof));
                let won = candidate.attempt(round, AttemptOutcome::Won, &reason)?;
                let won = with_gain(round, won, gain.or(ranked.gain), &result.attempts);
                result.wins.extend(wins);
                (result.proof, result.current_best) = (Some(proof), checked);
                won
            }
            (None, _) => {
                let reason =
                    format!("{on_top}fresh samples did not confirm a gain: {}", figures::headline(&proof));
                with_gain(round, lost(&reason)?, gain, &result.attempts)
            }
        };
        result.attempts.push(attempt);
    }
    Ok(result)
}

/// Adds a gain that was measured on top of the wins among this round's `earlier` attempts.
fn with_gain(round: &RoundContext<'_>, attempt: Attempt, gain: Option<f64>, earlier: &[Attempt]) -> Attempt {
    let won = earlier.iter().rfind(|it| it.has_won()).and_then(|won| won.total_gain);
    let so_far = won.unwrap_or_else(|| round.state.gain());
    // Gains compound: a second halving of the time is 75% in all, and a second doubling of a score 300%.
    let sign = round.brief.benchmark.map_or(-1.0, |benchmark| benchmark.better.gain(1.0));
    let gain = gain.filter(|gain| gain.is_finite());
    Attempt { gain, total_gain: gain.map(|gain| so_far + gain + sign * so_far * gain), ..attempt }
}
