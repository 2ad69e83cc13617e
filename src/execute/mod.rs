//! Runs a tree's commands, and reads what they report.

mod coverage;
mod harness;
mod profile;
mod tests;

pub use coverage::{Coverage, FileCoverage, read_coverage};
pub use harness::read_harness;
pub use profile::{HotFunction, read_profile};
pub use tests::read_tests;

pub use crate::languages::formats::results::{TestRun, TestStatus};
