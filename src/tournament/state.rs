//! Where a tournament stands between rounds.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::RunContext;
use crate::config::Benchmark;
use crate::domain::{Attempt, CommitId, Finding, Goal, Proof, ProposerKind, ProvedCommit, Safety, TreeId};
use crate::git::Repo;
use crate::learn::Guidance;
use crate::verify::{Authorship, CheckedTree, VerifyOptions};

/// One future commit.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Win {
    pub before: TreeId,
    pub after: TreeId,
    pub title: String,
    pub why: String,
    pub place: Option<String>,
    pub proposer: ProposerKind,
    pub family: String,
    pub safety: Safety,
    pub fingerprints: Vec<String>,
}

impl Win {
    /// The family of the last commit, when it holds what the repository's `prepare` command wrote.
    pub const PREPARED: &str = "prepare";

    pub fn of(change: ProvedCommit, before: TreeId, after: TreeId) -> Self {
        let ProvedCommit { title, why, place, proposer, family, safety, fingerprints, .. } = change;
        Self { before, after, title, why, place, proposer, family, safety, fingerprints }
    }

    pub fn any_fixes(wins: &[Self], finding: &Finding) -> bool {
        wins.iter().any(|win| finding.is_among(&win.fingerprints, win.place.as_deref()))
    }

    fn origin(&self) -> Authorship {
        match (self.proposer, self.safety) {
            (ProposerKind::Model | ProposerKind::Agent, _) => Authorship::Model,
            (ProposerKind::Patch, _) => Authorship::Person,
            (_, Safety::Risky) => Authorship::Risky,
            (_, Safety::Safe) => Authorship::Safe,
        }
    }

    /// The wins one after another on `start`, and those that conflict there.
    pub fn replay(
        repo: &Repo,
        start: &TreeId,
        wins: impl IntoIterator<Item = Self>,
    ) -> Result<(Vec<Self>, Vec<Self>)> {
        let (mut kept, mut conflicting): (Vec<Self>, _) = (Vec::new(), Vec::new());
        for win in wins {
            let before = kept.last().map_or(start, |last| &last.after).clone();
            match repo.replayed(&win.before, &win.after, &before)? {
                Some(after) if after == before => {}
                Some(after) => kept.push(Self { before, after, ..win }),
                None => conflicting.push(win),
            }
        }
        Ok((kept, conflicting))
    }

    /// The terms on which a series of wins is judged: those of its least trusted author.
    pub fn options(
        repo: &Repo,
        base: &CommitId,
        wins: &[Self],
        rest: VerifyOptions,
    ) -> Result<VerifyOptions> {
        let safe = wins.iter().filter(|win| win.origin() == Authorship::Safe).cloned();
        let exempt = Win::replay(repo, &repo.tree_of(base)?, safe)?.0.pop().map(|last| last.after);
        let origin = wins.iter().map(Win::origin).max().unwrap_or(Authorship::Safe);
        let mut prepared = Vec::new();
        for win in wins.iter().filter(|win| win.family == Win::PREPARED) {
            prepared.extend(repo.changes(&win.before, &win.after)?.into_iter().map(|file| file.path));
        }
        Ok(VerifyOptions { origin, exempt, prepared, ..rest })
    }
}

impl RunContext<'_> {
    pub fn options(&self, goal: &Goal, wins: &[Win]) -> Result<VerifyOptions> {
        Win::options(
            self.repo,
            self.base,
            wins,
            VerifyOptions::proposing(goal, Authorship::Model, self.deadline),
        )
    }

    /// The base with these wins, through the gates. Nothing is run again while an earlier entry is held.
    pub fn entry(&self, goal: &Goal, wins: &[Win]) -> Result<CheckedTree> {
        let verifier = self.verifier.get()?;
        match wins.last() {
            Some(last) => verifier.enter(&last.after, &self.options(goal, wins)?),
            None => Ok(verifier.base().clone()),
        }
    }
}

/// What one round decided.
#[derive(Default, Serialize, Deserialize)]
pub struct Round {
    pub wins: Vec<Win>,
    #[serde(with = "with_diffs")]
    pub attempts: Vec<Attempt>,
    /// The last win's confirmation, against the tree before it.
    pub proof: Option<Proof>,
    /// Keeps the last win's build.
    #[serde(skip)]
    pub champion: Option<CheckedTree>,
}

pub struct TournamentState {
    base: TreeId,
    /// Every win from the base on, those of earlier tasks first.
    pub wins: Vec<Win>,
    pub attempts: Vec<Attempt>,
    pub rounds: u32,
    pub guidance: Guidance,
    /// How many times a candidate has been confirmed, and the latest confirmation.
    pub confirmed: usize,
    pub proof: Option<Proof>,
    pub champion: Option<CheckedTree>,
    /// The benchmark's value on the base.
    pub start: Option<f64>,
    pub notes: Vec<String>,
}

impl TournamentState {
    pub fn on(base: TreeId, earlier: &[Win]) -> Self {
        Self {
            base,
            wins: earlier.to_vec(),
            attempts: Vec::new(),
            rounds: 0,
            guidance: Guidance::default(),
            confirmed: 0,
            proof: None,
            champion: None,
            start: None,
            notes: Vec::new(),
        }
    }

    pub fn tree(&self) -> &TreeId {
        self.wins.last().map_or(&self.base, |win| &win.after)
    }

    /// The gain over the base so far.
    pub fn gain(&self) -> f64 {
        self.attempts
            .iter()
            .rev()
            .find(|attempt| attempt.has_won())
            .and_then(|won| won.standing)
            .unwrap_or_default()
    }

    /// The benchmark's latest value.
    pub fn value(&self, benchmark: &Benchmark) -> Option<f64> {
        let measured =
            self.proof.iter().flat_map(|proof| &proof.metrics).find(|metric| metric.name == benchmark.name);
        measured.map(|metric| metric.after).or(self.start)
    }

    pub(super) fn add(&mut self, round: Round) {
        self.rounds += 1;
        self.confirmed += round.attempts.iter().filter(|attempt| attempt.has_won()).count();
        self.wins.extend(round.wins);
        self.attempts.extend(round.attempts);
        self.proof = round.proof.or(self.proof.take());
        self.champion = round.champion.or(self.champion.take());
    }
}

/// An attempt's JSON leaves its diff out, but a checkpoint must keep it.
pub(super) mod with_diffs {
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::domain::Attempt;

    pub fn serialize<S: Serializer>(attempts: &[Attempt], output: S) -> Result<S::Ok, S::Error> {
        output.collect_seq(attempts.iter().map(|attempt| (attempt, &attempt.diff)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Attempt>, D::Error> {
        let pairs = Vec::<(Attempt, String)>::deserialize(input)?;
        Ok(pairs.into_iter().map(|(attempt, diff)| Attempt { diff, ..attempt }).collect())
    }
}
