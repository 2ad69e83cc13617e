//! The referee: gates and measurements of two trees. It does not know who wrote the patch.

mod appraisal;
mod baseline;
mod bench;
mod checked_tree;
mod code;
mod count;
mod gates;
mod mutation;
mod options;
mod pairs;
mod prove;
mod rank;
mod reproduction;
mod runtime_metrics;
mod seals;
mod snapshot;
mod stale_install;
mod stats;
mod trace;
mod verifier;

pub use checked_tree::CheckedTree;
pub use options::{Authorship, VerifyOptions, parse_objective};
pub use rank::RankOutcome;
pub use verifier::Verifier;
