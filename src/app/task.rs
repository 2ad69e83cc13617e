//! What a job in the queue is for.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::bot::{Command, Order};
use crate::domain::CommitId;
use crate::github::{Event, Happening};
use crate::store::{Lane, NewJob};

/// Stored in the queue: a later release must still read it.
#[derive(Debug, Clone, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Task {
    Event(Event),
    Dashboard,
    /// Asks GitHub for the deliveries that never arrived.
    Recovery,
    Order(Order),
    /// The first look at a repository.
    Greeting,
    Push {
        before: CommitId,
    },
    Schedule,
}

impl Task {
    /// `None` for a delivery that asks nothing of alma.
    pub fn of_delivery(delivery: &str, happening: Happening) -> Option<NewJob> {
        let (id, repository) = match &happening.event {
            Event::Installation => (format!("delivery-{delivery}"), 0),
            Event::Comment { comment, .. } => {
                Command::find(&comment.body)?;
                // The delivery's id is not signed; the comment's is.
                (format!("heard-{}", comment.id), happening.repository?)
            }
            Event::Review { review, .. } => {
                Command::find(&review.body)?;
                (format!("heard-review-{}", review.id), happening.repository?)
            }
            _ => (format!("delivery-{delivery}"), happening.repository?),
        };
        Some(Self::Event(happening.event).job(id, happening.installation?, repository))
    }

    pub fn job(&self, id: String, installation: i64, repository: i64) -> NewJob {
        NewJob {
            id,
            lane: match self {
                Self::Event(_) | Self::Dashboard | Self::Recovery => Lane::Quick,
                Self::Order(_) | Self::Greeting | Self::Push { .. } | Self::Schedule => Lane::Work,
            },
            subject: if repository == 0 {
                format!("installation {installation}")
            } else {
                format!("repository {repository}")
            },
            kind: self.into(),
            installation,
            repository,
            payload: serde_json::json!(self).to_string(),
            delay: Duration::ZERO,
        }
    }
}
