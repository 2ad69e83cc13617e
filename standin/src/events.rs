//! What happens in a repository, whoever does it, and the webhooks that tell of it.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::git::NO_COMMIT;
use crate::server::Shared;
use crate::views::with;
use crate::world::{Comment, Issue, Pull, World, now, random_code};
use crate::{WEBHOOK_SECRET, contract};

/// One attempt to send a webhook.
#[derive(Clone, Debug)]
pub struct Delivery {
    pub id: u64,
    /// `X-GitHub-Delivery`, which a redelivery keeps.
    pub guid: String,
    pub event: String,
    pub payload: Value,
    pub redelivery: bool,
    /// The receiver's answer, or 0 if it gave none.
    pub status: u16,
    pub sent_at: String,
}

impl Shared {
    /// Sends what is waiting. As on GitHub, a delivery that fails is not tried again.
    pub fn send_webhooks(&self) {
        let _one_sender = self.sending.lock();
        loop {
            let mut world = self.world();
            let next = if world.holding { None } else { world.outbox.pop_front() };
            let Some(mut delivery) = next else { return };
            let url = world.webhook_url.clone();
            drop(world);
            delivery.status = url.and_then(|url| post(&url, &delivery).ok()).unwrap_or(0);
            delivery.sent_at = now();
            self.world().deliveries.push(delivery);
        }
    }
}

fn post(url: &str, delivery: &Delivery) -> Result<u16> {
    static CLIENT: LazyLock<reqwest::blocking::Client> = LazyLock::new(|| {
        let builder =
            reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0);
        builder.timeout(Duration::from_secs(10)).build().expect("an HTTP client")
    });
    let body = delivery.payload.to_string();
    let signature = Hmac::<Sha256>::new_from_slice(WEBHOOK_SECRET.as_bytes())?.chain_update(&body).finalize();
    let request = CLIENT
        .post(url)
        .header("content-type", "application/json")
        .header("x-github-event", &delivery.event)
        .header("x-github-delivery", &delivery.guid)
        .header("x-hub-signature-256", format!("sha256={}", hex::encode(signature.into_bytes())));
    Ok(request.body(body).send()?.status().as_u16())
}

impl World {
    /// Queues a webhook, if it is for an installation.
    pub fn announce(&mut self, event: &str, by: &str, mut payload: Value) {
        payload["sender"] = self.account(by);
        if self.checked {
            let misfits = contract::webhook(event, &mut payload);
            self.note_misfits(&format!("the `{event}` webhook"), misfits);
        }
        self.latest.insert(event.to_owned(), payload.clone());
        if payload.get("installation").is_some() {
            let (id, guid, event) = (self.next_id(), random_code(), event.to_owned());
            self.outbox.push_back(Delivery {
                id,
                guid,
                event,
                payload,
                redelivery: false,
                status: 0,
                sent_at: now(),
            });
        }
    }

    pub fn announce_in(&mut self, repo: u64, event: &str, by: &str, mut payload: Value) {
        payload["repository"] = self.repository(repo);
        if let Some(id) = self.installation_on(repo).filter(|id| self.refuse_if_suspended(*id).is_ok()) {
            payload["installation"] = json!({ "id": id });
        }
        self.announce(event, by, payload);
    }

    pub fn announce_thread(&mut self, repo: u64, number: u64, by: &str, payload: Value) {
        self.issue_mut(repo, number).updated_at = now();
        let repository = self.repo(repo);
        let issue = &repository.issues[&number];
        let (event, subject) = match issue.pull {
            Some(_) => {
                ("pull_request", json!({ "number": number, "pull_request": self.pull(repository, issue) }))
            }
            None => ("issues", json!({ "issue": self.issue(repository, issue) })),
        };
        self.announce_in(repo, event, by, with(payload, subject));
    }

    pub fn redeliver(&mut self, delivery: &Delivery) {
        let id = self.next_id();
        self.outbox.push_back(Delivery { id, redelivery: true, ..delivery.clone() });
    }

    pub fn open(&mut self, repo: u64, by: &str, title: &str, body: &str, pull: Option<Pull>) -> Result<u64> {
        let (id, number) = (self.next_id(), self.repo(repo).issues.len() as u64 + 1);
        let (author, title, body, is_pull) =
            (by.to_owned(), title.to_owned(), body.to_owned(), pull.is_some());
        let issue = Issue { id, number, author, title, body, pull, created_at: now(), ..Issue::default() };
        self.repo_mut(repo).issues.insert(number, issue);
        if is_pull {
            self.follow_head(repo, number)?;
        }
        self.announce_thread(repo, number, by, json!({ "action": "opened" }));
        Ok(number)
    }

    pub fn set_open(&mut self, repo: u64, number: u64, by: &str, open: bool) {
        let (id, actor) = (self.next_id(), self.account(by));
        let issue = self.issue_mut(repo, number);
        if issue.is_open() == open {
            return;
        }
        let action = if open { "reopened" } else { "closed" };
        (issue.closed_by, issue.closed_at) =
            if open { (None, None) } else { (Some(by.to_owned()), Some(now())) };
        let merged = issue.pull.as_ref().and_then(|pull| pull.merge_commit.as_ref()).map(|_| "merged");
        for event in merged.into_iter().chain([action]) {
            issue.events.push(json!({ "id": id, "event": event, "actor": actor, "created_at": now() }));
        }
        self.announce_thread(repo, number, by, json!({ "action": action }));
    }

    pub fn add_comment(&mut self, repo: u64, issue: u64, by: &str, body: &str) -> u64 {
        let (id, author, body) = (self.next_id(), by.to_owned(), body.to_owned());
        self.repo_mut(repo)
            .comments
            .insert(id, Comment { id, issue, author, body, created_at: now(), ..Comment::default() });
        self.issue_mut(repo, issue).updated_at = now();
        self.announce_comment(repo, id, by, json!({ "action": "created" }));
        id
    }

    pub fn edit_comment(&mut self, repo: u64, id: u64, by: &str, body: &str) {
        let comment = self.repo_mut(repo).comments.get_mut(&id).expect("a comment");
        let from = std::mem::replace(&mut comment.body, body.to_owned());
        comment.edits += 1;
        self.announce_comment(
            repo,
            id,
            by,
            json!({ "action": "edited", "changes": { "body": { "from": from } } }),
        );
    }

    pub fn delete_comment(&mut self, repo: u64, id: u64, by: &str) {
        self.announce_comment(repo, id, by, json!({ "action": "deleted" }));
        self.repo_mut(repo).comments.remove(&id);
    }

    fn announce_comment(&mut self, repo: u64, id: u64, by: &str, payload: Value) {
        let repository = self.repo(repo);
        let comment = &repository.comments[&id];
        let issue = self.issue(repository, &repository.issues[&comment.issue]);
        let subject = json!({ "comment": self.comment(repository, comment), "issue": issue });
        self.announce_in(repo, "issue_comment", by, with(payload, subject));
    }

    /// Announces every ref that has moved, and brings pull requests up to date with them.
    pub fn notice_pushes(&mut self, repo: u64, by: &str) -> Result<()> {
        let new = self.repo(repo).git.refs()?;
        let old = std::mem::replace(&mut self.repo_mut(repo).refs, new.clone());
        for name in new.keys().chain(old.keys().filter(|name| !new.contains_key(*name))) {
            let (before, after) = (old.get(name).map(String::as_str), new.get(name).map(String::as_str));
            if before == after {
                continue;
            }
            self.repo_mut(repo).pushed_at = now();
            let payload = self.push_payload(repo, by, name, before, after)?;
            self.announce_in(repo, "push", by, payload);
            for (base, number) in self.pulls_from(repo, name) {
                if after.is_none() {
                    self.set_open(base, number, by, false);
                } else {
                    self.follow_head(base, number)?;
                    self.announce_thread(
                        base,
                        number,
                        by,
                        json!({ "action": "synchronize", "before": before, "after": after }),
                    );
                }
            }
        }
        Ok(())
    }

    fn pulls_from(&self, repo: u64, reference: &str) -> Vec<(u64, u64)> {
        let is_from = |pull: &Pull| {
            pull.head_repository == repo && reference.strip_prefix("refs/heads/") == Some(&pull.head)
        };
        let all =
            self.repositories.values().flat_map(|base| base.issues.values().map(|issue| (base.id, issue)));
        all.filter(|(_, issue)| issue.is_open() && issue.pull.as_ref().is_some_and(is_from))
            .map(|(base, issue)| (base, issue.number))
            .collect()
    }

    fn follow_head(&mut self, repo: u64, number: u64) -> Result<()> {
        let pull = self.pull_mut(repo, number).clone();
        let (source, target) = (self.repo(pull.head_repository), self.repo(repo));
        let head_sha = source.branch(&pull.head).cloned().unwrap_or_default();
        let base_sha = target.branch(&pull.base).cloned().unwrap_or_default();
        let refspec = format!("+{head_sha}:refs/pull/{number}/head");
        target.git.run(&["fetch", "--quiet", "--no-tags", &source.git.0.to_string_lossy(), &refspec])?;
        *self.pull_mut(repo, number) = Pull { head_sha, base_sha, ..pull };
        Ok(())
    }

    fn push_payload(
        &self,
        repo: u64,
        by: &str,
        name: &str,
        before: Option<&str>,
        after: Option<&str>,
    ) -> Result<Value> {
        let repository = self.repo(repo);
        let git = &repository.git;
        let range =
            after.map(|after| before.map_or(format!("{after}^!"), |before| format!("{before}..{after}")));
        let mut commits = Vec::new();
        for sha in
            range.map(|range| git.lines(&["rev-list", "--reverse", &range])).transpose()?.unwrap_or_default()
        {
            let (commit, changes) = (self.git_commit(repository, &sha)?, git.changes(&[&sha])?);
            let paths = |letter| {
                changes
                    .iter()
                    .filter(|change| change.0 == letter)
                    .map(|change| json!(change.1))
                    .collect::<Value>()
            };
            commits.push(json!({
                "id": sha, "tree_id": commit["tree"]["sha"], "message": commit["message"], "distinct": true,
                "author": commit["author"], "committer": commit["committer"], "timestamp": commit["author"]["date"],
                "added": paths("A"), "removed": paths("D"), "modified": paths("M"),
            }));
        }
        Ok(json!({
            "ref": name, "before": before.unwrap_or(NO_COMMIT), "after": after.unwrap_or(NO_COMMIT),
            "created": before.is_none(), "deleted": after.is_none(), "pusher": { "name": by },
            "forced": before.zip(after).is_some_and(|(before, after)| !git.is_ancestor(before, after)),
            "head_commit": commits.last(), "commits": commits,
        }))
    }
}
