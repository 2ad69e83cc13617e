//! Which of an ordered list of values to try next, given how the tried ones did.

use std::collections::BTreeMap;

/// Scores by position, where more is better. A value that a gate refused scores minus infinity.
pub type ValueScores = BTreeMap<usize, f64>;

/// Closes in on the best value from both sides, then looks into the widest stretches not yet seen.
pub fn next(choices: usize, scores: &ValueScores, current: usize, most: usize) -> Vec<usize> {
    // Of equals, the current one is best: a flat stretch gives no reason to move.
    let score = |position: usize| scores.get(&position).copied().unwrap_or(f64::NEG_INFINITY);
    let best = scores
        .keys()
        .copied()
        .fold(current, |best, position| if score(position) > score(best) { position } else { best });
    let mut seen: Vec<usize> = scores.keys().copied().chain([current]).collect();
    let mut chosen = Vec::new();
    while chosen.len() < most {
        seen.sort_unstable();
        // Each stretch of unseen values, with its end left out.
        let starts = [0].into_iter().chain(seen.iter().map(|position| position + 1));
        let gaps = starts.zip(seen.iter().copied().chain([choices])).filter(|(start, end)| start < end);
        let below = scores.range(..best).next_back().map_or(0, |(position, _)| *position);
        let above = scores.range(best + 1..).next().map_or(choices, |(position, _)| *position);
        // A round's last try goes wherever least is known, in case the best so far is only a foothill.
        let explores = chosen.len() + 1 == most && most > 3;
        let is_near = |(start, end): (usize, usize)| !explores && below <= start && end <= above;
        let Some((start, end)) = gaps.max_by_key(|gap| (is_near(*gap), gap.1 - gap.0)) else { break };
        // While the scores still rise toward an end of the list, that end is the best guess.
        let position = match (start, end) {
            (0, _) if end == best && scores.len() > 1 => 0,
            _ if end == choices && start == best + 1 && scores.len() > 1 => choices - 1,
            _ => (start + end - 1) / 2,
        };
        seen.push(position);
        chosen.push(position);
    }
    chosen
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn finds_the_peak_of_a_hundred_choices_in_six_rounds(peak in 0..101usize, start in 0..101usize) {
            let height = |position: usize| -(position.abs_diff(peak) as f64);
            let (mut scores, mut current) = (ValueScores::from([(start, height(start))]), start);
            for _ in 0..6 {
                for position in next(101, &scores, current, 4) {
                    prop_assert!(scores.insert(position, height(position)).is_none());
                }
                current = scores.keys().copied().min_by_key(|position| position.abs_diff(peak)).unwrap();
            }
            prop_assert_eq!(current, peak);
        }
    }

    #[test]
    fn tries_every_position_in_the_end() {
        let mut all = next(5, &ValueScores::from([(2, 0.0)]), 2, 9);
        all.sort_unstable();
        assert_eq!(all, [0, 1, 3, 4]);
    }
}
