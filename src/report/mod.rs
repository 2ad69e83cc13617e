//! Markdown, JSON, SARIF and the chart: pure functions of what a run found.

pub mod chart;
pub mod evidence;
pub mod figures;
pub mod findings;
pub mod health;
pub mod markdown;
pub mod pull_request;
pub mod sarif;
pub mod summary;
pub mod understanding;
