//! Gates and measurements of a change against its base. It does not know who wrote the patch.

mod baseline;
mod behaviour;
mod bug_fix;
mod change;
mod check;
mod code;
mod expressions;
mod gates;
mod growth;
mod measure;
mod options;
mod prove;
mod rank;
mod stats;
mod verifier;

pub use behaviour::units::{Unit, UnitKind, units};
pub use check::CheckedTree;
pub use growth::of_base::GrowthReport;
pub use measure::count::counted;
pub use options::{Authorship, Purpose, TestScope, VerifyOptions, parse_objective};
pub use rank::RankOutcome;
pub use verifier::Verifier;
