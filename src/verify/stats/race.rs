//! Picks the candidate that is worth confirming. It proves nothing, so it can afford to be hasty.

use anyhow::Result;
use rand::Rng;

use super::sampler::{REFERENCE, Sampler};
use super::series::{MetricScale, Series, StopRule};
use crate::domain::Verdict;

const MIN_ROUNDS: usize = 3;
const MAX_ROUNDS: usize = 14;
/// A gain of so many times the noise needs no second opinion.
const MAX_NOISES: f64 = 3.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RaceStatus {
    Running,
    /// It does not beat the reference.
    NoGain,
    /// Another candidate is clearly better.
    Behind,
    /// A gate refused it on the way.
    Withdrawn,
}

/// Each round samples the reference and every candidate that is still running, on one seed.
pub struct Race {
    scale: MetricScale,
    reference: Vec<f64>,
    candidates: Vec<(Vec<f64>, RaceStatus)>,
}

impl Race {
    /// Candidate `n` is the sampler's side `n + 1`.
    pub fn run(
        sampler: &mut impl Sampler,
        scale: MetricScale,
        candidates: usize,
        rng: &mut impl Rng,
    ) -> Result<Self> {
        let candidates = vec![(Vec::new(), RaceStatus::Running); candidates];
        let mut race = Self { scale, reference: Vec::new(), candidates };
        while !race.is_over() {
            let running = race.running();
            let sides = [REFERENCE].into_iter().chain(running.iter().map(|candidate| candidate + 1));
            let round = sampler.round(sides.collect(), sampler.best_kind(), rng)?;
            let Some(before) = round.get(&REFERENCE) else { break };
            let mut values = Vec::new();
            for candidate in running {
                match round.get(&(candidate + 1)) {
                    Some(after) => values.push((candidate, after.value)),
                    None => race.candidates[candidate].1 = RaceStatus::Withdrawn,
                }
            }
            race.record(before.value, &values);
        }
        Ok(race)
    }

    fn running(&self) -> Vec<usize> {
        (0..self.candidates.len())
            .filter(|&candidate| self.status(candidate) == RaceStatus::Running)
            .collect()
    }

    pub fn status(&self, candidate: usize) -> RaceStatus {
        self.candidates[candidate].1
    }

    /// A candidate against the reference.
    pub fn series(&self, candidate: usize) -> Series {
        self.paired(&self.reference, candidate)
    }

    /// Whether its gain or loss is within the noise of the race.
    pub fn is_unresolved(&self, candidate: usize) -> bool {
        let series = self.series(candidate);
        let noise = (0..self.candidates.len()).map(|it| self.series(it).noise()).fold(0.0, f64::max);
        series.pairs() > 0
            && series.verdict() == Verdict::Inconclusive
            && series.gain().abs() < MAX_NOISES * noise
    }

    fn paired(&self, against: &[f64], candidate: usize) -> Series {
        let mut series = Series::new(self.scale);
        against
            .iter()
            .zip(&self.candidates[candidate].0)
            .for_each(|(&before, &after)| series.push(before, after));
        series
    }

    /// The running candidate with the best gain. The earliest wins a tie.
    pub fn leader(&self) -> Option<usize> {
        let gain = |&candidate: &usize| self.series(candidate).gain();
        self.running().into_iter().rev().max_by(|a, b| gain(a).total_cmp(&gain(b)))
    }

    /// `candidates` holds a value for each that is running.
    fn record(&mut self, reference: f64, candidates: &[(usize, f64)]) {
        self.reference.push(reference);
        let loses = |series: Series| series.answers(StopRule::Gain) && series.disappoints(StopRule::Gain);
        for &(candidate, value) in candidates {
            self.candidates[candidate].0.push(value);
            if loses(self.series(candidate)) {
                self.candidates[candidate].1 = RaceStatus::NoGain;
            }
        }
        // A candidate that is behind stays in until the leader looks sound, in case the leader is dropped.
        let Some(leader) = self.leader().filter(|&leader| self.series(leader).gain() >= self.scale.least)
        else {
            return;
        };
        for candidate in self.running() {
            if candidate != leader && loses(self.paired(&self.candidates[leader].0, candidate)) {
                self.candidates[candidate].1 = RaceStatus::Behind;
            }
        }
    }

    fn is_over(&self) -> bool {
        let (running, rounds) = (self.running().len(), self.reference.len());
        running == 0 || (running == 1 && rounds >= MIN_ROUNDS) || rounds >= MAX_ROUNDS
    }
}
