//! One round: research, plan, review, build and test side by side, then rank and confirm.

use std::time::Instant;

use anyhow::{Context, Result};

use super::standing::{Round, TournamentState, Win};
use super::{RunContext, Task, contest, in_parallel, lineup, screen, stop};
use crate::audit;
use crate::config::Benchmark;
use crate::domain::{
    Attempt, AttemptOutcome, Finding, GateResult, Intervention, Objective, ProposerKind, StopReason, text,
};
use crate::ecosystem::{self, HotFunction};
use crate::git::Files;
use crate::propose::{Brief, Plan, ProposerContext};
use crate::sandbox;
use crate::verify::{CheckedTree, Verifier};

/// Everything that a round's parts work from.
pub struct RoundContext<'a> {
    pub context: &'a RunContext<'a>,
    pub task: &'a Task,
    pub standing: &'a TournamentState,
    pub verifier: &'a Verifier,
    pub champion: &'a CheckedTree,
    pub source: ProposerContext<'a>,
    pub brief: Brief<'a>,
}

/// What a round learns of its starting tree before anyone plans.
pub struct RoundEvidence<'a> {
    is_off_limits: Box<dyn Fn(&str) -> bool + Sync + 'a>,
    champion: CheckedTree,
    files: Files,
    findings: Vec<Finding>,
    profile: Vec<HotFunction>,
}

impl<'s> RoundEvidence<'s> {
    /// Fails with a gate when the wins so far no longer pass.
    pub fn of(
        context: &RunContext<'s>,
        task: &Task,
        standing: &TournamentState,
    ) -> Result<Result<Self, GateResult>> {
        let champion = context.entry(&task.goal, &standing.wins)?;
        if let Some(gate) = champion.refusal() {
            return Ok(Err(gate.clone()));
        }
        let files = context.repo.files(standing.tree())?;
        let reads_profiles = |kind: &ProposerKind| kind.is_paid() || *kind == ProposerKind::Rules;
        let profile =
            match context.benchmark(&task.goal).filter(|_| task.route.iter().flatten().any(reads_profiles)) {
                Some(benchmark) => {
                    let name = format!("{}/profile/{}", task.id, standing.tree());
                    context.journal.once(&name, || profile(context, &champion, benchmark, &files))?
                }
                None => Vec::new(),
            };
        let verifier = context.verifier.get()?;
        let is_off_limits = Box::new(move |path: &str| verifier.is_off_limits(path));
        Ok(Ok(Self {
            is_off_limits,
            findings: remaining(context, task, standing)?,
            champion,
            files,
            profile,
        }))
    }

    pub fn field<'a>(
        &'a self,
        context: &'a RunContext<'a>,
        task: &'a Task,
        standing: &'a TournamentState,
        ideas: &'a [String],
    ) -> Result<RoundContext<'a>> {
        let Self { is_off_limits, champion, files, findings, profile } = self;
        let RunContext { repo, project, config, auditor, cancel, journal, .. } = *context;
        let checkout = champion.checkout().context("the champion has no checkout")?;
        let source = ProposerContext {
            repo,
            tree: standing.tree(),
            files,
            checkout,
            project,
            config,
            auditor,
            is_off_limits: &**is_off_limits,
            cancel,
            meter: &journal.meter,
        };
        let (goal, round, attempts) = (&task.goal, standing.rounds + 1, &standing.attempts);
        let brief = Brief {
            goal,
            round,
            benchmark: context.benchmark(goal),
            findings,
            profile,
            ideas,
            lessons: &[],
            attempts,
        };
        Ok(RoundContext {
            context,
            task,
            standing,
            verifier: context.verifier.get()?,
            champion,
            source,
            brief,
        })
    }
}

/// Plays the next round, or says why there is none. `place` names it in the journal.
pub fn play(
    context: &RunContext<'_>,
    task: &Task,
    standing: &TournamentState,
    place: &str,
) -> Result<Result<Round, StopReason>> {
    let reached = match (&task.goal.objective, context.benchmark(&task.goal)) {
        (_, Some(benchmark)) => stop::has_reached(benchmark, standing.gain(), standing.value(benchmark)),
        (Objective::Findings { .. }, _) => remaining(context, task, standing)?.is_empty(),
        _ => standing.confirmed > 0,
    };
    let out_of_time = (Instant::now() >= context.deadline).then_some(StopReason::Budget);
    let ended = stop::reason(&standing.attempts, standing.rounds, &context.config.budget, &standing.guidance);
    if let Some(reason) = reached.then_some(StopReason::Target).or(ended).or(out_of_time) {
        return Ok(Err(reason));
    }
    workspace::clear_stale_checkouts(context.home)?;
    let Ok(setting) = RoundEvidence::of(context, task, standing)? else {
        return Ok(Err(StopReason::Failures));
    };
    let ideas = context.untried_ideas(&standing.attempts);
    let field = setting.field(context, task, standing, &ideas)?;
    let (journal, number) = (context.journal, field.brief.round);

    let lineup = journal.once(&format!("{place}/lineup"), || lineup::choose(&field))?;
    if lineup.plans.is_empty() && lineup.refused.is_empty() {
        return Ok(Err(nothing_left(&field)));
    }
    journal.announce(format!(
        "{}, round {number}: trying {}",
        task.id,
        text::count(lineup.plans.len(), "candidate")
    ));
    let screened =
        in_parallel(&lineup.plans, |index, plan| screen::screen(&field, plan, &format!("{place}/{index}")))?;
    let (mut attempts, mut contenders) = (lineup.refused, Vec::new());
    for candidate in screened {
        attempts.extend(candidate.refused);
        contenders.extend(candidate.contender);
    }
    let mut round = contest::decide(&field, &contenders, place)?;
    attempts.append(&mut round.attempts);
    for attempt in &attempts {
        tracing::info!("  {} {}: {}", attempt.name, attempt.outcome, attempt.reason);
    }
    Ok(Ok(Round { attempts, ..round }))
}

fn nothing_left(field: &RoundContext<'_>) -> StopReason {
    let mut routed = field.task.route.iter().flatten();
    if routed.clone().any(|kind| kind.is_paid()) && field.source.meter.is_spent(field.context.config) {
        StopReason::Budget
    } else if field.standing.guidance.is_stuck() {
        StopReason::Loop
    } else if routed.any(|kind| stop::is_benched(field.brief.attempts, *kind)) {
        StopReason::Failures
    } else {
        StopReason::Exhausted
    }
}

/// The task's findings that no win has fixed, audited again so that their fixes fit the present tree.
fn remaining(context: &RunContext<'_>, task: &Task, standing: &TournamentState) -> Result<Vec<Finding>> {
    let Objective::Findings { findings, .. } = &task.goal.objective else { return Ok(Vec::new()) };
    let files = context.repo.files(standing.tree())?;
    let placed = |finding: &Finding| {
        if standing.wins.is_empty() {
            return Some(finding.clone());
        }
        let now = context.auditor.findings_in(&finding.path, &files.text(&finding.path)?);
        // One that no rule finds came from elsewhere, and stands until a win claims it.
        now.into_iter()
            .find(|found| found.fingerprint == finding.fingerprint)
            .or_else(|| finding.fix.is_none().then(|| finding.clone()))
    };
    Ok(findings
        .iter()
        .filter(|finding| !Win::any_fixes(&standing.wins, finding))
        .filter_map(placed)
        .collect())
}

fn profile(
    context: &RunContext<'_>,
    champion: &CheckedTree,
    benchmark: &Benchmark,
    files: &Files,
) -> Result<Vec<HotFunction>> {
    context.journal.announce(format!("profiling {}", benchmark.name));
    let mut step = context.project.of(benchmark).profile_step(&benchmark.run);
    step.env.insert("ALMA_SEED".into(), rand::random_range(1..1 << 30).to_string());
    let finished = champion.checkout().context("the champion has no checkout")?.sample(&step)?;
    if !finished.succeeded() {
        tracing::warn!(
            "the profiler {}, so proposers work without a profile: {}",
            finished.cause(),
            finished.tail(1)
        );
    }
    Ok(ecosystem::read_profile(&finished, files))
}

impl RoundContext<'_> {
    /// The brief as one proposer gets it: with its lessons, and after a reset without the earlier attempts.
    pub fn brief_for(&self, proposer: ProposerKind) -> Brief<'_> {
        let guidance = &self.standing.guidance;
        let attempts =
            if guidance.order(proposer) == Some(Intervention::Reset) { &[] } else { self.brief.attempts };
        Brief { lessons: guidance.lessons_for(proposer), attempts, ..self.brief.clone() }
    }

    /// A row for the log, with nothing measured yet.
    pub fn attempt(&self, plan: &Plan, outcome: AttemptOutcome, reason: impl Into<String>) -> Attempt {
        Attempt {
            round: self.brief.round,
            goal: self.task.goal.slug.clone(),
            task: self.task.goal.kind(),
            family: plan.family.clone(),
            hypothesis: plan.hypothesis.clone(),
            ..Attempt::new(plan.proposer, plan.name.clone(), outcome, audit::without_secrets(&reason.into()))
        }
    }
}
