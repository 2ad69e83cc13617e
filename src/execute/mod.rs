//! Builds a tree, runs its commands, and reads what they report.

pub mod calls;
mod coverage;
mod failure;
mod harness;
mod kept_results;
mod memo;
mod profile;
mod reach;
mod recipe_search;
mod request;
mod result;
mod runner;
mod test_results;
mod unstable_ids;

pub use coverage::{Coverage, FileCoverage};
pub use failure::StepFailure;
pub use harness::read_harness;
pub use memo::Memo;
pub use profile::HotFunction;
pub use recipe_search::open;
pub use request::{Probe, RunRequest, Seed, wrapped};
pub use result::RunResult;
pub use runner::{BuiltTree, Runner, RunnerOptions, SetupMode};

pub use crate::languages::formats::results::{TestRun, TestStatus};
