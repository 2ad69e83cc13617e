//! Which proposers a run has.

use std::sync::Arc;

use anyhow::Result;

use super::intent::Intent;
use super::session::Run;
use crate::config::variable;
use crate::domain::{Problem, ProposerKind};
use crate::ecosystem::{Fixer, Project};
use crate::git::Files;
use crate::llm::{Endpoint, Model};
use crate::propose::{Agents, ByModel, Fixers, Patches, Proposer, Rules, Tuner, check_constants};

pub fn available(
    run: &Run<'_>,
    project: &Project,
    model: Option<Arc<Model>>,
) -> Result<Vec<Box<dyn Proposer>>> {
    let intent = &run.intent;
    let mut proposers: Vec<Box<dyn Proposer>> = vec![Box::new(Rules)];
    let files = run.request.repo.files(&run.request.repo.tree_of(&intent.base)?)?;
    check_constants(&intent.config, &files)?;
    let linters: Vec<_> =
        Fixer::all(project, &files).into_iter().map(|(owner, fixer)| (owner.folder.clone(), fixer)).collect();
    proposers.extend((!linters.is_empty()).then(|| Box::new(Fixers(linters)) as _));
    proposers.push(Box::new(Tuner));
    proposers.extend(model.map(|model| Box::new(ByModel(model)) as _));
    proposers.extend(agents(run, &files)?.map(|agents| Box::new(agents) as _));
    if !intent.patches.is_empty() {
        proposers.push(Box::new(Patches(intent.patches.clone())));
    }

    let is_wanted = |kind: ProposerKind| intent.proposers.is_empty() || intent.proposers.contains(&kind);
    for (kind, flag, given) in [
        (ProposerKind::Patch, "--patch", !intent.patches.is_empty()),
        (ProposerKind::Agent, "--agent", !intent.agents.is_empty()),
    ] {
        if given && !is_wanted(kind) {
            return Err(Problem::input(format!("{flag} is given, but --proposers leaves `{kind}` out"))
                .help(format!("add `{kind}` to --proposers"))
                .into());
        }
    }
    proposers.retain(|proposer| is_wanted(proposer.kind()));
    if let Some(missing) = intent.proposers.first().filter(|_| proposers.is_empty()) {
        let help = match missing {
            ProposerKind::Patch => "pass --patch FILE",
            paid if paid.is_paid() && files.paths().any(|path| intent.config.forbid_models.covers(path)) => {
                "see `forbid_models` in the repository's config"
            }
            ProposerKind::Fixers => "give the project settings for ruff, eslint or clippy",
            ProposerKind::Agent => "pass --agent CMD",
            ProposerKind::Model => "set ALMA_MODEL, or pass --model NAME",
            _ => "leave out --proposers",
        };
        return Err(Problem::input(format!("the `{missing}` proposer has nothing to work with"))
            .help(help)
            .into());
    }
    Ok(proposers)
}

/// The operator's model, unless the repository forbids it or the run leaves its proposer out.
pub fn model(run: &Run<'_>) -> Result<Option<Arc<Model>>> {
    let intent = &run.intent;
    if !intent.proposers.is_empty() && !intent.proposers.contains(&ProposerKind::Model) {
        return Ok(None);
    }
    let Some(model) = Model::from_env(intent.model.as_deref())? else { return Ok(None) };
    if intent.config.forbid_models.is_whole() {
        tracing::warn!("the model is left out: this repository sets `forbid_models`");
        return Ok(None);
    }
    check_price(run, model.endpoint())?;
    Ok(Some(Arc::new(model)))
}

/// They come from the command line or the operator's `ALMA_AGENT`, never from a repository.
pub fn agent_commands(intent: &Intent) -> Vec<String> {
    let standing = variable::text("ALMA_AGENT").filter(|_| intent.agents.is_empty());
    intent.agents.iter().cloned().chain(standing).filter(|command| !command.trim().is_empty()).collect()
}

fn agents(run: &Run<'_>, files: &Files) -> Result<Option<Agents>> {
    let (intent, forbidden) = (&run.intent, &run.intent.config.forbid_models);
    let commands = agent_commands(intent);
    if commands.is_empty() {
        return Ok(None);
    }
    let model = Model::name_from_env(intent.model.as_deref());
    let endpoint = Endpoint::from_env(model.as_deref())?;
    // An agent can read all of a checkout, its `.git` and its build too.
    if forbidden.is_whole() || (endpoint.is_some() && files.paths().any(|path| forbidden.covers(path))) {
        tracing::warn!(
            "agents are left out: `forbid_models` keeps files from models, and an agent could read them"
        );
        return Ok(None);
    }
    endpoint.iter().try_for_each(|endpoint| check_price(run, endpoint))?;
    Ok(Some(Agents { commands, endpoint, model }))
}

/// A budget that cannot be counted would never be reached.
fn check_price(run: &Run<'_>, endpoint: &Endpoint) -> Result<(), Problem> {
    let config = &run.intent.config;
    let mut of_projects = config.projects.iter().filter_map(|project| project.budget.as_ref()?.dollars);
    if config.budget.dollars.or(of_projects.next()).is_none() || endpoint.has_price() {
        return Ok(());
    }
    Err(Problem::input("`budget.dollars` is set, but the model has no price")
        .help("set ALMA_MODEL_PRICE to the dollars for a million tokens in and out, like `3,15`, or `0,0`"))
}
