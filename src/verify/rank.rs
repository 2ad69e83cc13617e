//! Which of several candidates is worth proving. The best of several looks better than it is, so nothing
//! measured here is ever shown as a proof.

use std::collections::BTreeMap;

use anyhow::Result;
use tracing::info;

use super::baseline::base::Base;
use super::change::ChangedTree;
use super::check::CheckedTree;
use super::gates::growth;
use super::gates::output;
use super::growth::own_calls;
use super::measure::quality::percent;
use super::measure::sampler::BenchmarkSampler;
use super::measure::{count, instructions};
use super::options::VerifyOptions;
use super::stats::{MetricScale, Race, RaceStatus, RoundKind, Sampler};
use crate::config::Benchmark;
use crate::domain::{GateResult, Objective, Reproducer, Verdict, text};

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Ranking {
    /// Its index among the candidates.
    #[serde(rename = "rival")]
    pub candidate: usize,
    /// The share by which it seems better than the tree that it is compared with.
    pub gain: Option<f64>,
    #[serde(rename = "fate")]
    pub outcome: RankOutcome,
}

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub enum RankOutcome {
    /// At most one leads. It has yet to be proved.
    Leads,
    /// It may well be a gain, but the leader looks better. With the reason.
    Behind(String),
    /// It shows no gain. With the reason.
    Lost(String),
    Refused(GateResult),
}

type Ranked = (Option<f64>, RankOutcome);

pub fn rank(
    base: &Base,
    against: &CheckedTree,
    candidates: &[&CheckedTree],
    options: &VerifyOptions,
) -> Result<Vec<Ranking>> {
    let passed = candidates.iter().filter(|checked| checked.refusal().is_none());
    let passed = passed.map(|checked| ChangedTree::new(base, &checked.tree)).collect::<Result<Vec<_>>>()?;
    let against = ChangedTree::new(base, &against.tree)?;
    let ranked = match (options.benchmark(&base.config.benchmarks)?, &options.objective) {
        (Some(benchmark), _) => by_race(&against, &passed, benchmark, options)?,
        (_, Some(Objective::Growth { growth, .. })) => by_growth(&against, &passed, &growth.reproducer)?,
        (_, Some(Objective::Idea { .. })) => in_order(&against, &passed)?,
        _ => by_count(&against, &passed, options)?,
    };
    let mut ranked = ranked.into_iter();
    let of = |(candidate, checked): (usize, &&CheckedTree)| {
        let refused = checked.refusal().map(|gate| (None, RankOutcome::Refused(gate.clone())));
        refused.or_else(|| ranked.next()).map(|(gain, outcome)| Ranking { candidate, gain, outcome })
    };
    let mut rankings: Vec<Ranking> = candidates.iter().enumerate().filter_map(of).collect();
    let tier = |ranking: &Ranking| match ranking.outcome {
        RankOutcome::Leads => 0,
        RankOutcome::Behind(_) => 1,
        RankOutcome::Lost(_) => 2,
        RankOutcome::Refused(_) => 3,
    };
    let gain = |ranking: &Ranking| ranking.gain.unwrap_or(0.0);
    rankings.sort_by(|a, b| tier(a).cmp(&tier(b)).then(gain(b).total_cmp(&gain(a))));
    Ok(rankings)
}

fn by_race(
    against: &ChangedTree<'_>,
    candidates: &[ChangedTree<'_>],
    benchmark: &Benchmark,
    options: &VerifyOptions,
) -> Result<Vec<Ranked>> {
    if !candidates.is_empty() {
        info!("Ranking {} on `{}`", text::count(candidates.len(), "candidate"), benchmark.name);
    }
    let sides = [against].into_iter().chain(candidates).map(|side| Ok(&*side.snapshot()?.built));
    let sides = sides.collect::<Result<Vec<_>>>()?;
    let mut sampler = BenchmarkSampler::new(against.base, &sides, benchmark, options.deadline);
    let race = Race::run(&mut sampler, MetricScale::of(benchmark), candidates.len(), &mut rand::rng())?;
    let ranked = sampler.outputs.iter().enumerate().map(|(candidate, compared)| {
        let series = race.series(candidate);
        match output::failure(compared).and_then(|mut failed| failed.results.pop()) {
            Some(gate) => (None, RankOutcome::Refused(gate)),
            None => ((series.pairs() > 0).then(|| series.gain()), outcome(&race, candidate, benchmark)),
        }
    });
    let mut ranked = Vec::from_iter(ranked);
    let is_open = |it: &usize| !matches!(ranked[*it].1, RankOutcome::Refused(_)) && race.is_unresolved(*it);
    let open = Vec::from_iter((0..candidates.len()).filter(is_open));
    if candidates.len() > 1 && !open.is_empty() && sampler.best_kind() == RoundKind::InTurn {
        let counted = instructions::saved(against.base, &sides, &open, benchmark, options.deadline)?;
        by_instructions(&mut ranked, &counted, benchmark);
    }
    Ok(ranked)
}

/// Ranks anew the candidates that were counted. One whose gain the clock did resolve stays ahead of them.
fn by_instructions(ranked: &mut [Ranked], counted: &BTreeMap<usize, f64>, benchmark: &Benchmark) {
    for (&candidate, &saved) in counted {
        let words = format!(
            "it runs {} {} instructions",
            percent(saved.abs()),
            if saved < 0.0 { "more" } else { "fewer" }
        );
        // One that waits less saves no instructions, so it comes last but still gets its fresh samples.
        let may_gain = saved.max(ranked[candidate].0.unwrap_or_default()) >= benchmark.min_gain.0;
        ranked[candidate] = match may_gain {
            true => (Some(saved), RankOutcome::Behind(format!("{words}, and another did as well or better"))),
            false => (
                Some(saved),
                RankOutcome::Lost(format!("no gain that the clock could tell from noise, and {words}")),
            ),
        };
    }
    if !ranked.iter().any(|it| matches!(it.1, RankOutcome::Leads)) {
        let behind = ranked.iter_mut().rev().filter(|it| matches!(it.1, RankOutcome::Behind(_)));
        if let Some(best) = behind.max_by(|a, b| a.0.unwrap_or_default().total_cmp(&b.0.unwrap_or_default()))
        {
            best.1 = RankOutcome::Leads;
        }
    }
}

fn by_growth(
    against: &ChangedTree<'_>,
    candidates: &[ChangedTree<'_>],
    reproducer: &Reproducer,
) -> Result<Vec<Ranked>> {
    let gains =
        candidates.iter().map(|it| growth::gain([against, it], reproducer)).collect::<Result<Vec<_>>>()?;
    let best = gains.iter().flatten().copied().reduce(f64::max);
    let leader = gains.iter().position(|gain| *gain == best);
    let ranked = gains.iter().enumerate().map(|(index, gain)| match gain {
        None => (None, RankOutcome::Lost("it was not shown to end the growth".into())),
        Some(_) if leader == Some(index) => (*gain, RankOutcome::Leads),
        Some(_) => (*gain, RankOutcome::Behind("it ends the growth, but so does another".into())),
    });
    Ok(ranked.collect())
}

/// An idea has few candidates, and each is timed on calls of its own, so they are proved in turn.
fn in_order(against: &ChangedTree<'_>, candidates: &[ChangedTree<'_>]) -> Result<Vec<Ranked>> {
    let (mut ranked, mut has_leader) = (Vec::new(), false);
    for candidate in candidates {
        let outcome = if own_calls::reaching([against, candidate])?.sources.is_empty() {
            RankOutcome::Lost(own_calls::NO_CALLS.into())
        } else if std::mem::replace(&mut has_leader, true) {
            RankOutcome::Behind("another came first".into())
        } else {
            RankOutcome::Leads
        };
        ranked.push((None, outcome));
    }
    Ok(ranked)
}

fn by_count(
    against: &ChangedTree<'_>,
    candidates: &[ChangedTree<'_>],
    options: &VerifyOptions,
) -> Result<Vec<Ranked>> {
    let counts =
        candidates.iter().map(|it| count::count([against, it], options)).collect::<Result<Vec<_>>>()?;
    let gaining = counts.iter().enumerate().rev().filter(|(_, count)| count.verdict == Verdict::Improved);
    let leader = gaining.max_by(|a, b| a.1.gain.total_cmp(&b.1.gain)).map(|(index, _)| index);
    let ranked = counts.iter().enumerate().map(|(index, count)| {
        let outcome = match count.verdict {
            _ if leader == Some(index) => RankOutcome::Leads,
            Verdict::Improved => {
                RankOutcome::Behind(format!("{}; another did as well or better", count.summary))
            }
            _ => RankOutcome::Lost(count.summary.clone()),
        };
        (Some(count.gain), outcome)
    });
    Ok(ranked.collect())
}

fn outcome(race: &Race, candidate: usize, benchmark: &Benchmark) -> RankOutcome {
    let series = race.series(candidate);
    let (gain, runs) = (series.gain(), text::count(series.pairs(), "paired run"));
    let seemed = format!("{} {} in {runs}", percent(gain.abs()), if gain < 0.0 { "worse" } else { "better" });
    let best = race.leader().filter(|&leader| leader != candidate).map(|leader| race.series(leader).gain());
    match (race.status(candidate), best) {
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

#[test]
fn counted_instructions_overrule_a_lucky_lead_but_not_a_clear_one() {
    let config = "benchmarks: [{name: a, run: b}]";
    let benchmark = &crate::config::Config::parse("alma.yml", config.as_bytes()).unwrap().benchmarks[0];
    let leader = |counted: &[(usize, f64)]| {
        let lost = || (Some(0.0), RankOutcome::Lost(String::new()));
        let mut ranked = [(Some(0.067), RankOutcome::Leads), lost(), lost()];
        by_instructions(&mut ranked, &counted.iter().copied().collect(), benchmark);
        ranked.map(|(_, outcome)| format!("{outcome:?}")[..4].to_owned())
    };
    assert_eq!(leader(&[(0, 0.0002), (1, 0.041), (2, 0.065)]), ["Behi", "Behi", "Lead"]);
    assert_eq!(leader(&[(1, 0.041), (2, 0.01)]), ["Lead", "Behi", "Lost"]);
}
