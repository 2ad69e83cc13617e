//! A draft as the commits that it would add, and as a row of the log.

use anyhow::Result;

use super::round::RoundContext;
use super::screen::PassedCandidate;
use super::standing::Win;
use crate::audit;
use crate::domain::{Attempt, AttemptOutcome, Finding, ProposerKind, TreeId, text};
use crate::propose::{Draft, Plan, ProposerContext, hot_function};
use crate::verify::CheckedTree;

impl RoundContext<'_> {
    /// The commits that a draft would add: one for each fix of a finding, and otherwise one in all.
    pub fn wins(&self, plan: &Plan, draft: &Draft) -> Result<Vec<Win>> {
        let ProposerContext { repo, tree: start, files, .. } = self.source;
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
            Draft::Fixes(fixes) if self.brief.benchmark.is_none() => {
                for (index, (finding, fix)) in fixes
                    .iter()
                    .enumerate()
                    .filter_map(|(index, finding)| Some((index, (finding, finding.fix.as_ref()?))))
                {
                    let after = self
                        .formatted(plan, Draft::Fixes(fixes[..=index].to_vec()).tree(repo, start, files)?)?;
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
                    self.formatted(plan, draft.tree(repo, start, files)?)?,
                    self.describe(fixes),
                    draft.safety(),
                    fingerprints,
                );
                wins.push(Win { family: rules.join(", "), ..rewritten });
            }
            Draft::Edit(edit) => {
                let mut fingerprints = repo.edit_fingerprints(start, &edit.tree)?;
                let after = self.formatted(plan, edit.tree.clone())?;
                for finding in self.brief.findings {
                    if self.is_gone(finding, plan, &after)? {
                        fingerprints.push(finding.fingerprint.clone());
                    }
                }
                wins.push(win(
                    start,
                    after,
                    (edit.title.clone(), edit.why.clone()),
                    edit.safety,
                    fingerprints,
                ));
            }
        }
        wins.retain(|win| win.before != win.after);
        Ok(wins)
    }

    /// Whether an edit may claim to have fixed the finding.
    fn is_gone(&self, finding: &Finding, plan: &Plan, after: &TreeId) -> Result<bool> {
        let (ProposerContext { repo, tree: start, files, .. }, path) = (self.source, &finding.path);
        let is_seen_in = |tree: &TreeId| -> Result<bool> {
            let is_same = |found: &Finding| found.fingerprint == finding.fingerprint && found.path == *path;
            Ok(self.verifier.audit(tree)?.findings.iter().any(is_same))
        };
        if is_seen_in(start)? {
            return Ok(!is_seen_in(after)?);
        }
        let (base, edited) = (repo.files(&repo.tree_of(self.context.base)?)?, repo.files(after)?);
        let [was, now] = [&base, &edited].map(|files| files.text(path).unwrap_or_default());
        Ok(edited.id(path) != files.id(path)
            && match plan.proposer {
                _ if finding.is_by_model() => plan.is_for(finding),
                // A linter fixes all that it called fixable.
                ProposerKind::Fixers => finding.fixable,
                _ => !finding.line_survives(&was, &now),
            })
    }

    /// A person's patch stays as it was written.
    fn formatted(&self, plan: &Plan, tree: TreeId) -> Result<TreeId> {
        if plan.proposer == ProposerKind::Patch {
            return Ok(tree);
        }
        self.context
            .journal
            .once(&format!("formatted/{}/{tree}", self.source.tree), || self.source.formatted(&tree))
    }

    /// A title and an explanation for rewrites that go into one commit.
    fn describe(&self, fixes: &[Finding]) -> (String, String) {
        let mut kinds: Vec<(&Finding, _)> =
            fixes.iter().filter_map(|finding| Some((finding, finding.fix.as_ref()?))).collect();
        kinds.dedup_by_key(|(finding, _)| finding.rule.clone());
        let share = fixes.first().and_then(|first| hot_function(self.brief.profile, first)).map(|function| {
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

    /// The round's starting tree with these wins on top, through the gates.
    pub fn enter(&self, wins: &[Win]) -> Result<CheckedTree> {
        self.context.entry(&self.task.goal, &[&self.standing.wins, wins].concat())
    }

    /// A candidate's row for the log, with its patch.
    pub fn settle(
        &self,
        candidate: &PassedCandidate,
        outcome: AttemptOutcome,
        reason: String,
    ) -> Result<Attempt> {
        let PassedCandidate { plan, wins, usage, seconds, .. } = candidate;
        let diff = wins
            .first()
            .zip(wins.last())
            .map(|(first, last)| self.source.repo.unified_diff(&first.before, &last.after));
        Ok(Attempt {
            tree: wins.last().map(|last| last.after.clone()),
            diff: audit::without_secrets(&diff.transpose()?.unwrap_or_default()),
            fingerprints: wins.iter().flat_map(|win| win.fingerprints.clone()).collect(),
            usage: *usage,
            seconds: *seconds,
            ..self.attempt(plan, outcome, reason)
        })
    }
}
