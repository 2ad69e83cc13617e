//! Whether a command computes or waits. A busy machine stretches its wall time either way, so the
//! supervisor looks at its threads instead: one that waits only for a core still counts as runnable.

use std::fs;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::linux;

const LOOK_EVERY: Duration = Duration::from_millis(5);

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Activity {
    /// For how long no thread could run.
    pub waiting: Duration,
    /// For how long several could.
    pub parallel: Duration,
}

/// Of the other processes in this namespace, while `work` runs.
pub fn during<T>(work: impl FnOnce() -> T) -> (T, Option<Activity>) {
    let (working, done) = mpsc::channel::<()>();
    let watcher = thread::spawn(move || {
        let (mut activity, mut last_look) = (Activity::default(), Instant::now());
        while done.recv_timeout(LOOK_EVERY) == Err(RecvTimeoutError::Timeout) {
            let since = std::mem::replace(&mut last_look, Instant::now()).elapsed();
            // Threads are read one by one, so a look can miss both sides of a handover. A second look does not.
            match runnable().and_then(|count| if count == 0 { runnable() } else { Some(count) }) {
                Some(0) => activity.waiting += since,
                None | Some(1) => {}
                Some(_) => activity.parallel += since,
            }
        }
        activity
    });
    let result = work();
    drop(working);
    (result, watcher.join().ok())
}

/// How many threads could run. `None` when none is alive.
fn runnable() -> Option<usize> {
    let states = thread_states();
    states.iter().any(|&state| state != b'Z').then(|| states.iter().filter(|&&state| state == b'R').count())
}

fn thread_states() -> Vec<u8> {
    let threads = linux::other_processes().flat_map(|it| fs::read_dir(it.join("task"))).flatten().flatten();
    // The name before the state may hold any character.
    let state = |stat: Vec<u8>| stat.get(stat.iter().rposition(|&byte| byte == b')')? + 2).copied();
    threads.filter_map(|thread| state(fs::read(thread.path().join("stat")).ok()?)).collect()
}
