//! The referee's decision on one change.

use serde::{Deserialize, Serialize};

use super::worded_enum;

worded_enum! {
    pub enum Verdict { Improved, Unchanged, Inconclusive, Regressed, Rejected }
}

worded_enum! {
    pub enum GateStatus { Passed, Failed, Warned, Skipped }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub name: String,
    pub status: GateStatus,
    pub detail: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    pub name: String,
    pub unit: String,
    pub before: f64,
    pub after: f64,
    /// after / before − 1.
    pub change: f64,
    /// 99% interval of the change.
    pub interval: [f64; 2],
    /// Both sides together.
    pub samples: usize,
    pub verdict: Verdict,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    pub verdict: Verdict,
    pub gates: Vec<Gate>,
    /// The goal's measurement comes first.
    pub metrics: Vec<Measurement>,
}

impl Proof {
    pub fn failed_gate(&self) -> Option<&Gate> {
        self.gates.iter().find(|gate| gate.status == GateStatus::Failed)
    }
}
