//! How a repository is doing, from 0 to 1.

use serde::{Deserialize, Serialize};

use super::{Dimension, worded_enum};

worded_enum! {
    pub enum Category { Architecture, Quality, Performance, Integration }
}

/// `None` means not measured.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Health {
    pub overall: Option<f64>,
    pub architecture: Option<f64>,
    pub quality: Option<f64>,
    pub performance: Option<f64>,
    pub integration: Option<f64>,
}

impl Category {
    pub fn of(dimension: Dimension) -> Self {
        match dimension {
            Dimension::Performance => Self::Performance,
            Dimension::Architecture => Self::Architecture,
            _ => Self::Quality,
        }
    }
}
