//! `build`: the change sets up and builds.

use anyhow::Result;

use super::gate::{Gate, GateInput, GateOutcome, GateStage};
use crate::domain::{GateResult, GateStatus};
use crate::verify::change::ChangedTree;

const ID: &str = "build";

pub struct BuildGate;

impl Gate for BuildGate {
    fn id(&self) -> &'static str {
        ID
    }

    fn stage(&self) -> GateStage {
        GateStage::Run
    }

    fn prominence(&self) -> i8 {
        -1
    }

    fn check(&self, change: &ChangedTree<'_>, _: &GateInput<'_>) -> Result<GateOutcome> {
        Ok(match (change.try_build()?, &change.project.build) {
            (Err(failure), _) => GateOutcome::of_step(ID, &failure),
            (Ok(_), Some(_)) => GateOutcome::new(ID, GateStatus::Passed, "it builds"),
            (Ok(_), None) => GateResult::idle(ID, "there is no build step").into(),
        })
    }
}
