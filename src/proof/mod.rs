//! The referee: gates and measurements of two trees. It does not know who wrote the patch.

mod appraisal;
mod baseline;
mod bench;
mod canary;
mod code;
mod entry;
mod gates;
mod judge;
mod lab;
mod mutation;
mod pairs;
mod prove;
mod rank;
mod reproduction;
mod seals;
mod snapshot;
mod tally;
mod terms;
mod trace;
mod vitals;

pub use entry::Entry;
pub use lab::Lab;
pub use rank::Fate;
pub use terms::{Origin, Terms, parse_aim};
