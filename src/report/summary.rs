//! A run in a few lines, for the terminal.

use std::fmt::Write;

use super::figures;
use crate::domain::{Outcome, RunStatus, text};

const MAX_ATTEMPTS: usize = 15;

pub fn of_run(outcome: &Outcome) -> String {
    let mut summary = String::new();
    for proposal in &outcome.proposals {
        let place = proposal.url.as_deref().unwrap_or(&proposal.branch);
        let _ = writeln!(
            summary,
            "{}{}\n  {place}: {}, {}\n",
            proposal.title,
            if proposal.draft { " (draft)" } else { "" },
            text::count(proposal.changes.len(), "commit"),
            figures::headline(&proposal.proof)
        );
    }
    match outcome.status {
        RunStatus::Stopped => {
            summary.push_str(&format!("Stopped. `alma run -c={}` goes on from here.\n\n", outcome.id))
        }
        RunStatus::Nothing => summary.push_str("Nothing worth proposing.\n\n"),
        RunStatus::Proposed | RunStatus::Failed => {}
    }
    for it in outcome.unrepaired() {
        let _ = writeln!(summary, "Slow code at {}:{}: {}\n", it.path, it.line, it.message);
    }
    for attempt in outcome.attempts.iter().take(MAX_ATTEMPTS) {
        let _ = writeln!(
            summary,
            "  {:<8} {}: {}",
            attempt.outcome.to_string(),
            attempt.name,
            text::clip(&attempt.reason, 200)
        );
    }
    if let Some(hidden @ 1..) = outcome.attempts.len().checked_sub(MAX_ATTEMPTS) {
        let _ = writeln!(summary, "  and {hidden} more");
    }
    for line in outcome.notes.iter().cloned().chain(figures::spending(&outcome.usage)) {
        let _ = writeln!(summary, "{line}");
    }
    let (findings, attempts) =
        (text::count(outcome.findings.len(), "finding"), text::count(outcome.attempts.len(), "attempt"));
    let health = super::health::of_run(outcome);
    format!(
        "{}\n\n{health}\n{findings}, {attempts}. The record is in {}",
        summary.trim_end(),
        outcome.folder.display()
    )
}
