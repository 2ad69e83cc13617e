//! What the App adds to alma's learning: a maintainer's `ignore`, and the weekly retro.

use anyhow::Result;
use chrono::Utc;
use serde::{Deserialize, Serialize};

use super::App;
use super::job_attempt::RepoJob;
use crate::bot::{Held, key};
use crate::config::DriftLimits;
use crate::domain::ProposerKind;
use crate::learn::{Refusal, Retro};
use crate::store::{Decision, Memory};

/// Runs searched for a finding that is ignored by its fingerprint.
const RUNS_SEARCHED: usize = 5;

/// The ISO week whose retro has been written.
#[derive(PartialEq, Serialize, Deserialize)]
struct RetroWeek(String);

impl Memory for RetroWeek {
    const KIND: &'static str = "retro";
    const MAX_COUNT: i64 = 1;

    fn id(&self) -> String {
        self.0.clone()
    }
}

/// Once a week, for each repository that has had a run.
pub fn write_retros(app: &App) -> Result<()> {
    let (store, week) = (&app.host.store, RetroWeek(Utc::now().format("%G-W%V").to_string()));
    for key in store.all_installed()?.iter().map(|installed| key(installed.id)) {
        if !store.memories::<RetroWeek>(&key)?.contains(&week)
            && store.runs(&key, 1)?.iter().any(|run| !run.is_open())
        {
            Retro::read(store, &key, &DriftLimits::default())?
                .write(&app.host.home.part(&key, "retro")?.join(&week.0))?;
            store.memorize(&key, &week)?;
        }
    }
    Ok(())
}

impl RepoJob<'_> {
    /// Makes a lesson of `/improve ignore ID REASON`. `held` is the proposal that waited under that id, if one did.
    pub(super) fn learn_from(&self, ignored: &Decision, held: Option<Held>) -> Result<()> {
        let Decision { id, mut title, goal, reason, .. } = ignored.clone();
        let mut changes: Vec<_> = held
            .into_iter()
            .flat_map(|held| held.proposal.changes)
            .map(|change| (change.proposer, change.family))
            .collect();
        for run in self.store.runs(&self.key(), RUNS_SEARCHED)? {
            let mut findings = self.store.outcome(&run.id)?.into_iter().flat_map(|outcome| outcome.findings);
            if let Some(finding) = findings.find(|finding| finding.fingerprint == id) {
                (title, changes) = (
                    format!("{} in {}", finding.rule, finding.path),
                    vec![(ProposerKind::Rules, finding.rule)],
                );
                break;
            }
        }
        if changes.is_empty() {
            return Ok(());
        }
        self.store.memorize(
            &self.key(),
            &Refusal { id, title, goal, changes, reason, reverted: false, at: Utc::now() },
        )
    }
}
