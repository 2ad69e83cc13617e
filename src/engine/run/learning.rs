//! Where a run meets what alma has learned: as it starts, as it plans, and as it ends.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use chrono::{DateTime, Utc};

use super::intent::Intent;
use super::plan::findings_goal;
use super::proposers::agent_commands;
use super::session::Run;
use crate::config::{Config, ForbidModels};
use crate::domain::{Category, Finding, Goal, Intervention, Outcome, ProposerKind, RunStatus, Trigger, text};
use crate::learn::{Advisor, Gap, Log, Reflection, Webhook, send_events};
use crate::llm::{Embedder, Model};
use crate::tournament::{Journal, RunContext};

pub fn advisor(journal: &Journal, intent: &Intent) -> Result<Advisor> {
    // A mistake in the operator's variables is better told now than after the work.
    Webhook::from_env()?;
    let embedder =
        if intent.config.forbid_models == ForbidModels::Wholly(false) { Embedder::from_env()? } else { None };
    let began: DateTime<Utc> = journal.once("began", || Ok(Utc::now()))?;
    Ok(Advisor::open(&journal.store, &journal.repository, began, &intent.config, setups(intent)?)?
        .with_embedder(embedder))
}

/// What each proposer runs with. The dimensions only choose its work, and differ from command to command.
fn setups(intent: &Intent) -> Result<BTreeMap<ProposerKind, String>> {
    let config = serde_json::to_string(&Config { dimensions: Vec::new(), ..intent.config.clone() })?;
    let own = [ProposerKind::Rules, ProposerKind::Fixers, ProposerKind::Tuner]
        .map(|proposer| (proposer, Some(env!("CARGO_PKG_VERSION").to_owned())));
    let agents = Some(agent_commands(intent).join("\n")).filter(|commands| !commands.is_empty());
    let paid =
        [(ProposerKind::Model, Model::name_from_env(intent.model.as_deref())), (ProposerKind::Agent, agents)];
    Ok(own
        .into_iter()
        .chain(paid)
        .filter_map(|(proposer, setup)| Some((proposer, text::fingerprint([&setup?, &config]))))
        .collect())
}

/// Leaves out the findings whose rule a maintainer refused, and records a gap for those that no proposer can fix.
pub fn heed_lessons<'f>(
    context: &RunContext<'_>,
    mut findings: Vec<&'f Finding>,
    notes: &mut Vec<String>,
) -> Result<Vec<&'f Finding>> {
    for rule in findings.iter().map(|finding| finding.rule.as_str()).collect::<BTreeSet<_>>() {
        if let Some(objection) = context.advisor.objection_to_family(ProposerKind::Rules, rule, "") {
            notes.push(format!("`{rule}` is left alone: {objection}."));
            findings.retain(|finding| finding.rule != rule);
        }
    }
    if !context.proposers.iter().any(|proposer| proposer.kind().is_paid()) {
        let unfixable: BTreeMap<_, _> = findings
            .iter()
            .filter(|finding| !finding.fixable)
            .map(|finding| (finding.dimension, &finding.rule))
            .collect();
        for (dimension, rule) in unfixable {
            note_gap(
                context,
                dimension.to_string(),
                dimension.to_string(),
                format!("`{rule}` has no fix, and there is no model or agent"),
            )?;
        }
    }
    Ok(findings)
}

/// Drops each goal that no proposer fits, as a gap, and corrects the others' estimates by how such goals have gone.
pub fn weigh(context: &RunContext<'_>, goals: &mut Vec<Goal>) -> Result<()> {
    for goal in goals.extract_if(.., |goal| !context.proposers.iter().any(|proposer| proposer.fits(goal))) {
        note_gap(context, goal.kind(), goal.slug, "no proposer fits this kind of goal".into())?;
    }
    for goal in goals {
        let (log, kind) = (&context.advisor.log, goal.kind());
        goal.impact *= log.weight(|task| task == kind || category_of(task) == goal.category);
        goal.effort *= log.effort(&kind);
    }
    Ok(())
}

fn category_of(task: &str) -> Category {
    match (task, task.parse()) {
        (_, Ok(dimension)) => findings_goal(dimension, Vec::new()).category,
        ("benchmark", _) => Category::Performance,
        ("coupling", _) => Category::Architecture,
        _ => Category::Quality,
    }
}

fn note_gap(context: &RunContext<'_>, task: String, goal: String, detail: String) -> Result<()> {
    context.journal.store.memorize(&context.journal.repository, &Gap { task, goal, detail, at: Utc::now() })
}

/// Records the reflection, and tells the reader of each intervention that needs a person or changed the run.
pub fn reflect(run: &Run<'_>, outcome: &mut Outcome) -> Result<()> {
    if outcome.status == RunStatus::Stopped {
        return Ok(());
    }
    let Journal { store, repository, .. } = &run.journal;
    let mut log = Log::read(store, repository)?;
    log.correct(store, repository, &run.intent.config.learning.drift)?;
    let began: DateTime<Utc> = run.journal.recall("began")?.unwrap_or(log.now);
    let mut latest = BTreeMap::new();
    for event in
        log.events.iter().filter(|event| event.at >= began && event.intervention >= Intervention::Alert)
    {
        latest.insert((event.proposer, &event.goal), event);
    }
    let standing = log
        .proposers()
        .into_iter()
        .filter_map(|proposer| log.order(proposer))
        .filter(|order| order.is_correction());
    latest.extend(standing.map(|order| ((order.proposer, &order.goal), order)));
    latest.retain(|_, event| !(matches!(event.trigger, Trigger::Loop(_)) && event.helped == Some(true)));
    outcome.notes.extend(latest.values().map(|event| event.sentence()));
    store.memorize(repository, &Reflection::on(outcome, &log.lessons(), log.now))?;
    send_events(store, repository)
}
