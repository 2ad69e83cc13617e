//! Ranks a round's contenders, confirms the best on fresh samples, and tries the runners-up on top of it.

use anyhow::Result;

use super::round::RoundContext;
use super::screen::PassedCandidate;
use super::standing::{Round, Win};
use crate::domain::{Attempt, AttemptOutcome, GateResult, Verdict};
use crate::report::figures;
use crate::verify::{CheckedTree, RankOutcome};

pub fn decide(field: &RoundContext<'_>, contenders: &[PassedCandidate], place: &str) -> Result<Round> {
    let mut round = Round::default();
    if contenders.is_empty() {
        return Ok(round);
    }
    let journal = field.context.journal;
    let ranking = journal.once(&format!("{place}/ranking"), || {
        let entries =
            contenders.iter().map(|contender| field.enter(&contender.wins)).collect::<Result<Vec<_>>>()?;
        let options = field.context.options(&field.task.goal, &field.standing.wins)?;
        field.verifier.rank(field.champion, &entries.iter().collect::<Vec<_>>(), &options)
    })?;
    for ranked in ranking {
        let contender = &contenders[ranked.rival];
        let lost = |reason: &str| -> Result<Attempt> {
            let attempt = field.settle(contender, AttemptOutcome::Lost, reason.to_owned())?;
            Ok(field.with_gain(attempt, ranked.gain, &[]))
        };
        let behind = match &ranked.fate {
            RankOutcome::Leads => "",
            RankOutcome::Behind(reason) => reason,
            RankOutcome::Lost(reason) => {
                round.attempts.push(lost(reason)?);
                continue;
            }
            RankOutcome::Refused(gate) => {
                round.attempts.push(refused(field, contender, gate)?);
                continue;
            }
        };
        let start = round.wins.last().map_or(field.source.tree, |last| &last.after);
        let (wins, conflicting) = Win::replay(field.source.repo, start, contender.wins.clone())?;
        if wins.is_empty() || (!conflicting.is_empty() && field.brief.benchmark.is_some()) {
            round.attempts.push(lost(&format!("{behind}, and it changes the same lines as the winner"))?);
            continue;
        }
        let mut entry: Option<CheckedTree> = None;
        let proof = journal.once(&format!("{place}/confirmation/{}", ranked.rival), || {
            journal.announce(format!("{}: confirming {}", field.task.id, contender.plan.name));
            let all = [field.standing.wins.as_slice(), &round.wins, &wins].concat();
            let (against, options) =
                (field.enter(&round.wins)?, field.context.options(&field.task.goal, &all)?);
            field.verifier.prove(
                &against,
                entry.insert(field.context.entry(&field.task.goal, &all)?),
                &options,
            )
        })?;
        let gain = field.brief.benchmark.and_then(|benchmark| benchmark.gain_in(&proof));
        let on_top = if round.wins.is_empty() { "" } else { "on top of the winner, " };
        let attempt = match (proof.failed_gate(), proof.verdict) {
            (Some(gate), _) if round.wins.is_empty() => refused(field, contender, gate)?,
            (Some(gate), _) => lost(&format!("{behind}; {on_top}{}", gate.refusal()))?,
            (None, Verdict::Improved) => {
                let won = field.settle(
                    contender,
                    AttemptOutcome::Won,
                    format!("{on_top}{}", figures::headline(&proof)),
                )?;
                let won = field.with_gain(won, gain.or(ranked.gain), &round.attempts);
                round.wins.extend(wins);
                (round.proof, round.champion) = (Some(proof), entry);
                won
            }
            (None, _) => {
                let reason =
                    format!("{on_top}fresh samples did not confirm a gain: {}", figures::headline(&proof));
                field.with_gain(lost(&reason)?, gain, &round.attempts)
            }
        };
        round.attempts.push(attempt);
    }
    Ok(round)
}

fn refused(field: &RoundContext<'_>, contender: &PassedCandidate, gate: &GateResult) -> Result<Attempt> {
    Ok(Attempt {
        gate: Some(gate.name.clone()),
        ..field.settle(contender, AttemptOutcome::Rejected, gate.refusal())?
    })
}

impl RoundContext<'_> {
    /// Adds a gain that was measured on top of the wins among `this_round`.
    fn with_gain(&self, attempt: Attempt, gain: Option<f64>, this_round: &[Attempt]) -> Attempt {
        let won = this_round.iter().rev().find(|earlier| earlier.has_won()).and_then(|won| won.standing);
        let so_far = won.unwrap_or_else(|| self.standing.gain());
        // Gains compound: a second halving of the time is 75% in all, and a second doubling of a score 300%.
        let sign = self.brief.benchmark.map_or(-1.0, |benchmark| benchmark.better.gain(1.0));
        let gain = gain.filter(|gain| gain.is_finite());
        Attempt { gain, standing: gain.map(|gain| so_far + gain + sign * so_far * gain), ..attempt }
    }
}
