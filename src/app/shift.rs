//! One try at one job.

use std::time::Duration;

use anyhow::Result;
use chrono::{DateTime, TimeDelta, Utc};

use super::App;
use super::task::Task;
use crate::bot::{Ledger, Order, key, reply, upkeep};
use crate::domain::{Cancel, Problem, text};
use crate::github::{Event, GitHub};
use crate::store::{Fact, Installed, Job, Store};

pub struct Shift<'a> {
    pub app: &'a App,
    pub job: &'a Job,
    pub task: Task,
    /// Ends the run.
    pub cancel: Cancel,
    /// Ends all talk with GitHub too: the job may be another worker's by now.
    pub halt: Cancel,
}

/// A shift's repository, as GitHub has just described it.
pub struct Visit<'a> {
    pub shift: &'a Shift<'a>,
    pub store: &'a Store,
    pub github: GitHub,
    pub installed: Installed,
}

impl Shift<'_> {
    pub fn abandon(&self) {
        self.halt.request();
        self.cancel.request();
    }

    pub fn perform(&self) -> Result<()> {
        match &self.task {
            Task::Recovery => self.recover(),
            Task::Event(Event::Installation) => self.follow_installation(),
            _ => self.visit()?.map_or(Ok(()), |visit| visit.perform()),
        }
    }

    /// Says why the job ended unfinished, where whoever caused it will look.
    pub fn report(&self, problem: &Problem) -> Result<()> {
        let is_quick = matches!(self.task, Task::Event(_) | Task::Dashboard | Task::Recovery);
        if is_quick || self.app.host.store.installed(self.job.repository)?.is_none() {
            return Ok(());
        }
        let Some(visit) = self.visit()? else { return Ok(()) };
        let words = reply::failure(problem);
        match &self.task {
            Task::Order(order) => order.answer(&visit.github, &words),
            _ => visit.tell_dashboard(&words),
        }
    }

    /// `None` if the App may not work there, or no longer.
    fn visit(&self) -> Result<Option<Visit<'_>>> {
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
                return Ok(Some(Visit { shift: self, store, github, installed }));
            }
        }
        if let Some(installation) = known {
            // The event that said so may have been lost.
            store.enqueue(&[Task::Event(Event::Installation).job(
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
            .last_done((&Task::Recovery).into())?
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

impl Visit<'_> {
    fn perform(&self) -> Result<()> {
        match &self.shift.task {
            Task::Event(event) => self.hear(event),
            Task::Dashboard => self.write_dashboard(),
            Task::Order(order) => self.carry_out(order),
            unasked => self.run_unasked(unasked),
        }
    }

    fn hear(&self, event: &Event) -> Result<()> {
        match event {
            Event::Comment { .. } | Event::Review { .. } | Event::ChangesRequested { .. } => {
                Order::admit(&self.github, event)?.map_or(Ok(()), |order| self.take(&order))
            }
            Event::Push { branch, before }
                if [&self.github.repository.default_branch, &self.installed.base].contains(&branch) =>
            {
                self.queue(&Task::Push { before: before.clone() }, self.shift.app.settings.quiet)
            }
            Event::Pull { number } => {
                let ledger = Ledger::read(&self.github)?;
                ledger.record(&self.github, self.store, &self.key())?;
                upkeep::follow(&self.github, &ledger, *number)?;
                self.refresh_dashboard()
            }
            Event::ChecksFailed { app: Some(app), .. } if self.github.is_own_app(app) => Ok(()),
            Event::ChecksFailed { branch, commit, name, .. } => {
                upkeep::own_up(&self.github, branch, commit, name)
            }
            Event::Push { .. } | Event::Installation => Ok(()),
        }
    }

    pub fn key(&self) -> String {
        key(self.installed.id)
    }

    pub fn remember(&self, fact: Fact<'_>) -> Result<()> {
        self.store.remember(self.installed.id, fact)
    }

    pub fn refresh_dashboard(&self) -> Result<()> {
        self.queue(&Task::Dashboard, Duration::ZERO)
    }

    pub fn tell_dashboard(&self, news: &str) -> Result<()> {
        self.remember(Fact::News(news))?;
        self.refresh_dashboard()
    }

    /// One waiting job of a kind serves a whole burst.
    fn queue(&self, task: &Task, delay: Duration) -> Result<()> {
        let id = format!("{}-{}", self.shift.follow_up(task.into()), self.shift.job.tries);
        let mut job = task.job(id, self.installed.installation, self.installed.id);
        job.delay = delay;
        self.store.enqueue_unless_waiting(job)
    }
}
