//! How strict the proof is, and the gates that a repository adds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Percent;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Strictness {
    /// The share of tests that may fail or flake on the base before alma proposes nothing.
    pub max_set_aside: Percent,
    /// How much worse a benchmark other than the goal may get.
    pub guard: Percent,
    /// How much peak memory may grow.
    pub memory_guard: Percent,
    /// The lines that a model or an agent may add and remove in one pull request.
    pub max_lines: u32,
    /// The share of the weighted gates' total weight that must pass.
    pub pass_mark: Percent,
}

impl Default for Strictness {
    fn default() -> Self {
        Self {
            max_set_aside: Percent(0.2),
            guard: Percent(0.05),
            memory_guard: Percent(0.2),
            max_lines: 400,
            pass_mark: Percent(0.7),
        }
    }
}

impl Strictness {
    /// Whether so many tests may fail or flake on the base, beside so many that pass.
    pub fn tolerates(&self, set_aside: usize, passing: usize) -> bool {
        passing > 0 && set_aside as f64 <= self.max_set_aside.0 * (set_aside + passing) as f64 + 1e-9
    }
}

/// A command that must succeed on a change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CustomGate {
    pub name: String,
    pub run: String,
    /// With a weight it does not block alone, but counts towards `proof.pass_mark`.
    #[serde(default)]
    pub weight: Option<std::num::NonZeroU32>,
}
