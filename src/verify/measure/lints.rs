//! Findings that no rule of alma's can count: those of the repository's linters, and of other scanners.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use crate::audit;
use crate::domain::{Dimension, Finding};
use crate::project::Fixer;
use crate::verify::change::ChangedTree;

/// What the repository's own linters could fix in a tree. `None` when one that it sets up gave no report.
pub fn of(change: &ChangedTree<'_>) -> Result<Option<Arc<Vec<Finding>>>> {
    Ok(Arc::unwrap_or_clone(change.once(|| lint(change))?))
}

fn lint(change: &ChangedTree<'_>) -> Result<Option<Arc<Vec<Finding>>>> {
    let (runner, mut findings) = (&change.base.runner, Vec::new());
    let place = |it: &Finding| (it.path.clone(), it.line, it.rule.clone());
    for (project, fixer) in Fixer::all(&runner.project, &runner.files) {
        let finished = runner.sample(change.built()?, &fixer.report_step(project))?;
        let Some(found) = fixer.read(&finished, project, &change.files) else {
            tracing::info!("{fixer} gave no report, so its fixes are not tried: {}", finished.tail(1));
            return Ok(None);
        };
        // A root's linter reads its members too, and Cargo compiles a file once more for its tests.
        let known: BTreeSet<_> = findings.iter().map(place).collect();
        let mut fixes = BTreeSet::new();
        findings.extend(found.into_iter().filter(|it| {
            let is_repeat =
                it.fix.as_ref().is_some_and(|fix| !fixes.insert((place(it), fix.replacements.clone())));
            change.base.audits.auditor.is_allowed(it) && !known.contains(&place(it)) && !is_repeat
        }));
    }
    findings.iter_mut().for_each(|it| it.message = audit::without_secrets(&it.message));
    Ok(Some(Arc::new(findings)))
}

/// Each side's. One of `goal` that came from another scanner stands for as long as its line does.
pub fn external_findings(
    sides: [&ChangedTree<'_>; 2],
    dimensions: &[Dimension],
    goal: &[Finding],
) -> Result<[Vec<Finding>; 2]> {
    let (base, mut found) = (sides[0].base, [Vec::new(), Vec::new()]);
    if dimensions == [Dimension::Maintainability]
        && let Some(before) = of(sides[0])?
        && let Some(after) = of(sides[1])?
    {
        found = [before.to_vec(), after.to_vec()];
    }
    let own = &base.audits.of(&base.runner.tree)?.findings;
    let is_imported =
        |it: &&Finding| !it.fixable && !it.is_by_model() && own.iter().all(|ours| ours.rule != it.rule);
    for (found, side) in found.iter_mut().zip(sides) {
        let stands = |finding: &&Finding| {
            let [was, now] =
                [&base.runner.files, &side.files].map(|files| files.text(&finding.path).unwrap_or_default());
            finding.line_survives(&was, &now)
        };
        found.extend(goal.iter().filter(is_imported).filter(stands).cloned());
    }
    Ok(found)
}
