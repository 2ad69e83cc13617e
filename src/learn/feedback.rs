//! How past results and maintainers' decisions change what is worked on, and by whom.

use super::log::{LearningLog, freshness, merit};
use super::monitor::statistics::mean;
use crate::domain::{Attempt, AttemptOutcome, Intervention, ProposerKind};
use crate::store::{PullRecord, PullState};

/// How many standard errors are added to a proposer's success rate. This is the exploration: evidence
/// fades with age, so the uncertainty about one that is left out grows until it is tried again.
const OPTIMISM: f64 = 2.0;
/// A loser that gained this much was beaten by a rival, and still did useful work.
const USEFUL_GAIN: f64 = 0.02;
const SECONDS_PER_TOKEN: f64 = 0.01;

/// Successes and failures, each faded by its age.
#[derive(Debug, Clone, Copy, Default)]
struct SuccessRate {
    good: f64,
    bad: f64,
}

impl SuccessRate {
    fn add(&mut self, reward: f64, weight: f64) {
        self.good += reward * weight;
        self.bad += (1.0 - reward) * weight;
    }

    /// The mean of the Beta posterior, from a uniform prior.
    fn expected(self) -> f64 {
        (self.good + 1.0) / (self.good + self.bad + 2.0)
    }

    fn hoped(self) -> f64 {
        self.expected()
            + OPTIMISM * (self.expected() * (1.0 - self.expected()) / (self.good + self.bad + 3.0)).sqrt()
    }
}

/// Reorders each level of a route by promise. A paid proposer that is clearly worse than its level's
/// best, or is rerouted for drift, is asked only when the others have nothing. A paused one is left out.
pub fn route(log: &LearningLog, task: &str, levels: &[Vec<ProposerKind>]) -> Vec<Vec<ProposerKind>> {
    let event = |proposer: ProposerKind| log.in_force(proposer).map(|event| event.intervention);
    let (mut route, mut rerouted): (Vec<Vec<ProposerKind>>, _) = (Vec::new(), Vec::new());
    for level in levels {
        let mut rated = Vec::new();
        for proposer in level.iter().copied() {
            match event(proposer) {
                Some(Intervention::Pause) => {}
                Some(Intervention::Reroute) => rerouted.push(proposer),
                _ => rated.push((proposer, promise(log, task, proposer))),
            }
        }
        rated.sort_by(|(_, (_, a)), (_, (_, b))| b.total_cmp(a));
        let best = rated.iter().map(|(_, (expected, _))| *expected).fold(0.0, f64::max);
        let (first, second): (Vec<_>, Vec<_>) =
            rated.into_iter().partition(|(proposer, (_, hoped))| !proposer.is_paid() || *hoped >= best);
        route.extend([first, second].map(|rated| rated.into_iter().map(|(proposer, _)| proposer).collect()));
    }
    route.push(rerouted);
    route.retain(|level| !level.is_empty());
    route
}

/// The expected and the hoped-for worth of one attempt, after its cost.
fn promise(log: &LearningLog, task: &str, proposer: ProposerKind) -> (f64, f64) {
    let (mut tally, mut costs) = (SuccessRate::default(), Vec::new());
    for attempt in log.tries().filter(|attempt| attempt.proposer == proposer && attempt.task == task) {
        tally.add(reward(attempt), freshness(attempt.at, log.now));
        costs.push(cost(attempt));
    }
    for (pull, reward, weight) in decisions(log) {
        if pull.changes.iter().any(|(author, _)| *author == proposer) && task_of(log, pull) == Some(task) {
            tally.add(reward, weight);
        }
    }
    let thrift = 1.0 / (1.0 + 0.1 * (mean(&costs) / 300.0).ln_1p());
    (tally.expected() * thrift, tally.hoped() * thrift)
}

/// What a category's impact is multiplied by: 1 at first, towards 2 with merges and gains, towards 0 with refusals.
pub fn weight(log: &LearningLog, is_its_task: impl Fn(&str) -> bool) -> f64 {
    let mut tally = SuccessRate::default();
    for (pull, reward, weight) in decisions(log) {
        if task_of(log, pull).is_some_and(&is_its_task) {
            tally.add(reward, weight / 2.0);
        }
    }
    // A gain that no maintainer has judged counts for less than a decision.
    for win in log.attempts.iter().filter(|attempt| attempt.has_won() && is_its_task(&attempt.task)) {
        tally.add(0.5 + merit(win) / 2.0, 0.1 * freshness(win.at, log.now));
    }
    2.0 * tally.expected()
}

/// What a kind of task's effort is multiplied by: its cost for a win, against that of all kinds.
pub fn effort(log: &LearningLog, task: &str) -> f64 {
    let totals = |wanted: &dyn Fn(&Attempt) -> bool| {
        log.tries().filter(|attempt| wanted(attempt)).fold((0.0, 0.0), |(spent, wins), attempt| {
            let weight = freshness(attempt.at, log.now);
            (spent + weight * cost(attempt), wins + if attempt.has_won() { weight } else { 0.0 })
        })
    };
    let ((all_spent, all_wins), (spent, wins)) = (totals(&|_| true), totals(&|attempt| attempt.task == task));
    let usual = all_spent / all_wins.max(1.0);
    // Two wins at the usual cost are assumed, so that one run moves the estimate only a little.
    if usual > 0.0 { ((spent + 2.0 * usual) / (wins + 2.0) / usual).clamp(0.25, 4.0) } else { 1.0 }
}

/// Each pull request that a person decided on, as a reward and how many attempts it weighs.
fn decisions(log: &LearningLog) -> impl Iterator<Item = (&PullRecord, f64, f64)> {
    log.pulls.iter().filter_map(|pull| {
        let (reward, weight) = match pull.state {
            PullState::Merged => (1.0, 2.0),
            PullState::Refused => (0.0, 3.0),
            PullState::Reverted => (0.0, 6.0),
            PullState::Open | PullState::Withdrawn => return None,
        };
        Some((pull, reward, weight * freshness(pull.closed_at.unwrap_or(pull.opened_at), log.now)))
    })
}

fn task_of<'a>(log: &'a LearningLog, pull: &PullRecord) -> Option<&'a str> {
    log.attempts.iter().rfind(|attempt| attempt.goal == pull.goal).map(|attempt| attempt.task.as_str())
}

fn reward(attempt: &Attempt) -> f64 {
    match attempt.outcome {
        AttemptOutcome::Won => 0.8 + 0.2 * merit(attempt).sqrt(),
        AttemptOutcome::Lost if merit(attempt) >= USEFUL_GAIN => 0.4,
        _ => 0.0,
    }
}

/// In seconds. Every attempt costs at least one.
fn cost(attempt: &Attempt) -> f64 {
    1.0 + attempt.seconds + attempt.usage.tokens() as f64 * SECONDS_PER_TOKEN
}
