//! What a door asks of the engine.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::config::Config;
use crate::domain::{Cancel, CommitId, Finding, ProposerKind};
use crate::workspace::{Policy, Repo};

pub struct Request {
    pub repo: Repo,
    pub base: CommitId,
    /// The branch that `base` is on, for the pull request's words.
    pub base_name: String,
    /// The config at `base`, with any flags laid over it. Its `dimensions` choose the audit.
    pub config: Config,
    /// Those flags as words, for the command that repeats a proof.
    pub flags: Vec<String>,
    pub policy: Policy,
    /// A path, `HEAD`, `staged`, a keyword, or `A..B` for what changed. `None` is everything.
    pub target: Option<String>,
    /// Leaves the audit's goals out and works on the benchmarks alone.
    pub benchmarks_only: bool,
    /// Empty means all that are available.
    pub proposers: Vec<ProposerKind>,
    pub patches: Vec<PathBuf>,
    pub agents: Vec<String>,
    /// Overrides `ALMA_MODEL`.
    pub model: Option<String>,
    pub ideas: Vec<String>,
    /// SARIF files whose findings join the audit's.
    pub sarif: Vec<PathBuf>,
    pub skip_fix: bool,
    pub skip_generalize: bool,
    /// Asked before each fix is tried. `None` approves all.
    pub approve: Option<fn(&Finding) -> bool>,
    pub resume: Option<Resume>,
    pub settled: Settled,
    pub most_proposals: usize,
    pub cancel: Cancel,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Resume {
    /// The repository's newest unfinished run.
    Latest,
    /// This run, which must exist.
    Run(String),
    /// This run if it exists, and otherwise a new one under that id. For a job that may be retried.
    OrStart(String),
}

/// What earlier pull requests have already decided.
#[derive(Debug, Clone, Default)]
pub struct Settled {
    /// Fingerprints that a person refused or ignored.
    pub declined: BTreeSet<String>,
    /// Fingerprints in open pull requests.
    pub pending: BTreeSet<String>,
    /// Slugs of the goals that have an open pull request.
    pub pending_goals: BTreeSet<String>,
}

impl Request {
    /// A full cycle with nothing narrowed.
    pub fn new(repo: Repo, base: CommitId, config: Config, policy: Policy, cancel: Cancel) -> Self {
        Self {
            base_name: repo.current_branch().unwrap_or_else(|| base.short().to_owned()),
            most_proposals: 3,
            repo,
            base,
            config,
            policy,
            cancel,
            flags: Vec::new(),
            target: None,
            benchmarks_only: false,
            proposers: Vec::new(),
            patches: Vec::new(),
            agents: Vec::new(),
            model: None,
            ideas: Vec::new(),
            sarif: Vec::new(),
            skip_fix: false,
            skip_generalize: false,
            approve: None,
            resume: None,
            settled: Settled::default(),
        }
    }
}
