//! One round: research, plan, review, build and test side by side, then rank and confirm.

use std::time::Instant;

use anyhow::{Context, Result};

use super::standing::{Round, Standing, Win};
use super::{Arena, Task, contest, in_parallel, lineup, screen, stop};
use crate::audit;
use crate::config::Benchmark;
use crate::domain::{
    Aim, Attempt, AttemptOutcome, Finding, Gate, Intervention, ProposerKind, StopReason, text,
};
use crate::ecosystem::{self, HotFunction};
use crate::proof::{Entry, Lab};
use crate::propose::{Brief, Desk, Plan};
use crate::workspace::{self, Files};

/// Everything that a round's parts work from.
pub struct Field<'a> {
    pub arena: &'a Arena<'a>,
    pub task: &'a Task,
    pub standing: &'a Standing,
    pub lab: &'a Lab,
    pub champion: &'a Entry,
    pub desk: Desk<'a>,
    pub brief: Brief<'a>,
}

/// What a round learns of its starting tree before anyone plans.
pub struct Setting<'a> {
    is_off_limits: Box<dyn Fn(&str) -> bool + Sync + 'a>,
    champion: Entry,
    files: Files,
    findings: Vec<Finding>,
    profile: Vec<HotFunction>,
}

impl<'s> Setting<'s> {
    /// Fails with a gate when the wins so far no longer pass.
    pub fn of(arena: &Arena<'s>, task: &Task, standing: &Standing) -> Result<Result<Self, Gate>> {
        let champion = arena.entry(&task.goal, &standing.wins)?;
        if let Some(gate) = champion.refusal() {
            return Ok(Err(gate.clone()));
        }
        let files = arena.repo.files(standing.tree())?;
        let reads_profiles = |kind: &ProposerKind| kind.is_paid() || *kind == ProposerKind::Rules;
        let profile =
            match arena.benchmark(&task.goal).filter(|_| task.route.iter().flatten().any(reads_profiles)) {
                Some(benchmark) => {
                    let name = format!("{}/profile/{}", task.id, standing.tree());
                    arena.journal.once(&name, || profile(arena, &champion, benchmark, &files))?
                }
                None => Vec::new(),
            };
        let lab = arena.lab.get()?;
        let is_off_limits = Box::new(move |path: &str| lab.is_off_limits(path));
        Ok(Ok(Self { is_off_limits, findings: remaining(arena, task, standing)?, champion, files, profile }))
    }

    pub fn field<'a>(
        &'a self,
        arena: &'a Arena<'a>,
        task: &'a Task,
        standing: &'a Standing,
        ideas: &'a [String],
    ) -> Result<Field<'a>> {
        let Self { is_off_limits, champion, files, findings, profile } = self;
        let Arena { repo, project, config, auditor, cancel, journal, .. } = *arena;
        let checkout = champion.checkout().context("the champion has no checkout")?;
        let desk = Desk {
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
            benchmark: arena.benchmark(goal),
            findings,
            profile,
            ideas,
            lessons: &[],
            attempts,
        };
        Ok(Field { arena, task, standing, lab: arena.lab.get()?, champion, desk, brief })
    }
}

/// Plays the next round, or says why there is none. `place` names it in the journal.
pub fn play(
    arena: &Arena<'_>,
    task: &Task,
    standing: &Standing,
    place: &str,
) -> Result<Result<Round, StopReason>> {
    let reached = match (&task.goal.aim, arena.benchmark(&task.goal)) {
        (_, Some(benchmark)) => stop::has_reached(benchmark, standing.gain(), standing.value(benchmark)),
        (Aim::Findings { .. }, _) => remaining(arena, task, standing)?.is_empty(),
        _ => standing.confirmed > 0,
    };
    let out_of_time = (Instant::now() >= arena.deadline).then_some(StopReason::Budget);
    let ended = stop::reason(&standing.attempts, standing.rounds, &arena.config.budget, &standing.guidance);
    if let Some(reason) = reached.then_some(StopReason::Target).or(ended).or(out_of_time) {
        return Ok(Err(reason));
    }
    workspace::clear_stale_checkouts(arena.home)?;
    let Ok(setting) = Setting::of(arena, task, standing)? else { return Ok(Err(StopReason::Failures)) };
    let ideas = arena.untried_ideas(&standing.attempts);
    let field = setting.field(arena, task, standing, &ideas)?;
    let (journal, number) = (arena.journal, field.brief.round);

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

fn nothing_left(field: &Field<'_>) -> StopReason {
    let mut routed = field.task.route.iter().flatten();
    if routed.clone().any(|kind| kind.is_paid()) && field.desk.meter.is_spent(field.arena.config) {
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
fn remaining(arena: &Arena<'_>, task: &Task, standing: &Standing) -> Result<Vec<Finding>> {
    let Aim::Findings { findings, .. } = &task.goal.aim else { return Ok(Vec::new()) };
    let files = arena.repo.files(standing.tree())?;
    let placed = |finding: &Finding| {
        if standing.wins.is_empty() {
            return Some(finding.clone());
        }
        let now = arena.auditor.findings_in(&finding.path, &files.text(&finding.path)?);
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
    arena: &Arena<'_>,
    champion: &Entry,
    benchmark: &Benchmark,
    files: &Files,
) -> Result<Vec<HotFunction>> {
    arena.journal.announce(format!("profiling {}", benchmark.name));
    let mut step = arena.project.of(benchmark).profile_step(&benchmark.run);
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

impl Field<'_> {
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
