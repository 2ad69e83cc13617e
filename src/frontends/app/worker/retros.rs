//! Writes each repository's weekly retro.

use anyhow::Result;
use chrono::Utc;
use serde::{Deserialize, Serialize};

use crate::frontends::app::App;

use crate::bot::key;
use crate::config::DriftLimits;

use crate::learn::Retro;
use crate::store::StoredRecord;

/// The ISO week whose retro has been written.
#[derive(PartialEq, Serialize, Deserialize)]
struct RetroWeek(String);

impl StoredRecord for RetroWeek {
    const KIND: &'static str = "retro";
    const MAX_COUNT: i64 = 1;

    fn id(&self) -> String {
        self.0.clone()
    }
}

/// Once a week, for each repository that has had a run.
pub fn write_retros(app: &App) -> Result<()> {
    let (store, week) = (&app.host.store, RetroWeek(Utc::now().format("%G-W%V").to_string()));
    for key in store.all_installed()?.iter().map(|installed| key(installed.id)) {
        if !store.memories::<RetroWeek>(&key)?.contains(&week)
            && store.runs(&key, 1)?.iter().any(|run| !run.is_open())
        {
            Retro::read(store, &key, &DriftLimits::default())?
                .write(&app.host.home.part(&key, "retro")?.join(&week.0))?;
            store.memorize(&key, &week)?;
        }
    }
    Ok(())
}
