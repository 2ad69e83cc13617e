//! `.github/alma.yml`, and the operator's home folder.

mod audit;
mod benchmark;
mod budget;
mod ceiling;
mod constant;
mod credentials;
mod forbid;
mod globs;
mod home;
mod learning;
mod parse;
mod percent;
mod project;
mod proof;
mod pull_requests;
mod schedule;
pub mod variable;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use audit::{AuditConfig, ImportLayer};
pub use benchmark::{Benchmark, Better, Metric, Target};
pub use budget::Budget;
pub use ceiling::Ceiling;
pub use constant::Constant;
pub use credentials::Credentials;
pub use forbid::ForbidModels;
pub use globs::Globs;
pub use home::Home;
pub use learning::{ConvergenceLimits, DriftLimits, Learning};
pub use parse::PATHS;
pub use percent::Percent;
pub use project::ProjectConfig;
pub use proof::{CustomGate, Strictness};
pub use pull_requests::{Mode, PullRequests};
pub use schedule::Schedule;

use crate::domain::{Dimension, Severity};

/// A repository's settings. Every key is optional.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Installs dependencies. The only step with a network.
    pub setup: Option<String>,
    /// Runs once per candidate, and is not timed.
    pub build: Option<String>,
    /// Runs the tests.
    pub test: Option<String>,
    /// Runs on a winning patch before its final proof, to add what the house rules ask for.
    pub prepare: Option<String>,
    pub benchmarks: Vec<Benchmark>,
    /// Files that no patch may touch, beside the tests and benchmarks that alma finds itself.
    pub sealed: Globs,
    /// Files among the tests that a patch may change all the same, such as slow fixtures.
    pub unsealed: Globs,
    /// Files that alma neither audits nor changes.
    pub ignore: Globs,
    /// `true` keeps models and agents out. A list keeps those files from them.
    pub forbid_models: ForbidModels,
    /// The dimensions to audit. Empty means all.
    pub dimensions: Vec<Dimension>,
    /// The least severity that is fixed.
    pub fix_threshold: Severity,
    /// The most findings that one pull request fixes.
    pub max_fixes: usize,
    pub audit: AuditConfig,
    /// When the App runs unasked: five fields as in a crontab, in UTC.
    pub schedule: Option<String>,
    pub max_open_prs: u32,
    pub pull_requests: PullRequests,
    pub budget: Budget,
    pub limits: Limits,
    pub learning: Learning,
    pub proof: Strictness,
    /// The repository's own gates, run after the tests.
    pub gates: Vec<CustomGate>,
    /// Variables for every command.
    pub env: BTreeMap<String, String>,
    /// Started beside the tests and benchmarks, on the sandbox's loopback.
    pub services: Vec<Service>,
    /// The projects of a monorepo, beside those that its workspace lists.
    pub projects: Vec<ProjectConfig>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            setup: None,
            build: None,
            test: None,
            prepare: None,
            benchmarks: Vec::new(),
            sealed: Globs::default(),
            unsealed: Globs::default(),
            ignore: Globs::default(),
            forbid_models: ForbidModels::Wholly(false),
            dimensions: Vec::new(),
            fix_threshold: Severity::Medium,
            audit: AuditConfig::default(),
            max_fixes: 12,
            schedule: None,
            max_open_prs: 3,
            pull_requests: PullRequests::default(),
            budget: Budget::default(),
            limits: Limits::default(),
            learning: Learning::default(),
            proof: Strictness::default(),
            gates: Vec::new(),
            env: BTreeMap::new(),
            services: Vec::new(),
            projects: Vec::new(),
        }
    }
}

/// What one command may use.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub seconds: u64,
    pub memory_mb: u64,
    /// Processes and threads together.
    pub processes: u64,
    /// What it may write.
    pub disk_mb: u64,
    /// What it may print.
    pub output_mb: u64,
}

impl Limits {
    /// What allows all that either does.
    pub fn widest(self, other: Self) -> Self {
        Self {
            seconds: self.seconds.max(other.seconds),
            memory_mb: self.memory_mb.max(other.memory_mb),
            processes: self.processes.max(other.processes),
            disk_mb: self.disk_mb.max(other.disk_mb),
            output_mb: self.output_mb.max(other.output_mb),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { seconds: 900, memory_mb: 4096, processes: 1024, disk_mb: 8192, output_mb: 64 }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Service {
    /// Starts the service.
    pub run: String,
    /// Succeeds once the service can be used.
    pub ready: Option<String>,
}
