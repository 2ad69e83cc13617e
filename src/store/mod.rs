//! SQL stops here. One set of statements serves SQLite and PostgreSQL, so:
//!
//! - columns are `TEXT`, `BIGINT` or `DOUBLE PRECISION`; a flag is 0 or 1, and a time is [`now`];
//! - parameters are `$1`, `$2`, and a sum is cast to `BIGINT`;
//! - `Option<f64>` is never bound, since sqlx sends its `None` with the wrong width;
//! - outside text goes in as JSON or through `text::printable`, since PostgreSQL refuses NUL.

mod attempts;
mod connection;
mod decisions;
mod jobs;
mod memories;
mod pulls;
mod replies;
mod repositories;
mod runs;
mod sessions;

use anyhow::Result;
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::query::{Query, QueryAs};
use sqlx::{Any, AnyPool, FromRow};

pub use decisions::{Decision, DecisionState};
pub use jobs::{Job, JobResult, Lane, Lease, NewJob};
pub use memories::StoredRecord;
pub use pulls::{PullRecord, PullState};
pub use repositories::{InstalledRepo, RepoUpdate};

use crate::runtime::block_on;
pub use runs::RunRow;
pub use sessions::Viewer;

/// Cheap to clone. Its methods block: async code calls them through `spawn_blocking`.
#[derive(Clone)]
pub struct Store {
    pool: AnyPool,
}

/// Milliseconds since the epoch.
pub fn now() -> i64 {
    chrono::Utc::now().timestamp_millis()
}

impl Store {
    /// Returns how many rows it changed.
    fn execute(&self, query: Query<'_, Any, AnyArguments>) -> Result<u64> {
        Ok(block_on(query.execute(&self.pool))?.rows_affected())
    }

    fn all<T>(&self, query: QueryAs<'_, Any, T, AnyArguments>) -> Result<Vec<T>>
    where
        T: Send + Unpin + for<'row> FromRow<'row, AnyRow>,
    {
        Ok(block_on(query.fetch_all(&self.pool))?)
    }

    /// Reads to the end, so that a write with `RETURNING` is committed before its row is used.
    fn first<T>(&self, query: QueryAs<'_, Any, T, AnyArguments>) -> Result<Option<T>>
    where
        T: Send + Unpin + for<'row> FromRow<'row, AnyRow>,
    {
        Ok(self.all(query)?.into_iter().next())
    }

    /// Fails unless the database answers.
    pub fn ping(&self) -> Result<()> {
        self.execute(sqlx::query("SELECT 1")).map(drop)
    }
}
