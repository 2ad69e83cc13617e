//! The table of a repair: the slow input's time, its growth, and the time of the tests' own calls.

use std::time::Instant;

use anyhow::Result;

use super::of_change::{TimeCurve, UNHURRIED, slow_samples};
use super::tree::TimedTree;
use crate::domain::{Growth, Measurement, Verdict, text};
use crate::execute::calls::Timing;

/// With three of the slow side, or five of each, the least and the greatest ratio bound a 99% interval.
const FAST_SAMPLES: usize = 9;
const ORDINARY_SAMPLES: usize = 5;
const ORDINARY_SECONDS: f64 = 0.1;
/// The share of the slow input's time that a repair must save.
const MIN_GAIN: f64 = 0.75;
pub const ORDINARY: &str = "ordinary calls";

/// Empty when the reproducer could not be timed.
pub fn rows(
    sides @ [old, new]: [&TimedTree<'_>; 2],
    growth: &Growth,
    ordinary: &[String],
) -> Result<Vec<Measurement>> {
    let (reproducer, deadline) = (&growth.reproducer, Instant::now() + UNHURRIED);
    let slow = slow_samples(old, reproducer)?;
    let fast =
        new.with_timer(deadline, |timer| timer.at(&reproducer.source, &[reproducer.n; FAST_SAMPLES]))?;
    let before = Vec::from_iter(slow.iter().flat_map(|it| &it.points).map(|it| it.1));
    if before.len() < slow.len() || fast.len() < FAST_SAMPLES {
        return Ok(Vec::new());
    }
    let label = format!("`{}`, n = {}", text::clip(reproducer.call(), 100), reproducer.n);
    let time = compared("slow input", label, [before, fast.iter().map(|it| it.1).collect()], MIN_GAIN);

    let [before, after] =
        [TimeCurve::of(old, reproducer)?.exponent, TimeCurve::of(new, reproducer)?.exponent];
    // The search took more care over it, and the finding has said it.
    let before = if growth.exponent > 0.0 { growth.exponent } else { before };
    let (name, unit, change) = (Growth::UNIT.to_owned(), Growth::UNIT.to_owned(), after / before - 1.0);
    let order = Measurement {
        label: name.clone(),
        name,
        unit,
        before,
        after,
        change,
        interval: [change; 2],
        samples: 2,
        ..time.clone()
    };

    let sources = Vec::from_iter(ordinary.iter().map(String::as_str));
    let mut samples = [Vec::new(), Vec::new()];
    for turn in (0..2 * ORDINARY_SAMPLES).filter(|_| !sources.is_empty()) {
        // Each side goes first as often as the other.
        let side = turn.div_ceil(2) % 2;
        let request = Timing::Repeat { sources: &sources, seconds: ORDINARY_SECONDS, limit: 10.0 };
        samples[side].extend(sides[side].with_timer(deadline, |timer| timer.alone(request))?.seconds);
    }
    let label = format!("the tests' own {}", text::count(sources.len(), "call"));
    let is_whole = samples.iter().all(|side| side.len() == ORDINARY_SAMPLES);
    let usual = is_whole.then(|| compared(ORDINARY, label, samples, old.base.config.proof.guard.0));
    Ok([time, order].into_iter().chain(usual).collect())
}

/// It has moved only if every sample of one side is beyond every sample of the other by `least`.
fn compared(name: &str, label: String, mut samples: [Vec<f64>; 2], least: f64) -> Measurement {
    samples.iter_mut().for_each(|side| side.sort_by(f64::total_cmp));
    let [old, new] = &samples;
    let [before, after] = [old, new].map(|side| side[side.len() / 2]);
    let interval @ [low, high] = [new[0] / old[old.len() - 1] - 1.0, new[new.len() - 1] / old[0] - 1.0];
    let verdict = match () {
        () if high <= -least => Verdict::Improved,
        () if low > least => Verdict::Regressed,
        () if low > -least && high < least => Verdict::Unchanged,
        () => Verdict::Inconclusive,
    };
    let (name, unit, change) = (name.to_owned(), "s".to_owned(), after / before - 1.0);
    Measurement {
        name,
        label,
        unit,
        before,
        after,
        change,
        interval,
        samples: old.len() + new.len(),
        verdict,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_that_overlap_show_no_move() {
        let verdict = |after: [f64; 3]| {
            compared("", String::new(), [vec![1.02, 1.0, 1.01], after.into()], 0.05).verdict
        };
        assert_eq!(verdict([1.1, 1.2, 1.3]), Verdict::Regressed);
        assert_eq!(verdict([0.5, 0.9, 0.94]), Verdict::Improved);
        assert_eq!(verdict([1.0, 1.3, 1.4]), Verdict::Inconclusive);
        assert_eq!(verdict([0.99, 1.0, 1.03]), Verdict::Unchanged);
    }
}
