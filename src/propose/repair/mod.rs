//! Rewrites, made with no model, of code whose cost was measured to outgrow its input.

mod access;
mod file;
mod front;
mod invariant;
mod lookups;
mod lookups_javascript;
mod lookups_python;
mod offer;
mod pattern;
mod rebuilt;
mod repetition;
mod replacing;
mod rescans;
#[cfg(test)]
mod tests;
mod types;

use anyhow::Result;

pub use offer::Repair;

use super::ProposerContext;
use crate::domain::{Finding, SlowCode};
use crate::languages::{self, Language};
use file::{CodeRewrite, RepairSources};
use pattern::EngineComparison;

/// The audit's fixes that change how cost grows, and that no rewrite here covers.
const GROWTH_RULES: &[&str] = &["python/sum-of-lists"];

/// The most promising first.
pub fn repairs(source: &ProposerContext<'_>, slow: &SlowCode) -> Result<Vec<Repair>> {
    let stack_of = |path: &str| Language::of(path).map(Language::stack);
    let stack = slow.frames.first().and_then(|it| stack_of(&it.path));
    let is_source = |path: &&str| stack_of(path) == stack && !languages::is_test_path(path);
    let sources = RepairSources {
        paths: source.files.paths().filter(is_source).collect(),
        text: &|path| source.files.text(path),
        oldest: &|language, path| source.auditor.oldest_version(language, path),
    };
    let by_rules = |path: &str, text: &str| {
        let rewrite = |finding: Finding| {
            let (family, fix) = (GROWTH_RULES.iter().find(|it| **it == finding.rule)?, finding.fix?);
            Some((
                finding.line,
                CodeRewrite { family, title: fix.title, why: fix.why, edits: fix.replacements },
            ))
        };
        source.auditor.rewrites_in(path, text).into_iter().filter_map(rewrite).collect()
    };
    let mut failure = None;
    let mut confirm = |EngineComparison { interpreter, script: (name, script), job }| {
        let mut step =
            source.project.bare_step(&format!(r#"{interpreter} "$ALMA_IN/{name}" "$ALMA_IN/job.json""#));
        step.inputs.extend([(name.to_owned(), script.into()), ("job.json".to_owned(), job.into_bytes())]);
        source.checkout.sample(&step).map_err(|error| failure = Some(error)).is_ok_and(|it| it.succeeded())
    };
    let repairs = offer::offers(&sources, slow, &by_rules, &mut confirm);
    failure.map_or(Ok(repairs), Err)
}
