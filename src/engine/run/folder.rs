//! Writes a run's folder.

use std::fs;

use anyhow::{Context, Result};

use super::Run;
use crate::domain::{Outcome, SCHEMA, text};
use crate::report::{chart, evidence, understanding};

pub fn write(run: &Run<'_>, outcome: &Outcome) -> Result<()> {
    let mut session = serde_json::to_value(outcome)?;
    session["schema"] = SCHEMA.into();
    session["target"] = run.intent.target.clone().into();
    let context = understanding::PageContext {
        target: run.intent.target.as_deref(),
        base_name: &run.intent.base_name,
        baseline: run.journal.recall("baseline")?,
        threshold: run.intent.config.fix_threshold,
    };
    let mut files = vec![
        ("session.json".to_owned(), format!("{session:#}\n")),
        ("evidence.ndjson".to_owned(), evidence::lines(outcome)?),
        ("tasks.csv".to_owned(), evidence::tasks(outcome, context.threshold)?),
        ("understanding.md".to_owned(), understanding::page(outcome, &context)),
        ("progress.svg".to_owned(), chart::progress(&outcome.attempts)?),
    ];
    let with_patches = outcome.attempts.iter().enumerate().filter(|(_, attempt)| !attempt.diff.is_empty());
    files.extend(with_patches.map(|(index, attempt)| {
        (format!("attempts/{:03}-{}.patch", index + 1, text::slug(&attempt.name)), attempt.diff.clone())
    }));
    // A resumed run may number its attempts anew.
    let _ = fs::remove_dir_all(outcome.folder.join("attempts"));
    fs::create_dir_all(outcome.folder.join("attempts"))?;
    for (name, content) in files {
        let file = outcome.folder.join(name);
        fs::write(&file, content).with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok(())
}
