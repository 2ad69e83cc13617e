//! The stages of a run, in order: intake, audit, plan, and for each goal a tournament and a proposal.

pub mod audit;
mod generalize;
mod growth;
mod ideas;
mod lessons;
pub mod maintenance;
mod model_audit;
mod plan;
mod prepare;
pub mod publish;
mod tasks;
pub mod work;

use std::time::Instant;

use anyhow::Result;

use super::run::{Run, SHARE_FOR_ROUNDS};
use crate::audit::{AuditSource, FileSelection};
use crate::config::Config;
use crate::domain::{Dimension, Goal, Health, Outcome, Problem, StopReason, Warning};

use crate::tournament::RunContext;

/// The most that health can be where the tests can prove nothing.
const UNFIT_HEALTH: f64 = 0.4;

pub fn run(run: &Run<'_>, outcome: &mut Outcome) -> Result<()> {
    let (intent, journal) = (&run.intent, &run.journal);
    let source = AuditSource::at(&run.request.repo, &intent.base)?;
    let selection = FileSelection::resolve(&source, intent.target.as_deref())?;
    run.in_context(&source, |context| {
        let unfit = if intent.skip_fix { None } else { intake(context)? };
        let (mut report, review) = audit::audit(run, context, &source, &selection)?;
        if !intent.benchmarks_only {
            model_audit::inspect(context, &selection, &mut report)?;
        }
        (outcome.findings, outcome.health, outcome.warnings) =
            (report.findings.clone(), report.health.clone(), report.warnings.clone());
        outcome.analysis.health_target = intent.config.audit.health_target;
        (outcome.analysis.survey, outcome.analysis.trend) = (report.survey.sentences(), review.trend);
        if !intent.benchmarks_only {
            outcome.analysis.diagnoses = audit::diagnose(context, &source, &report.findings, "diagnoses")?;
        }
        report.findings.retain(|finding| !outcome.analysis.disproves(finding));
        // Whoever asks about security must not take "nothing to propose" for "no vulnerable package".
        let is_asked = intent.config.dimensions.contains(&Dimension::Security);
        let gaps = outcome.warnings.iter().filter(|it| is_asked && it.code == Warning::NOT_LOOKED_UP);
        outcome.notes.extend(gaps.map(|it| format!("Note that {}.", it.message)));
        let ceiling = if unfit.is_some() { Some(UNFIT_HEALTH) } else { Health::ceiling(&report.findings) };
        outcome.health = outcome.health.clone().scaled_to(ceiling);
        if intent.skip_fix || unfit.is_some() {
            outcome.notes.extend(unfit);
            return Ok(());
        }

        let slow = growth::search(run, context, &selection, outcome)?;
        outcome.health = outcome.health.clone().scaled_to(Health::ceiling(&outcome.findings));
        let run_plan =
            journal.once("plan", || plan::run_plan(run, context, &report, &selection, review.goals))?;
        outcome.notes.extend(run_plan.notes);
        let mut worked = Vec::new();
        let mut work_on = |goals: Vec<Goal>| -> Result<()> {
            for goal in goals {
                if !growth::waits(&goal, outcome) && run.has_room_for(&goal.slug, outcome) {
                    pursue(run, context, &goal, outcome)?;
                    worked.push(goal);
                }
            }
            Ok(())
        };
        // What the user asked for goes first.
        let takes_ideas = |goal: &Goal| !context.ideas_for(goal).is_empty();
        let (first, rest): (Vec<Goal>, Vec<Goal>) =
            slow.into_iter().chain(run_plan.goals).partition(takes_ideas);
        work_on(first)?;
        work_on(ideas::goals(run, context, &selection)?)?;
        work_on(rest)?;
        for attempt in context.proposers.values().flat_map(|it| it.unused(&worked, &intent.config.benchmarks))
        {
            tracing::info!("  {} {}: {}", attempt.name, attempt.outcome, attempt.reason);
            journal.record(&format!("unused/{}", attempt.name), &attempt)?;
        }
        outcome.notes.extend(ideas::answers(run, context)?);
        outcome.warnings.extend(model_audit::outage(context));
        Ok(())
    })
}

/// Sets up the base and takes the baseline. Says why nothing can be proposed, if that is so.
pub fn intake(context: &RunContext<'_>) -> Result<Option<String>> {
    context.journal.once("intake", || {
        let verifier = context.verifier()?;
        context.journal.once("baseline", || Ok(verifier.baseline_lines()))?;
        Ok(verifier.unfit().map(|Problem { message, help, .. }| {
            let help = help.map(|help| format!(" To fix it, {help}.")).unwrap_or_default();
            format!("{} {}.{help}", Outcome::UNPROVABLE, message.trim_end_matches('.'))
        }))
    })
}

fn pursue(run: &Run<'_>, context: &RunContext<'_>, goal: &Goal, outcome: &mut Outcome) -> Result<()> {
    let budget = context.config.of_project(&goal.project).budget;
    let deadline = context.deadline.min(Instant::now() + budget.time().mul_f64(SHARE_FOR_ROUNDS));
    let context = &RunContext { config: &Config { budget, ..context.config.clone() }, deadline, ..*context };
    let (mut won, goal) = (work::work_on(context, goal)?, &mut goal.clone());
    generalize::widen(run, context, goal, &mut won, outcome)?;
    if outcome.proposals.is_empty() || won.stop == StopReason::Budget {
        outcome.stop_reason = won.stop;
    }
    outcome.notes.extend(won.notes.iter().cloned());
    if !won.wins.is_empty() {
        publish::propose(run, context, goal, &won, outcome)?;
    }
    Ok(())
}
