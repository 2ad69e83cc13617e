//! Where samples come from: a benchmark on some trees, or recorded noise.

use std::collections::BTreeMap;

use anyhow::Result;
use rand::Rng;
use rand::seq::SliceRandom;

use super::series::{Series, StopRule};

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

pub trait Sampler {
    /// One sample of each side in this order, all on one fresh seed. With `memory_only` values are not used.
    fn sample(&mut self, order: &[usize], memory_only: bool) -> Result<SampledRound>;

    /// The random order is what makes the sign test valid.
    fn round(
        &mut self,
        mut sides: Vec<usize>,
        memory_only: bool,
        rng: &mut impl Rng,
    ) -> Result<SampledRound> {
        sides.shuffle(rng);
        self.sample(&sides, memory_only)
    }
}

/// Takes pairs until `series` answers the question, and `memory` has shown whether it grew.
pub fn take_pairs(
    sampler: &mut impl Sampler,
    series: &mut Series,
    mut memory: Option<&mut Series>,
    question: StopRule,
    rng: &mut impl Rng,
) -> Result<()> {
    loop {
        let wants_value = !series.answers(question);
        let wants_memory = memory.as_ref().is_some_and(|memory| !memory.answers(StopRule::Loss));
        // A candidate that shows no gain is not worth guarding.
        if !wants_value && (!wants_memory || series.disappoints(question)) {
            return Ok(());
        }
        let round = sampler.round(vec![REFERENCE, 1], !wants_value, rng)?;
        let (Some(before), Some(after)) = (round.get(&REFERENCE), round.get(&1)) else { return Ok(()) };
        if wants_value {
            series.push(before.value, after.value);
        }
        if let (Some(memory), Some(before), Some(after)) =
            (&mut memory, before.peak_memory, after.peak_memory)
        {
            memory.push(before, after);
        }
    }
}
