//! The `learning:` key: when alma takes itself to be stuck or getting worse.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Percent;
use crate::domain::ProposerKind;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Learning {
    pub convergence: ConvergenceLimits,
    pub drift: DriftLimits,
    /// The proposers that an MCP client may hand work to. `patch` lets it report its own.
    pub delegate_to: Vec<ProposerKind>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ConvergenceLimits {
    /// How many attempts are looked at. That many without a win is a stall.
    pub window: usize,
    /// How alike two patches must be to count as nearly the same, from 0 to 1.
    pub similarity: f64,
    /// Attempts that must pass after an intervention before a stall or a decline is answered again.
    pub cooldown: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DriftLimits {
    /// The recent days that are compared with those before.
    pub days: u32,
    /// What a day of age multiplies an attempt's weight in the baseline by.
    pub decay: f64,
    /// With fewer attempts than this on either side, nothing is concluded.
    pub least_attempts: usize,
    /// The p-value below which a change is believed.
    pub significance: f64,
    /// The KL divergence at which a new mix of approaches alerts.
    pub divergence: f64,
    /// The fall in results, or the rise in straying, that alerts.
    pub medium: Percent,
    /// The same, for a correction.
    pub high: Percent,
    /// The same, for a pause.
    pub critical: Percent,
}

impl Default for Learning {
    fn default() -> Self {
        use ProposerKind::{Fixers, Patch, Rules, Tuner};
        Self {
            convergence: ConvergenceLimits::default(),
            drift: DriftLimits::default(),
            delegate_to: vec![Rules, Fixers, Tuner, Patch],
        }
    }
}

impl Default for ConvergenceLimits {
    fn default() -> Self {
        Self { window: 10, similarity: 0.85, cooldown: 3 }
    }
}

impl Default for DriftLimits {
    fn default() -> Self {
        Self {
            days: 7,
            decay: 0.95,
            least_attempts: 20,
            significance: 0.001,
            divergence: 0.2,
            medium: Percent(0.02),
            high: Percent(0.2),
            critical: Percent(0.5),
        }
    }
}

impl Learning {
    /// The first key whose value makes no sense, and what it must be.
    pub(super) fn fault(&self) -> Option<(&'static str, &'static str)> {
        let (convergence, drift) = (&self.convergence, &self.drift);
        let share = |key, value: f64| (key, value > 0.0 && value <= 1.0, "above 0 and at most 1");
        let rules = [
            ("window", (4..=100).contains(&convergence.window), "from 4 to 100"),
            share("similarity", convergence.similarity),
            ("days", (1..=365).contains(&drift.days), "from 1 to 365"),
            share("decay", drift.decay),
            ("least_attempts", drift.least_attempts >= 5, "at least 5"),
            share("significance", drift.significance),
            ("divergence", drift.divergence > 0.0, "above 0"),
            (
                "high",
                drift.medium <= drift.high && drift.high <= drift.critical,
                "between `medium` and `critical`",
            ),
        ];
        rules.into_iter().find(|(_, holds, _)| !holds).map(|(key, _, demand)| (key, demand))
    }
}
