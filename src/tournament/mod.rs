//! Rounds in which rival patches compete for one task, each round building on the last winner.

mod candidate;
mod contest;
mod journal;
mod lineup;
mod parallel;
mod review;
mod revision;
mod round;
mod screen;
mod standing;
mod stop;

use std::collections::BTreeSet;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use journal::Journal;
pub use parallel::in_parallel;
pub use standing::{TournamentState, Win};
#[cfg(test)]
pub use stop::{is_benched, reason as stop_reason};

use crate::audit::Auditor;
use crate::config::{Benchmark, Config, Home};
use crate::domain::{Attempt, Cancel, CommitId, Goal, Objective, ProposerKind, StopReason};
use crate::ecosystem::Project;
use crate::git::Repo;
use crate::learn::Advisor;
use crate::llm::Model;
use crate::propose::Proposer;
use crate::report::figures;
use crate::verify::Verifier;

/// What every tournament of one project shares.
pub struct RunContext<'a> {
    pub home: &'a Home,
    pub repo: &'a Repo,
    pub base: &'a CommitId,
    pub project: &'a Project,
    pub config: &'a Config,
    pub auditor: &'a Auditor,
    pub verifier: &'a LazyVerifier,
    pub proposers: &'a [Box<dyn Proposer>],
    /// Audits and reviews, when it is among the proposers.
    pub model: Option<&'a Model>,
    pub ideas: &'a [String],
    /// Fingerprints that were refused, or that wait in an open pull request.
    pub settled: &'a BTreeSet<String>,
    pub journal: &'a Journal,
    pub advisor: &'a Advisor,
    pub cancel: &'a Cancel,
    /// No round starts after this.
    pub deadline: Instant,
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

impl RunContext<'_> {
    /// Plays rounds on top of `earlier` until there is a reason to stop.
    pub fn hold(&self, task: &Task, earlier: &[Win]) -> Result<(TournamentState, StopReason)> {
        let mut standing = TournamentState::on(self.repo.tree_of(self.base)?, earlier);
        if let Some(benchmark) = self.benchmark(&task.goal) {
            let (value, doubts): (f64, Vec<String>) =
                self.journal.once(&format!("{}/appraisal", task.id), || {
                    let appraisal = self
                        .verifier
                        .get()?
                        .appraise(benchmark, self.deadline.saturating_duration_since(Instant::now()))?;
                    let value = figures::amount(appraisal.value, appraisal.unit);
                    let least = appraisal.detectable.map(|gain| {
                        format!(
                            "; a gain of {}% would show",
                            figures::percent(gain.max(benchmark.min_gain.0))
                        )
                    });
                    tracing::info!(
                        "`{}` is {value} on the base, with {}% noise{}",
                        benchmark.name,
                        figures::percent(appraisal.noise),
                        least.unwrap_or_default()
                    );
                    Ok((appraisal.value, appraisal.notes))
                })?;
            standing.start = Some(value);
            standing
                .notes
                .extend(doubts.iter().map(|doubt| format!("A doubt about the benchmark: {doubt}.")));
        }
        loop {
            self.cancel.check()?;
            standing.guidance =
                self.advisor.guide(&task.goal, &task.route.concat(), &standing.attempts, self.cancel)?;
            let place = format!("{}/{:03}", task.id, standing.rounds + 1);
            match self.journal.once(&place, || round::play(self, task, &standing, &place))? {
                Err(reason) => return Ok((standing, reason)),
                Ok(round) => {
                    for (index, attempt) in round.attempts.iter().enumerate() {
                        self.journal.record(&format!("{place}/{index:03}"), attempt)?;
                    }
                    standing.add(round);
                }
            }
        }
    }

    pub fn benchmark(&self, goal: &Goal) -> Option<&Benchmark> {
        let Objective::Benchmark { name } = &goal.objective else { return None };
        self.config.benchmarks.iter().find(|benchmark| benchmark.name == *name)
    }

    pub fn untried_ideas(&self, attempts: &[Attempt]) -> Vec<String> {
        let is_tried = |idea: &String| attempts.iter().any(|attempt| attempt.hypothesis == *idea);
        self.ideas.iter().filter(|idea| !is_tried(idea)).cloned().collect()
    }

    fn proposer(&self, kind: ProposerKind) -> Option<&dyn Proposer> {
        self.proposers.iter().map(AsRef::as_ref).find(|proposer| proposer.kind() == kind)
    }
}

/// Opens the lab when it is first needed, so that a resumed run with nothing left to prove builds nothing.
pub struct LazyVerifier {
    open: Mutex<Box<dyn Fn() -> Result<Verifier> + Send>>,
    verifier: OnceLock<Verifier>,
}

impl LazyVerifier {
    pub fn new(open: impl Fn() -> Result<Verifier> + Send + 'static) -> Self {
        Self { open: Mutex::new(Box::new(open)), verifier: OnceLock::new() }
    }

    pub fn get(&self) -> Result<&Verifier> {
        let open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        match self.verifier.get() {
            Some(verifier) => Ok(verifier),
            None => open().map(|verifier| self.verifier.get_or_init(|| verifier)),
        }
    }
}
