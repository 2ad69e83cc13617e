//! Invented proposers, supervised by the real code. `make bench-learning` prints the figures in
//! `docs/benchmarks.md`; the tests hold a smaller sample to the same bounds.

mod drifting;
mod loops;
mod routing;

use chrono::{DateTime, TimeDelta, Utc};
use rand::prelude::*;

use crate::domain::{Attempt, AttemptOutcome, ProposerKind};

fn seeded(seed: u64) -> StdRng {
    StdRng::seed_from_u64(seed)
}

fn day(days: f64) -> DateTime<Utc> {
    DateTime::UNIX_EPOCH + TimeDelta::days(20_000) + TimeDelta::milliseconds((days * 86_400_000.0) as i64)
}

fn attempt(proposer: ProposerKind, outcome: AttemptOutcome, days: f64) -> Attempt {
    Attempt {
        at: day(days),
        goal: "goal".into(),
        task: "benchmark".into(),
        ..Attempt::new(proposer, String::new(), outcome, String::new())
    }
}

/// A standard normal draw, by Box and Muller's method.
fn normal(random: &mut StdRng) -> f64 {
    (-2.0 * (1.0 - random.random::<f64>()).ln()).sqrt()
        * (std::f64::consts::TAU * random.random::<f64>()).cos()
}

/// The share that is true, in percent.
fn percent(results: impl IntoIterator<Item = bool>) -> f64 {
    let (hits, all) =
        results.into_iter().fold((0.0, 0.0), |(hits, all), hit| (hits + f64::from(u8::from(hit)), all + 1.0));
    100.0 * hits / all
}
