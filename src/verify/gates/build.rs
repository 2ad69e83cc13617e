//! `build`: the change sets up and builds.

use super::{GateFailure, GateOutcome};
use crate::domain::{GateResult, GateStatus};
use crate::project::Project;
use crate::verify::bench::StepFailure;

pub fn rule(project: &Project, fault: Option<&StepFailure>) -> GateOutcome {
    match (fault, &project.build) {
        (Some(fault), _) => Err(GateFailure::of("build", fault)),
        (None, Some(_)) => Ok(GateResult::new("build", GateStatus::Passed, "it builds")),
        (None, None) => Ok(GateResult::idle("build", "there is no build step")),
    }
}
