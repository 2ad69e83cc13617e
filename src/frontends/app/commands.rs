//! A command's first answer. Those that need the repository's code go on to the queue of runs.

use anyhow::Result;
use chrono::{DateTime, Utc};

use super::job_attempt::RepoJob;
use super::task::JobKind;
use crate::bot::{Command, Held, Invocation, PullHistory};
use crate::domain::{ChangeKey, Finding, ProposerKind, text};
use crate::learn::{self, Refusal};
use crate::store::{Decision, DecisionState, Fact, Lane, now};

/// Runs searched for a finding that is ignored by its fingerprint.
const RUNS_SEARCHED: usize = 5;

impl RepoJob<'_> {
    pub fn take(&self, invocation: &Invocation) -> Result<()> {
        invocation.react(&self.github)?;
        self.store.note_reply(&self.key(), &invocation.id, invocation.given_at.timestamp_millis())?;
        let words = match &invocation.command {
            Command::Status => Some(self.status()?),
            Command::Stop => Some(match self.store.stop_jobs(self.installed.id)? {
                0 => "Nothing is running or queued here.".to_owned(),
                runs => format!("Stopping {}.", text::count(runs as usize, "run")),
            }),
            Command::Pause => Some(
                self.switch(Fact::Paused, "Paused: alma does nothing unasked here until `/improve resume`.")?,
            ),
            Command::Resume => {
                learn::resume_paused(self.store, &self.key())?;
                Some(self.switch(Fact::Resumed, "Resumed.")?)
            }
            Command::Ignore { id: Some(id), reason } => Some(self.ignore(id, reason)?),
            _ => invocation.obey_at_once(&self.github)?,
        };
        if matches!(invocation.command, Command::Ban(_)) {
            // GitHub sends no event for a pull request that was closed already.
            self.refresh_dashboard()?;
        }
        invocation.answer_first(&self.github, words.as_deref().unwrap_or("Queued."))?;
        if words.is_none() {
            let job = JobKind::Order(invocation.clone()).job(
                invocation.id.clone(),
                self.installed.installation,
                self.installed.id,
            );
            self.store.enqueue(&[job])?;
        }
        Ok(())
    }

    fn switch(&self, fact: Fact<'_>, words: &str) -> Result<String> {
        self.remember(fact)?;
        self.refresh_dashboard()?;
        Ok(words.to_owned())
    }

    /// Takes a held proposal's id, or a finding's fingerprint from `alma audit`.
    fn ignore(&self, id: &str, reason: &str) -> Result<String> {
        let (mut decision, changes) = match self.decision(id)? {
            Some(known) => {
                let held = serde_json::from_str::<Held>(&known.proposal).into_iter();
                (
                    known,
                    held.flat_map(|held| held.proposal.changes).map(|it| (it.proposer, it.family)).collect(),
                )
            }
            None if id.len() == text::fingerprint([""]).len() => self.finding(id)?,
            None => return Ok(unknown(id)),
        };
        (decision.state, decision.reason) = (DecisionState::Ignored, text::clip(reason, 300));
        decision.proposal.clear();
        if !changes.is_empty() {
            let Decision { id, title, goal, reason, .. } = decision.clone();
            let refusal = Refusal {
                id,
                title,
                goal,
                changes,
                reason,
                banned: Some(Vec::new()),
                reverted: false,
                at: Utc::now(),
            };
            self.store.memorize(&self.key(), &refusal)?;
        }
        self.store.put_decision(self.installed.id, &decision)?;
        self.refresh_dashboard()?;
        Ok(format!("alma will not propose this. To take that back, comment `/improve approve {id}`."))
    }

    /// A fingerprint stands for the files in which the latest run saw it, or else for any file.
    fn finding(&self, fingerprint: &str) -> Result<(Decision, Vec<(ProposerKind, String)>)> {
        let mut found = Vec::new();
        for run in self.store.runs(&self.key(), RUNS_SEARCHED)? {
            if found.is_empty() {
                found = self.store.outcome(&run.id)?.map(|outcome| outcome.findings).unwrap_or_default();
                found.retain(|finding| finding.fingerprint == fingerprint);
            }
        }
        let paths =
            found.iter().map(|finding| Some(finding.path.as_str())).chain(found.is_empty().then_some(None));
        let decision = Decision {
            id: fingerprint.to_owned(),
            state: DecisionState::Ignored,
            goal: String::new(),
            title: found.first().map_or("A finding".into(), |it| format!("{} in {}", it.rule, it.path)),
            reason: String::new(),
            secret: found.iter().any(Finding::is_secret),
            keys: paths.map(|path| ChangeKey::new(fingerprint, path)).collect(),
            proposal: String::new(),
        };
        Ok((decision, found.into_iter().take(1).map(|finding| (ProposerKind::Rules, finding.rule)).collect()))
    }

    pub fn decision(&self, id: &str) -> Result<Option<Decision>> {
        Ok(self.store.decisions(self.installed.id)?.into_iter().find(|decision| decision.id == id))
    }

    fn status(&self) -> Result<String> {
        let mut jobs = self.store.unfinished_jobs(Some(self.installed.id))?;
        jobs.retain(|job| job.lane == Lane::Work.to_string());
        let queued = jobs.iter().filter(|job| job.state == "waiting").count();
        let running = match jobs.iter().find(|job| job.state == "running") {
            Some(job) => format!("A run has been going for {} min", (now() - job.started_at) / 60_000),
            None => "Nothing is running".to_owned(),
        };
        let history = PullHistory::read(&self.github)?;
        let open: Vec<String> = history.open().map(|entry| format!("#{}", entry.issue.number)).collect();
        let open = if open.is_empty() { "none".to_owned() } else { open.join(", ") };
        Ok(format!("{running}; {queued} queued. Open pull requests: {open}. {}", self.standing(&history)))
    }

    /// A sentence on what alma does here unasked.
    pub fn standing(&self, history: &PullHistory) -> String {
        let next = DateTime::from_timestamp_millis(self.installed.scheduled_at)
            .filter(|_| self.installed.scheduled_at > 0);
        match (history.pause(&self.installed), next) {
            (Some(pause), _) => format!("{pause}: comment `/improve resume` to go on."),
            _ if !self.installed.onboarded => {
                "Until this repository has a config, alma acts only when asked.".into()
            }
            (None, Some(next)) => format!(
                "alma looks at each push, and at everything on {} UTC.",
                next.format("%-d %B at %H:%M")
            ),
            (None, None) => "alma looks at each push.".into(),
        }
    }
}

pub fn unknown(id: &str) -> String {
    format!("No proposal `{id}` is waiting. The dashboard issue lists those that are.")
}
