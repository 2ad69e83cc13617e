//! Proposers turn a brief into patches. None of them can reach the proof.

mod agent;
mod brief;
mod draft;
mod fixers;
mod formatting;
mod model;
mod patch;
mod rules;
mod subject;
mod tuner;
mod wording;

use anyhow::Result;

pub use agent::Agents;
pub use brief::{Brief, ProposerContext, UsageMeter};
pub use draft::{Draft, Edit, Plan};
pub use fixers::Fixers;
pub use model::{ByModel, DraftedBenchmark, ModelSession};
pub use patch::{Patches, SuppliedPatch};
pub use rules::{Rules, hot_function};
pub use tuner::{Tuner, check_constants};

use crate::domain::{Goal, ProposerKind};

pub trait Proposer: Send + Sync {
    fn kind(&self) -> ProposerKind;

    /// Whether it could do anything for this kind of goal. Runs nothing.
    fn fits(&self, goal: &Goal) -> bool;

    /// Up to `most` approaches that the brief's attempts have not tried, the most promising first.
    /// Each of the brief's ideas, if it can act on them, becomes a plan ahead of its own.
    fn plan(&self, source: &ProposerContext<'_>, brief: &Brief<'_>, most: usize) -> Result<Vec<Plan>>;

    /// Carries out a plan on the desk's tree. An error fails this candidate alone.
    fn write(&self, source: &ProposerContext<'_>, brief: &Brief<'_>, plan: &Plan) -> Result<Draft>;

    /// Another try at a draft that a gate refused, given that gate's words and output.
    fn repair(
        &self,
        _source: &ProposerContext<'_>,
        _brief: &Brief<'_>,
        _plan: &Plan,
        _refused: &Draft,
        _failure: &str,
    ) -> Result<Option<Draft>> {
        Ok(None)
    }
}
