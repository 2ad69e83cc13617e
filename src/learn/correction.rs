//! What is done about drift, and whether it helped.

use anyhow::Result;
use chrono::TimeDelta;

use super::drift::{Cause, Drift, drift};
use super::log::{Log, merit};
use super::statistics::mean;
use crate::config::DriftLimits;
use crate::domain::{DriftLevel, Event, Intervention, ProposerKind, Trigger};
use crate::store::Store;

/// How long an order stands, short of a pause, when nothing ends it.
const ORDER_LIFE: TimeDelta = TimeDelta::days(7);

impl Log {
    /// The intervention that stands over all of a proposer's work.
    pub fn order(&self, proposer: ProposerKind) -> Option<&Event> {
        let latest = self.events.iter().rfind(|event| event.proposer == proposer && event.goal.is_none())?;
        (latest.intervention == Intervention::Pause || self.now - latest.at < ORDER_LIFE).then_some(latest)
    }

    /// Makes and logs each correction that is due.
    pub fn correct(&mut self, store: &Store, repository: &str, limits: &DriftLimits) -> Result<()> {
        for event in self.corrections(limits) {
            store.put_event(repository, &event)?;
            self.note(event);
        }
        Ok(())
    }

    pub fn note(&mut self, event: Event) {
        match self.events.iter_mut().find(|known| known.id == event.id) {
            Some(known) => *known = event,
            None => self.events.push(event),
        }
    }

    /// New events for each proposer whose drift has changed, and earlier corrections that can now be judged.
    pub fn corrections(&self, limits: &DriftLimits) -> Vec<Event> {
        let judged = self.events.iter().filter(|event| event.helped.is_none());
        let judged = judged.filter_map(|event| {
            Some(Event { helped: Some(self.has_helped(event, limits)?), ..event.clone() })
        });
        judged
            .chain(self.proposers().into_iter().filter_map(|proposer| self.correction(proposer, limits)))
            .collect()
    }

    fn correction(&self, proposer: ProposerKind, limits: &DriftLimits) -> Option<Event> {
        let standing = self.order(proposer);
        if standing.is_some_and(|order| {
            order.intervention == Intervention::Pause || order.trigger == Trigger::Forced
        }) {
            return None;
        }
        let (was, reached) = (standing.map(|order| order.trigger), standing.map(|order| order.intervention));
        let Drift::Drifting { level, signs, cause } = drift(self, proposer, limits) else {
            let cleared = Event::new(
                self.now,
                Trigger::Cleared,
                proposer,
                "it no longer shows drift".into(),
                Intervention::Watch,
            );
            return matches!(was, Some(Trigger::Drift(_))).then_some(cleared);
        };
        let has_failed = standing.is_some_and(|order| self.has_helped(order, limits) == Some(false));
        let intervention = match level {
            DriftLevel::Low => Intervention::Watch,
            DriftLevel::Medium => Intervention::Alert,
            DriftLevel::High if cause == Cause::NewLessons && !has_failed => Intervention::Rollback,
            DriftLevel::High if reached == Some(Intervention::Rollback) && !has_failed => {
                Intervention::Rollback
            }
            DriftLevel::High => Intervention::Reroute,
            DriftLevel::Critical => Intervention::Pause,
        };
        let trigger = if cause == Cause::SetupChanged { Trigger::Expected } else { Trigger::Drift(level) };
        // Only a rise is news. A correction that works lowers the level, and must not be lifted for that.
        let is_news =
            Some(intervention) > reached || (!matches!(was, Some(Trigger::Drift(_))) && was != Some(trigger));
        let gravest = signs.first()?;
        let summary = format!(
            "{} since {}. Likely cause: {}",
            gravest.detail,
            gravest.onset.format("%Y-%m-%d %H:%M UTC"),
            cause.words()
        );
        is_news.then(|| Event {
            onset: Some(gravest.onset),
            ..Event::new(self.now, trigger, proposer, summary, intervention)
        })
    }

    /// Whether the repository's results are better since the correction than during the drift.
    fn has_helped(&self, event: &Event, limits: &DriftLimits) -> Option<bool> {
        let onset = event.onset.filter(|_| event.intervention >= Intervention::Rollback)?;
        let (mut during, mut after) = (Vec::new(), Vec::new());
        for attempt in self.tries().filter(|attempt| attempt.at >= onset) {
            if attempt.at <= event.at { &mut during } else { &mut after }.push(merit(attempt));
        }
        (after.len() >= limits.least_attempts).then(|| mean(&after) > mean(&during))
    }
}
