//! Proposers of unequal skill.

use rand::prelude::*;

use super::{attempt, day, percent, seeded};
use crate::domain::Attempt;
use crate::domain::AttemptOutcome::{Lost, Won};
use crate::domain::ProposerKind::{Agent, Model, Rules};
use crate::learn::{self, LearningLog};

const WARM_UP: usize = 100;

/// Three proposers win at chances drawn from 5% to 80%, the best at least `lead` above the next. Five tasks
/// come a day, each tried once by the route's first. The share of the second hundred that went to the best.
fn routed_to_best(lead: f64, repositories: u64) -> f64 {
    percent((0..repositories).flat_map(|seed| {
        let mut random = seeded(seed);
        let drawn = std::iter::repeat_with(|| [(); 3].map(|()| random.random_range(0.05..0.8)));
        let chances: [f64; 3] =
            drawn.into_iter().find(|[best, b, c]| best - lead >= f64::max(*b, *c)).unwrap();
        let (mut proposers, mut log) = ([Rules, Model, Agent], LearningLog::default());
        proposers.shuffle(&mut random);
        let first_choices = (0..2 * WARM_UP).map(|task| {
            log.now = day(task as f64 / 5.0);
            let chosen = learn::route(&log, "benchmark", &[vec![Rules, Model, Agent]])[0][0];
            let chance = chances[proposers.iter().position(|proposer| *proposer == chosen).unwrap()];
            log.attempts.push(attempt(
                chosen,
                if random.random_bool(chance) { Won } else { Lost },
                task as f64 / 5.0,
            ));
            chosen == proposers[0]
        });
        first_choices.collect::<Vec<bool>>().split_off(WARM_UP)
    }))
}

#[test]
fn sends_most_tasks_to_the_best_and_some_elsewhere() {
    let share = routed_to_best(0.2, 12);
    assert!((85.0..100.0).contains(&share), "{share}");
}

#[test]
#[ignore = "a benchmark"]
fn figures() {
    for lead in [0.0, 0.1, 0.2] {
        println!("routed to the best, which leads by at least {lead}: {:.1}%", routed_to_best(lead, 100));
    }
}

#[test]
fn a_refusal_outweighs_a_win() {
    let mut log = LearningLog { now: day(1.0), ..LearningLog::default() };
    log.attempts.extend([Model, Agent].map(|proposer| attempt(proposer, Won, 0.0)));
    log.attempts.extend((0..9).map(|_| Attempt {
        task: "clarity".into(),
        goal: "other".into(),
        ..attempt(Agent, Lost, 0.0)
    }));
    assert!(learn::effort(&log, "clarity") > 1.0 && learn::effort(&log, "benchmark") < 1.0);

    let mut decided = |state: &str| {
        let pull = serde_json::json!({
            "number": 1, "url": "", "title": "", "state": state, "run": "", "goal": "goal", "changes": [["model", ""]],
            "reasons": [], "opened_at": day(0.0), "updated_at": day(1.0), "closed_at": day(1.0),
        });
        log.pulls = vec![serde_json::from_value(pull).unwrap()];
        (
            learn::weight(&log, |task| task == "benchmark"),
            learn::route(&log, "benchmark", &[vec![Model, Agent]])[0][0],
        )
    };
    let [merged, open, refused, reverted] = ["merged", "open", "refused", "reverted"].map(&mut decided);
    assert!(merged.0 > open.0 && open.0 > 1.0 && 1.0 > refused.0 && refused.0 > reverted.0);
    assert_eq!([open.1, refused.1], [Model, Agent]);
}
