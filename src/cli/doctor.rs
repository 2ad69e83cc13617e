//! `alma doctor`.

use anyhow::Result;
use serde_json::json;

use super::{Context, Exit};
use crate::config::Home;
use crate::engine::doctor::{Care, Check, examine};
use crate::workspace::{Caching, Policy, Repo};

#[derive(clap::Args)]
pub struct Arguments {
    /// Repair alma's own state, and leave a branch with any repair to the repository
    #[arg(long)]
    fix: bool,
}

pub fn run(context: &Context, arguments: Arguments) -> Result<Exit> {
    let repo = match context.repo() {
        Err(error) if !context.folder.is_dir() => return Err(error),
        found => found.ok(),
    };
    let key = repo.as_ref().map(Repo::key).unwrap_or_default();
    let policy = Policy { caching: Caching::Throwaway, ..Policy::local(key) };
    let care = if arguments.fix { Care::Mend } else { Care::Look };
    let checks = match Home::from_env() {
        Ok(home) => examine(&home, repo.as_ref(), policy, &context.cancel, care)?,
        Err(error) => vec![Check::of("state", Err(error))],
    };
    let healthy = !checks.iter().any(Check::is_trouble);
    context.show(&json!({ "healthy": healthy, "checks": checks }), || checks.iter().map(line).collect())?;
    Ok(if healthy { Exit::Done } else { Exit::Found })
}

fn line(check: &Check) -> String {
    let help = check.help.as_ref().map(|help| format!("{:22}help: {help}\n", "")).unwrap_or_default();
    format!("{:9}{:13}{}\n{help}", check.status.to_string(), check.name, check.detail)
}
