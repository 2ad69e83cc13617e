//! An audit in Markdown.

use super::markdown::cell;
use crate::domain::{Finding, Health, text};

/// A table to follow a paragraph. Empty when there are no findings.
pub fn table<'a>(findings: impl Iterator<Item = &'a Finding>) -> String {
    let row = |finding: &Finding| {
        let place = cell(&format!("{}:{}", finding.path, finding.line));
        format!("\n| {} | {place} | {} |", finding.severity, cell(&text::clip(&finding.message, 300)))
    };
    let rows: String = findings.map(row).collect();
    if rows.is_empty() { rows } else { format!("\n\n| Severity | Where | What |\n|---|---|---|{rows}") }
}

/// A sentence to follow another. Empty when health was not measured.
pub fn health(health: &Health) -> String {
    health.overall.map(|overall| format!(" Health is {overall:.2} of 1.")).unwrap_or_default()
}
