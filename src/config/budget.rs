//! Time, rounds and money.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What one run may spend.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub minutes: f64,
    /// Rounds for each goal.
    pub rounds: u32,
    /// Candidates in each round.
    pub candidates: usize,
    /// Model tokens, in and out together.
    pub tokens: u64,
    /// US dollars. Needs the operator to have set the model's price.
    pub dollars: Option<f64>,
}

impl Default for Budget {
    fn default() -> Self {
        Self { minutes: 30.0, rounds: 5, candidates: 4, tokens: 500_000, dollars: None }
    }
}

impl Budget {
    pub fn time(&self) -> Duration {
        Duration::from_secs_f64(self.minutes * 60.0)
    }
}
