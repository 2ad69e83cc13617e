//! Works through a goal's tasks, independent ones side by side, and joins what they win.

use anyhow::Result;

use super::plan;
use crate::domain::{Goal, Proof, StopReason};
use crate::tournament::{RunContext, Task, Win, in_parallel};
use crate::verify::CheckedTree;

/// What a goal's tournaments came to.
pub struct Gains {
    pub wins: Vec<Win>,
    /// Set when a confirmation already compared all the wins with the base.
    pub proof: Option<Proof>,
    pub stop: StopReason,
    pub notes: Vec<String>,
    /// Keeps the last win's build for the final proof.
    pub champion: Option<CheckedTree>,
}

impl Gains {
    pub fn of(wins: Vec<Win>) -> Self {
        Self { wins, proof: None, stop: StopReason::Exhausted, notes: Vec::new(), champion: None }
    }
}

pub fn settle(context: &RunContext<'_>, goal: &Goal) -> Result<Gains> {
    let mut gains = Gains::of(Vec::new());
    let mut waiting = plan::tasks(context, goal);
    let is_whole = waiting.len() == 1;
    while !waiting.is_empty() {
        let unfinished: Vec<String> = waiting.iter().map(|task| task.id.clone()).collect();
        let ready: Vec<Task> =
            waiting.extract_if(.., |task| !task.after.iter().any(|id| unfinished.contains(id))).collect();
        let earlier = gains.wins.clone();
        for (task, (standing, stop)) in
            ready.iter().zip(in_parallel(&ready, |_, task| context.hold(task, &earlier))?)
        {
            if gains.stop != StopReason::Budget {
                gains.stop = stop;
            }
            gains.notes.extend(standing.notes);
            if standing.confirmed == 0 {
                continue;
            }
            if gains.wins.len() == earlier.len() {
                gains.proof = standing.proof.filter(|_| is_whole && standing.confirmed == 1);
                (gains.wins, gains.champion) = (standing.wins, standing.champion);
            } else {
                join(context, task, &standing.wins[earlier.len()..], &mut gains)?;
            }
        }
    }
    Ok(gains)
}

/// Adds a task's wins to those of the tasks that ran beside it, if the gates pass them together.
fn join(context: &RunContext<'_>, task: &Task, wins: &[Win], gains: &mut Gains) -> Result<()> {
    let joined: Result<Vec<Win>, String> = context.journal.once(&format!("{}/joined", task.id), || {
        let base = context.repo.tree_of(context.base)?;
        let (all, conflicting) = Win::replay(context.repo, &base, [&gains.wins, wins].concat())?;
        if !conflicting.is_empty() {
            return Ok(Err("it changes the same lines as another task".into()));
        }
        let entry = context.entry(&task.goal, &all)?;
        if let Some(gate) = entry.refusal() {
            return Ok(Err(format!("together with the other tasks, {}", gate.refusal())));
        }
        gains.champion = Some(entry);
        Ok(Ok(all))
    })?;
    match joined {
        Ok(all) => gains.wins = all,
        Err(why) => gains.notes.push(format!("The work on {} was left out: {why}.", task.id)),
    }
    Ok(())
}
