//! The part of a request that a resumed run must remember, since `alma run -c` repeats no flags.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Request;
use crate::config::Config;
use crate::domain::{CommitId, ProposerKind};
use crate::propose::SuppliedPatch;

/// See [`Request`] for each field.
#[derive(Serialize, Deserialize)]
pub struct Intent {
    pub base: CommitId,
    pub base_name: String,
    pub config: Config,
    pub flags: Vec<String>,
    pub target: Option<String>,
    pub benchmarks_only: bool,
    pub proposers: Vec<ProposerKind>,
    pub patches: Vec<SuppliedPatch>,
    pub agents: Vec<String>,
    pub model: Option<String>,
    pub ideas: Vec<String>,
    pub sarif: Vec<PathBuf>,
    pub skip_fix: bool,
    pub skip_generalize: bool,
}

impl Intent {
    pub fn of(request: &Request) -> Result<Self> {
        Ok(Self {
            patches: SuppliedPatch::read_all(
                &request.patches,
                &request.repo,
                &request.repo.tree_of(&request.base)?,
            )?,
            base: request.base.clone(),
            base_name: request.base_name.clone(),
            config: request.config.clone(),
            flags: request.flags.clone(),
            target: request.target.clone(),
            benchmarks_only: request.benchmarks_only,
            proposers: request.proposers.clone(),
            agents: request.agents.clone(),
            model: request.model.clone(),
            ideas: request.ideas.clone(),
            sarif: request.sarif.iter().map(std::path::absolute).collect::<Result<_, _>>()?,
            skip_fix: request.skip_fix,
            skip_generalize: request.skip_generalize,
        })
    }
}
