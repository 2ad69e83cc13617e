//! What is sampled or counted on two trees.

pub mod count;
pub mod instructions;
pub mod lints;
mod mutation;
pub mod output;
pub mod pairs;
pub mod quality;
pub mod runtime_metrics;
pub mod sampler;
