//! A run from start to end, and the other things that an entry point can ask for.

pub mod doctor;
mod drafting;
mod host;
mod options;
mod proposal_plan;
mod request;
mod rework;
mod run;
mod stages;
mod trial_run;
mod verify;

pub use drafting::draft_benchmark;
pub use host::{Host, is_alive};
pub use options::RunOptions;
pub use proposal_plan::{ProposalPlan, Rework};
pub use request::{PastDecisions, Request, Resume};
pub use rework::rework;
pub use stages::audit::measure;
pub use trial_run::{TrialRun, try_commands};
pub use verify::{Verification, verify};

use anyhow::Result;

use crate::domain::Outcome;

/// One full cycle. A stop request is no error: it gives an outcome that is `stopped`, and can be resumed.
pub fn run(host: &Host, request: Request) -> Result<Outcome> {
    run::supervise(host, request, |run, outcome| {
        doctor::repair_records(host, Some(&run.journal.repository))?;
        let worked = stages::run(run, outcome);
        stages::maintenance::propose(run, outcome, worked)
    })
}
