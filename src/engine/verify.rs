//! Verifies the change between two commits, for every entry point.

use std::time::Instant;

use anyhow::Result;

use super::ProposalPlan;
use crate::config::{Config, Home};
use crate::domain::{Cancel, CommitId, Objective, Proof};
use crate::git::Repo;
use crate::languages::known_tools;
use crate::project;
use crate::sandbox::{Policy, Sandbox};
use crate::tournament::Win;
use crate::verify::{Authorship, Purpose, TestScope, Verifier, VerifyOptions};

pub struct Verification {
    pub repo: Repo,
    pub base: CommitId,
    pub head: CommitId,
    /// The config at `base`, with any flags laid over it.
    pub config: Config,
    pub policy: Policy,
    /// With none, the first benchmark decides, and failing that the findings.
    pub objective: Option<Objective>,
    /// [`Authorship::Advised`] for a person's pull request; otherwise [`Authorship::Person`].
    pub origin: Authorship,
    /// For an untouched proposal of alma's, which is checked as it was proved, whatever `origin` says.
    pub own: Option<ProposalPlan>,
    pub cancel: Cancel,
}

pub fn verify(home: &Home, verification: Verification) -> Result<Proof> {
    let Verification { repo, base, head, config, policy, objective, origin, own, cancel } = verification;
    let config = project::with_harnesses(&repo.files_at(&base)?, config);
    let mut options = VerifyOptions { objective, origin, ..VerifyOptions::default() };
    if let Some(own) = own.filter(|own| !own.is_maintenance()) {
        options = Win::options(&repo, &base, &own.wins(&repo)?, options)?;
    }
    if let Some(benchmark) = options.benchmark(&config.benchmarks)? {
        options.scope = benchmark.scope.patterns().to_vec();
    }
    let tree = repo.tree_of(&head)?;
    let changed = repo.patch_of(&base, &head)?;
    let changed: Vec<&str> = changed.keys().map(String::as_str).collect();
    let sandbox = Sandbox::start(home, policy, cancel, known_tools())?;
    let verifier = Verifier::open(Purpose::Verify, &sandbox, &repo, &base, &config, Some(&changed))?;
    let checked = verifier.check(&tree, &options, TestScope::All)?;
    // The budget is for measuring: a slow setup must not turn a verdict into none.
    options.deadline = Instant::now() + config.budget.time();
    verifier.prove(verifier.base(), &checked, &options)
}
