//! Changes to a branch that already exists, where a person and not a rival sets the task.

use std::collections::BTreeSet;

use anyhow::Result;

use super::round::candidate::attempt_of;
use super::round::context::RoundEvidence;
use super::round::screen;
use super::{RunContext, Task, TournamentState, Win};
use crate::domain::{AttemptOutcome, Goal, Problem, TreeId};
use crate::propose::Draft;

/// A win that conflicts with a newer base, made again by its proposer if that can be done.
pub fn redo(context: &RunContext<'_>, win: &Win, start: &TreeId) -> Result<Option<Win>> {
    let Some(proposer) = context.proposer(win.proposer) else { return Ok(None) };
    let (files, earlier) = (context.repo.files(start)?, context.repo.changes(&win.before, &win.after)?);
    let fixes = proposer.redo(context.auditor, &earlier, &win.fingerprints, &files, context.settled);
    let fingerprints: BTreeSet<_> = fixes.iter().map(|finding| finding.fingerprint.clone()).collect();
    let fingerprints = fingerprints.into_iter().collect();
    let after = Draft::Fixes(fixes).tree(context.repo, start, &files)?;
    Ok((after != *start).then(|| Win { before: start.clone(), after, fingerprints, ..win.clone() }))
}

/// The wins with one more that does as a maintainer wishes, or why that could not be done.
pub fn revise(
    context: &RunContext<'_>,
    goal: &Goal,
    wins: Vec<Win>,
    wish: &str,
) -> Result<Result<Vec<Win>, String>> {
    let writers: Vec<_> = context.proposers.iter().filter(|proposer| proposer.kind().is_paid()).collect();
    if writers.is_empty() {
        let problem = Problem::input("a revision needs a model or an agent, and there is neither");
        return Err(problem
            .help("push to the branch yourself, or remove one change with `/improve drop N`")
            .into());
    }
    let task = Task { id: "revision".into(), goal: goal.clone(), after: Vec::new(), route: Vec::new() };
    let state = TournamentState::on(context.repo.tree_of(context.base)?, &wins);
    let evidence = match RoundEvidence::of(context, &task, &state)? {
        Ok(evidence) => evidence,
        Err(gate) => return Ok(Err(format!("It cannot be revised as it stands: {}.", gate.refusal()))),
    };
    let wishes = [wish.to_owned()];
    let round = evidence.round(context, &task, &state, &wishes)?;
    let mut last_reason = "no proposer had a plan for it".to_owned();
    for writer in writers {
        let plans = writer.plan(&round.source, &round.brief, 1)?;
        let Some(plan) = plans.into_iter().find(|plan| plan.requested) else { continue };
        let place = format!("revision/{}", writer.kind());
        let screened = screen::screen(&round, &plan, &place)?;
        for (index, attempt) in screened.refused.iter().enumerate() {
            context.journal.record(&format!("{place}/{index}"), attempt)?;
            last_reason.clone_from(&attempt.reason);
        }
        if let Some(candidate) = screened.candidate {
            context.journal.record(
                &place,
                &attempt_of(&round, &candidate, AttemptOutcome::Won, "it passes the gates".into())?,
            )?;
            return Ok(Ok([wins, candidate.wins].concat()));
        }
    }
    Ok(Err(format!("The revision was not made: {last_reason}.")))
}
