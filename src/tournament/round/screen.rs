//! Takes one plan as far as it gets alone: written, checked by the critic, and through the gates.

use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::candidate::{PassedCandidate, attempt_of, wins_of};
use super::context::RoundContext;
use crate::audit;
use crate::domain::{Attempt, AttemptOutcome, Finding, Problem, ProposerKind, Safety, Usage};
use crate::learn::{LESSON_GATE, REVIEW_GATE};
use crate::propose::model::review_patch;
use crate::propose::{Draft, ModelSession, Plan, ProposerContext, UsageMeter};
use crate::tournament::Win;
use crate::tournament::state::with_diffs;
use crate::verify::CheckedTree;

const MAX_REPAIRS: usize = 2;

#[derive(Default, Serialize, Deserialize)]
pub struct Screened {
    #[serde(with = "with_diffs")]
    pub refused: Vec<Attempt>,
    #[serde(rename = "contender")]
    pub candidate: Option<PassedCandidate>,
}

pub fn screen(round: &RoundContext<'_>, plan: &Plan, place: &str) -> Result<Screened> {
    round.context.journal.once(place, || {
        let mut screened = Screened::default();
        let mut refusal: Option<(Draft, String)> = None;
        for repair in 0..=MAX_REPAIRS {
            let started = Instant::now();
            let (written, usage) = round
                .context
                .journal
                .once(&format!("{place}/draft/{repair}"), || write(round, plan, refusal.as_ref()))?;
            let name =
                if repair == 0 { plan.name.clone() } else { format!("{}, repair {repair}", plan.name) };
            let mut screening = Screening {
                round,
                plan: Plan { name, ..plan.clone() },
                usage,
                started,
                screened: &mut screened,
            };
            refusal = match written {
                Ok(Some(Draft::Fixes(fixes))) => screening.fixes(fixes).map(|()| None)?,
                Ok(Some(draft)) => screening.whole(&draft)?.map(|failure| (draft, failure)),
                Ok(None) => None,
                Err(fault) => screening.refuse(&[], AttemptOutcome::Failed, None, fault).map(|()| None)?,
            };
            if refusal.is_none() || round.source.meter.is_spent(round.context.config) {
                break;
            }
        }
        Ok(screened)
    })
}

/// A first draft or a repair, or why the proposer has none.
fn write(
    round: &RoundContext<'_>,
    plan: &Plan,
    refusal: Option<&(Draft, String)>,
) -> Result<(Result<Option<Draft>, String>, Usage)> {
    let meter = UsageMeter::within(round.source.meter);
    let source = ProposerContext { meter: &meter, ..round.source };
    let written = match (round.context.proposer(plan.proposer), refusal) {
        (Some(proposer), None) => proposer.write(&source, &round.brief_for(plan.proposer), plan).map(Some),
        (Some(proposer), Some((draft, failure))) => {
            proposer.repair(&source, &round.brief_for(plan.proposer), plan, draft, failure)
        }
        (None, _) => Err(anyhow::anyhow!("the {} proposer is no longer available", plan.proposer)),
    };
    match written {
        Err(error) if Problem::is_interruption(&error) => Err(error),
        written => Ok((written.map_err(|error| format!("{error:#}")), meter.used())),
    }
}

struct Screening<'a> {
    round: &'a RoundContext<'a>,
    plan: Plan,
    usage: Usage,
    started: Instant,
    screened: &'a mut Screened,
}

impl Screening<'_> {
    /// Checks a draft that stands or falls whole. Returns what a repair would need to know.
    fn whole(&mut self, draft: &Draft) -> Result<Option<String>> {
        let wins = wins_of(self.round, &self.plan, draft)?;
        let Some(last) = wins.last() else {
            return self
                .refuse(&wins, AttemptOutcome::Failed, None, "it changed nothing".into())
                .map(|()| None);
        };
        let repeats =
            self.round.brief.attempts.iter().find(|attempt| attempt.tree.as_ref() == Some(&last.after));
        let veto = match repeats {
            Some(earlier) => {
                Some(format!("it is the same patch as {} in round {}", earlier.name, earlier.round))
            }
            None => {
                let (repo, settled) = (self.round.context.repo, self.round.context.settled);
                let edited = repo.patch_between(&last.before, &last.after)?;
                let is_settled = |print: &String| edited.keys().any(|path| settled.has(print, Some(path)));
                last.fingerprints.iter().any(is_settled).then(|| SETTLED.to_owned())
            }
        };
        if let Some(veto) = veto {
            return self
                .refuse(&wins, AttemptOutcome::Rejected, None, format!("the critic vetoed it: {veto}"))
                .map(|()| None);
        }
        let diff = self.round.source.repo.unified_diff(&last.before, &last.after)?;
        if !self.plan.requested
            && let Some(objection) = self.round.context.advisor.objection_to_patch(
                self.plan.proposer,
                &self.round.task.goal.slug,
                &diff,
            )?
        {
            let reason = format!("the critic vetoed it: {objection}");
            return self.refuse(&wins, AttemptOutcome::Rejected, Some(LESSON_GATE), reason).map(|()| None);
        }
        let checked = self.round.check(&wins)?;
        let Some(gate) = checked.refusal() else {
            if let Some((objection, detail)) = self.objection(draft)? {
                let reason = format!("the model's review objects: {objection}");
                self.refuse(&wins, AttemptOutcome::Rejected, Some(REVIEW_GATE), reason)?;
                return Ok(Some(format!("A reviewer objects to this line:\n{detail}")));
            }
            self.accept(wins, Some(checked));
            return Ok(None);
        };
        self.refuse(&wins, AttemptOutcome::Rejected, Some(&gate.name), gate.refusal())?;
        Ok(Some(audit::without_secrets(&format!("{}\n{}", gate.refusal(), checked.log))))
    }

    /// What the model finds wrong with a model's or an agent's patch.
    fn objection(&mut self, draft: &Draft) -> Result<Option<(String, String)>> {
        let reviewer = self.round.context.model.filter(|_| self.plan.proposer.is_paid());
        let (Some(model), Draft::Edit(edit)) = (reviewer, draft) else { return Ok(None) };
        let (objection, usage) = self.round.context.journal.once(&format!("review/{}", edit.tree), || {
            let meter = UsageMeter::within(self.round.source.meter);
            let source = ProposerContext { meter: &meter, ..self.round.source };
            Ok((
                review_patch(
                    &ModelSession::at(model, &source),
                    &source,
                    &self.round.brief_for(ProposerKind::Model),
                    edit,
                )?,
                meter.used(),
            ))
        })?;
        self.usage += usage;
        Ok(objection)
    }

    /// Checks a batch of fixes, and keeps those that are not at fault.
    fn fixes(&mut self, fixes: Vec<Finding>) -> Result<()> {
        let round = self.round;
        let is_risky =
            |finding: &&Finding| finding.fix.as_ref().is_some_and(|fix| fix.safety == Safety::Risky);
        let line = |finding: &Finding| (finding.path.clone(), finding.line);
        let risky: Vec<(String, u32)> = fixes.iter().filter(is_risky).map(line).collect();
        let unrun =
            if risky.is_empty() { None } else { round.verifier.lines_not_run(round.current_best, &risky)? }
                .unwrap_or_default();
        let mut open = Vec::new();
        for finding in fixes {
            if round.context.settled.covers(&finding) {
                self.refuse_fix(&finding, None, format!("the critic vetoed it: {SETTLED}"))?;
            } else if is_risky(&&finding) && unrun.contains(&line(&finding)) {
                self.refuse_fix(
                    &finding,
                    Some("exercised"),
                    "no test runs this line, so the fix stays a suggestion".into(),
                )?;
            } else {
                open.push(finding);
            }
        }
        let mut kept = Vec::new();
        let passed = self.bisect(&mut kept, &open)?;
        let wins = wins_of(round, &self.plan, &Draft::Fixes(kept.clone()))?;
        if !self.screened.refused.is_empty() {
            self.plan.name = Draft::name_of(&kept);
        }
        match (wins.is_empty(), self.screened.refused.is_empty()) {
            (false, _) => self.accept(wins, passed),
            (true, true) => self.refuse(&[], AttemptOutcome::Failed, None, "it changed nothing".into())?,
            (true, false) => {}
        }
        Ok(())
    }

    /// Adds to `kept` each of `untried` that passes together with it. Returns the last checked that passed.
    fn bisect(&mut self, kept: &mut Vec<Finding>, untried: &[Finding]) -> Result<Option<CheckedTree>> {
        if untried.is_empty() {
            return Ok(None);
        }
        let together = [kept.as_slice(), untried].concat();
        let checked = self.round.check(&wins_of(self.round, &self.plan, &Draft::Fixes(together.clone()))?)?;
        let Some(gate) = checked.refusal() else {
            *kept = together;
            return Ok(Some(checked));
        };
        if untried.len() > 1 && Instant::now() < self.round.context.deadline {
            let (first, second) = untried.split_at(untried.len() / 2);
            let passed = self.bisect(kept, first)?;
            return Ok(self.bisect(kept, second)?.or(passed));
        }
        let caveat = if untried.len() > 1 { ", and no time was left to find the fix at fault" } else { "" };
        for finding in untried {
            self.refuse_fix(finding, Some(&gate.name), format!("{}{caveat}", gate.refusal()))?;
        }
        Ok(None)
    }

    fn accept(&mut self, wins: Vec<Win>, checked: Option<CheckedTree>) {
        self.screened.candidate = Some(PassedCandidate { _checked: checked, ..self.candidate(wins) });
    }

    fn candidate(&self, wins: Vec<Win>) -> PassedCandidate {
        PassedCandidate {
            plan: self.plan.clone(),
            wins,
            usage: self.usage,
            seconds: self.started.elapsed().as_secs_f64(),
            _checked: None,
        }
    }

    fn refuse(
        &mut self,
        wins: &[Win],
        outcome: AttemptOutcome,
        gate: Option<&str>,
        reason: String,
    ) -> Result<()> {
        let attempt = attempt_of(self.round, &self.candidate(wins.to_vec()), outcome, reason)?;
        self.screened.refused.push(Attempt { gate: gate.map(str::to_owned), ..attempt });
        Ok(())
    }

    fn refuse_fix(&mut self, finding: &Finding, gate: Option<&str>, reason: String) -> Result<()> {
        let alone = vec![finding.clone()];
        let plan = Plan { name: Draft::name_of(&alone), family: finding.rule.clone(), ..self.plan.clone() };
        let wins = wins_of(self.round, &plan, &Draft::Fixes(alone))?;
        let attempt = attempt_of(
            self.round,
            &PassedCandidate { plan, ..self.candidate(wins) },
            AttemptOutcome::Rejected,
            reason,
        )?;
        self.screened.refused.push(Attempt {
            gate: gate.map(str::to_owned),
            fingerprints: vec![finding.fingerprint.clone()],
            ..attempt
        });
        Ok(())
    }
}

const SETTLED: &str = "this change was declined before, or waits in an open pull request";
