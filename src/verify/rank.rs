//! Which of several rivals is worth proving. The best of several looks better than it is, so nothing
//! measured here is ever shown as a proof.

use anyhow::Result;
use rand::seq::SliceRandom;
use tracing::info;

use super::appraisal::percent;
use super::bench::{self, Seed};
use super::gates::output::{self, Comparison};
use super::stats::{Race, RaceStatus};
use super::{CheckedTree, Verifier, VerifyOptions};
use crate::config::Benchmark;
use crate::domain::{GateResult, Verdict, text};

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Ranking {
    /// Its index among the rivals.
    pub rival: usize,
    /// The share by which it seems better than the champion.
    pub gain: Option<f64>,
    pub fate: RankOutcome,
}

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub enum RankOutcome {
    /// At most one leads. It has yet to be proved.
    Leads,
    /// It may well beat the champion, but the leader looks better. With the reason.
    Behind(String),
    /// It does not beat the champion. With the reason.
    Lost(String),
    Refused(GateResult),
}

impl Verifier {
    /// A standing for each rival, the best first.
    pub fn rank(
        &self,
        champion: &CheckedTree,
        rivals: &[&CheckedTree],
        options: &VerifyOptions,
    ) -> Result<Vec<Ranking>> {
        let mut standings = match options.benchmark(&self.site.config.benchmarks)? {
            Some(benchmark) => self.race(champion, rivals, benchmark, options)?,
            None => self.count(champion, rivals, options)?,
        };
        let tier = |standing: &Ranking| match standing.fate {
            RankOutcome::Leads => 0,
            RankOutcome::Behind(_) => 1,
            RankOutcome::Lost(_) => 2,
            RankOutcome::Refused(_) => 3,
        };
        let gain = |standing: &Ranking| standing.gain.unwrap_or(0.0);
        standings.sort_by(|a, b| tier(a).cmp(&tier(b)).then(gain(b).total_cmp(&gain(a))));
        Ok(standings)
    }

    fn race(
        &self,
        champion: &CheckedTree,
        rivals: &[&CheckedTree],
        benchmark: &Benchmark,
        options: &VerifyOptions,
    ) -> Result<Vec<Ranking>> {
        let against = champion.snapshot()?;
        let mut race = Race::new(bench::scale(benchmark), rivals.len());
        let mut refusals: Vec<Option<GateResult>> =
            rivals.iter().map(|rival| rival.refusal().cloned()).collect();
        (0..rivals.len()).filter(|&rival| refusals[rival].is_some()).for_each(|rival| race.withdraw(rival));
        if !race.is_over() {
            info!("Ranking {} on `{}`", text::count(race.running().len(), "candidate"), benchmark.name);
        }
        while !race.is_over() && options.has_time() {
            let seed = Seed::draw();
            let mut order: Vec<Option<usize>> = race.running().into_iter().map(Some).chain([None]).collect();
            order.shuffle(&mut rand::rng());
            let (mut before, mut readings) = (None, Vec::new());
            for runner in order {
                match runner {
                    None => before = Some(self.sample_sound(against, benchmark, seed)?),
                    Some(rival) => {
                        readings.push((
                            rival,
                            self.sample(&rivals[rival].snapshot()?.checkout, benchmark, seed)?,
                        ));
                    }
                }
            }
            let Some(before) = before else { break };
            let mut values = Vec::new();
            for (rival, reading) in readings {
                let refusal = match &reading {
                    Ok(after) => Comparison::new(self, benchmark).add(against, seed, &before, after)?,
                    Err(fault) => Some(output::refusal(fault)),
                };
                refusals[rival] = refusal.map(|refusal| refusal.gate);
                match reading {
                    Ok(after) if refusals[rival].is_none() => values.push((rival, after.value)),
                    _ => race.withdraw(rival),
                }
            }
            race.record(before.value, &values);
        }
        let standing = |(rival, refusal): (usize, Option<GateResult>)| {
            let series = race.series(rival);
            let gain = (series.pairs() > 0 && refusal.is_none()).then(|| series.gain());
            Ranking {
                rival,
                gain,
                fate: refusal.map_or_else(|| fate(&race, rival, benchmark), RankOutcome::Refused),
            }
        };
        Ok(refusals.into_iter().enumerate().map(standing).collect())
    }

    fn count(
        &self,
        champion: &CheckedTree,
        rivals: &[&CheckedTree],
        options: &VerifyOptions,
    ) -> Result<Vec<Ranking>> {
        let mut standings = Vec::new();
        for (rival, entry) in rivals.iter().enumerate() {
            standings.push(match entry.refusal() {
                Some(gate) => Ranking { rival, gain: None, fate: RankOutcome::Refused(gate.clone()) },
                None => {
                    let tally = self.tally(champion, entry, options)?;
                    let fate = match tally.verdict {
                        Verdict::Improved => {
                            RankOutcome::Behind(format!("{}; another did as well or better", tally.summary))
                        }
                        _ => RankOutcome::Lost(tally.summary),
                    };
                    Ranking { rival, gain: Some(tally.gain), fate }
                }
            });
        }
        let gaining =
            standings.iter_mut().rev().filter(|standing| matches!(standing.fate, RankOutcome::Behind(_)));
        if let Some(best) = gaining.max_by(|a, b| a.gain.unwrap_or(0.0).total_cmp(&b.gain.unwrap_or(0.0))) {
            best.fate = RankOutcome::Leads;
        }
        Ok(standings)
    }
}

fn fate(race: &Race, rival: usize, benchmark: &Benchmark) -> RankOutcome {
    let series = race.series(rival);
    let (gain, runs) = (series.gain(), text::count(series.pairs(), "paired run"));
    let seemed = format!("{} {} in {runs}", percent(gain.abs()), if gain < 0.0 { "worse" } else { "better" });
    let best = race.leader().filter(|&leader| leader != rival).map(|leader| race.series(leader).gain());
    match (race.place(rival), best) {
        _ if series.pairs() == 0 => RankOutcome::Lost("time ran out before it was measured".into()),
        (RaceStatus::Running, None) => RankOutcome::Leads,
        (RaceStatus::Running | RaceStatus::Behind, Some(best)) if gain >= benchmark.min_gain.0 => {
            RankOutcome::Behind(format!("{seemed}, behind another's {}", percent(best)))
        }
        _ if series.verdict() == Verdict::Regressed => RankOutcome::Lost(format!("no gain: {seemed}")),
        // So few runs give no figure worth quoting.
        _ => RankOutcome::Lost(format!("no gain of {} shown in {runs}", benchmark.min_gain)),
    }
}
