//! `build`: the change sets up and builds.

use anyhow::Result;

use super::gate::{Gate, GateInput, GateOutcome, Stage};
use crate::domain::{GateResult, GateStatus};
use crate::verify::change::Change;

const ID: &str = "build";

pub struct Build;

impl Gate for Build {
    fn id(&self) -> &'static str {
        ID
    }

    fn stage(&self) -> Stage {
        Stage::Run
    }

    fn prominence(&self) -> i8 {
        -1
    }

    fn check(&self, change: &Change<'_>, _: &GateInput<'_>) -> Result<GateOutcome> {
        Ok(match (change.try_build()?, &change.project.build) {
            (Err(failure), _) => GateOutcome::of_step(ID, &failure),
            (Ok(_), Some(_)) => GateOutcome::new(ID, GateStatus::Passed, "it builds"),
            (Ok(_), None) => GateResult::idle(ID, "there is no build step").into(),
        })
    }
}
