//! What every tournament of one run shares.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Journal, Win};
use crate::audit::Auditor;
use crate::config::{Benchmark, Config, Home};
use crate::domain::{Cancel, ChangeSet, CommitId, Goal, Objective, PatchWriter, ProposerKind};
use crate::git::{Files, Repo};
use crate::learn::Advisor;
use crate::llm::Model;
use crate::project::Project;
use crate::propose::{EvidenceKind, Proposer};
use crate::verify::{CheckedTree, TestScope, Verifier, VerifyOptions};

pub struct RunContext<'a> {
    pub home: &'a Home,
    pub repo: &'a Repo,
    pub base: &'a CommitId,
    pub project: &'a Project,
    pub config: &'a Config,
    pub auditor: &'a Auditor,
    /// Opens it when it is first needed, so that a resumed run with nothing left to prove builds nothing.
    pub verifier: &'a (dyn Fn() -> Result<Arc<Verifier>> + Sync),
    pub proposers: &'a BTreeMap<ProposerKind, Box<dyn Proposer>>,
    /// Audits and reviews, when it is among the proposers.
    pub model: Option<&'a Model>,
    pub ideas: &'a [String],
    /// Fingerprints that were refused, or that wait in an open pull request.
    pub settled: &'a ChangeSet,
    pub journal: &'a Journal,
    pub advisor: &'a Advisor,
    pub cancel: &'a Cancel,
    /// No round starts after this.
    pub deadline: Instant,
}

impl RunContext<'_> {
    pub fn verifier(&self) -> Result<Arc<Verifier>> {
        (self.verifier)()
    }

    pub fn benchmark(&self, goal: &Goal) -> Option<&Benchmark> {
        let Objective::Benchmark { name } = &goal.objective else { return None };
        self.config.benchmarks.iter().find(|benchmark| benchmark.name == *name)
    }

    /// Only a goal that would measure an idea takes it. Any other could be won without it, in its name.
    pub fn ideas_for(&self, goal: &Goal) -> Vec<String> {
        match &goal.objective {
            Objective::Benchmark { .. } => self.ideas.to_vec(),
            Objective::Idea { words } => vec![words.clone()],
            _ => Vec::new(),
        }
    }

    pub fn able_to(&self, goal: &Goal) -> Vec<ProposerKind> {
        self.proposers.iter().filter(|(_, proposer)| proposer.fits(goal)).map(|(kind, _)| *kind).collect()
    }

    pub fn needs(&self, need: EvidenceKind) -> bool {
        self.proposers.values().any(|proposer| proposer.needs().contains(&need))
    }

    pub fn has_writer(&self, writer: PatchWriter) -> bool {
        self.proposers.keys().any(|kind| kind.writer() == writer)
    }

    pub fn base_files(&self) -> Result<Files> {
        self.repo.files_at(self.base)
    }

    pub fn options(&self, goal: &Goal, wins: &[Win]) -> Result<VerifyOptions> {
        Win::options(self.repo, self.base, wins, VerifyOptions::proposing(goal, self.deadline))
    }

    /// The base with these wins, through the gates. Nothing is run again while an earlier result is held.
    pub fn check(&self, goal: &Goal, wins: &[Win]) -> Result<CheckedTree> {
        self.check_within(TestScope::All, goal, wins)
    }

    pub fn check_within(&self, scope: TestScope, goal: &Goal, wins: &[Win]) -> Result<CheckedTree> {
        let verifier = self.verifier()?;
        match wins.last() {
            Some(last) => verifier.check(&last.after, &self.options(goal, wins)?, scope),
            None => Ok(verifier.base().clone()),
        }
    }
}

/// A part of a goal that one tournament can settle.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Task {
    pub id: String,
    pub goal: Goal,
    /// The tasks whose wins it builds on.
    pub after: Vec<String>,
    /// The proposers of one level compete. The next level is asked only when this one has nothing left.
    pub route: Vec<Vec<ProposerKind>>,
}
