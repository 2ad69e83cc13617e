//! A command that went wrong.

use crate::domain::Problem;
use crate::sandbox::StepOutput;

#[derive(Debug, Clone)]
pub struct StepFailure {
    /// A clause: "the build exited with 1".
    pub detail: String,
    pub finished: Box<StepOutput>,
    /// What to do if it was the base that failed.
    pub help: String,
}

impl StepFailure {
    pub fn new(detail: String, finished: StepOutput, help: &str) -> Self {
        let help = finished.help().unwrap_or_else(|| help.to_owned());
        Self { detail, finished: Box::new(finished), help }
    }

    /// As an error for the user, with its last lines. `place` opens the sentence: "on the base".
    pub fn problem(&self, place: &str) -> Problem {
        let lines: String = self.finished.tail(15).lines().map(|line| format!("\n  | {line}")).collect();
        Problem::work(format!("{place}, {}{lines}", self.detail)).help(&self.help)
    }
}
