//! What a run hands back to its entry point.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use super::{
    Analysis, Attempt, CommitId, Finding, Goal, Growth, Health, Measurement, Proof, ProposerKind, Safety,
    Usage, Warning, worded_enum,
};

worded_enum! {
    #[derive(Default)]
    pub enum RunStatus { Proposed, #[default] Nothing, Stopped, Failed }
}

worded_enum! {
    #[derive(Default)]
    pub enum StopReason { Target, Plateau, Rounds, Failures, Loop, Budget, User, #[default] Exhausted }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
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
    #[serde(default, rename = "inquiry")]
    pub analysis: Analysis,
    /// Sentences for the reader: why nothing was proposed, what was held back.
    pub notes: Vec<String>,
    pub warnings: Vec<Warning>,
    pub usage: Usage,
}

impl RunStatus {
    /// Whether the run did all its work.
    pub fn is_complete(self) -> bool {
        matches!(self, Self::Proposed | Self::Nothing)
    }
}

impl Outcome {
    /// How the note starts which says that the base's tests can support no proposal.
    pub const UNPROVABLE: &str = "Nothing can be proved:";

    /// That note, unless something was proposed that needs no test.
    pub fn why_unprovable(&self) -> Option<&String> {
        self.notes.iter().find(|note| self.proposals.is_empty() && note.starts_with(Self::UNPROVABLE))
    }

    /// The findings that no proposal of this run fixes.
    pub fn unfixed(&self) -> impl Iterator<Item = &Finding> {
        let changes = || self.proposals.iter().flat_map(|proposal| &proposal.changes);
        self.findings
            .iter()
            .filter(move |it| !changes().any(|change| change.info.fixes(it)) && !self.analysis.disproves(it))
    }

    /// The findings of slow code that no proposal of this run repairs.
    pub fn unrepaired(&self) -> impl Iterator<Item = &Finding> {
        let repaired: Vec<String> = self.proposals.iter().flat_map(Proposal::fingerprints).collect();
        self.findings.iter().filter(move |it| it.rule == Growth::RULE && !repaired.contains(&it.fingerprint))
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
    /// With no words yet. Its head is the last of `changes`.
    pub fn new(goal: Goal, base: &CommitId, changes: Vec<ProvedCommit>, proof: Proof) -> Self {
        let head = changes.last().map_or(base, |last| &last.commit).clone();
        let (branch, (title, body, url)) = (format!("alma/{}", goal.slug), Default::default());
        Self { branch, title, body, url, proof, goal, base: base.clone(), head, changes, draft: false }
    }

    /// Each change, after its parent.
    pub fn commits(&self) -> impl Iterator<Item = (&CommitId, &ProvedCommit)> {
        [&self.base].into_iter().chain(self.changes.iter().map(|change| &change.commit)).zip(&self.changes)
    }

    pub fn fingerprints(&self) -> Vec<String> {
        self.changes.iter().flat_map(|change| change.info.fingerprints.clone()).collect()
    }
}

/// One win: a commit on a proposal's branch.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ProvedCommit {
    pub commit: CommitId,
    #[serde(flatten)]
    pub info: ChangeInfo,
    /// What it adds to the gain of a branch with several commits, from samples of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share: Option<Measurement>,
}

/// What one change does, and who wrote it.
#[derive(Debug, Clone, SmartDefault, Serialize, Deserialize)]
pub struct ChangeInfo {
    pub title: String,
    pub why: String,
    /// The `path:line` of the finding that it fixes.
    pub place: Option<String>,
    /// The other places at which it makes the same fix.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<String>,
    pub proposer: ProposerKind,
    pub family: String,
    #[default(Safety::Safe)]
    pub safety: Safety,
    /// What a refusal remembers: the fingerprints of the findings fixed, or of the edit itself.
    pub fingerprints: Vec<String>,
}

impl ChangeInfo {
    /// The family of a branch's last commit, when it holds what the repository's `prepare` command wrote.
    pub const PREPARED: &str = "prepare";

    pub fn is_prepared(&self) -> bool {
        self.family == Self::PREPARED
    }

    /// One commit may hold the rewrites of several rules.
    pub fn families(&self) -> impl Iterator<Item = &str> {
        self.family.split(", ")
    }

    /// The files of the findings that it fixes.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.place.iter().chain(&self.also).filter_map(|place| Some(place.rsplit_once(':')?.0))
    }

    /// The file of the findings that it fixes, if they are all in one.
    pub fn file(&self) -> Option<&str> {
        self.files().next().filter(|first| self.files().all(|it| it == *first))
    }

    /// The same code in another file has the same fingerprint.
    pub fn fixes(&self, finding: &Finding) -> bool {
        self.fingerprints.contains(&finding.fingerprint)
            && (self.place.is_none() || self.files().any(|file| file == finding.path))
    }
}
