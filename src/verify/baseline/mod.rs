//! What is known of the base, and how another tree is built and traced for comparison with it.

pub mod audits;
pub mod base;
pub mod benchmarks;
pub mod reaching;
pub mod reading;
pub mod seals;
pub mod snapshot;
pub mod stale_install;
pub mod test_history;
pub mod trace;
pub mod trusted_tests;
