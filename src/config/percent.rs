//! A share, written with its percent sign.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Holds the fraction: `2%` is 0.02.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "NumberOrText", into = "NumberOrText")]
#[schemars(with = "String")]
pub struct Percent(pub f64);

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a number, or a percentage such as 2%")]
pub enum NumberOrText {
    Number(f64),
    Text(String),
}

impl TryFrom<NumberOrText> for Percent {
    type Error = String;

    fn try_from(written: NumberOrText) -> Result<Self, String> {
        match written {
            // 0.5 could mean 0.5% or 50%.
            NumberOrText::Number(number) => Err(format!("`{number}` needs a percent sign, as in `2%`")),
            NumberOrText::Text(text) => text
                .trim()
                .strip_suffix('%')
                .and_then(|number| number.trim().parse::<f64>().ok())
                .filter(|number| number.is_finite() && *number >= 0.0)
                .map(|number| Self(number / 100.0))
                .ok_or_else(|| format!("`{text}` is not a percentage such as `2%` or `0.5%`")),
        }
    }
}

impl From<Percent> for NumberOrText {
    fn from(percent: Percent) -> Self {
        Self::Text(percent.to_string())
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", (self.0 * 1e8).round() / 1e6)
    }
}
