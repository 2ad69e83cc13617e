//! The stages of a run, in order.

mod cycle;
pub mod doctor;
mod drafting;
mod examination;
mod generalize;
mod house_rules;
mod intent;
mod opinions;
mod plan;
mod proposers;
mod publish;
mod record;
mod reflection;
mod request;
mod rework;
mod session;
#[cfg(test)]
mod simulation;
mod supervise;
mod trial_run;
mod upkeep;
mod verify;

pub use drafting::draft_benchmark;
pub use examination::measure;
pub use intent::Intent;
pub use request::{PastDecisions, Request, Resume};
pub use rework::{ProposalPlan, Rework, rework};
pub use session::is_alive;
pub use trial_run::{TrialRun, rehearse};
pub use verify::{Verification, verify};

use anyhow::Result;

use crate::config::Home;
use crate::domain::Outcome;
use crate::store::{RunRow, Store};

/// Where runs keep their state.
#[derive(Clone)]
pub struct Host {
    pub home: Home,
    pub store: Store,
}

impl Host {
    pub fn from_env() -> Result<Self> {
        let home = Home::from_env()?;
        Ok(Self { store: Store::open(&home)?, home })
    }

    /// `running`, or how the run ended. `None` if its process died.
    pub fn status_of(&self, run: &RunRow) -> Option<String> {
        if !run.is_open() || is_alive(self, run) {
            return Some(run.status.clone());
        }
        // It may have ended since it was read.
        self.store.run(&run.id).ok().flatten().filter(|run| !run.is_open()).map(|run| run.status)
    }
}

/// One full cycle. A stop request is no error: it gives an outcome that is `stopped`, and can be resumed.
pub fn run(host: &Host, request: Request) -> Result<Outcome> {
    session::attend(host, request, |run, outcome| {
        doctor::bury(&host.store, &doctor::dead_runs(host, Some(&run.journal.repository))?)?;
        let worked = cycle::run(run, outcome);
        upkeep::propose(run, outcome, worked)
    })
}
