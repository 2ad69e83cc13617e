//! Tries the build settings that a toolchain offers, alone and then together.

use anyhow::Result;

use super::TunedFile;
use crate::config::Benchmark;
use crate::domain::{Attempt, AttemptOutcome, ProposerKind, Safety};
use crate::languages::Stack;
use crate::languages::toolchain::BuildSetting;
use crate::propose::{Brief, Plan, ProposerContext};

pub fn plans(context: &ProposerContext<'_>, brief: &Brief<'_>, benchmark: &Benchmark) -> Result<Vec<Plan>> {
    let build = context.project.of(benchmark).build.as_deref().unwrap_or_default();
    let mut offered =
        Stack::all().filter_map(|it| it.toolchain().build_settings(context.files, benchmark, build));
    let Some(open) = offered.find(|open| context.may_edit(brief.goal, &open.path)) else {
        return Ok(Vec::new());
    };
    let plan = |settings: Vec<&BuildSetting>| {
        let each = |show: fn(&BuildSetting) -> String| settings.iter().map(|it| show(it)).collect::<Vec<_>>();
        let why = each(|it| format!("`{} = {}` {}.", it.key, it.value, it.effect)).join(" ") + open.note;
        let quoted = each(|it| format!("`{} = {}`", it.key, it.value)).join(" and ");
        let title = format!("set {quoted} in {}", open.section);
        let family = format!("build setting {}", each(|it| it.key.into()).join(", "));
        let hypothesis = format!("`{}` is better if we {title}", benchmark.name);
        TunedFile { path: open.path.clone(), text: (open.edit)(&settings)?, title, why, safety: Safety::Safe }
            .plan(name_of(&settings), family, hypothesis)
    };
    choose(&open.tiers, brief.attempts, benchmark.min_gain.0).into_iter().map(plan).collect()
}

fn name_of(settings: &[&BuildSetting]) -> String {
    settings.iter().map(|it| format!("{} = {}", it.key, it.value)).collect::<Vec<_>>().join(", ")
}

/// Each setting alone; then together those that did no harm, and again any that a rival has overtaken.
fn choose<'k>(
    [first, second]: &[Vec<&'k BuildSetting>; 2],
    attempts: &[Attempt],
    least_gain: f64,
) -> Vec<Vec<&'k BuildSetting>> {
    let own = || attempts.iter().filter(|attempt| attempt.proposer == ProposerKind::Tuner);
    let last_try = |settings: &[&BuildSetting]| own().rev().find(|attempt| attempt.name == name_of(settings));
    let untried = |tier: &[&'k BuildSetting]| {
        tier.iter().map(|it| vec![*it]).filter(|alone| last_try(alone).is_none()).collect::<Vec<_>>()
    };
    let waiting = untried(first);
    if !waiting.is_empty() {
        return waiting;
    }
    let gain = |it: &BuildSetting| last_try(&[it]).and_then(|attempt| attempt.gain);
    let mut harmless: Vec<&BuildSetting> = Vec::new();
    for it in first.iter().chain(second).filter(|it| gain(it).is_some_and(|gain| gain > -least_gain)) {
        if harmless.iter().all(|other| other.key != it.key) {
            harmless.push(it);
        }
    }
    let together = (harmless.len() > 1 && last_try(&harmless).is_none()).then(|| harmless.clone());
    let is_overtaken = |it: &&&BuildSetting| {
        let tries: Vec<&Attempt> = own().filter(|attempt| attempt.name == name_of(&[it])).collect();
        matches!(tries[..], [only] if only.gain >= Some(least_gain) && attempts.iter().any(|later| later.outcome == AttemptOutcome::Won && later.round >= only.round))
    };
    together
        .into_iter()
        .chain(harmless.iter().filter(is_overtaken).map(|it| vec![*it]))
        .chain(untried(second))
        .collect()
}
