//! What a run reads from the log as it starts, and adds to it as it ends.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::{DateTime, Utc};

use super::Run;
use crate::config::ForbidModels;
use crate::domain::{EventCause, Intervention, Outcome, RunStatus};
use crate::engine::RunOptions;
use crate::learn::{self, Advisor, LearningLog, Reflection, Webhook, send_events};
use crate::llm::Embedder;
use crate::propose;
use crate::tournament::Journal;

pub fn advisor(journal: &Journal, intent: &RunOptions) -> Result<Advisor> {
    // A mistake in the operator's variables is better told now than after the work.
    Webhook::from_env()?;
    let embedder =
        if intent.config.forbid_models == ForbidModels::Wholly(false) { Embedder::from_env()? } else { None };
    let began: DateTime<Utc> = journal.once("began", || Ok(Utc::now()))?;
    Ok(Advisor::open(
        &journal.store,
        &journal.repository,
        began,
        &intent.config,
        propose::versions(&intent.for_proposers())?,
    )?
    .with_embedder(embedder))
}

/// Records the reflection, and tells the reader of each intervention that needs a person or changed the run.
pub fn reflect(run: &Run<'_>, outcome: &mut Outcome) -> Result<()> {
    if outcome.status == RunStatus::Stopped {
        return Ok(());
    }
    let Journal { store, repository, .. } = &run.journal;
    let mut log = LearningLog::read(store, repository)?;
    learn::correct(&mut log, store, repository, &run.intent.config.learning.drift)?;
    let began: DateTime<Utc> = run.journal.recall("began")?.unwrap_or(log.now);
    let mut latest = BTreeMap::new();
    for event in
        log.events.iter().filter(|event| event.at >= began && event.intervention >= Intervention::Alert)
    {
        latest.insert((event.proposer, &event.goal), event);
    }
    let corrections = log
        .proposers()
        .into_iter()
        .filter_map(|proposer| log.in_force(proposer))
        .filter(|order| order.is_correction());
    latest.extend(corrections.map(|order| ((order.proposer, &order.goal), order)));
    latest.retain(|_, event| !(matches!(event.trigger, EventCause::Loop(_)) && event.helped == Some(true)));
    outcome.notes.extend(latest.values().map(|event| event.sentence()));
    store.memorize(repository, &Reflection::on(outcome, &learn::lessons(&log), log.now))?;
    send_events(store, repository)
}
