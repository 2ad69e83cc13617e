//! One try at one job.

use std::time::Duration;

use anyhow::Result;
use chrono::{DateTime, TimeDelta, Utc};

use super::App;
use super::task::JobKind;
use crate::bot::{Invocation, PullHistory, key, reply, upkeep};
use crate::domain::{Cancel, Problem, text};
use crate::github::{GitHub, WebhookEvent};
use crate::store::{Fact, Installed, Job, Store};

pub struct JobAttempt<'a> {
    pub app: &'a App,
    pub job: &'a Job,
    pub task: JobKind,
    /// Ends the run.
    pub cancel: Cancel,
    /// Ends all talk with GitHub too: the job may be another worker's by now.
    pub halt: Cancel,
}

/// A shift's repository, as GitHub has just described it.
pub struct RepoJob<'a> {
    pub job_attempt: &'a JobAttempt<'a>,
    pub store: &'a Store,
    pub github: GitHub,
    pub installed: Installed,
}

impl JobAttempt<'_> {
    pub fn abandon(&self) {
        self.halt.request();
        self.cancel.request();
    }

    pub fn perform(&self) -> Result<()> {
        match &self.task {
            JobKind::Recovery => self.recover(),
            JobKind::Event(WebhookEvent::Installation) => self.follow_installation(),
            _ => self.repo_job()?.map_or(Ok(()), |repo_job| repo_job.perform()),
        }
    }

    /// Says why the job ended unfinished, where whoever caused it will look.
    pub fn report(&self, problem: &Problem) -> Result<()> {
        let is_quick = matches!(self.task, JobKind::Event(_) | JobKind::Dashboard | JobKind::Recovery);
        if is_quick || self.app.host.store.installed(self.job.repository)?.is_none() {
            return Ok(());
        }
        let Some(repo_job) = self.repo_job()? else { return Ok(()) };
        let words = reply::failure(problem);
        match &self.task {
            JobKind::Order(invocation) => invocation.answer(&repo_job.github, &words),
            _ => repo_job.tell_dashboard(&words),
        }
    }

    /// `None` if the App may not work there, or no longer.
    fn repo_job(&self) -> Result<Option<RepoJob<'_>>> {
        let (store, settings, id) = (&self.app.host.store, &self.app.settings, self.job.repository);
        let known = store.installed(id)?.map(|installed| installed.installation);
        // After a transfer, the job's installation is no longer the repository's.
        for installation in std::iter::once(self.job.installation)
            .chain(known.filter(|known| *known != self.job.installation))
        {
            let Some(github) = settings.github.repository(installation, id, &self.halt)? else { continue };
            let repository = &github.repository;
            if settings.serves(repository) {
                let installed =
                    store.install(id, installation, &repository.full_name, &repository.html_url)?;
                return Ok(Some(RepoJob { job_attempt: self, store, github, installed }));
            }
        }
        if let Some(installation) = known {
            // The event that said so may have been lost.
            store.enqueue(&[JobKind::Event(WebhookEvent::Installation).job(
                self.follow_up("check"),
                installation,
                0,
            )])?;
        }
        Ok(None)
    }

    /// The id for a job that this one causes. It is the same in every try.
    pub fn follow_up(&self, purpose: &str) -> String {
        format!("{purpose}-{}", text::fingerprint([&self.job.id]))
    }

    fn recover(&self) -> Result<()> {
        let kept_since = Utc::now() - TimeDelta::days(3);
        let last = self
            .app
            .host
            .store
            .last_done((&JobKind::Recovery).into())?
            .and_then(DateTime::from_timestamp_millis);
        // GitHub's log lags, so each look overlaps the last.
        let since = last.map_or(kept_since, |last| kept_since.max(last - TimeDelta::minutes(15)));
        let missed = self.app.settings.github.redeliver_missed(since, &self.halt)?;
        if missed > 0 {
            tracing::info!("Asked GitHub to send {} again", text::count(missed, "missed webhook"));
        }
        Ok(())
    }
}

impl RepoJob<'_> {
    fn perform(&self) -> Result<()> {
        match &self.job_attempt.task {
            JobKind::Event(event) => self.hear(event),
            JobKind::Dashboard => self.write_dashboard(),
            JobKind::Order(invocation) => self.carry_out(invocation),
            unasked => self.run_unasked(unasked),
        }
    }

    fn hear(&self, event: &WebhookEvent) -> Result<()> {
        match event {
            WebhookEvent::Comment { .. }
            | WebhookEvent::Review { .. }
            | WebhookEvent::ChangesRequested { .. } => {
                Invocation::admit(&self.github, event)?.map_or(Ok(()), |invocation| self.take(&invocation))
            }
            WebhookEvent::Push { branch, before }
                if [&self.github.repository.default_branch, &self.installed.base].contains(&branch) =>
            {
                self.queue(&JobKind::Push { before: before.clone() }, self.job_attempt.app.settings.quiet)
            }
            WebhookEvent::Pull { number } => {
                let history = PullHistory::read(&self.github)?;
                history.record(&self.github, self.store, &self.key())?;
                upkeep::follow(&self.github, &history, *number)?;
                self.refresh_dashboard()
            }
            WebhookEvent::ChecksFailed { app: Some(app), .. } if self.github.is_own_app(app) => Ok(()),
            WebhookEvent::ChecksFailed { branch, commit, name, .. } => {
                upkeep::own_up(&self.github, branch, commit, name)
            }
            WebhookEvent::Push { .. } | WebhookEvent::Installation => Ok(()),
        }
    }

    pub fn key(&self) -> String {
        key(self.installed.id)
    }

    pub fn remember(&self, fact: Fact<'_>) -> Result<()> {
        self.store.remember(self.installed.id, fact)
    }

    pub fn refresh_dashboard(&self) -> Result<()> {
        self.queue(&JobKind::Dashboard, Duration::ZERO)
    }

    pub fn tell_dashboard(&self, news: &str) -> Result<()> {
        self.remember(Fact::News(news))?;
        self.refresh_dashboard()
    }

    /// One waiting job of a kind serves a whole burst.
    fn queue(&self, task: &JobKind, delay: Duration) -> Result<()> {
        let id = format!("{}-{}", self.job_attempt.follow_up(task.into()), self.job_attempt.job.tries);
        let mut job = task.job(id, self.installed.installation, self.installed.id);
        job.delay = delay;
        self.store.enqueue_unless_waiting(job)
    }
}
