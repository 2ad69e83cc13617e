//! `alma completions` and `alma schema`: what a shell and an editor need to know of alma.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use schemars::generate::SchemaSettings;

use super::context::print;
use super::{Cli, Exit};
use crate::config::Config;

pub fn completions(shell: Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "alma", &mut script);
    print(&String::from_utf8(script)?).map(|()| Exit::Done)
}

pub fn schema() -> Result<Exit> {
    // The draft that editors know best.
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<Config>();
    schema.insert("title".into(), "alma.yml".into());
    print(&serde_json::to_string_pretty(&schema)?).map(|()| Exit::Done)
}
