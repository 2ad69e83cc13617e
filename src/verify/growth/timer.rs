//! Times source on one tree.

use std::time::Instant;

use anyhow::Result;

use crate::domain::Reproducer;
use crate::execute::calls::{Sizes, TimedSize, Timing, TimingReply};
use crate::languages::{Language, Notation};

/// The power of the size from which time is said to outgrow it.
pub const SUPERLINEAR: f64 = 1.5;
/// An input of this size that costs a second at a megabyte, by the square, already costs [`BRIEF`].
const PLENTY_BYTES: u64 = 64_000;
/// The seconds to which time is followed: for most inputs, and for those that cost much for their size.
pub const BRIEF: f64 = 0.004;
pub const THOROUGH: f64 = 0.1;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Process {
    Shared,
    /// Each request gets one of its own.
    Fresh,
}

pub type ServeTimings<'a> = dyn Fn(&[Timing<'_>], Process, Instant) -> Result<Vec<TimingReply>> + Sync + 'a;

#[derive(Clone, Copy)]
pub struct Timer<'a> {
    pub serve: &'a ServeTimings<'a>,
    pub language: Language,
    pub notation: &'a dyn Notation,
    /// How many processes may work at once.
    pub jobs: usize,
    /// No request starts after it.
    pub deadline: Instant,
}

impl Timer<'_> {
    pub fn has_time(&self) -> bool {
        Instant::now() < self.deadline
    }

    /// One reply for each request. A long list is dealt out to several processes.
    pub fn shared(&self, requests: &[Timing<'_>]) -> Result<Vec<TimingReply>> {
        let count = self.jobs.min(requests.len().div_ceil(40));
        let hands =
            (0..count).map(|first| Vec::from_iter(requests.iter().skip(first).step_by(count).cloned()));
        let answered = side_by_side(hands, |hand| (self.serve)(&hand, Process::Shared, self.deadline))?;
        Ok((0..requests.len()).map(|at| answered[at % count][at / count].clone()).collect())
    }

    pub fn alone(&self, request: Timing<'_>) -> Result<TimingReply> {
        Ok((self.serve)(&[request], Process::Fresh, self.deadline)?.pop().unwrap_or_default())
    }

    /// One call at each size, each in a process of its own.
    pub fn each_at(&self, source: &str, sizes: &[u64]) -> Result<Vec<TimingReply>> {
        let once = |n: &u64| Timing::Grow {
            source,
            sizes: Sizes { first: *n, most: *n, limit: 10.0, ..careful(1) },
        };
        (self.serve)(&Vec::from_iter(sizes.iter().map(once)), Process::Fresh, self.deadline)
    }

    /// A call that fails or takes too long is left out.
    pub fn at(&self, source: &str, sizes: &[u64]) -> Result<Vec<TimedSize>> {
        Ok(self.each_at(source, sizes)?.into_iter().flat_map(|reply| reply.points).collect())
    }
}

pub fn side_by_side<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    std::thread::scope(|scope| {
        let threads = Vec::from_iter(items.into_iter().map(|item| scope.spawn(|| work(item))));
        threads
            .into_iter()
            .map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// Large steps, to tell quickly whether an input is worth a closer look.
pub fn quick(unit: u64, enough: f64) -> Sizes {
    let (plenty, longest) = (PLENTY_BYTES / unit.max(1), (2.0 * enough).max(0.03));
    Sizes {
        first: 3,
        factor: 4.0,
        enough,
        plenty,
        longest,
        limit: 3.0 * longest + 0.1,
        locate: true,
        ..careful(unit)
    }
}

/// Small steps, to a time that noise does not reach.
pub fn careful(unit: u64) -> Sizes {
    let most = Reproducer { unit, ..Default::default() }.max_n();
    Sizes {
        first: 2,
        factor: 2.0,
        steep: 1.3,
        enough: 0.2,
        plenty: most,
        longest: 0.2,
        most,
        limit: 2.0,
        locate: false,
    }
}

/// The power of the size, of input and output together, by which time rose between two calls.
pub fn exponent(unit: u64, small: TimedSize, large: TimedSize) -> f64 {
    let size = |TimedSize(n, _, output): TimedSize| (n * unit) as f64 + output;
    // An output that shrinks, as when an error takes its place, does not make the input smaller.
    let ratio = (size(large) / size(small)).max(large.0 as f64 / small.0 as f64);
    (large.1 / small.1).ln() / ratio.ln()
}

/// The exponent over the last stretch of a series in which the size rose fourfold, or time eightfold.
pub fn last_exponent(unit: u64, points: &[TimedSize]) -> Option<f64> {
    let (last, earlier) = points.split_last()?;
    let is_far = |point: &&TimedSize| point.1 * 8.0 <= last.1 || point.0 * 4 <= last.0;
    Some(exponent(unit, *earlier.iter().rev().find(is_far).or(earlier.first())?, *last))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn series(time: fn(f64) -> f64, output: fn(f64) -> f64) -> f64 {
        let points = [250, 500, 1000, 2000].map(|n| TimedSize(n, time(n as f64), output(n as f64)));
        (last_exponent(1, &points).unwrap() * 10.0).round() / 10.0
    }

    #[test]
    fn time_is_judged_against_input_and_output() {
        assert_eq!(series(|n| n * n, |n| n), 2.0);
        assert_eq!(series(|n| n * n, |n| n * n), 1.0);
        assert_eq!(series(|n| n, |n| 1e9 / n), 1.0);
        assert_eq!(last_exponent(1, &[TimedSize(1, 1.0, 1.0)]), None);
    }
}
