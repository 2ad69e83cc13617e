//! Runs blocking work side by side, one piece per core.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::Result;

use crate::sandbox::jobs;

/// Results come in the items' order. Plain threads, because the work waits on locks that a
/// work-stealing pool could deadlock on. The sandbox limits how many commands they run at once.
pub fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(usize, &T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (next, span) = (AtomicUsize::new(0), tracing::Span::current());
    let take = || {
        let index = next.fetch_add(1, Ordering::SeqCst);
        items.get(index).map(|item| (index, span.in_scope(|| work(index, item))))
    };
    let mut done: Vec<(usize, Result<R>)> = thread::scope(|scope| {
        let spawn = |_| scope.spawn(|| std::iter::from_fn(take).collect::<Vec<_>>());
        let workers: Vec<_> = (0..jobs().min(items.len())).map(spawn).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}
