//! Which of several rivals is worth proving. The best of several looks better than it is, so nothing
//! measured here is ever shown as a proof.

use anyhow::Result;
use rand::seq::SliceRandom;
use tracing::info;

use super::appraisal::percent;
use super::bench::{self, Seed};
use super::gates::output::{self, Comparison};
use super::judge::{Heat, Place};
use super::{Entry, Lab, Terms};
use crate::config::Benchmark;
use crate::domain::{Gate, Verdict, text};

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Standing {
    /// Its index among the rivals.
    pub rival: usize,
    /// The share by which it seems better than the champion.
    pub gain: Option<f64>,
    pub fate: Fate,
}

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub enum Fate {
    /// At most one leads. It has yet to be proved.
    Leads,
    /// It may well beat the champion, but the leader looks better. With the reason.
    Behind(String),
    /// It does not beat the champion. With the reason.
    Lost(String),
    Refused(Gate),
}

impl Lab {
    /// A standing for each rival, the best first.
    pub fn rank(&self, champion: &Entry, rivals: &[&Entry], terms: &Terms) -> Result<Vec<Standing>> {
        let mut standings = match terms.benchmark(&self.site.config.benchmarks)? {
            Some(benchmark) => self.race(champion, rivals, benchmark, terms)?,
            None => self.count(champion, rivals, terms)?,
        };
        let tier = |standing: &Standing| match standing.fate {
            Fate::Leads => 0,
            Fate::Behind(_) => 1,
            Fate::Lost(_) => 2,
            Fate::Refused(_) => 3,
        };
        let gain = |standing: &Standing| standing.gain.unwrap_or(0.0);
        standings.sort_by(|a, b| tier(a).cmp(&tier(b)).then(gain(b).total_cmp(&gain(a))));
        Ok(standings)
    }

    fn race(
        &self,
        champion: &Entry,
        rivals: &[&Entry],
        benchmark: &Benchmark,
        terms: &Terms,
    ) -> Result<Vec<Standing>> {
        let against = champion.snapshot()?;
        let mut heat = Heat::new(bench::scale(benchmark), rivals.len());
        let mut refusals: Vec<Option<Gate>> = rivals.iter().map(|rival| rival.refusal().cloned()).collect();
        (0..rivals.len()).filter(|&rival| refusals[rival].is_some()).for_each(|rival| heat.withdraw(rival));
        if !heat.is_over() {
            info!("Ranking {} on `{}`", text::count(heat.running().len(), "candidate"), benchmark.name);
        }
        while !heat.is_over() && terms.has_time() {
            let seed = Seed::draw();
            let mut order: Vec<Option<usize>> = heat.running().into_iter().map(Some).chain([None]).collect();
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
                    _ => heat.withdraw(rival),
                }
            }
            heat.record(before.value, &values);
        }
        let standing = |(rival, refusal): (usize, Option<Gate>)| {
            let series = heat.series(rival);
            let gain = (series.pairs() > 0 && refusal.is_none()).then(|| series.gain());
            Standing {
                rival,
                gain,
                fate: refusal.map_or_else(|| fate(&heat, rival, benchmark), Fate::Refused),
            }
        };
        Ok(refusals.into_iter().enumerate().map(standing).collect())
    }

    fn count(&self, champion: &Entry, rivals: &[&Entry], terms: &Terms) -> Result<Vec<Standing>> {
        let mut standings = Vec::new();
        for (rival, entry) in rivals.iter().enumerate() {
            standings.push(match entry.refusal() {
                Some(gate) => Standing { rival, gain: None, fate: Fate::Refused(gate.clone()) },
                None => {
                    let tally = self.tally(champion, entry, terms)?;
                    let fate = match tally.verdict {
                        Verdict::Improved => {
                            Fate::Behind(format!("{}; another did as well or better", tally.summary))
                        }
                        _ => Fate::Lost(tally.summary),
                    };
                    Standing { rival, gain: Some(tally.gain), fate }
                }
            });
        }
        let gaining = standings.iter_mut().rev().filter(|standing| matches!(standing.fate, Fate::Behind(_)));
        if let Some(best) = gaining.max_by(|a, b| a.gain.unwrap_or(0.0).total_cmp(&b.gain.unwrap_or(0.0))) {
            best.fate = Fate::Leads;
        }
        Ok(standings)
    }
}

fn fate(heat: &Heat, rival: usize, benchmark: &Benchmark) -> Fate {
    let series = heat.series(rival);
    let (gain, runs) = (series.gain(), text::count(series.pairs(), "paired run"));
    let seemed = format!("{} {} in {runs}", percent(gain.abs()), if gain < 0.0 { "worse" } else { "better" });
    let best = heat.leader().filter(|&leader| leader != rival).map(|leader| heat.series(leader).gain());
    match (heat.place(rival), best) {
        _ if series.pairs() == 0 => Fate::Lost("time ran out before it was measured".into()),
        (Place::Running, None) => Fate::Leads,
        (Place::Running | Place::Behind, Some(best)) if gain >= benchmark.min_gain.0 => {
            Fate::Behind(format!("{seemed}, behind another's {}", percent(best)))
        }
        _ if series.verdict() == Verdict::Regressed => Fate::Lost(format!("no gain: {seemed}")),
        // So few runs give no figure worth quoting.
        _ => Fate::Lost(format!("no gain of {} shown in {runs}", benchmark.min_gain)),
    }
}
