//! What `alma doctor` asks of the database.

use anyhow::Result;
use sqlx::query_as;

use super::{RunRow, Store};

impl Store {
    /// Runs that started and never ended, in every repository.
    pub fn open_runs(&self) -> Result<Vec<RunRow>> {
        self.all(query_as("SELECT id, repository, status, stage, started_at, seen_at FROM runs WHERE status = 'running' ORDER BY started_at"))
    }
}
