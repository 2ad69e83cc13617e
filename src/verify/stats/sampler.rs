//! Where samples come from: a benchmark on some trees, or recorded noise.

use std::collections::BTreeMap;

use anyhow::Result;
use rand::Rng;
use rand::seq::SliceRandom;

use super::series::Series;

/// The side that the others are compared with. Candidates are numbered on from it.
pub const REFERENCE: usize = 0;

#[derive(Debug, Clone, Copy)]
pub struct Observation {
    pub value: f64,
    /// `None` where the way of measuring the value distorts it.
    pub peak_memory: Option<f64>,
}

/// By side. A side that failed is missing, and all are when no time is left.
pub type SampledRound = BTreeMap<usize, Observation>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RoundKind {
    InTurn,
    /// In turn, and without the time spent waiting for a core, if the sides turn out fit to share one.
    Watched,
    /// All sides run at the same time on one core, so that they share every slow spell.
    SharedCore,
    /// In turn, and the values are not used.
    MemoryOnly,
}

pub trait Sampler {
    /// One sample of each side, started in this order, all on one fresh seed.
    fn sample(&mut self, order: &[usize], kind: RoundKind) -> Result<SampledRound>;

    /// The most precise kind that is sound. `Watched` until a round of that kind has shown it.
    fn best_kind(&self) -> RoundKind {
        RoundKind::InTurn
    }

    /// Hears of the estimate after each pair.
    fn progress(&mut self, _series: &Series) {}

    /// The random order is what makes the sign test valid.
    fn round(&mut self, mut sides: Vec<usize>, kind: RoundKind, rng: &mut impl Rng) -> Result<SampledRound> {
        sides.shuffle(rng);
        self.sample(&sides, kind)
    }
}
