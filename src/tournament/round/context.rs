//! What a round works from: its starting tree, and the evidence gathered before anyone plans.

use anyhow::{Context, Result};

use crate::audit;
use crate::config::Benchmark;
use crate::domain::{Attempt, AttemptOutcome, Finding, GateResult, Intervention, ProposerKind};
use crate::execute::{self, HotFunction};
use crate::git::Files;
use crate::propose::{Brief, EvidenceKind, Plan, ProposerContext};
use crate::tournament::{RunContext, Task, TournamentState, Win};
use crate::verify::{CheckedTree, Verifier};

pub struct RoundContext<'a> {
    pub context: &'a RunContext<'a>,
    pub task: &'a Task,
    pub state: &'a TournamentState,
    pub verifier: &'a Verifier,
    pub current_best: &'a CheckedTree,
    pub source: ProposerContext<'a>,
    pub brief: Brief<'a>,
}

impl RoundContext<'_> {
    /// The brief as one proposer gets it: with its lessons, and after a reset without the earlier attempts.
    pub fn brief_for(&self, proposer: ProposerKind) -> Brief<'_> {
        let guidance = &self.state.guidance;
        let attempts = if guidance.intervention(proposer) == Some(Intervention::Reset) {
            &[]
        } else {
            self.brief.attempts
        };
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

    /// The round's starting tree with these wins on top, through the gates.
    pub fn check(&self, wins: &[Win]) -> Result<CheckedTree> {
        self.context.check(&self.task.goal, &[&self.state.wins, wins].concat())
    }
}

/// What a round learns of its starting tree before anyone plans.
pub struct RoundEvidence<'a> {
    is_off_limits: Box<dyn Fn(&str) -> bool + Sync + 'a>,
    current_best: CheckedTree,
    files: Files,
    findings: Vec<Finding>,
    profile: Vec<HotFunction>,
}

impl<'s> RoundEvidence<'s> {
    /// Fails with a gate when the wins so far no longer pass.
    pub fn of(
        context: &RunContext<'s>,
        task: &Task,
        state: &TournamentState,
    ) -> Result<Result<Self, GateResult>> {
        let current_best = context.check(&task.goal, &state.wins)?;
        if let Some(gate) = current_best.refusal() {
            return Ok(Err(gate.clone()));
        }
        let files = context.repo.files(state.tree())?;
        let reads_profiles = |kind: &ProposerKind| {
            context.proposer(*kind).is_some_and(|proposer| proposer.needs().contains(&EvidenceKind::Profile))
        };
        let profile =
            match context.benchmark(&task.goal).filter(|_| task.route.iter().flatten().any(reads_profiles)) {
                Some(benchmark) => {
                    let name = format!("{}/profile/{}", task.id, state.tree());
                    context.journal.once(&name, || profile(context, &current_best, benchmark, &files))?
                }
                None => Vec::new(),
            };
        let verifier = context.verifier.get()?;
        let is_off_limits = Box::new(move |path: &str| verifier.is_off_limits(path));
        Ok(Ok(Self {
            is_off_limits,
            findings: remaining(context, task, state)?,
            current_best,
            files,
            profile,
        }))
    }

    pub fn round<'a>(
        &'a self,
        context: &'a RunContext<'a>,
        task: &'a Task,
        state: &'a TournamentState,
        ideas: &'a [String],
    ) -> Result<RoundContext<'a>> {
        let Self { is_off_limits, current_best, files, findings, profile } = self;
        let RunContext { repo, project, config, auditor, cancel, journal, .. } = *context;
        let checkout = current_best.checkout().context("the best tree has no checkout")?;
        let source = ProposerContext {
            repo,
            tree: state.tree(),
            files,
            checkout,
            project,
            config,
            auditor,
            is_off_limits: &**is_off_limits,
            cancel,
            meter: &journal.meter,
        };
        let (goal, round, attempts) = (&task.goal, state.rounds + 1, &state.attempts);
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
            state,
            verifier: context.verifier.get()?,
            current_best,
            source,
            brief,
        })
    }
}

/// The task's findings that no win has fixed, audited again so that their fixes fit the present tree.
pub fn remaining(context: &RunContext<'_>, task: &Task, state: &TournamentState) -> Result<Vec<Finding>> {
    let findings = task.goal.objective.findings();
    let files = context.repo.files(state.tree())?;
    let placed = |finding: &Finding| {
        if state.wins.is_empty() {
            return Some(finding.clone());
        }
        let now = context.auditor.findings_in(&finding.path, &files.text(&finding.path)?);
        // One that no rule finds came from elsewhere, and stands until a win claims it.
        now.into_iter()
            .find(|found| found.fingerprint == finding.fingerprint)
            .or_else(|| finding.fix.is_none().then(|| finding.clone()))
    };
    Ok(findings.iter().filter(|finding| !Win::any_fixes(&state.wins, finding)).filter_map(placed).collect())
}

fn profile(
    context: &RunContext<'_>,
    current_best: &CheckedTree,
    benchmark: &Benchmark,
    files: &Files,
) -> Result<Vec<HotFunction>> {
    context.journal.announce(format!("profiling {}", benchmark.name));
    let mut step = context.project.of(benchmark).profile_step(&benchmark.run);
    step.env.insert("ALMA_SEED".into(), rand::random_range(1..1 << 30).to_string());
    let finished = current_best.checkout().context("the best tree has no checkout")?.sample(&step)?;
    if !finished.succeeded() {
        tracing::warn!(
            "the profiler {}, so proposers work without a profile: {}",
            finished.cause(),
            finished.tail(1)
        );
    }
    Ok(execute::read_profile(&finished, files))
}
