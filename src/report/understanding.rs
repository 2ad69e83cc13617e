//! `understanding.md`: a run for people.

use super::markdown::{self, cell, escape};
use super::{evidence, health};
use crate::domain::{Outcome, Severity, text};

const MAX_ROWS: usize = 200;

/// What the page needs beside the outcome.
pub struct PageContext<'a> {
    pub target: Option<&'a str>,
    pub base_name: &'a str,
    /// What setup and the tests were, as sentences.
    pub baseline: Option<Vec<String>>,
    pub threshold: Severity,
}

pub fn page(outcome: &Outcome, context: &PageContext<'_>) -> String {
    let target = format!(
        "{} of `{}` at {}.",
        context.target.map_or("All".into(), |target| format!("`{target}`")),
        context.base_name,
        outcome.base.short()
    );
    let sections = [
        ("Target and baseline", list([&target].into_iter().chain(context.baseline.iter().flatten()))),
        ("Survey", list(outcome.analysis.survey.iter())),
        ("Findings", findings(outcome, context.threshold)),
        ("Diagnosis", diagnoses(outcome)),
        ("Fix and verification", attempts(outcome)),
        ("Generalization", hits(outcome)),
        (
            "Discoveries",
            list(outcome.notes.iter().chain(outcome.warnings.iter().map(|warning| &warning.message))),
        ),
        ("Metrics", health::of_run(outcome) + "\n\n" + &metrics(outcome)),
        ("Learnings", learnings(outcome)),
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
        count => count.saturating_sub(MAX_ROWS),
    };
    let rows: String =
        rows.take(MAX_ROWS).map(|row| format!("| {} |\n", row.map(|text| cell(&text)).join(" | "))).collect();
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

fn diagnoses(outcome: &Outcome) -> String {
    let rows = outcome.analysis.diagnoses.iter().map(|it| {
        let introduced = it.introduced.clone().unwrap_or_default();
        [
            format!("`{}`", it.place),
            it.hypothesis.clone(),
            it.evidence.join(" "),
            introduced,
            it.conclusion.to_string(),
        ]
    });
    table(["Where", "Hypothesis", "Evidence", "Brought in by", "Conclusion"], rows)
}

fn hits(outcome: &Outcome) -> String {
    let rows = outcome.analysis.hits.iter().map(|it| {
        let place = format!("`{}:{}`", it.finding.path, it.finding.line);
        [place, it.finding.rule.clone(), it.way.to_string(), it.triage.to_string(), it.reason.clone()]
    });
    table(["Where", "Pattern", "Found by", "Triage", "Why"], rows)
}

/// How each family of approach fared.
fn learnings(outcome: &Outcome) -> String {
    let families: std::collections::BTreeSet<&String> =
        outcome.attempts.iter().map(|attempt| &attempt.family).collect();
    let lesson = |family: &String| {
        let tries: Vec<_> = outcome.attempts.iter().filter(|attempt| attempt.family == *family).collect();
        let gate = tries
            .iter()
            .find_map(|attempt| attempt.gate.as_ref())
            .map(|gate| format!(", and was stopped by `{gate}`"));
        let won = tries.iter().filter(|attempt| attempt.has_won()).count();
        format!(
            "`{family}` won {won} of {}{}.",
            text::count(tries.len(), "attempt"),
            gate.unwrap_or_default()
        )
    };
    list(families.into_iter().filter(|family| !family.is_empty()).map(lesson).collect::<Vec<_>>().iter())
}
