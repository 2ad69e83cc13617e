//! Markdown, JSON, SARIF and the chart: pure functions of what a run found.

pub mod chart;
pub mod figures;
pub mod markdown;
pub mod pull_request;
