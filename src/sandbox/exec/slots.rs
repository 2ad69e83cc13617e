//! The one limit on how many of a run's commands work at once, however its threads are nested.

use std::num::NonZero;

use parking_lot::{Condvar, Mutex};

/// `ALMA_JOBS`, or else the number of cores.
pub fn jobs() -> usize {
    let asked = std::env::var("ALMA_JOBS").ok().and_then(|jobs| jobs.parse().ok());
    asked.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZero::get)
}

pub struct Slots {
    free: Mutex<usize>,
    freed: Condvar,
}

pub struct Slot<'a>(&'a Slots);

impl Slots {
    pub fn new(count: usize) -> Self {
        Self { free: Mutex::new(count), freed: Condvar::new() }
    }

    /// Waits for a free one. Whoever holds a slot must not ask for another.
    pub fn take(&self) -> Slot<'_> {
        let mut free = self.free.lock();
        self.freed.wait_while(&mut free, |free| *free == 0);
        *free -= 1;
        Slot(self)
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        *self.0.free.lock() += 1;
        self.0.freed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[test]
    fn many_threads_never_exceed_the_limit() {
        let (slots, busy) = (Slots::new(2), AtomicUsize::new(0));
        let work = || {
            for _ in 0..50 {
                let _slot = slots.take();
                assert!(busy.fetch_add(1, SeqCst) < 2);
                std::thread::yield_now();
                busy.fetch_sub(1, SeqCst);
            }
        };
        std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(work))));
        assert_eq!(*slots.free.lock(), 2);
    }
}
