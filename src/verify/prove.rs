//! The verdict on one change, from samples that nothing was chosen on.

use std::cell::LazyCell;

use anyhow::Result;

use super::baseline::base::Base;
use super::change::ChangedTree;
use super::check::CheckedTree;
use super::gates::gate::{GateOutcome, GateStage};
use super::growth::own_calls;
use super::measure::pairs::{PairedSamples, Samples};
use super::measure::{count, quality};
use super::options::{Authorship, Purpose, VerifyOptions, spell_objective};
use super::stats::{MetricScale, StopRule};
use super::{code, gates};
use crate::config::{Benchmark, Config, Metric};
use crate::domain::{Dimension, Measurement, Objective, Proof, Verdict, text};

/// Seeds are drawn here, after the patch is fixed.
pub fn prove(
    base: &Base,
    against: &CheckedTree,
    checked: &CheckedTree,
    options: &VerifyOptions,
) -> Result<Proof> {
    let mut outcome = checked.outcome.clone();
    let (mut verdict, mut metrics) = (Verdict::Rejected, Vec::new());
    if outcome.failed_gate().is_none() {
        let sides = [&ChangedTree::new(base, &against.tree)?, &ChangedTree::new(base, &checked.tree)?];
        (verdict, metrics) = measure(sides, options, &mut outcome)?;
    }
    gates::complete(&mut outcome.results);
    let GateOutcome {
        results: gates,
        log,
        notes,
        flags,
        set_aside,
        behaviour,
        costs,
        fixed_tests,
        fixed_findings,
    } = outcome;
    let flags = if options.origin == Authorship::Advised { vec!["--advisory".into()] } else { flags };
    let (flags, toolchain, cpu) =
        ([goal_flag(&base.config, options), flags].concat(), base.toolchain.clone(), cpu());
    Ok(Proof {
        verdict,
        gates,
        metrics,
        set_aside,
        fixed_tests,
        fixed_findings,
        notes,
        toolchain,
        cpu,
        flags,
        log,
        behaviour,
        costs,
    })
}

fn measure(
    sides @ [against, change]: [&ChangedTree<'_>; 2],
    options: &VerifyOptions,
    outcome: &mut GateOutcome,
) -> Result<(Verdict, Vec<Measurement>)> {
    let (base, config) = (change.base, &change.base.config);
    let proposing = options.purpose == Purpose::Propose;
    let question = if proposing { StopRule::Gain } else { StopRule::Either };
    let built = [&*against.snapshot()?.built, &*change.snapshot()?.built];
    let take = |benchmark, scale, question| {
        PairedSamples::take(base, built, benchmark, scale, question, options.deadline)
    };

    let goal = options.benchmark(&config.benchmarks)?;
    let edits = || against.changes.iter().chain(&change.changes);
    let is_same_program = LazyCell::new(|| !change.changes.is_empty() && edits().all(code::has_same_syntax));
    // A score may count anything, comments too.
    let can_move = |it: &&Benchmark| it.metric == Metric::Output || !*is_same_program;
    if config.benchmarks.iter().any(|it| !can_move(&it)) {
        outcome.notes.push("nothing was timed, since only comments and layout changed".into());
    }
    let mut samples = Samples {
        goal: goal.filter(can_move).map(|it| take(it, MetricScale::of(it), question)).transpose()?,
        others: Vec::new(),
    };
    let counted = count::count(sides, options)?;
    let (timed, timed_rows) = match &options.objective {
        Some(Objective::Growth { growth, .. }) => {
            let (verdict, rows) = gates::growth::measure(sides, growth, outcome)?;
            (Some(verdict), rows)
        }
        Some(Objective::Idea { .. }) => {
            let (verdict, rows) = own_calls::measure(sides, options.deadline, outcome)?;
            (Some(verdict), rows)
        }
        _ => (samples.goal.as_ref().map(|pairs| pairs.series.verdict()), Vec::new()),
    };
    let verdict = decide(timed, counted.verdict);
    // A benchmark that nobody declared guards only the other benchmarks.
    let guards = |it: &&Benchmark| goal.map_or(!it.is_optional, |goal| goal.name != it.name);
    for benchmark in config.benchmarks.iter().filter(guards).filter(can_move) {
        if (verdict == Verdict::Improved || !proposing) && !samples.has_failed() {
            let scale = MetricScale { least: config.proof.guard.0, ..MetricScale::of(benchmark) };
            samples.others.push(take(benchmark, scale, StopRule::Loss)?);
        }
    }
    gates::check(GateStage::Measure, change, options, &samples, outcome, |_| false)?;
    if samples.has_failed() {
        return Ok((Verdict::Rejected, Vec::new()));
    }

    let rows = samples
        .all()
        .flat_map(|pairs| [pairs.row()].into_iter().chain(pairs.case_rows()).chain(pairs.memory_row()));
    let mut metrics: Vec<Measurement> = rows.filter(|row| row.samples > 0).collect();
    let place = if goal.is_some() { metrics.len() } else { 0 };
    metrics.splice(place..place, [timed_rows, counted.rows.clone()].concat());
    if proposing && matches!(options.objective, Some(Objective::Findings { .. })) {
        metrics.extend(count::context_rows(sides)?);
    }
    outcome.notes.extend(counted.notes.clone());
    outcome.notes.extend(samples.goal.iter().flat_map(|pairs| quality::notes_on(pairs, question)));
    outcome.fixed_findings.clone_from(&counted.fixed_findings);
    let deleted = &change.snapshot()?.deleted;
    if !deleted.is_empty() {
        let deleted = text::some_of(deleted, 2);
        outcome.notes.push(format!("it was measured without the cache that it leaves behind: {deleted}"));
    }
    let verdict = match verdict {
        _ if outcome.failed_gate().is_some() => Verdict::Rejected,
        // A gain whose guards the deadline cut short is not proved.
        Verdict::Improved if !samples.can_show_loss() => Verdict::Inconclusive,
        verdict => verdict,
    };
    Ok((verdict, metrics))
}

/// What `alma verify` must be told to measure the same thing.
fn goal_flag(config: &Config, options: &VerifyOptions) -> Vec<String> {
    let first = config.benchmarks.first();
    let is_default = |objective: &&Objective| match objective {
        Objective::Benchmark { name } => first.is_some_and(|first| first.name == *name),
        // The repository's linters are run only for that goal.
        Objective::Findings { dimension, .. } => first.is_none() && *dimension != Dimension::Maintainability,
        _ => false,
    };
    let named = options.objective.iter().filter(|objective| !is_default(objective));
    named.flat_map(|objective| ["--goal".to_owned(), spell_objective(objective)]).collect()
}

/// A benchmark that moved decides. Otherwise what was counted does, if that moved.
fn decide(timed: Option<Verdict>, counted: Verdict) -> Verdict {
    match timed {
        Some(moved @ (Verdict::Improved | Verdict::Regressed)) => moved,
        Some(still) if counted == Verdict::Unchanged => still,
        _ => counted,
    }
}

fn cpu() -> String {
    let described = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = described.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    let name = text::one_line(model.map_or(std::env::consts::ARCH, |(_, name)| name));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    format!("{name}, {}", text::count(cores, "core"))
}
