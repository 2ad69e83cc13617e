//! `alma mcp`.

use std::sync::Arc;

use anyhow::Result;

use super::{CliContext, Exit};
use crate::engine::Host;
use crate::frontends::mcp::{McpTools, serve};
use crate::sandbox::Policy;

#[derive(clap::Args)]
pub struct McpArgs {
    /// A coding agent that tasks may be delegated to, if the config allows `agent`
    #[arg(long = "agent", value_name = "CMD")]
    agents: Vec<String>,
    /// The model, in place of ALMA_MODEL, if the config allows `model`
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
}

pub fn run(context: &CliContext, McpArgs { agents, model }: McpArgs) -> Result<Exit> {
    let repo = context.repo()?;
    let policy = Policy::local(repo.key());
    serve(McpTools {
        host: Host::from_env()?,
        repo,
        policy,
        agents,
        model,
        cancel: context.cancel.clone(),
        busy: Arc::default(),
    })?;
    Ok(Exit::Done)
}
