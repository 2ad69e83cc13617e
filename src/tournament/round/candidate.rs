//! A draft as the commits that it would add, and as a row of the log.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::context::RoundContext;
use crate::audit;
use crate::domain::{Attempt, AttemptOutcome, Finding, Growth, PatchWriter, TreeId, Usage, text};
use crate::propose::{self, Draft, Plan, ProposerContext, hot_function};
use crate::tournament::Win;
use crate::verify::CheckedTree;

/// A candidate that has passed the gates.
#[derive(Clone, Serialize, Deserialize)]
pub struct PassedCandidate {
    pub plan: Plan,
    /// The commits that it would add.
    pub wins: Vec<Win>,
    pub usage: Usage,
    pub seconds: f64,
    /// Keeps its build for the ranking.
    #[serde(skip)]
    pub _checked: Option<CheckedTree>,
}

/// The commits that a draft would add: one for each fix of a finding, and otherwise one in all.
pub fn wins_of(round: &RoundContext<'_>, plan: &Plan, draft: &Draft) -> Result<Vec<Win>> {
    let ProposerContext { repo, tree: start, files, .. } = round.source;
    let win = |before: &_, after, (title, why), safety, fingerprints| Win {
        before: Clone::clone(before),
        after,
        title,
        why,
        place: None,
        proposer: plan.proposer,
        family: plan.family.clone(),
        safety,
        fingerprints,
    };
    let mut wins: Vec<Win> = Vec::new();
    match draft {
        Draft::Fixes(fixes) if round.brief.benchmark.is_none() => {
            for (index, (finding, fix)) in fixes
                .iter()
                .enumerate()
                .filter_map(|(index, finding)| Some((index, (finding, finding.fix.as_ref()?))))
            {
                let after =
                    formatted(round, plan, Draft::Fixes(fixes[..=index].to_vec()).tree(repo, start, files)?)?;
                let before = wins.last().map_or(start, |last| &last.after);
                if after != *before {
                    let fixed = win(
                        before,
                        after,
                        (fix.title.clone(), fix.why.clone()),
                        fix.safety,
                        vec![finding.fingerprint.clone()],
                    );
                    wins.push(Win {
                        place: Some(format!("{}:{}", finding.path, finding.line)),
                        family: finding.rule.clone(),
                        ..fixed
                    });
                }
            }
        }
        Draft::Fixes(fixes) => {
            let fingerprints = fixes.iter().map(|finding| finding.fingerprint.clone()).collect();
            let mut rules: Vec<&str> = fixes.iter().map(|finding| finding.rule.as_str()).collect();
            rules.dedup();
            let rewritten = win(
                start,
                formatted(round, plan, draft.tree(repo, start, files)?)?,
                describe(round, fixes),
                draft.safety(),
                fingerprints,
            );
            wins.push(Win { family: rules.join(", "), ..rewritten });
        }
        Draft::Edit(edit) => {
            let mut fingerprints = repo.edit_fingerprints(start, &edit.tree)?;
            let after = formatted(round, plan, edit.tree.clone())?;
            for finding in round.brief.findings {
                if is_gone(round, finding, plan, &after)? {
                    fingerprints.push(finding.fingerprint.clone());
                }
            }
            wins.push(win(start, after, (edit.title.clone(), edit.why.clone()), edit.safety, fingerprints));
        }
    }
    wins.retain(|win| win.before != win.after);
    Ok(wins)
}

/// Whether an edit may claim to have fixed the finding.
fn is_gone(round: &RoundContext<'_>, finding: &Finding, plan: &Plan, after: &TreeId) -> Result<bool> {
    let (ProposerContext { repo, tree: start, files, .. }, path) = (round.source, &finding.path);
    // The `growth` gate decides that.
    if finding.rule == Growth::RULE {
        return Ok(true);
    }
    let is_seen_in = |tree: &TreeId| -> Result<bool> {
        let is_same = |found: &Finding| found.fingerprint == finding.fingerprint && found.path == *path;
        Ok(round.verifier.audit(tree)?.findings.iter().any(is_same))
    };
    if is_seen_in(start)? {
        return Ok(!is_seen_in(after)?);
    }
    let (base, edited) = (round.context.base_files()?, repo.files(after)?);
    let [was, now] = [&base, &edited].map(|files| files.text(path).unwrap_or_default());
    Ok(edited.id(path) != files.id(path)
        && match finding.is_by_model() {
            true => plan.is_for(finding),
            false => {
                round.context.proposer(plan.proposer).is_some_and(|it| it.has_fixed(finding, &was, &now))
            }
        })
}

/// A person's patch stays as it was written.
fn formatted(round: &RoundContext<'_>, plan: &Plan, tree: TreeId) -> Result<TreeId> {
    if plan.proposer.writer() == PatchWriter::Person {
        return Ok(tree);
    }
    round
        .context
        .journal
        .once(&format!("formatted/{}/{tree}", round.source.tree), || propose::formatted(&round.source, &tree))
}

/// A title and an explanation for rewrites that go into one commit.
fn describe(round: &RoundContext<'_>, fixes: &[Finding]) -> (String, String) {
    let mut kinds: Vec<(&Finding, _)> =
        fixes.iter().filter_map(|finding| Some((finding, finding.fix.as_ref()?))).collect();
    kinds.dedup_by_key(|(finding, _)| finding.rule.clone());
    let share = fixes.first().and_then(|first| hot_function(round.brief.profile, first)).map(|function| {
        format!(
            " The profiler put {:.0}% of the benchmark's time in `{}`.",
            function.cumulative * 100.0,
            function.name
        )
    });
    match kinds.as_slice() {
        [(_, fix)] => (fix.title.clone(), format!("{}{}", fix.why, share.unwrap_or_default())),
        _ => {
            let titles: Vec<&str> = kinds.iter().map(|(_, fix)| fix.title.as_str()).collect();
            (
                format!("make {} in hot code", text::count(fixes.len(), "small rewrite")),
                format!("They {}.", titles.join("; ")),
            )
        }
    }
}

/// A candidate's row for the log, with its patch.
pub fn attempt_of(
    round: &RoundContext<'_>,
    candidate: &PassedCandidate,
    outcome: AttemptOutcome,
    reason: String,
) -> Result<Attempt> {
    let PassedCandidate { plan, wins, usage, seconds, .. } = candidate;
    let diff = wins
        .first()
        .zip(wins.last())
        .map(|(first, last)| round.source.repo.unified_diff(&first.before, &last.after));
    Ok(Attempt {
        tree: wins.last().map(|last| last.after.clone()),
        diff: audit::without_secrets(&diff.transpose()?.unwrap_or_default()),
        fingerprints: wins.iter().flat_map(|win| win.fingerprints.clone()).collect(),
        usage: *usage,
        seconds: *seconds,
        ..round.attempt(plan, outcome, reason)
    })
}
