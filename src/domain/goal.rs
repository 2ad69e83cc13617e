//! What a tournament is held for: a metric, a direction and a scope.

use serde::{Deserialize, Serialize};

use super::{Category, Dimension, Finding};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    /// Names the branch, `alma/<slug>`, and is the same from run to run.
    pub slug: String,
    /// The project's folder; empty at the root.
    pub project: String,
    #[serde(rename = "squad")]
    pub category: Category,
    #[serde(rename = "aim")]
    pub objective: Objective,
    /// Globs of the files that a patch may touch. Empty allows the whole project.
    pub scope: Vec<String>,
    pub impact: f64,
    pub effort: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Objective {
    /// Move the named benchmark in its better direction.
    Benchmark { name: String },
    /// Make these findings go away.
    Findings { dimension: Dimension, findings: Vec<Finding> },
    /// Make a module depend on less.
    Coupling { path: String },
    /// Make a module easier to read.
    Clarity { path: String },
    /// Have tests run more of a module.
    Coverage { path: String },
}

impl Goal {
    pub fn fixes_secret(&self) -> bool {
        matches!(&self.objective, Objective::Findings { findings, .. } if findings.iter().any(Finding::is_secret))
    }

    /// As in [`super::Attempt::task`].
    pub fn kind(&self) -> String {
        match &self.objective {
            Objective::Benchmark { .. } => "benchmark".into(),
            Objective::Findings { dimension, .. } => dimension.to_string(),
            Objective::Coupling { .. } => "coupling".into(),
            Objective::Clarity { .. } => "clarity".into(),
            Objective::Coverage { .. } => "coverage".into(),
        }
    }
}

impl Objective {
    /// What is to be done, as an imperative in lower case.
    pub fn phrase(&self) -> String {
        match self {
            Self::Benchmark { name } => format!("improve {name}"),
            Self::Findings { dimension, .. } => format!("resolve {dimension} findings"),
            Self::Coupling { path } => format!("loosen the coupling of {path}"),
            Self::Clarity { path } => format!("simplify {path}"),
            Self::Coverage { path } => format!("test more of {path}"),
        }
    }
}
