//! What `alma doctor` asks of the database.

use anyhow::Result;
use sqlx::{query, query_as};

use super::{RunRow, Store};

impl Store {
    /// Leaves alone a run that has ended by itself in the meantime.
    pub fn close_dead_run(&self, id: &str) -> Result<()> {
        let sql = "UPDATE runs SET status = 'stopped', stage = 'its process died during: ' || stage
            WHERE id = $1 AND status = 'running'";
        self.execute(query(sql).bind(id)).map(drop)
    }

    /// Runs that started and never ended, in every repository.
    pub fn open_runs(&self) -> Result<Vec<RunRow>> {
        self.all(query_as("SELECT id, repository, status, stage, started_at, seen_at FROM runs WHERE status = 'running' ORDER BY started_at"))
    }
}
