//! Works through a goal's tasks, independent ones side by side, and joins what they win.

use anyhow::Result;

use super::plan;
use crate::domain::{Goal, Proof, StopReason};
use crate::proof::Entry;
use crate::tournament::{Arena, Task, Win, in_parallel};

/// What a goal's tournaments came to.
pub struct Gains {
    pub wins: Vec<Win>,
    /// Set when a confirmation already compared all the wins with the base.
    pub proof: Option<Proof>,
    pub stop: StopReason,
    pub notes: Vec<String>,
    /// Keeps the last win's build for the final proof.
    pub champion: Option<Entry>,
}

impl Gains {
    pub fn of(wins: Vec<Win>) -> Self {
        Self { wins, proof: None, stop: StopReason::Exhausted, notes: Vec::new(), champion: None }
    }
}

pub fn settle(arena: &Arena<'_>, goal: &Goal) -> Result<Gains> {
    let mut gains = Gains::of(Vec::new());
    let mut waiting = plan::tasks(arena, goal);
    let is_whole = waiting.len() == 1;
    while !waiting.is_empty() {
        let unfinished: Vec<String> = waiting.iter().map(|task| task.id.clone()).collect();
        let ready: Vec<Task> =
            waiting.extract_if(.., |task| !task.after.iter().any(|id| unfinished.contains(id))).collect();
        let earlier = gains.wins.clone();
        for (task, (standing, stop)) in
            ready.iter().zip(in_parallel(&ready, |_, task| arena.hold(task, &earlier))?)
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
                join(arena, task, &standing.wins[earlier.len()..], &mut gains)?;
            }
        }
    }
    Ok(gains)
}

/// Adds a task's wins to those of the tasks that ran beside it, if the gates pass them together.
fn join(arena: &Arena<'_>, task: &Task, wins: &[Win], gains: &mut Gains) -> Result<()> {
    let joined: Result<Vec<Win>, String> = arena.journal.once(&format!("{}/joined", task.id), || {
        let base = arena.repo.tree_of(arena.base)?;
        let (all, conflicting) = Win::replay(arena.repo, &base, [&gains.wins, wins].concat())?;
        if !conflicting.is_empty() {
            return Ok(Err("it changes the same lines as another task".into()));
        }
        let entry = arena.entry(&task.goal, &all)?;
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
