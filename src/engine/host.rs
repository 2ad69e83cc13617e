//! Where runs keep their state, and whether one is still at work.

use std::fs::File;
use std::path::PathBuf;

use anyhow::Result;

use crate::config::Home;
use crate::domain::text;
use crate::git::is_inside_tree;
use crate::store::{RunRow, Store};

#[derive(Clone)]
pub struct Host {
    pub home: Home,
    pub store: Store,
}

impl Host {
    pub fn from_env() -> Result<Self> {
        let home = Home::from_env()?;
        Ok(Self { store: Store::open(&home)?, home })
    }

    /// `running`, or how the run ended. `None` if its process died.
    pub fn status_of(&self, run: &RunRow) -> Option<String> {
        if !run.is_open() || is_alive(self, run) {
            return Some(run.status.clone());
        }
        // It may have ended since it was read.
        self.store.run(&run.id).ok().flatten().filter(|run| !run.is_open()).map(|run| run.status)
    }
}

/// Whether a process is at work on the run. On its own machine the folder's lock tells at once; elsewhere the lease does.
pub fn is_alive(host: &Host, run: &RunRow) -> bool {
    match File::open(folder_of(host, &run.repository, &run.id)) {
        Ok(lock) => run.is_open() && lock.try_lock_shared().is_err(),
        Err(_) => run.is_leased(),
    }
}

pub(super) fn folder_of(host: &Host, repository: &str, id: &str) -> PathBuf {
    let name = if is_inside_tree(id) && !id.contains('/') { id.to_owned() } else { text::fingerprint([id]) };
    host.home.repository(repository).join("runs").join(name)
}
