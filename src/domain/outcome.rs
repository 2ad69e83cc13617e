//! What a run hands back to its entry point.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{
    Analysis, Attempt, CommitId, Finding, Goal, Growth, Health, Proof, ProposerKind, Safety, Usage, Warning,
    worded_enum,
};

worded_enum! {
    pub enum RunStatus { Proposed, Nothing, Stopped, Failed }
}

worded_enum! {
    pub enum StopReason { Target, Plateau, Rounds, Failures, Loop, Budget, User, Exhausted }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub id: String,
    pub status: RunStatus,
    pub stop_reason: StopReason,
    pub folder: PathBuf,
    pub base: CommitId,
    pub proposals: Vec<Proposal>,
    pub attempts: Vec<Attempt>,
    pub findings: Vec<Finding>,
    /// What was measured for each finding of slow code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub growths: Vec<Growth>,
    pub health: Health,
    #[serde(default)]
    #[serde(rename = "inquiry")]
    pub analysis: Analysis,
    /// Sentences for the reader: why nothing was proposed, what was held back.
    pub notes: Vec<String>,
    pub warnings: Vec<Warning>,
    pub usage: Usage,
}

impl Outcome {
    /// The findings of slow code that no proposal of this run repairs.
    pub fn unrepaired(&self) -> impl Iterator<Item = &Finding> {
        let repaired: Vec<String> = self.proposals.iter().flat_map(Proposal::fingerprints).collect();
        self.findings.iter().filter(move |it| it.rule == Growth::RULE && !repaired.contains(&it.fingerprint))
    }

    pub fn begun(id: String, folder: PathBuf, base: CommitId) -> Self {
        Self {
            id,
            status: RunStatus::Nothing,
            stop_reason: StopReason::Exhausted,
            folder,
            base,
            proposals: Vec::new(),
            attempts: Vec::new(),
            findings: Vec::new(),
            growths: Vec::new(),
            health: Health::default(),
            analysis: Analysis::default(),
            notes: Vec::new(),
            warnings: Vec::new(),
            usage: Usage::default(),
        }
    }
}

/// A proved branch, ready to become a pull request.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Proposal {
    pub branch: String,
    pub title: String,
    pub body: String,
    pub url: Option<String>,
    pub proof: Proof,
    pub goal: Goal,
    pub base: CommitId,
    pub head: CommitId,
    /// One per commit, oldest first.
    pub changes: Vec<ProvedCommit>,
    /// Whether it needs a person's judgement before it is merged. The body says why.
    pub draft: bool,
}

impl Proposal {
    pub fn fingerprints(&self) -> Vec<String> {
        self.changes.iter().flat_map(|change| change.fingerprints.clone()).collect()
    }
}

/// One win: a commit on a proposal's branch.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ProvedCommit {
    pub commit: CommitId,
    pub title: String,
    pub why: String,
    /// The `path:line` of the finding that it fixes.
    pub place: Option<String>,
    pub proposer: ProposerKind,
    pub family: String,
    pub safety: Safety,
    /// What a refusal remembers: the fingerprints of the findings fixed, or of the edit itself.
    pub fingerprints: Vec<String>,
}
