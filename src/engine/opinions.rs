//! What the model adds to an audit, and what a run says when its model has failed.

use anyhow::Result;

use crate::audit::{Report, Selection};
use crate::domain::{Conclusion, Diagnosis, Finding, Problem, Warning};
use crate::propose::Counsel;
use crate::tournament::Arena;

const MOST_DIAGNOSES: usize = 5;

/// Adds the findings that rules cannot see. They leave health alone, since that is a figure.
pub fn inspect(arena: &Arena<'_>, selection: &Selection, report: &mut Report) -> Result<()> {
    let Some(model) = arena.model else { return Ok(()) };
    let Arena { repo, base, config, cancel, journal, .. } = *arena;
    let (findings, warnings) = journal.once("inspection", || {
        journal.announce(format!("asking {} for what rules cannot see", model.name()));
        let files = &repo.files(&repo.tree_of(base)?)?;
        Counsel { model, config, files, meter: &journal.meter, cancel }.inspect(selection, &report.findings)
    })?;
    report.findings.extend(findings);
    report.findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    report.warnings.extend(warnings);
    Ok(())
}

/// Asks about the gravest of the findings that rules could not decide.
pub fn diagnose(arena: &Arena<'_>, findings: &[Finding], diagnoses: &mut [Diagnosis]) -> Result<()> {
    let Some(model) = arena.model else { return Ok(()) };
    let Arena { repo, base, config, cancel, journal, .. } = *arena;
    let files = &repo.files(&repo.tree_of(base)?)?;
    let counsel = Counsel { model, config, files, meter: &journal.meter, cancel };
    let open = diagnoses.iter_mut().filter(|diagnosis| diagnosis.conclusion == Conclusion::Inconclusive);
    for diagnosis in open.take(MOST_DIAGNOSES) {
        let Some(finding) = findings.iter().find(|it| diagnosis.is_of(it)) else {
            continue;
        };
        if let Err(error) = counsel.diagnose(finding, diagnosis) {
            cancel.check()?;
            tracing::warn!("the model did not diagnose {}: {error:#}", diagnosis.place);
        }
    }
    Ok(())
}

/// Without this, a wrong key would read as nothing worth proposing.
pub fn outage(arena: &Arena<'_>) -> Option<Warning> {
    let Problem { message, help, .. } = arena.model?.given_up()?;
    Some(Warning::new(
        "W002",
        format!("the run went on without the model: {message}; {}", help.unwrap_or_default()),
    ))
}
