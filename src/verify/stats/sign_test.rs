//! The sequential sign test, as a bet on a coin.
//!
//! A coin decides which side of a pair runs first. If the two sides are the same program, each pair is
//! therefore won with even odds, whatever the machine is doing, and no way of betting on the wins can
//! expect a profit. By Ville's inequality a stake then ever grows 200-fold with a chance of at most
//! 0.5%, however long the betting goes on and whenever it stops. One stake for each direction gives 99%.

use std::sync::LazyLock;

/// No series is longer.
pub const MAX_PAIRS: usize = 200;

/// The growth of the stake that settles one direction.
const CONVINCING: f64 = 200.0;

/// The stake is split among bettors: (the share of pairs that one expects to win, its part of the stake).
/// The first settles a clear gain in nine pairs, and the last ones find a faint gain in a long series.
const BETTORS: [(f64, f64); 5] = [(1.0, 0.33), (0.9, 0.19), (0.8, 0.18), (0.7, 0.16), (0.63, 0.14)];

/// A change is no longer looked for once the pairs are `GIVE_UP_RATIO` times likelier under even odds than
/// under `FAINTEST` odds. Giving up can miss a gain; it cannot invent one.
const FAINTEST: f64 = 0.73;
const GIVE_UP_RATIO: f64 = 10.0;

fn growth(expected: f64, wins: usize, losses: usize) -> f64 {
    (2.0 * expected).powi(wins as i32) * (2.0 * (1.0 - expected)).powi(losses as i32)
}

fn stake(wins: usize, losses: usize) -> f64 {
    BETTORS.iter().map(|&(expected, part)| part * growth(expected, wins, losses)).sum()
}

/// The most of so many pairs that a side may lose and still convince. `None` when they are too few.
pub fn losses_allowed(pairs: usize) -> Option<usize> {
    static ALLOWED: LazyLock<Vec<Option<usize>>> = LazyLock::new(|| {
        let allowed = |pairs| (0..=pairs).take_while(|&lost| stake(pairs - lost, lost) >= CONVINCING).last();
        (0..=MAX_PAIRS).map(allowed).collect()
    });
    ALLOWED[pairs.min(MAX_PAIRS)]
}

pub fn is_hopeless(wins: usize, losses: usize) -> bool {
    growth(FAINTEST, wins, losses) * GIVE_UP_RATIO <= 1.0
}

/// The share of pairs that a side must win to be found, more often than not, within so many pairs.
pub fn share_needed(pairs: usize) -> Option<f64> {
    let pairs = pairs.min(MAX_PAIRS);
    Some((1.0 - losses_allowed(pairs)? as f64 / (pairs + 1) as f64).max(FAINTEST))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bettors_share_one_stake() {
        assert!((stake(0, 0) - 1.0).abs() < 1e-12);
    }

    #[test]
    fn the_table_in_the_manual_is_the_one_in_use() {
        let table = [8, 9, 15, 20, 30, 50, 100, 200].map(losses_allowed);
        assert_eq!(table, [None, Some(0), Some(1), Some(2), Some(5), Some(12), Some(31), Some(73)]);
    }

    /// Exact: follows the chance of every count of losses, pair by pair, and adds up what crosses.
    #[test]
    fn a_fair_coin_convinces_less_than_once_in_two_hundred_series() {
        let (mut open, mut convinced) = (vec![1.0], 0.0);
        for pairs in 1..=MAX_PAIRS {
            let before = |lost: Option<usize>| lost.and_then(|lost| open.get(lost)).copied().unwrap_or(0.0);
            let mut next: Vec<f64> =
                (0..=pairs).map(|lost| (before(Some(lost)) + before(lost.checked_sub(1))) / 2.0).collect();
            if let Some(allowed) = losses_allowed(pairs) {
                convinced += next[..=allowed].iter_mut().map(std::mem::take).sum::<f64>();
            }
            open = next;
        }
        assert!((0.003..0.005).contains(&convinced), "{convinced}");
    }
}
