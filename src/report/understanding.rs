//! `understanding.md`: a run for people.

use super::evidence;
use super::markdown::{self, cell, escape};
use crate::domain::{Outcome, Severity, text};

const MOST_ROWS: usize = 200;

/// What the page needs beside the outcome.
pub struct Context<'a> {
    pub target: Option<&'a str>,
    pub base_name: &'a str,
    /// What setup and the tests were, as sentences.
    pub baseline: Option<Vec<String>>,
    pub threshold: Severity,
}

pub fn page(outcome: &Outcome, context: &Context<'_>) -> String {
    let target = format!(
        "{} of `{}` at {}.",
        context.target.map_or("All".into(), |target| format!("`{target}`")),
        context.base_name,
        outcome.base.short()
    );
    let sections = [
        ("Target and baseline", list([&target].into_iter().chain(context.baseline.iter().flatten()))),
        ("Findings", findings(outcome, context.threshold)),
        ("Fix and verification", attempts(outcome)),
        (
            "Discoveries",
            list(outcome.notes.iter().chain(outcome.warnings.iter().map(|warning| &warning.message))),
        ),
        ("Metrics", metrics(outcome)),
    ];
    let section = |(heading, body): (&str, String)| {
        format!("\n## {heading}\n\n{}\n", if body.is_empty() { "None." } else { body.trim_end() })
    };
    format!("# Run {}: {}\n{}", outcome.id, outcome.status, sections.map(section).concat())
}

fn list<'a>(items: impl Iterator<Item = &'a String>) -> String {
    items.map(|item| format!("- {}\n", escape(item))).collect()
}

fn table<const N: usize>(headings: [&str; N], rows: impl ExactSizeIterator<Item = [String; N]>) -> String {
    let hidden = match rows.len() {
        0 => return String::new(),
        count => count.saturating_sub(MOST_ROWS),
    };
    let rows: String = rows
        .take(MOST_ROWS)
        .map(|row| format!("| {} |\n", row.map(|text| cell(&text)).join(" | ")))
        .collect();
    let rest = if hidden > 0 {
        format!("\n`evidence.ndjson` has {} more.\n", text::count(hidden, "row"))
    } else {
        String::new()
    };
    format!("| {} |\n|{}\n{rows}{rest}", headings.join(" | "), "---|".repeat(N))
}

fn findings(outcome: &Outcome, threshold: Severity) -> String {
    let row = |finding: &crate::domain::Finding| {
        let (status, reason) = evidence::ending(outcome, finding, threshold);
        [
            finding.severity.to_string(),
            format!("`{}:{}`", finding.path, finding.line),
            finding.message.clone(),
            format!("{status}: {reason}"),
        ]
    };
    table(["Severity", "Where", "What", "End"], outcome.findings.iter().map(row))
}

fn attempts(outcome: &Outcome) -> String {
    let row = |attempt: &crate::domain::Attempt| {
        let name = format!("{} ({})", attempt.name, attempt.proposer);
        [
            format!("{} {}", attempt.goal, attempt.round),
            name,
            attempt.hypothesis.clone(),
            format!("{}: {}", attempt.outcome, attempt.reason),
        ]
    };
    table(["Round", "Attempt", "Hypothesis", "Outcome"], outcome.attempts.iter().map(row))
}

fn metrics(outcome: &Outcome) -> String {
    let proofs = outcome.proposals.iter().map(|proposal| {
        format!(
            "### {}\n\n{}\n{}\n",
            escape(&proposal.title),
            markdown::table(&proposal.proof),
            markdown::checks(&proposal.proof)
        )
    });
    proofs.chain(super::figures::spending(&outcome.usage)).collect()
}
