//! The `tuner` proposer: build settings that alma knows, and constants that the config declares.
//!
//! It keeps no state. An attempt's name says what was tried, so the log is its memory.

mod cargo;
mod constant;
mod ladder;
mod search;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Brief, Draft, Edit, Plan, Proposer, ProposerContext};
use crate::domain::{FileContent, Goal, Objective, Patch, ProposerKind, Safety};

pub use constant::check_constants;

pub struct Tuner;

impl Tuner {
    /// What a family of plans sets. Rival values of one constant differ in family only so that they can share a round.
    pub fn subject(family: &str) -> &str {
        family
            .strip_suffix(')')
            .and_then(|rest| rest.rsplit_once(" ("))
            .map_or(family, |(subject, _)| subject)
    }
}

/// One file, set otherwise.
#[derive(Serialize, Deserialize)]
struct Setting {
    path: String,
    text: String,
    title: String,
    why: String,
    safety: Safety,
}

impl Setting {
    fn plan(self, name: String, family: String, hypothesis: String) -> Result<Plan> {
        let plan = Plan::new(ProposerKind::Tuner, name, family, hypothesis);
        Ok(Plan { paths: vec![self.path.clone()], recipe: serde_json::to_value(self)?, ..plan })
    }
}

impl Proposer for Tuner {
    fn kind(&self) -> ProposerKind {
        ProposerKind::Tuner
    }

    fn fits(&self, goal: &Goal) -> bool {
        matches!(goal.objective, Objective::Benchmark { .. })
    }

    fn plan(&self, source: &ProposerContext<'_>, brief: &Brief<'_>, most: usize) -> Result<Vec<Plan>> {
        let Some(benchmark) = brief.benchmark else { return Ok(Vec::new()) };
        let mut lanes = benchmark
            .tune
            .iter()
            .map(|declared| constant::plans(source, brief, benchmark, declared, most))
            .collect::<Result<Vec<_>>>()?;
        lanes.push(cargo::plans(source, brief, benchmark)?);
        // Each lane's best comes before any lane's second, and the lane least tried goes first.
        let tries =
            |plan: &Plan| brief.attempts.iter().filter(|attempt| attempt.family == plan.family).count();
        lanes.sort_by_key(|lane| lane.first().map(tries));
        let mut ranked: Vec<(usize, Plan)> =
            lanes.into_iter().flat_map(|lane| lane.into_iter().enumerate()).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        Ok(ranked.into_iter().map(|(_, plan)| plan).take(most).collect())
    }

    fn write(&self, source: &ProposerContext<'_>, _: &Brief<'_>, plan: &Plan) -> Result<Draft> {
        let Setting { path, text, title, why, safety } = serde_json::from_value(plan.recipe.clone())?;
        let file = source.files.content(&path).with_context(|| format!("{path} is gone"))?;
        let patch = Patch::from([(path, Some(FileContent { bytes: text.into_bytes(), ..file }))]);
        Ok(Draft::Edit(Edit { tree: source.repo.patched(source.tree, &patch)?, title, why, safety }))
    }
}
