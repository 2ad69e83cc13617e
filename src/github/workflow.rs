//! The event that started a workflow.

use serde::Deserialize;

use super::{Event, Happening};
use crate::domain::CommitId;

#[derive(Debug, PartialEq)]
pub enum Trigger {
    Schedule,
    /// `workflow_dispatch`, and any event that says nothing more. With the branch, if one was chosen.
    Request(Option<String>),
    Push {
        branch: String,
        before: CommitId,
        after: CommitId,
    },
    Pull {
        number: i64,
        base: CommitId,
        head: CommitId,
    },
    /// A comment or a review, which may hold a command.
    Remark(Event),
    /// A tag, a deleted branch, a closed pull request, a bot's comment, alma's own push.
    Irrelevant,
}

#[derive(Debug, PartialEq)]
pub struct Occasion {
    pub trigger: Trigger,
    /// `None` if the event does not say.
    pub private: Option<bool>,
}

#[derive(Deserialize)]
struct Payload {
    action: Option<String>,
    #[serde(rename = "ref")]
    reference: Option<String>,
    after: Option<CommitId>,
    pull_request: Option<Pull>,
    repository: Option<Visibility>,
}

#[derive(Deserialize)]
struct Pull {
    number: i64,
    base: Side,
    head: Side,
}

#[derive(Deserialize)]
struct Side {
    sha: CommitId,
}

#[derive(Deserialize)]
struct Visibility {
    private: Option<bool>,
}

impl Occasion {
    pub fn parse(name: &str, body: &[u8]) -> serde_json::Result<Self> {
        let payload: Payload = serde_json::from_slice(body)?;
        let heard =
            || Happening::parse(name, body).map(|happening| happening.map(|happening| happening.event));
        let trigger = match name {
            "schedule" => Trigger::Schedule,
            "push" => match (heard()?, payload.after) {
                (Some(Event::Push { branch, before }), Some(after)) => {
                    Trigger::Push { branch, before, after }
                }
                _ => Trigger::Irrelevant,
            },
            "pull_request" | "pull_request_target" => match payload.pull_request {
                Some(Pull { number, base, head }) if payload.action.as_deref() != Some("closed") => {
                    Trigger::Pull { number, base: base.sha, head: head.sha }
                }
                _ => Trigger::Irrelevant,
            },
            "issue_comment" | "pull_request_review" => heard()?.map_or(Trigger::Irrelevant, Trigger::Remark),
            "workflow_dispatch" => Trigger::Request(
                payload.reference.and_then(|name| name.strip_prefix("refs/heads/").map(str::to_owned)),
            ),
            _ => Trigger::Request(None),
        };
        Ok(Self { trigger, private: payload.repository.and_then(|repository| repository.private) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_recorded_payload() {
        let file = concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/.tools/node_modules/@octokit/webhooks-examples/api.github.com/index.json"
        );
        let events: Vec<serde_json::Value> = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
        let mut kinds = std::collections::HashSet::new();
        for event in &events {
            for example in event["examples"].as_array().unwrap() {
                let occasion =
                    Occasion::parse(event["name"].as_str().unwrap(), example.to_string().as_bytes());
                kinds.insert(std::mem::discriminant(&occasion.unwrap().trigger));
            }
        }
        // All but a schedule, which is no webhook.
        assert_eq!(kinds.len(), 5);
    }
}
