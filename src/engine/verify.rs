//! Referees the change between two commits. Every door calls this.

use std::time::Instant;

use anyhow::Result;

use super::Earlier;
use crate::config::{Config, Home};
use crate::domain::{Aim, Cancel, CommitId, Proof};
use crate::ecosystem;
use crate::proof::{Lab, Origin, Terms};
use crate::tournament::Win;
use crate::workspace::{Policy, Repo, Sandbox};

pub struct Verification {
    pub repo: Repo,
    pub base: CommitId,
    pub head: CommitId,
    /// The config at `base`, with any flags laid over it.
    pub config: Config,
    pub policy: Policy,
    /// With none, the first benchmark decides, and failing that the findings.
    pub aim: Option<Aim>,
    /// [`Origin::Advised`] for a person's pull request; otherwise [`Origin::Person`].
    pub origin: Origin,
    /// For an untouched proposal of alma's, which is judged as it was proved, whatever `origin` says.
    pub own: Option<Earlier>,
    pub cancel: Cancel,
}

pub fn verify(home: &Home, verification: Verification) -> Result<Proof> {
    let Verification { repo, base, head, config, policy, aim, origin, own, cancel } = verification;
    let mut terms = Terms::refereeing(aim, origin, Instant::now());
    if let Some(own) = own.filter(|own| !own.is_chore()) {
        terms = Win::terms(&repo, &base, &own.wins(&repo)?, terms)?;
    }
    if let Some(benchmark) = terms.benchmark(&config.benchmarks)? {
        terms.scope = benchmark.scope.patterns().to_vec();
    }
    let tree = repo.tree_of(&head)?;
    let project = ecosystem::detect(&repo.files(&repo.tree_of(&base)?)?, &config);
    let lab = Lab::open(Sandbox::start(home, policy, cancel)?, repo, base, project, &config)?;
    let entry = lab.enter(&tree, &terms)?;
    // The budget is for measuring: a slow setup must not turn a verdict into none.
    terms.deadline = Instant::now() + config.budget.time();
    lab.prove(lab.base(), &entry, &terms)
}
