//! Makes an earlier proposal again: on a newer base, without one of its changes, or revised.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::session::{self, Run};
use super::supervise::Gains;
use super::{Host, Request, cycle, publish};
use crate::audit::Source;
use crate::domain::{Change, CommitId, Goal, Outcome, Problem, StopReason, text};
use crate::tournament::{Arena, Win};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Rework {
    Rebase,
    /// Counted from 1, as in the pull request's list.
    Drop(usize),
    /// A maintainer's words, for a model or an agent.
    Revise(String),
}

/// What a proposal was made of. Kept in pull requests' markers: a later release must still read it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Earlier {
    pub goal: Goal,
    pub base: CommitId,
    pub changes: Vec<Change>,
}

/// Puts `earlier`'s changes on `request.base` and proves them again. Their commits must be in
/// `request.repo`. When the outcome has no proposal, its notes say why.
pub fn rework(host: &Host, request: Request, earlier: &Earlier, rework: &Rework) -> Result<Outcome> {
    let count = earlier.changes.len();
    if let Rework::Drop(number) = rework
        && !(1..=count).contains(number)
    {
        let message =
            format!("there is no change {number}: this pull request has {}", text::count(count, "change"));
        return Err(Problem::input(message).help("use a number from its list").into());
    }
    session::attend(host, request, |run, outcome| {
        run.in_arena(&Source::at(&run.request.repo, &run.intent.base)?, |arena| {
            if let Some(unfit) = cycle::intake(arena)? {
                return Err(Problem::work(unfit).into());
            }
            let wins = run.journal.once("rework", || remade(run, arena, earlier, rework))?;
            match wins {
                Ok(wins) => publish::propose(run, arena, &earlier.goal, &Gains::of(wins), outcome)?,
                Err(why) => outcome.notes.push(why),
            }
            outcome.stop_reason = StopReason::Exhausted;
            Ok(())
        })
    })
}

fn remade(
    run: &Run<'_>,
    arena: &Arena<'_>,
    earlier: &Earlier,
    rework: &Rework,
) -> Result<Result<Vec<Win>, String>> {
    let repo = arena.repo;
    let (mut wins, mut before) = (Vec::new(), repo.tree_of(&earlier.base)?);
    for (index, change) in earlier.changes.iter().enumerate() {
        let after = repo.tree_of(&change.commit)?;
        if *rework != Rework::Drop(index + 1) && change.family != Win::PREPARED {
            wins.push(Win::of(change.clone(), before, after.clone()));
        }
        before = after;
    }
    let (mut wins, conflicting) = Win::replay(repo, &repo.tree_of(arena.base)?, wins)?;
    let mut lost = Vec::new();
    for win in conflicting {
        let start = wins.last().map_or_else(|| repo.tree_of(arena.base), |last| Ok(last.after.clone()))?;
        match arena.refix(&win, &start)? {
            Some(again) => wins.push(again),
            None => lost.push(win.title),
        }
    }
    if wins.is_empty() {
        return Ok(Err(match (rework, lost.is_empty()) {
            (_, false) => format!(
                "Its changes no longer apply to {}: {}.",
                run.intent.base_name,
                text::some_of(&lost, 3)
            ),
            (Rework::Drop(_), true) => "No change is left.".into(),
            (_, true) => format!("{} already holds these changes.", run.intent.base_name),
        }));
    }
    match rework {
        Rework::Revise(wish) => arena.revise(&earlier.goal, wins, wish),
        Rework::Rebase | Rework::Drop(_) => Ok(Ok(wins)),
    }
}
