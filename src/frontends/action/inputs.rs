//! What the workflow asks for: the Action's inputs, and the event.

use std::str::FromStr;

use anyhow::Result;
use secrecy::SecretString;

use crate::config::variable;
use crate::domain::{Dimension, Problem, SourceText, worded_enum};
use crate::github::WorkflowEvent;

worded_enum! {
    pub enum ActionTask { Run, Verify, Audit }
}

pub struct Inputs {
    /// `None` leaves the choice to the event.
    pub task: Option<ActionTask>,
    pub dimensions: Vec<Dimension>,
    pub target: Option<String>,
    pub config: Option<String>,
    pub token: Option<SecretString>,
    pub dry_run: bool,
    pub model: Option<String>,
    pub occasion: WorkflowEvent,
}

impl Inputs {
    pub fn from_env() -> Result<Self> {
        let dimensions = variable::list("INPUT_DIMENSIONS");
        Ok(Self {
            task: input("command").map(|word| parsed("command", &word)).transpose()?,
            dimensions: dimensions.iter().map(|word| parsed("dimensions", word)).collect::<Result<_, _>>()?,
            target: input("target").filter(|target| target != "--all"),
            config: input("config"),
            token: input("token").or_else(|| variable::text("GITHUB_TOKEN")).map(Into::into),
            dry_run: input("dry-run").map_or(Ok(false), |word| parsed("dry-run", &word.to_lowercase()))?,
            model: input("model"),
            occasion: occasion()?,
        })
    }
}

/// action.yml writes a hyphen as an underscore; a runner that calls the binary itself keeps it.
fn input(name: &str) -> Option<String> {
    let name = format!("INPUT_{}", name.to_uppercase());
    variable::text(&name.replace('-', "_")).or_else(|| variable::text(&name))
}

fn parsed<T: FromStr<Err: std::fmt::Display>>(name: &str, word: &str) -> Result<T, Problem> {
    word.parse().map_err(|why| {
        Problem::input(format!("the input `{name}`: {why}")).help("correct it under `with:` in the workflow")
    })
}

fn occasion() -> Result<WorkflowEvent, Problem> {
    let name = variable::text("GITHUB_EVENT_NAME").ok_or_else(|| {
        Problem::input("GITHUB_EVENT_NAME is not set: `alma action` runs inside a workflow")
            .help("at a terminal, use `alma run`")
    })?;
    let unreadable = |why: String| {
        Problem::input(format!("cannot read the {name} event: {why}"))
            .help("GITHUB_EVENT_PATH must name the event's JSON file")
    };
    let bytes = variable::text("GITHUB_EVENT_PATH").map_or_else(|| Ok(b"{}".to_vec()), std::fs::read);
    let bytes = bytes.map_err(|error| unreadable(error.to_string()))?;
    let json = SourceText::decode(&bytes).map_err(|error| unreadable(error.to_string()))?;
    WorkflowEvent::parse(&name, json.as_bytes()).map_err(|error| unreadable(error.to_string()))
}
