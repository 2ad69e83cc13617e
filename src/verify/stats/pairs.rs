//! Which pairs to take for a verdict, and when to stop.

use anyhow::Result;
use rand::Rng;

use super::sampler::{REFERENCE, RoundKind, Sampler};
use super::series::{Series, StopRule};
use crate::domain::Verdict;

/// A change that shows on a shared core must show, at half its size, in so many of so many pairs in turn.
/// That catches a patch which only spoils the cache of its neighbour.
const AGREEING: usize = 2;
const MAX_IN_TURN: usize = 8;
/// Where none shows there, one pair in turn must lie this close. One core hides what threads gain or lose.
const CLOSE: f64 = 0.1;

/// Takes pairs until `series` answers the question, and `memory` has shown whether it grew. Returns how
/// those in `series` were taken.
pub fn take_pairs(
    sampler: &mut impl Sampler,
    series: &mut Series,
    memory: Option<&mut Series>,
    question: StopRule,
    rng: &mut impl Rng,
) -> Result<RoundKind> {
    let mut source = PairSource { sampler, memory, rng, has_ended: false };
    let (mut shared, mut in_turn, mut kind) = (series.clone(), series.clone(), RoundKind::InTurn);
    source.add_until(source.sampler.best_kind(), &mut in_turn, |it| it.pairs() > 0)?;
    if source.sampler.best_kind() == RoundKind::SharedCore {
        source.add_until(RoundKind::SharedCore, &mut shared, |it| it.answers(question))?;
        let is_enough = |it: &Series| bears_out(it, &shared) || it.pairs() >= MAX_IN_TURN;
        source.add_until(RoundKind::Watched, &mut in_turn, is_enough)?;
        if bears_out(&in_turn, &shared) && shared.pairs() > 0 {
            (*series, kind) = (shared, RoundKind::SharedCore);
        }
    } else {
        *series = in_turn;
    }
    source.add_until(kind, series, |it| it.answers(question))?;
    // A candidate that shows no gain is not worth guarding.
    while !series.disappoints(question) && source.wants_memory() {
        source.take(RoundKind::MemoryOnly)?;
    }
    Ok(kind)
}

fn bears_out(in_turn: &Series, shared: &Series) -> bool {
    if !matches!(shared.verdict(), Verdict::Improved | Verdict::Regressed) {
        return in_turn.count(|gain| gain.abs() <= CLOSE) > 0;
    }
    let share = |gain: f64| gain / shared.gain();
    // Noise seldom makes the very first pair repeat the figure.
    let is_repeated = in_turn.pairs() == 1 && (share(in_turn.gain()) - 1.0).abs() <= 0.3;
    is_repeated || in_turn.count(|gain| share(gain) >= 0.5) >= AGREEING
}

struct PairSource<'a, S, R> {
    sampler: &'a mut S,
    /// Gets every pair, of whatever kind.
    memory: Option<&'a mut Series>,
    rng: &'a mut R,
    /// A side failed, or time ran out.
    has_ended: bool,
}

impl<S: Sampler, R: Rng> PairSource<'_, S, R> {
    fn add_until(
        &mut self,
        kind: RoundKind,
        series: &mut Series,
        is_enough: impl Fn(&Series) -> bool,
    ) -> Result<()> {
        while !self.has_ended && !is_enough(series) {
            if let Some([before, after]) = self.take(kind)? {
                series.push(before, after);
                self.sampler.progress(series);
            }
        }
        Ok(())
    }

    fn wants_memory(&self) -> bool {
        !self.has_ended && self.memory.as_ref().is_some_and(|memory| !memory.answers(StopRule::Loss))
    }

    fn take(&mut self, kind: RoundKind) -> Result<Option<[f64; 2]>> {
        let round = self.sampler.round(vec![REFERENCE, 1], kind, self.rng)?;
        let (Some(before), Some(after)) = (round.get(&REFERENCE), round.get(&1)) else {
            self.has_ended = true;
            return Ok(None);
        };
        if let (Some(memory), Some(before), Some(after)) =
            (&mut self.memory, before.peak_memory, after.peak_memory)
        {
            memory.push(before, after);
        }
        Ok(Some([before.value, after.value]))
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::StdRng;

    use super::super::{MetricScale, Observation, SampledRound};
    use super::*;
    use crate::config::{Better, Metric};

    /// The change's time in each pair, in a cycle, where the base takes 100.
    struct Scripted {
        in_turn: &'static [f64],
        shared: f64,
        rounds: usize,
    }

    impl Sampler for Scripted {
        fn sample(&mut self, _: &[usize], kind: RoundKind) -> Result<SampledRound> {
            let in_turn = self.in_turn[self.rounds % self.in_turn.len()];
            let after = if kind == RoundKind::SharedCore { self.shared } else { in_turn };
            self.rounds += 1;
            Ok([100.0, after]
                .map(|value| Observation { value, peak_memory: None })
                .into_iter()
                .enumerate()
                .collect())
        }

        fn best_kind(&self) -> RoundKind {
            if self.rounds == 0 { RoundKind::Watched } else { RoundKind::SharedCore }
        }
    }

    fn decide(in_turn: &'static [f64], shared: f64) -> (Verdict, RoundKind, usize) {
        let mut sampler = Scripted { in_turn, shared, rounds: 0 };
        let mut series = Series::new(MetricScale::new(Metric::Time, Better::Lower, 0.02));
        let rng = &mut StdRng::seed_from_u64(1);
        let kind = take_pairs(&mut sampler, &mut series, None, StopRule::Either, rng).unwrap();
        (series.verdict(), kind, sampler.rounds)
    }

    #[test]
    fn a_shared_core_decides_where_pairs_in_turn_are_noisy() {
        assert_eq!(decide(&[80.0, 115.0], 95.0), (Verdict::Improved, RoundKind::SharedCore, 11));
        assert_eq!(decide(&[80.0, 115.0], 105.0), (Verdict::Regressed, RoundKind::SharedCore, 14));
        assert_eq!(decide(&[80.0, 115.0, 108.0], 100.5), (Verdict::Unchanged, RoundKind::SharedCore, 12));
    }

    #[test]
    fn one_pair_in_turn_is_enough_only_if_it_is_the_first_and_repeats_the_figure() {
        assert_eq!(decide(&[91.0], 90.0), (Verdict::Improved, RoundKind::SharedCore, 10));
        let mut lucky_second = [100.0; 20];
        lucky_second[10] = 90.0;
        assert_eq!(decide(Vec::leak(lucky_second.to_vec()), 90.0).0, Verdict::Unchanged);
    }

    #[test]
    fn pairs_in_turn_decide_where_they_contradict_a_shared_core() {
        assert_eq!(decide(&[99.0, 101.0], 90.0), (Verdict::Unchanged, RoundKind::InTurn, 26));
        assert_eq!(decide(&[150.0], 90.0), (Verdict::Regressed, RoundKind::InTurn, 26));
        assert_eq!(decide(&[190.0], 100.0), (Verdict::Regressed, RoundKind::InTurn, 26));
        assert_eq!(decide(&[70.0], 110.0), (Verdict::Improved, RoundKind::InTurn, 26));
    }
}
