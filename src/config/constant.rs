//! A constant that the tuner may change.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_STEPS: f64 = 10_000.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Constant {
    /// The file that defines it, from the root of the benchmark's project.
    pub path: String,
    pub name: String,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub step: Option<f64>,
    /// The values to try, in place of `min` and `max`.
    #[serde(default)]
    #[schemars(with = "Vec<serde_json::Value>")]
    pub values: Vec<String>,
}

impl Constant {
    /// What is wrong with it, to follow its name.
    pub(super) fn fault(&self) -> Option<&'static str> {
        let has_range = self.min.or(self.max).or(self.step).is_some();
        match (self.min.zip(self.max), self.step) {
            _ if has_range && !self.values.is_empty() => Some("has both `values` and a range"),
            _ if self.values.iter().any(|value| value.contains(['\n', '\r'])) => {
                Some("has a value of several lines")
            }
            (None, _) => self.values.is_empty().then_some("has neither `values` nor both `min` and `max`"),
            (Some((min, max)), _) if !(min < max && min.abs().max(max.abs()) < 1e15) => {
                Some("needs `min` below `max`, and both of at most 15 digits")
            }
            (Some((min, max)), Some(step))
                if !(1.0..=MAX_STEPS).contains(&((max - min) / step * (1.0 + 1e-9)).floor()) =>
            {
                Some("needs a `step` that cuts its range into 1 to 10,000 parts")
            }
            _ => None,
        }
    }
}
