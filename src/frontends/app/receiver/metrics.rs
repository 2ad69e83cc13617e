//! `/metrics`, in Prometheus's text format. It names no repository, since anyone may read it.

use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use strum::VariantArray;

use crate::domain::worded_enum;
use crate::store::{Lane, Store, now};

worded_enum! {
    /// What became of a delivery.
    pub enum DeliveryResult { Stored, Ignored, Unsigned, TooLarge, Malformed, Unavailable }
}

#[derive(Default)]
pub struct Deliveries([AtomicU64; DeliveryResult::VARIANTS.len()]);

impl Deliveries {
    pub fn count(&self, reception: DeliveryResult) {
        self.0[reception as usize].fetch_add(1, Ordering::Relaxed);
    }
}

pub fn render(deliveries: &Deliveries, store: &Store) -> String {
    let counts = DeliveryResult::VARIANTS.iter().zip(&deliveries.0);
    let counts = counts.map(|(reception, count)| {
        (format!("{{result=\"{reception}\"}}"), count.load(Ordering::Relaxed) as f64)
    });
    let stored = from_store(store);
    let up = [(String::new(), f64::from(u8::from(stored.is_ok())))];
    family("alma_deliveries_total", "counter", "Webhook deliveries to this process.", counts)
        + &family("alma_database_up", "gauge", "Whether the database answered.", up)
        + &stored.unwrap_or_default()
}

/// The same from every receiver, since they share the database.
fn from_store(store: &Store) -> Result<String> {
    let backlog = store.backlog()?;
    let row = |lane: &Lane, state: &str| {
        backlog.iter().find(|row| row.lane == lane.to_string() && row.state == state)
    };
    let jobs = Lane::VARIANTS.iter().flat_map(|lane| {
        ["waiting", "running", "dead"].map(|state| {
            (
                format!("{{lane=\"{lane}\",state=\"{state}\"}}"),
                row(lane, state).map_or(0.0, |row| row.jobs as f64),
            )
        })
    });
    let delays = Lane::VARIANTS.iter().map(|lane| {
        (
            format!("{{lane=\"{lane}\"}}"),
            row(lane, "waiting").map_or(0.0, |row| seconds(now() - row.oldest_due_at)),
        )
    });
    let pulls = store
        .pulls_by_state()?
        .into_iter()
        .map(|(state, count)| (format!("{{state=\"{state}\"}}"), count as f64));
    let events = store
        .events_by_name()?
        .into_iter()
        .map(|(name, count)| (format!("{{name=\"{name}\"}}"), count as f64));
    let mut times = store.reply_times(None, 0)?;
    times.sort_unstable();
    let replies = [50, 99].into_iter().filter_map(|percent| {
        Some((format!("{{percentile=\"{percent}\"}}"), seconds(*times.get(times.len() * percent / 100)?)))
    });
    Ok(family("alma_jobs", "gauge", "Jobs that are not done.", jobs)
        + &family("alma_queue_delay_seconds", "gauge", "How long the oldest due job has waited.", delays)
        + &family("alma_pull_requests", "gauge", "Pull requests that alma opened.", pulls)
        + &family("alma_events", "gauge", "Loops and drift that alma noticed in its own work.", events)
        + &family(
            "alma_first_reply_seconds",
            "gauge",
            "From a command to its reaction, over the last 1,000.",
            replies,
        ))
}

fn seconds(milliseconds: i64) -> f64 {
    milliseconds.max(0) as f64 / 1000.0
}

fn family(name: &str, kind: &str, help: &str, samples: impl IntoIterator<Item = (String, f64)>) -> String {
    let samples: String =
        samples.into_iter().map(|(labels, value)| format!("{name}{labels} {value}\n")).collect();
    format!("# HELP {name} {help}\n# TYPE {name} {kind}\n{samples}")
}
