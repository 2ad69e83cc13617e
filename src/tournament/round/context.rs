//! What a round works from: its starting tree, and the evidence gathered before anyone plans.

use anyhow::{Context, Result};

use super::idea;
use crate::domain::{
    Attempt, AttemptOutcome, ChangeInfo, Finding, GateResult, Intervention, ProposerKind, Safety, TreeId,
    Usage, secrets,
};
use crate::propose::{Brief, EvidenceKind, Plan, ProposerContext, UsageMeter};
use crate::sandbox::Isolation;
use crate::tournament::{RunContext, Task, TournamentState, Win};
use crate::verify::{CheckedTree, TestScope, Verifier};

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
    /// Gathers the evidence, and lends it to `work`. The inner error is a gate that the wins so far no longer pass.
    pub fn enter<T>(
        context: &RunContext<'_>,
        task: &Task,
        state: &TournamentState,
        ideas: &[String],
        work: impl FnOnce(&RoundContext<'_>) -> Result<T>,
    ) -> Result<Result<T, GateResult>> {
        let RunContext { repo, config, auditor, cancel, journal, deadline, .. } = *context;
        let (goal, tree, verifier) = (&task.goal, state.tree(), &*context.verifier()?);
        let current_best = &context.check(goal, &state.wins)?;
        if let Some(gate) = current_best.refusal() {
            return Ok(Err(gate.clone()));
        }
        let benchmark = context.benchmark(goal);
        let mut routed = task.route.iter().flatten().filter_map(|kind| context.proposers.get(kind));
        let profile =
            &match benchmark.filter(|_| routed.any(|it| it.needs().contains(&EvidenceKind::Profile))) {
                Some(benchmark) => journal.once(&format!("{}/profile/{tree}", task.id), || {
                    journal.announce(format!("profiling {}", benchmark.name));
                    verifier.profile(current_best, benchmark)
                })?,
                None => Vec::new(),
            };
        let refusal_of = |after: &TreeId| -> Result<Option<String>> {
            let info =
                ChangeInfo { proposer: ProposerKind::Model, safety: Safety::Risky, ..ChangeInfo::default() };
            let win = Win { before: tree.clone(), after: after.clone(), info };
            let checked =
                context.check_within(TestScope::Reaching, goal, &[state.wins.clone(), vec![win]].concat())?;
            Ok(checked.refusal().map(|gate| format!("{}\n{}", gate.refusal(), checked.log)))
        };
        let source = ProposerContext {
            repo,
            tree,
            files: &repo.files(tree)?,
            checkout: current_best.checkout().context("the best tree has no checkout")?,
            is_sandboxed: verifier.runner().sandbox.policy().isolation != Isolation::None,
            project: &verifier.runner().project,
            config,
            auditor,
            is_off_limits: &|path| verifier.is_off_limits(path),
            recordings: &|| verifier.recordings(),
            refusal_of: &refusal_of,
            cancel,
            deadline,
            meter: &journal.meter,
        };
        let (round, attempts, findings) =
            (state.rounds + 1, &state.attempts, &remaining(context, task, state)?);
        let named = &idea::named_code(ideas, source.files);
        let brief = Brief {
            goal,
            round,
            benchmark,
            findings,
            profile,
            ideas,
            named,
            lessons: &[],
            attempts,
            refused: None,
        };
        work(&RoundContext { context, task, state, verifier, current_best, source, brief }).map(Ok)
    }

    /// Lends the source with a meter of its own, and says what the work cost.
    pub fn metered<T>(&self, work: impl FnOnce(&ProposerContext<'_>) -> T) -> (T, Usage) {
        let meter = UsageMeter::within(self.source.meter);
        (work(&ProposerContext { meter: &meter, ..self.source }), meter.used())
    }

    /// The brief as one proposer gets it: with its lessons, and after a reset without the earlier attempts.
    pub fn brief_for(&self, proposer: ProposerKind) -> Brief<'_> {
        let guidance = &self.state.guidance;
        let is_reset = guidance.intervention(proposer) == Some(Intervention::Reset);
        let attempts = if is_reset { &[] } else { self.brief.attempts };
        Brief { lessons: guidance.lessons_for(proposer), attempts, ..self.brief.clone() }
    }

    /// A row for the log, with nothing measured yet.
    pub fn attempt(&self, plan: &Plan, outcome: AttemptOutcome, reason: &str) -> Attempt {
        Attempt {
            round: self.brief.round,
            goal: self.task.goal.slug.clone(),
            task: self.task.goal.kind(),
            family: plan.family.clone(),
            hypothesis: plan.hypothesis.clone(),
            ..Attempt::new(plan.proposer, plan.name.clone(), outcome, secrets::without_secrets(reason))
        }
    }

    /// The round's starting tree with these wins on top, through the gates.
    pub fn check(&self, scope: TestScope, wins: &[Win]) -> Result<CheckedTree> {
        self.context.check_within(scope, &self.task.goal, &[&self.state.wins, wins].concat())
    }

    /// See [`Verifier::refusal_by`].
    pub fn refusal_by(&self, gate: &str, wins: &[Win]) -> Result<Option<GateResult>> {
        let Some(last) = wins.last() else { return Ok(None) };
        let options = self.context.options(&self.task.goal, &[&self.state.wins, wins].concat())?;
        self.verifier.refusal_by(gate, &last.after, &options)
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
        let now = context.auditor.all_in(&finding.path, &files.text(&finding.path)?);
        // One that no rule finds came from elsewhere, and stands until a win claims it.
        let found = now.into_iter().find(|found| found.fingerprint == finding.fingerprint);
        // What was seen across files still holds.
        let found = found.map(|found| {
            let fix = found.fix.filter(|_| finding.fixable);
            Finding { line: found.line, fixable: fix.is_some(), fix, ..finding.clone() }
        });
        found.or_else(|| finding.fix.is_none().then(|| finding.clone()))
    };
    Ok(findings.iter().filter(|finding| !Win::any_fixes(&state.wins, finding)).filter_map(placed).collect())
}
