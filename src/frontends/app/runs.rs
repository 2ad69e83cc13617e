//! The jobs that need the repository's code: orders, and what alma does unasked.

use anyhow::Result;
use chrono::Utc;

use super::commands::unknown;
use super::job_attempt::RepoJob;
use super::task::JobKind;
use crate::bot::{
    Answer, BaseBranch, Bot, Command, Consent, Held, Hold, Invocation, PullHistory, reply, room,
};
use crate::config::Schedule;
use crate::domain::{Problem, RunStatus};
use crate::sandbox::{Caching, Isolation, Policy};
use crate::store::{Decision, DecisionState, Fact, PullState};

impl RepoJob<'_> {
    fn bot(&self) -> Result<Bot<'_>> {
        let app = self.job_attempt.app;
        let (isolation, egress) = (Isolation::Bubblewrap, app.settings.egress.clone());
        let policy =
            Policy { repository: self.key(), origin: None, isolation, egress, caching: Caching::Lasting };
        let mut bot = Bot::new(&app.host, &self.github, policy, self.job_attempt.cancel.clone())?;
        bot.ceiling = Some(app.settings.ceiling);
        Ok(bot)
    }

    pub fn decisions(&self, state: DecisionState) -> Result<Vec<Decision>> {
        Ok(self
            .store
            .decisions(self.installed.id)?
            .into_iter()
            .filter(|decision| decision.state == state)
            .collect())
    }

    pub fn carry_out(&self, invocation: &Invocation) -> Result<()> {
        invocation.answer(&self.github, "Working on it.")?;
        let bot = self.bot()?;
        let answer = match &invocation.command {
            Command::Approve(id) => return self.approve(&bot, invocation, id),
            _ => bot.obey(invocation)?,
        };
        self.keep(&answer, &bot.history()?)?;
        invocation.answer(&self.github, &answer.words)?;
        self.refresh_dashboard()
    }

    fn approve(&self, bot: &Bot<'_>, invocation: &Invocation, id: &str) -> Result<()> {
        let words = match self.decision(id)? {
            Some(Decision { state: DecisionState::Pending, proposal, .. }) => {
                let held: Held = serde_json::from_str(&proposal)?;
                bot.release(&invocation.id, &held)?.words
            }
            Some(_) => "No longer ignored: a later run may propose it.".to_owned(),
            None => bot.opened(&invocation.id)?.unwrap_or_else(|| unknown(id)),
        };
        invocation.answer(&self.github, &words)?;
        self.store.drop_decision(self.installed.id, id)?;
        self.store.forget::<crate::learn::Refusal>(&self.key(), id)?;
        self.refresh_dashboard()
    }

    /// Stores what was held, in place of whatever waited for the same goal or is now open.
    fn keep(&self, answer: &Answer, history: &PullHistory) -> Result<()> {
        let open = history.settled(Vec::new()).pending_goals;
        for waiting in self.decisions(DecisionState::Pending)? {
            let is_newer = |held: &Held| held.proposal.goal.slug == waiting.goal && held.id() != waiting.id;
            if open.contains(&waiting.goal) || answer.held.iter().any(is_newer) {
                self.store.drop_decision(self.installed.id, &waiting.id)?;
            }
        }
        answer.held.iter().try_for_each(|held| {
            let decision = Decision {
                id: held.id(),
                state: DecisionState::Pending,
                goal: held.proposal.goal.slug.clone(),
                title: held.proposal.title.clone(),
                reason: held.hold.to_string(),
                secret: held.proposal.goal.fixes_secret(),
                keys: held.keys.clone(),
                proposal: serde_json::to_string(held)?,
            };
            self.store.put_decision(self.installed.id, &decision)
        })
    }

    pub fn run_unasked(&self, task: &JobKind) -> Result<()> {
        let bot = self.bot()?;
        let base = match bot.base_or_fault()? {
            Ok(Some(base)) => base,
            Ok(None) => return Ok(()),
            Err(fault) => {
                self.remember(Fact::ConfigFault(&reply::explained(&fault)))?;
                return self.refresh_dashboard();
            }
        };
        bot.notice_reverts(&base)?;
        let history = bot.history()?;
        let onboarded =
            base.has_config || history.onboarding.iter().any(|entry| entry.state == PullState::Merged);
        self.adopt(&base, onboarded)?;
        if history.pause(&self.installed).is_some() {
            return self.refresh_dashboard();
        }
        bot.mend_conflicts(&base)?;
        let report = bot.audit(&base)?;
        self.remember(Fact::Health(&report.health))?;
        match task {
            // A fork's owner rarely wants a config of their own in it.
            _ if !onboarded && history.onboarding.is_empty() && !self.github.repository.fork => {
                bot.onboard(&base, &report)?;
                self.refresh_dashboard()
            }
            JobKind::Push { before } if onboarded => self.cycle(
                &bot,
                &base,
                bot.changed_since(self.installed.examined.as_ref().unwrap_or(before), &base),
            ),
            JobKind::Schedule if onboarded => self.cycle(&bot, &base, None),
            _ => self.refresh_dashboard(),
        }
    }

    /// Remembers what the receiver and the clock need of the config.
    fn adopt(&self, base: &BaseBranch, onboarded: bool) -> Result<()> {
        self.remember(Fact::Onboarded(onboarded))?;
        self.remember(Fact::ConfigFault(""))?;
        self.remember(Fact::Base(base.config.pull_requests.base.as_deref().unwrap_or_default()))?;
        let line = base.config.schedule.as_deref().unwrap_or_default();
        self.store.set_schedule(self.installed.id, line, next_time(line))
    }

    fn cycle(&self, bot: &Bot<'_>, base: &BaseBranch, target: Option<String>) -> Result<()> {
        // Proving again what must go on waiting would change nothing.
        let has_room = room(&bot.history()?, &base.config, Consent::Unasked).is_ok();
        let mut waiting = self.decisions(DecisionState::Pending)?;
        let is_private = |waiting: &Decision| {
            serde_json::from_str(&waiting.proposal).is_ok_and(|held: Held| held.hold == Hold::Secret)
        };
        waiting.retain(|waiting| target.is_some() && (!has_room || is_private(waiting)));
        let improved = bot.improve(base, &self.job_attempt.job.id, Consent::Unasked, |request| {
            request.intent.target = target;
            request.settled.pending_goals.extend(waiting.into_iter().map(|held| held.goal));
        });
        let answer = match improved {
            // The push changed no file that is still there.
            Err(error) if Problem::of(&error).code == Some("E001") => return self.refresh_dashboard(),
            answer => answer?,
        };
        self.keep(&answer, &bot.history()?)?;
        if answer
            .outcome
            .as_ref()
            .is_some_and(|outcome| matches!(outcome.status, RunStatus::Proposed | RunStatus::Nothing))
        {
            self.remember(Fact::Examined(&base.commit))?;
        }
        self.tell_dashboard(if answer.held.is_empty() { &answer.words } else { "" })
    }
}

/// When a crontab line next fires, counted from now, so that downtime is made up for once. 0 for never.
pub fn next_time(line: &str) -> i64 {
    let next = line.parse::<Schedule>().ok().and_then(|schedule| schedule.after(Utc::now()));
    next.map_or(0, |next| next.timestamp_millis())
}
