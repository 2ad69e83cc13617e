//! `build`: the change sets up and builds.

use super::{Refusal, Ruling};
use crate::domain::{Gate, GateStatus};
use crate::proof::bench::Fault;
use crate::proof::lab::Site;

pub fn rule(site: &Site, fault: Option<&Fault>) -> Ruling {
    match (fault, &site.project.build) {
        (Some(fault), _) => Err(Refusal::of("build", fault)),
        (None, Some(_)) => Ok(Gate::new("build", GateStatus::Passed, "it builds")),
        (None, None) => Ok(Gate::idle("build", "there is no build step")),
    }
}
