//! Changes to a branch that already exists, where a person and not a rival sets the task.

use std::collections::BTreeSet;

use anyhow::Result;

use super::round::RoundEvidence;
use super::standing::{TournamentState, Win};
use super::{RunContext, Task, screen};
use crate::domain::{AttemptOutcome, Finding, Goal, Problem, ProposerKind, TreeId};
use crate::propose::Draft;

impl RunContext<'_> {
    /// A rule's fix that conflicts with a newer base, made again from that base's own findings.
    pub fn refix(&self, win: &Win, start: &TreeId) -> Result<Option<Win>> {
        if win.proposer != ProposerKind::Rules {
            return Ok(None);
        }
        let (files, old_files, mut fixes) =
            (self.repo.files(start)?, self.repo.files(&win.before)?, Vec::new());
        for path in self.repo.patch_between(&win.before, &win.after)?.keys() {
            let [old, found] = [&old_files, &files].map(|files| {
                let text = files.text(path).unwrap_or_default();
                [self.auditor.findings_in(path, &text), self.auditor.rewrites_in(path, &text)].concat()
            });
            let is_won = |finding: &Finding| win.fingerprints.contains(&finding.fingerprint);
            let is_in = |list: &[Finding], finding: &Finding| {
                list.iter().any(|other| other.fingerprint == finding.fingerprint)
            };
            // An edit to a finding's own line gives it a new fingerprint: one of its rule goes, and another comes.
            let succeeds = |finding: &Finding| {
                !is_in(&old, finding)
                    && !self.settled.contains(&finding.fingerprint)
                    && old
                        .iter()
                        .any(|gone| gone.rule == finding.rule && is_won(gone) && !is_in(&found, gone))
            };
            fixes.extend(found.iter().filter(|finding| is_won(finding) || succeeds(finding)).cloned());
        }
        let fingerprints = fixes.iter().map(|finding| finding.fingerprint.clone()).collect::<BTreeSet<_>>();
        let fingerprints = fingerprints.into_iter().collect();
        let after = Draft::Fixes(fixes).tree(self.repo, start, &files)?;
        Ok((after != *start).then(|| Win { before: start.clone(), after, fingerprints, ..win.clone() }))
    }

    /// The wins with one more that does as a maintainer wishes, or why that could not be done.
    pub fn revise(&self, goal: &Goal, wins: Vec<Win>, wish: &str) -> Result<Result<Vec<Win>, String>> {
        let writers: Vec<_> = self.proposers.iter().filter(|proposer| proposer.kind().is_paid()).collect();
        if writers.is_empty() {
            let problem = Problem::input("a revision needs a model or an agent, and there is neither");
            return Err(problem
                .help("push to the branch yourself, or remove one change with `/improve drop N`")
                .into());
        }
        let task = Task { id: "revision".into(), goal: goal.clone(), after: Vec::new(), route: Vec::new() };
        let standing = TournamentState::on(self.repo.tree_of(self.base)?, &wins);
        let setting = match RoundEvidence::of(self, &task, &standing)? {
            Ok(setting) => setting,
            Err(gate) => return Ok(Err(format!("It cannot be revised as it stands: {}.", gate.refusal()))),
        };
        let wishes = [wish.to_owned()];
        let field = setting.field(self, &task, &standing, &wishes)?;
        let mut last_reason = "no proposer had a plan for it".to_owned();
        for writer in writers {
            let plans = writer.plan(&field.source, &field.brief, 1)?;
            let Some(plan) = plans.into_iter().find(|plan| plan.requested) else { continue };
            let place = format!("revision/{}", writer.kind());
            let screened = screen::screen(&field, &plan, &place)?;
            for (index, attempt) in screened.refused.iter().enumerate() {
                self.journal.record(&format!("{place}/{index}"), attempt)?;
                last_reason.clone_from(&attempt.reason);
            }
            if let Some(contender) = screened.contender {
                self.journal.record(
                    &place,
                    &field.settle(&contender, AttemptOutcome::Won, "it passes the gates".into())?,
                )?;
                return Ok(Ok([wins, contender.wins].concat()));
            }
        }
        Ok(Err(format!("The revision was not made: {last_reason}.")))
    }
}
