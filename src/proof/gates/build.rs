//! `build`: the change sets up and builds.

use super::{Refusal, Ruling};
use crate::domain::{Gate, GateStatus};
use crate::ecosystem::Project;
use crate::proof::bench::Fault;

pub fn rule(project: &Project, fault: Option<&Fault>) -> Ruling {
    match (fault, &project.build) {
        (Some(fault), _) => Err(Refusal::of("build", fault)),
        (None, Some(_)) => Ok(Gate::new("build", GateStatus::Passed, "it builds")),
        (None, None) => Ok(Gate::idle("build", "there is no build step")),
    }
}
