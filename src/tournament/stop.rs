//! When a tournament ends.

use crate::config::{Benchmark, Better, Budget, Target};
use crate::domain::{Attempt, AttemptOutcome, ProposerKind, StopReason};
use crate::learn::Guidance;

/// Rounds in a row without a win.
const PLATEAU: u32 = 3;
/// A proposer is left out after this many of its rounds in a row gave no usable patch.
const FAILURES: u32 = 2;

pub fn has_reached(benchmark: &Benchmark, gain: f64, value: Option<f64>) -> bool {
    match (benchmark.target, value, benchmark.better) {
        (Some(Target::Gain(target)), ..) => gain >= target.0,
        (Some(Target::Value(target)), Some(value), Better::Lower) => value <= target,
        (Some(Target::Value(target)), Some(value), Better::Higher) => value >= target,
        _ => false,
    }
}

/// Why no further round should be played, judging by the rounds so far.
pub fn reason(attempts: &[Attempt], rounds: u32, budget: &Budget, guidance: &Guidance) -> Option<StopReason> {
    let last = |count: u32| attempts.iter().filter(move |attempt| attempt.round + count > rounds);
    if rounds >= PLATEAU && last(PLATEAU).all(|attempt| attempt.outcome == AttemptOutcome::Failed) {
        return Some(StopReason::Failures);
    }
    // An intervention gets a round to work. So does a retry or a fallback, after a round that only failed.
    let is_owed_a_round =
        guidance.is_fresh || last(1).all(|attempt| attempt.outcome == AttemptOutcome::Failed);
    let ended = if rounds >= PLATEAU && !last(PLATEAU).any(Attempt::has_won) && !is_owed_a_round {
        Some(StopReason::Plateau)
    } else {
        (rounds >= budget.rounds).then_some(StopReason::Rounds)
    };
    ended.map(|reason| if guidance.is_stuck() { StopReason::Loop } else { reason })
}

/// Whether a proposer has failed so often in a row that the task should go to another.
pub fn keeps_failing(attempts: &[Attempt], proposer: ProposerKind) -> bool {
    let own: Vec<&Attempt> = attempts.iter().filter(|attempt| attempt.proposer == proposer).collect();
    let failed = |round: &&[&Attempt]| round.iter().all(|attempt| attempt.outcome == AttemptOutcome::Failed);
    own.chunk_by(|a, b| a.round == b.round).rev().take_while(failed).count() >= FAILURES as usize
}
