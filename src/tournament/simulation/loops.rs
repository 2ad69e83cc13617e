//! Agents that get stuck or break down.

use rand::prelude::*;

use super::{attempt, day, normal, percent, seeded};
use crate::config::{Budget, ConvergenceLimits};
use crate::domain::AttemptOutcome::{Failed, Lost, Rejected, Won};
use crate::domain::LoopPattern::{Decline, NearRepeat, Repeat, Return, Stall, Swing};
use crate::domain::ProposerKind::{Agent, Model};
use crate::domain::{
    Attempt, AttemptOutcome, Intervention, LoopPattern, MonitorEvent, ProposerKind, TreeId, text,
};
use crate::learn::{Convergence, Guidance, TaskHistory, convergence};
use crate::tournament::stop::{keeps_failing, reason as stop_reason};

const PATTERNS: [LoopPattern; 6] = [Repeat, NearRepeat, Return, Swing, Decline, Stall];
const MARKS: [&str; 10] = ["(", ")", ",", ".", "=", ":", "if", "for", "in", "return"];

/// 10 to 60 tokens: half of them marks and keywords, the others from 40 names.
fn code(random: &mut StdRng) -> Vec<String> {
    (0..random.random_range(10..=60)).map(|_| token(random)).collect()
}

fn token(random: &mut StdRng) -> String {
    if random.random() {
        MARKS[random.random_range(0..MARKS.len())].into()
    } else {
        format!("name{}", random.random_range(0..40))
    }
}

/// With one token changed, and each other at a chance of 3%.
fn retouched(code: &[String], random: &mut StdRng) -> Vec<String> {
    let chosen = random.random_range(0..code.len());
    code.iter()
        .enumerate()
        .map(|(index, old)| {
            if index == chosen || random.random_bool(0.03) {
                format!("new{}", random.random::<u16>())
            } else {
                old.clone()
            }
        })
        .collect()
}

/// A proposer that keeps rewriting one function.
struct SimulatedAgent {
    random: StdRng,
    win_rate: f64,
    current: Vec<String>,
    /// What the last win replaced.
    replaced: Vec<String>,
    favourites: [Vec<String>; 2],
    to_repair: Option<Vec<String>>,
    total_gain: f64,
    stuck_for: usize,
}

impl SimulatedAgent {
    fn new(seed: u64, win_rate: f64) -> Self {
        let mut random = seeded(seed);
        let [current, replaced, first, second] = [(); 4].map(|()| code(&mut random));
        Self {
            random,
            win_rate,
            current,
            replaced,
            favourites: [first, second],
            to_repair: None,
            total_gain: 0.0,
            stuck_for: 0,
        }
    }

    /// New code each time, except that half of its rejected patches get one small repair.
    fn healthy(&mut self) -> Attempt {
        let repaired = self.to_repair.take().map(|code| retouched(&code, &mut self.random));
        let written = repaired.clone().unwrap_or_else(|| code(&mut self.random));
        let outcome = if self.random.random_bool(self.win_rate) {
            Won
        } else {
            *[Lost, Rejected].choose(&mut self.random).unwrap()
        };
        self.to_repair =
            (outcome == Rejected && repaired.is_none() && self.random.random()).then(|| written.clone());
        self.hand_in(written, outcome, 0.0)
    }

    fn stuck(&mut self, pattern: LoopPattern) -> Attempt {
        self.stuck_for += 1;
        let written = match pattern {
            Repeat => self.favourites[0].clone(),
            NearRepeat => retouched(&self.favourites[0], &mut self.random),
            Swing => retouched(&self.favourites[self.stuck_for % 2], &mut self.random),
            Return => self.replaced.clone(),
            _ => code(&mut self.random),
        };
        self.hand_in(written, Lost, if pattern == Decline { -0.02 * self.stuck_for as f64 } else { 0.0 })
    }

    fn hand_in(&mut self, written: Vec<String>, outcome: AttemptOutcome, change: f64) -> Attempt {
        let diff = format!("--- a/a.py\n+++ b/a.py\n-{}\n+{}\n", self.current.join(" "), written.join(" "));
        let tree = Some(TreeId(text::fingerprint(&written)));
        if outcome == Won {
            self.total_gain += self.random.random_range(0.02..0.1);
            self.replaced = std::mem::replace(&mut self.current, written);
        }
        let total_gain =
            (outcome != Rejected).then(|| self.total_gain + change + 0.01 * normal(&mut self.random));
        Attempt { diff, tree, total_gain, ..attempt(Agent, outcome, 0.0) }
    }
}

/// The first alarm among the attempts after `from`: how many it took, and its name.
fn first_alarm(attempts: &[Attempt], from: usize) -> Option<(usize, LoopPattern)> {
    let attempts: Vec<&Attempt> = attempts.iter().collect();
    (from + 1..=attempts.len()).find_map(|seen| {
        match convergence(&attempts[..seen], &ConvergenceLimits::default()) {
            Convergence::Looping { pattern, .. } => Some((seen - from, pattern)),
            _ => None,
        }
    })
}

/// A win, up to three healthy attempts, and then ten in the pattern.
fn alarms(pattern: LoopPattern, cases: u64) -> Vec<Option<(usize, LoopPattern)>> {
    let case = |seed| {
        let mut author = SimulatedAgent::new(seed, 1.0);
        let mut attempts = vec![author.healthy()];
        author.win_rate = 0.35;
        attempts.extend((0..seed % 4).map(|_| author.healthy()));
        let onset = attempts.len();
        attempts.extend((0..10).map(|_| author.stuck(pattern)));
        first_alarm(&attempts, onset)
    };
    (0..cases).map(case).collect()
}

fn false_alarms(win_rate: f64, cases: u64) -> f64 {
    percent((0..cases).map(|seed| {
        let mut author = SimulatedAgent::new(seed, win_rate);
        first_alarm(&[(); 10].map(|()| author.healthy()), 0).is_some()
    }))
}

/// Plays one task by the tournament's own rules for stopping and benching. The agent is asked first,
/// and a healthy model when the agent is out.
fn play(
    days: f64,
    history: &[MonitorEvent],
    rival: &mut SimulatedAgent,
    mut agent: impl FnMut(Option<Intervention>) -> Attempt,
) -> (Vec<Attempt>, Vec<MonitorEvent>) {
    let (mut attempts, limits, proposers) =
        (Vec::<Attempt>::new(), ConvergenceLimits::default(), [Agent, Model]);
    for round in 1.. {
        let events =
            TaskHistory { before: &[], attempts: &attempts, proposers: &proposers, history, limits: &limits }
                .interventions();
        let guidance = Guidance::after(&attempts, events.clone());
        let is_able =
            |proposer: &ProposerKind| !keeps_failing(&attempts, *proposer) && !guidance.excludes(*proposer);
        let over = stop_reason(&attempts, round - 1, &Budget::default(), &guidance).is_some();
        let next = match proposers.into_iter().find(is_able).filter(|_| !over) {
            None => return (attempts, events),
            Some(Agent) => agent(guidance.intervention(Agent)),
            Some(proposer) => Attempt { proposer, ..rival.healthy() },
        };
        attempts.push(Attempt { round, at: day(days + f64::from(round) / 1000.0), ..next });
    }
    unreachable!()
}

/// The agent fails outright from its first or second round on, always or at a chance of one half.
/// It is recovered from when a usable patch follows its first failure in the same task.
fn recovered(cases: u64) -> f64 {
    percent((0..cases).filter_map(|seed| {
        let (mut author, mut round, chance) =
            (SimulatedAgent::new(seed, 0.35), 0, if seed % 4 < 2 { 1.0 } else { 0.5 });
        let (attempts, _) = play(0.0, &[], &mut SimulatedAgent::new(!seed, 0.35), |_| {
            round += 1;
            if round > seed % 2 && author.random.random_bool(chance) {
                attempt(Agent, Failed, 0.0)
            } else {
                author.healthy()
            }
        });
        // One in the last round that the budget allows has no later round to be recovered in.
        let first = attempts
            .iter()
            .position(|attempt| attempt.outcome == Failed && attempt.round < Budget::default().rounds)?;
        Some(attempts[first..].iter().any(|attempt| attempt.outcome != Failed))
    }))
}

/// Each repository's agent gets stuck in its own way 30 times in ten weeks. Half need only a redirect,
/// a quarter a reset, and a quarter cannot be helped. What it needs, or more, frees it 9 times in 10; less, once in 10.
/// Returns the share of interventions that helped, and of answered loops that were broken.
fn helped(repositories: u64) -> (f64, f64) {
    let (mut interventions, mut loops) = (Vec::new(), Vec::new());
    for seed in 0..repositories {
        let needed =
            [Intervention::Redirect, Intervention::Redirect, Intervention::Reset, Intervention::Reroute]
                [seed as usize % 4];
        let (pattern, mut history) = ([Repeat, NearRepeat, Swing][seed as usize % 3], Vec::new());
        for task in 0..30 {
            let (mut author, mut is_free) = (SimulatedAgent::new(seed * 30 + task, 0.35), false);
            let (_, events) =
                play(task as f64 * 70.0 / 30.0, &history, &mut SimulatedAgent::new(!task, 0.35), |order| {
                    is_free |= order.is_some_and(|order| {
                        author.random.random_bool(if order >= needed { 0.9 } else { 0.1 })
                    });
                    if is_free { author.healthy() } else { author.stuck(pattern) }
                });
            interventions.extend(events.iter().filter_map(|event| event.helped));
            loops.extend(events.first().map(|_| events.iter().any(|event| event.helped == Some(true))));
            history.extend(events);
        }
    }
    (percent(interventions), percent(loops))
}

#[test]
fn finds_loops_and_spares_healthy_work() {
    for pattern in PATTERNS {
        let alarms = alarms(pattern, 20);
        assert!(percent(alarms.iter().map(Option::is_some)) > 95.0, "{pattern}");
        // Any ten attempts without a win are a stall, which must not be all that is ever found.
        assert!(percent(alarms.iter().flatten().map(|(_, name)| *name == pattern)) > 50.0, "{pattern}");
    }
    assert!(false_alarms(0.35, 100) < 5.0);
}

#[test]
fn recovers_from_a_failing_proposer() {
    assert!(recovered(100) > 95.0);
}

#[test]
#[ignore = "a benchmark"]
fn figures() {
    for pattern in PATTERNS {
        let alarms = alarms(pattern, 200);
        let mut delays: Vec<usize> = alarms.iter().flatten().map(|(delay, _)| *delay).collect();
        delays.sort_unstable();
        let (found, named) = (
            percent(alarms.iter().map(Option::is_some)),
            percent(alarms.iter().map(|alarm| alarm.is_some_and(|(_, name)| name == pattern))),
        );
        println!(
            "{pattern}: found {found:.1}%, by its own name {named:.1}%, median {} attempts",
            delays[delays.len() / 2]
        );
    }
    for win_rate in [0.5, 0.35, 0.2] {
        println!(
            "false alarms in ten attempts at a win rate of {win_rate}: {:.1}%",
            false_alarms(win_rate, 500)
        );
    }
    println!("failures recovered: {:.1}%", recovered(1000));
    let (interventions, loops) = helped(48);
    println!("interventions that helped: {interventions:.1}%; loops broken: {loops:.1}%");
}
