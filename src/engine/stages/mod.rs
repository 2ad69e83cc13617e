//! One cycle: intake, audit, plan, and for each goal a tournament and a proposal.

use std::collections::BTreeSet;
use std::time::Instant;

use anyhow::Result;

use super::session::Run;
use super::{examination, generalize, opinions, plan, proposers, publish, supervise};
use crate::audit::{Auditor, Selection, Source};
use crate::config::Config;
use crate::domain::{Attempt, Goal, Outcome, ProposerKind, StopReason, text};
use crate::ecosystem;
use crate::propose::Patches;
use crate::sandbox::Sandbox;
use crate::tournament::{LazyVerifier, RunContext};
use crate::verify::Verifier;

/// The rest of the time is kept for the final proof.
pub const SHARE_FOR_ROUNDS: f64 = 0.85;

pub fn run(run: &Run<'_>, outcome: &mut Outcome) -> Result<()> {
    let (intent, journal) = (&run.intent, &run.journal);
    let source = Source::at(&run.request.repo, &intent.base)?;
    let selection = Selection::resolve(&source, intent.target.as_deref())?;
    run.in_context(&source, |context| {
        let unfit = if intent.skip_fix { None } else { intake(context)? };
        let (mut report, review) = examination::audit(run, context, &source, &selection)?;
        if !intent.benchmarks_only {
            opinions::inspect(context, &selection, &mut report)?;
        }
        (outcome.findings, outcome.health, outcome.warnings) =
            (report.findings.clone(), report.health.clone(), report.warnings.clone());
        outcome.analysis.health_target = intent.config.audit.health_target;
        (outcome.analysis.survey, outcome.analysis.trend) = (report.survey.sentences(), review.trend);
        if !intent.benchmarks_only {
            outcome.analysis.diagnoses =
                examination::diagnose(context, &source, &report.findings, "diagnoses")?;
        }
        report.findings.retain(|finding| !outcome.analysis.disproves(finding));
        if intent.skip_fix || unfit.is_some() {
            outcome.notes.extend(unfit);
            return Ok(());
        }

        let run_plan =
            journal.once("plan", || plan::run_plan(run, context, &report, &selection, review.goals))?;
        outcome.notes.extend(run_plan.notes);
        let mut worked = Vec::new();
        for goal in &run_plan.goals {
            if outcome.proposals.len() >= run.request.most_proposals {
                outcome.notes.push(format!(
                    "{} waits for a later run: no more pull requests may be opened now.",
                    goal.slug
                ));
                continue;
            }
            pursue(run, context, goal, outcome)?;
            worked.push(goal.clone());
        }
        record_unused_patches(run, &worked)?;
        outcome.notes.extend(unused_ideas(context)?);
        outcome.warnings.extend(opinions::outage(context));
        Ok(())
    })
}

/// Sets up the base and takes the baseline. Says why nothing can be proposed, if that is so.
pub fn intake(context: &RunContext<'_>) -> Result<Option<String>> {
    context.journal.once("intake", || {
        let verifier = context.verifier.get()?;
        let commands = [
            ("Setup", &context.project.setup),
            ("Build", &context.project.build),
            ("Test", &context.project.test),
        ];
        let mut baseline: Vec<String> = commands
            .iter()
            .filter_map(|(step, command)| Some(format!("{step}: `{}`", command.as_ref()?)))
            .collect();
        baseline.extend(
            verifier
                .passing_tests()
                .map(|tests| format!("Passing on the base: {}.", text::count(tests, "test"))),
        );
        context.journal.once("baseline", || Ok(baseline))?;
        let unfit = verifier.unfit();
        Ok(unfit.map(|problem| {
            format!(
                "Nothing can be proved: {}.{}",
                problem.message,
                problem.help.map(|help| format!(" To mend it, {help}.")).unwrap_or_default()
            )
        }))
    })
}

fn pursue(run: &Run<'_>, context: &RunContext<'_>, goal: &Goal, outcome: &mut Outcome) -> Result<()> {
    let budget = context.config.of_project(&goal.project).budget;
    let deadline = context.deadline.min(Instant::now() + budget.time().mul_f64(SHARE_FOR_ROUNDS));
    let context = &RunContext { config: &Config { budget, ..context.config.clone() }, deadline, ..*context };
    let (mut settled, goal) = (supervise::settle(context, goal)?, &mut goal.clone());
    generalize::widen(run, context, goal, &mut settled, outcome)?;
    if outcome.proposals.is_empty() || settled.stop == StopReason::Budget {
        outcome.stop_reason = settled.stop;
    }
    outcome.notes.extend(settled.notes.iter().cloned());
    if !settled.wins.is_empty() {
        publish::propose(run, context, goal, &settled, outcome)?;
    }
    Ok(())
}

/// A supplied patch is always answered, also when no goal had a use for it.
fn record_unused_patches(run: &Run<'_>, goals: &[Goal]) -> Result<()> {
    let patches = Patches(run.intent.patches.clone());
    for (name, outcome, reason) in patches.left_out(goals, &run.intent.config.benchmarks) {
        tracing::info!("  {name} {outcome}: {reason}");
        run.journal
            .record(&format!("unused/{name}"), &Attempt::new(ProposerKind::Patch, name, outcome, reason))?;
    }
    Ok(())
}

/// So is an idea.
fn unused_ideas(context: &RunContext<'_>) -> Result<Vec<String>> {
    let untried = context.untried_ideas(&context.journal.store.attempts_of_run(&context.journal.run)?);
    if !untried.is_empty() && !context.proposers.iter().any(|proposer| proposer.kind().is_paid()) {
        return Ok(vec!["An idea needs a model or an agent to write it, and this run has neither.".into()]);
    }
    let why = match context.journal.meter.is_spent(context.config) {
        true => "the budget for models is spent",
        false => "no round was played in which a model or an agent could take it up",
    };
    let note = |idea: &String| format!("The idea \"{}\" was not tried: {why}.", text::clip(idea, 60));
    Ok(untried.iter().map(note).collect())
}

impl Run<'_> {
    /// Lends what tournaments need. Every checkout is gone when this returns.
    pub fn in_context<T>(
        &self,
        source: &Source,
        work: impl FnOnce(&RunContext<'_>) -> Result<T>,
    ) -> Result<T> {
        let Self { host, request, intent, journal, advisor, cancel } = self;
        let (repo, base, config) = (&request.repo, &intent.base, &intent.config);
        let deadline = Instant::now() + config.budget.time().mul_f64(SHARE_FOR_ROUNDS);
        let project = &ecosystem::detect(&repo.files(&repo.tree_of(base)?)?, config);
        let auditor = &Auditor::new(config, source)?
            .cached(&host.home, &request.policy.repository)
            .until(cancel)
            .importing(&intent.sarif, source)?;
        let model = proposers::model(self)?;
        let proposers = &proposers::available(self, project, model.clone())?;
        let sandbox = (host.home.clone(), request.policy.clone(), cancel.clone());
        let subject = (repo.clone(), base.clone(), project.clone(), config.clone());
        let verifier = &LazyVerifier::new(move || {
            let ((home, policy, cancel), (repo, base, project, config)) = (sandbox.clone(), subject.clone());
            Verifier::open(Sandbox::start(&home, policy, cancel)?, repo, base, project, &config)
        });
        let settled: &BTreeSet<String> =
            &request.settled.declined.union(&request.settled.pending).cloned().collect();
        work(&RunContext {
            home: &host.home,
            repo,
            base,
            project,
            config,
            auditor,
            verifier,
            proposers,
            model: model.as_deref(),
            ideas: &intent.ideas,
            settled,
            journal,
            advisor,
            cancel,
            deadline,
        })
    }
}
