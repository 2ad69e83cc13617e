//! Keeps every other step under one `ALMA_HOME` still while one is timed, across processes too.

use std::fs::{File, TryLockError};
use std::time::Duration;

use anyhow::Result;

use crate::config::Home;
use crate::domain::Cancel;

/// Held while a step runs.
pub struct TimingLock {
    _lock: File,
}

impl TimingLock {
    pub fn take(home: &Home, alone: bool, cancel: &Cancel) -> Result<Self> {
        let open = |name: &str| File::options().create(true).append(true).open(home.root().join(name));
        let wait = |try_lock: &dyn Fn() -> Result<(), TryLockError>| -> Result<()> {
            loop {
                cancel.check()?;
                match try_lock() {
                    Ok(()) => return Ok(()),
                    Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
                    Err(TryLockError::Error(error)) => return Err(error.into()),
                }
            }
        };
        // Whoever is next holds the queue, so that a stream of shared steps cannot starve a timed one.
        let (queue, turn) = (open("queue.lock")?, open("turn.lock")?);
        wait(&|| queue.try_lock())?;
        wait(&|| if alone { turn.try_lock() } else { turn.try_lock_shared() })?;
        Ok(Self { _lock: turn })
    }
}
