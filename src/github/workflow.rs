//! The event that started a workflow.

use serde::Deserialize;

use super::{WebhookAction, WebhookEvent};
use crate::domain::CommitId;

#[derive(Debug, PartialEq)]
pub enum WorkflowTrigger {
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
    Remark(WebhookEvent),
    /// A tag, a deleted branch, a closed pull request, a bot's comment, alma's own push.
    Irrelevant,
}

#[derive(Debug, PartialEq)]
pub struct WorkflowEvent {
    pub trigger: WorkflowTrigger,
    /// `None` if the event does not say.
    pub private: Option<bool>,
}

#[derive(Deserialize)]
struct WorkflowPayload {
    action: Option<String>,
    #[serde(rename = "ref")]
    reference: Option<String>,
    after: Option<CommitId>,
    pull_request: Option<WorkflowPull>,
    repository: Option<Visibility>,
}

#[derive(Deserialize)]
struct WorkflowPull {
    number: i64,
    base: WorkflowRef,
    head: WorkflowRef,
}

#[derive(Deserialize)]
struct WorkflowRef {
    sha: CommitId,
}

#[derive(Deserialize)]
struct Visibility {
    private: Option<bool>,
}

impl WorkflowEvent {
    pub fn parse(name: &str, body: &[u8]) -> serde_json::Result<Self> {
        let payload: WorkflowPayload = serde_json::from_slice(body)?;
        let heard =
            || WebhookAction::parse(name, body).map(|happening| happening.map(|happening| happening.event));
        let trigger = match name {
            "schedule" => WorkflowTrigger::Schedule,
            "push" => match (heard()?, payload.after) {
                (Some(WebhookEvent::Push { branch, before }), Some(after)) => {
                    WorkflowTrigger::Push { branch, before, after }
                }
                _ => WorkflowTrigger::Irrelevant,
            },
            "pull_request" | "pull_request_target" => match payload.pull_request {
                Some(WorkflowPull { number, base, head }) if payload.action.as_deref() != Some("closed") => {
                    WorkflowTrigger::Pull { number, base: base.sha, head: head.sha }
                }
                _ => WorkflowTrigger::Irrelevant,
            },
            "issue_comment" | "pull_request_review" => {
                heard()?.map_or(WorkflowTrigger::Irrelevant, WorkflowTrigger::Remark)
            }
            "workflow_dispatch" => WorkflowTrigger::Request(
                payload.reference.and_then(|name| name.strip_prefix("refs/heads/").map(str::to_owned)),
            ),
            _ => WorkflowTrigger::Request(None),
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
                    WorkflowEvent::parse(event["name"].as_str().unwrap(), example.to_string().as_bytes());
                kinds.insert(std::mem::discriminant(&occasion.unwrap().trigger));
            }
        }
        // All but a schedule, which is no webhook.
        assert_eq!(kinds.len(), 5);
    }
}
