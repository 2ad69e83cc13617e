//! Takes one plan as far as it gets alone: written, checked by the critic, and through the gates.

use std::time::Instant;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::candidate::{PassedCandidate, wins_of};
use super::context::RoundContext;
use super::{idea, regression};
use crate::domain::{
    Attempt, AttemptOutcome, Dimension, Finding, GateResult, Problem, ProposerKind, Safety, Usage, secrets,
};
use crate::learn::{LESSON_GATE, REVIEW_GATE};
use crate::propose::model::review_patch;
use crate::propose::{Brief, Draft, Edit, Plan};
use crate::tournament::state::with_diffs;
use crate::tournament::{RunContext, Win};
use crate::verify::{CheckedTree, TestScope};

const MAX_REPAIRS: usize = 2;

type RefusalOf<'a> = dyn Fn(&[Finding]) -> Result<Option<GateResult>> + 'a;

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
        let mut refusal: Option<(Edit, String)> = None;
        for repair in 0..=MAX_REPAIRS {
            let (started, place) = (Instant::now(), format!("{place}/draft/{repair}"));
            let (written, usage) = round.context.journal.once(&place, || write(round, plan, &refusal))?;
            let name =
                if repair == 0 { plan.name.clone() } else { format!("{}, repair {repair}", plan.name) };
            let plan = Plan { name, ..plan.clone() };
            let mut screening = Screening { round, plan, usage, started, screened: &mut screened };
            refusal = None;
            match written {
                Ok(Some(Draft::Fixes(fixes))) => screening.fixes(fixes)?,
                Ok(Some(Draft::Edit(edit))) => {
                    refusal = screening.whole(&edit)?.map(|failure| (edit, failure))
                }
                Ok(None) => {}
                Err(fault) => screening.fail(&fault)?,
            }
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
    refusal: &Option<(Edit, String)>,
) -> Result<(Result<Option<Draft>, String>, Usage)> {
    let brief = &Brief { refused: refusal.as_ref(), ..round.brief_for(plan.proposer) };
    let (written, usage) = round.metered(|source| match round.context.proposers.get(&plan.proposer) {
        Some(proposer) if refusal.is_some() => proposer.repair(source, brief, plan),
        Some(proposer) => proposer.write(source, brief, plan).map(Some),
        None => bail!("the {} proposer is no longer available", plan.proposer),
    });
    Ok((Problem::unless_interrupted(written)?.map_err(|error| format!("{error:#}")), usage))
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
    fn whole(&mut self, edit: &Edit) -> Result<Option<String>> {
        let wins = wins_of(self.round, &self.plan, &Draft::Edit(edit.clone()))?;
        let Some(last) = wins.last() else { return self.fail("it changed nothing").map(|()| None) };
        if let Some((gate, veto)) = self.veto(last)? {
            return self.reject(wins, gate, &format!("the critic vetoed it: {veto}")).map(|()| None);
        }
        if let Some(named) = self.untouched(last)? {
            let reason = format!("it leaves {named} untouched, which the idea is about");
            self.reject(wins, None, &reason)?;
            return Ok(Some(reason));
        }
        let checked = self.round.check(TestScope::Reaching, &wins)?;
        if let Some(gate) = checked.refusal() {
            self.reject(wins, Some(&gate.name), &gate.refusal())?;
            return Ok(Some(secrets::without_secrets(&format!("{}\n{}", gate.refusal(), checked.log))));
        }
        if let Some((objection, detail)) = self.objection(edit)? {
            self.reject(wins, Some(REVIEW_GATE), &format!("the model's review objects: {objection}"))?;
            return Ok(Some(format!("A reviewer objects to this line:\n{detail}")));
        }
        self.accept(wins, Some(checked));
        Ok(None)
    }

    /// Why the critic will not have it built, with the gate that the log is to name.
    fn veto(&self, win: &Win) -> Result<Option<(Option<&'static str>, String)>> {
        let RunContext { repo, settled, advisor, .. } = self.round.context;
        let Brief { goal, attempts, .. } = self.round.brief;
        if let Some(Attempt { name, round, .. }) =
            attempts.iter().find(|it| it.tree.as_ref() == Some(&win.after))
        {
            return Ok(Some((None, format!("it is the same patch as {name} in round {round}"))));
        }
        let edited = repo.patch_between(&win.before, &win.after)?;
        if win.info.fingerprints.iter().any(|print| edited.keys().any(|path| settled.has(print, Some(path))))
        {
            return Ok(Some((None, SETTLED.into())));
        } else if self.plan.requested {
            return Ok(None);
        }
        let diff = repo.unified_diff(&win.before, &win.after)?;
        Ok(advisor
            .objection_to_patch(self.plan.proposer, &goal.slug, &diff)?
            .map(|why| (Some(LESSON_GATE), why)))
    }

    /// What an idea names and its patch ignores. Such a patch could win in the idea's name.
    fn untouched(&self, win: &Win) -> Result<Option<String>> {
        let RoundContext { context, source, brief, .. } = self.round;
        if !self.plan.requested || !context.ideas_for(brief.goal).contains(&self.plan.hypothesis) {
            return Ok(None);
        }
        let changes = source.repo.changes(&win.before, &win.after)?;
        Ok(idea::untouched(&self.plan.hypothesis, source.files, &changes))
    }

    /// What the model finds wrong with a model's or an agent's patch.
    fn objection(&mut self, edit: &Edit) -> Result<Option<(String, String)>> {
        let (round, brief) = (self.round, self.round.brief_for(ProposerKind::Model));
        let Some(model) = round.context.model.filter(|_| self.plan.proposer.is_paid()) else {
            return Ok(None);
        };
        let (objection, usage) = round.context.journal.once(&format!("review/{}", edit.tree), || {
            let (objection, usage) =
                round.metered(|source| review_patch(model, source, &brief, &self.plan, edit));
            Ok((objection?, usage))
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
        let traced = (!risky.is_empty()).then(|| round.verifier.lines_not_run(round.current_best, &risky));
        let unrun = traced.transpose()?.flatten().unwrap_or_default();
        let mut open = Vec::new();
        for finding in fixes.clone() {
            if round.context.settled.covers(&finding) {
                self.refuse_fix(&finding, None, &format!("the critic vetoed it: {SETTLED}"))?;
            } else if is_risky(&&finding) && unrun.contains(&line(&finding)) {
                let reason = "no test runs this line, so the fix stays a suggestion";
                self.refuse_fix(&finding, Some("exercised"), reason)?;
            } else {
                open.push(finding);
            }
        }
        self.keep_files_whole(&fixes, &mut open)?;
        for finding in regression::add_tests(round, &mut open)? {
            self.refuse_fix(&finding, None, "with this fix, a value can still run a command")?;
        }
        let (mut kept, passed) = self.passing(open)?;
        let is_same = !self.keep_files_whole(&fixes, &mut kept)?;
        let passed = passed.filter(|_| is_same);
        let wins = wins_of(round, &self.plan, &Draft::Fixes(kept.clone()))?;
        if !self.screened.refused.is_empty() {
            self.plan.name = Draft::name_of(&kept);
        }
        match (wins.is_empty(), self.screened.refused.is_empty()) {
            (false, _) => self.accept(wins, passed),
            (true, true) => self.fail("it changed nothing")?,
            (true, false) => {}
        }
        Ok(())
    }

    /// Takes out the fixes whose like in the same file was refused, and says whether there were any. A hole is
    /// closed whatever becomes of the others.
    fn keep_files_whole(&mut self, all: &[Finding], kept: &mut Vec<Finding>) -> Result<bool> {
        let is_kept =
            |it: &Finding| kept.iter().any(|kept| kept.fingerprint == it.fingerprint && kept.path == it.path);
        let is_mechanical =
            |it: &Finding| it.dimension != Dimension::Security && self.round.brief.benchmark.is_none();
        let refused: Vec<&Finding> = all
            .iter()
            .filter(|it| is_mechanical(it) && !is_kept(it) && !self.round.context.settled.covers(it))
            .collect();
        let like = |it: &Finding| refused.iter().find(|other| other.rule == it.rule && other.path == it.path);
        let partial: Vec<Finding> = kept.extract_if(.., |it| like(it).is_some()).collect();
        for finding in &partial {
            let line = like(finding).map_or(0, |it| it.line);
            self.refuse_fix(
                finding,
                None,
                &format!("the same fix at line {line} was refused, and a file is fixed whole"),
            )?;
        }
        Ok(!partial.is_empty())
    }

    /// Those of the fixes that pass the gates together.
    fn passing(&mut self, mut fixes: Vec<Finding>) -> Result<(Vec<Finding>, Option<CheckedTree>)> {
        // Only rivals are worth screening. A lone batch faces all the tests next anyway.
        let scope = if self.round.brief.benchmark.is_some() { TestScope::Reaching } else { TestScope::All };
        let round = self.round;
        let check = |fixes: &[Finding], plan: &Plan| {
            round.check(scope, &wins_of(round, plan, &Draft::Fixes(fixes.to_vec()))?)
        };
        while !fixes.is_empty() {
            let checked = check(&fixes, &self.plan)?;
            let Some(gate) = checked.refusal().cloned() else { return Ok((fixes, Some(checked))) };
            let (plan, mut kept) = (self.plan.clone(), Vec::new());
            let quickly = |fixes: &[Finding]| {
                round.refusal_by(&gate.name, &wins_of(round, &plan, &Draft::Fixes(fixes.to_vec()))?)
            };
            let fully = |fixes: &[Finding]| Ok(check(fixes, &plan)?.refusal().cloned());
            let shows_it = fixes.len() > 1 && quickly(&fixes)?.is_some();
            self.bisect(&mut kept, &fixes, if shows_it { &quickly } else { &fully })?;
            // A test that was found to flake no longer counts.
            if kept == fixes {
                break;
            }
            fixes = kept;
        }
        Ok((fixes, None))
    }

    /// Adds to `kept` each of `untried` that is not refused together with it.
    fn bisect(
        &mut self,
        kept: &mut Vec<Finding>,
        untried: &[Finding],
        refusal: &RefusalOf<'_>,
    ) -> Result<()> {
        let together = [kept.as_slice(), untried].concat();
        let Some(gate) = refusal(&together)? else {
            *kept = together;
            return Ok(());
        };
        if untried.len() > 1 && Instant::now() < self.round.context.deadline {
            let (first, second) = untried.split_at(untried.len() / 2);
            self.bisect(kept, first, refusal)?;
            return self.bisect(kept, second, refusal);
        }
        // The gate may mind only the new test, as a linter might.
        if let [only] = untried
            && only.detail.test.is_some()
        {
            let mut bare = only.clone();
            bare.detail.test = None;
            tracing::info!("  the test of {} is left out, since with it {}", only.place(), gate.refusal());
            return self.bisect(kept, &[bare], refusal);
        }
        let caveat = if untried.len() > 1 { ", and no time was left to find the fix at fault" } else { "" };
        for finding in untried {
            self.refuse_fix(finding, Some(&gate.name), &format!("{}{caveat}", gate.refusal()))?;
        }
        Ok(())
    }

    fn accept(&mut self, wins: Vec<Win>, checked: Option<CheckedTree>) {
        self.screened.candidate = Some(PassedCandidate { _checked: checked, ..self.candidate(wins) });
    }

    fn candidate(&self, wins: Vec<Win>) -> PassedCandidate {
        let (plan, seconds) = (self.plan.clone(), self.started.elapsed().as_secs_f64());
        PassedCandidate { plan, wins, usage: self.usage, seconds, _checked: None }
    }

    fn fail(&mut self, reason: &str) -> Result<()> {
        self.screened.refused.push(self.candidate(Vec::new()).attempt(
            self.round,
            AttemptOutcome::Failed,
            reason,
        )?);
        Ok(())
    }

    fn reject(&mut self, wins: Vec<Win>, gate: Option<&str>, reason: &str) -> Result<()> {
        self.screened.refused.push(self.candidate(wins).rejected(self.round, gate, reason)?);
        Ok(())
    }

    fn refuse_fix(&mut self, finding: &Finding, gate: Option<&str>, reason: &str) -> Result<()> {
        let alone = vec![finding.clone()];
        let plan = Plan { name: Draft::name_of(&alone), family: finding.rule.clone(), ..self.plan.clone() };
        let wins = wins_of(self.round, &plan, &Draft::Fixes(alone))?;
        let attempt = PassedCandidate { plan, ..self.candidate(wins) }.rejected(self.round, gate, reason)?;
        self.screened.refused.push(Attempt { fingerprints: vec![finding.fingerprint.clone()], ..attempt });
        Ok(())
    }
}

const SETTLED: &str = "this change was declined before, or waits in an open pull request";
