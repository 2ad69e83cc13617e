//! The audit's stages in a cycle: the audit itself with what running the base adds, then diagnosis.

use std::collections::BTreeMap;

use anyhow::Result;

use super::opinions;
use super::session::Run;
use crate::audit::{Report, Review, Selection, Source, Vitals};
use crate::config::{Config, Home};
use crate::domain::{Cancel, CommitId, Diagnosis, Dimension, Finding, ProposerKind, Severity, text};
use crate::ecosystem;
use crate::proof::Lab;
use crate::tournament::Arena;
use crate::workspace::{Policy, Repo, Sandbox};

/// Blaming a line can take seconds in a long history.
const MOST_DIAGNOSES: usize = 40;

/// Sets a commit up in the sandbox, and runs its tests and benchmarks.
pub fn measure(
    home: &Home,
    repo: &Repo,
    commit: &CommitId,
    config: &Config,
    policy: Policy,
    cancel: Cancel,
) -> Result<Vitals> {
    let project = ecosystem::detect(&repo.files(&repo.tree_of(commit)?)?, config);
    Lab::open(Sandbox::start(home, policy, cancel)?, repo.clone(), commit.clone(), project, config)?.vitals()
}

pub fn audit(
    run: &Run<'_>,
    arena: &Arena<'_>,
    source: &Source,
    selection: &Selection,
) -> Result<(Report, Review)> {
    arena.journal.once("audit", || {
        let mut report = arena.auditor.audit(source, selection);
        arena.cancel.check()?;
        let has =
            |wanted: fn(ProposerKind) -> bool| arena.proposers.iter().any(|proposer| wanted(proposer.kind()));
        let is_wanted = !run.intent.benchmarks_only && arena.auditor.wants(Dimension::Maintainability);
        let mut vitals = Vitals::default();
        if !run.intent.skip_fix {
            let lab = arena.lab.get()?;
            vitals = if is_wanted && has(|kind| kind.is_paid()) { lab.vitals()? } else { lab.test_vitals() };
            if is_wanted
                && has(|kind| kind == ProposerKind::Fixers)
                && let Some(linted) = lab.linted(lab.base())?
            {
                let kept_to = heeded(&linted, arena.config.max_fixes);
                report.findings.extend(kept_to.filter(|it| selection.contains(&it.path)).cloned());
                report.findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
            }
        }
        let review = arena.auditor.review(&mut report, arena.base, vitals, *selection == Selection::All)?;
        let (files, findings) =
            (text::count(report.files, "file"), text::count(report.findings.len(), "finding"));
        arena.journal.announce(format!("audited {files}: {findings}"));
        Ok((report, review))
    })
}

/// A linter with more to fix than fits one pull request is not one that the project keeps to, at least at
/// the version installed. Mending a part of what it says would be noise.
fn heeded(linted: &[Finding], most: usize) -> impl Iterator<Item = &Finding> {
    let linter = |finding: &Finding| finding.rule.split('/').next().unwrap_or_default().to_owned();
    let mut counts = BTreeMap::<String, usize>::new();
    linted.iter().filter(|it| it.fix.is_none()).for_each(|it| *counts.entry(linter(it)).or_default() += 1);
    counts.retain(|_, count| *count > most);
    for (name, count) in &counts {
        tracing::info!(
            "{name} would make {count} fixes, which is more than `max_fixes`, so none is proposed"
        );
    }
    linted.iter().filter(move |finding| !counts.contains_key(&linter(finding)))
}

/// Diagnoses the critical and high findings. `place` names the step in the journal.
pub fn diagnose(
    arena: &Arena<'_>,
    source: &Source,
    findings: &[Finding],
    place: &str,
) -> Result<Vec<Diagnosis>> {
    arena.journal.once(place, || {
        let grave = findings.iter().filter(|finding| finding.severity >= Severity::High).take(MOST_DIAGNOSES);
        let mut diagnoses = grave
            .map(|finding| arena.cancel.check().map(|()| arena.auditor.diagnose(source, finding)))
            .collect::<Result<Vec<Diagnosis>, _>>()?;
        opinions::diagnose(arena, findings, &mut diagnoses)?;
        Ok(diagnoses)
    })
}
