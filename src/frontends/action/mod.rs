//! The GitHub Action: one workflow event in; a summary, annotations and outputs out.

mod inputs;
mod job;
mod online;
mod report;
mod runner;

use std::path::Path;

use anyhow::Result;

use crate::domain::{Cancel, Problem};
use inputs::Inputs;
use report::StepReport;
use runner::WorkflowLog;

/// How the step ends, when alma did its work.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum StepResult {
    #[default]
    Passed,
    /// `verify` found a failed gate or a regression.
    Refuted,
}

/// `checkout` is where the workflow checked the repository out.
pub fn run(checkout: &Path, cancel: &Cancel) -> Result<StepResult> {
    let runner = WorkflowLog::take_over()?;
    let done = Inputs::from_env().and_then(|inputs| job::perform(checkout, &inputs, cancel));
    let report = done.unwrap_or_else(|error| StepReport::default().failed(&error));
    runner.hand_back(&report)?;
    match report.problem {
        // Its words may come from the repository, and the runner obeys the log again by now.
        Some(problem) => {
            Err(Problem { message: "the step failed; the cause is above".into(), help: None, ..problem }
                .into())
        }
        None => Ok(report.ending),
    }
}
