//! The JSON of each kind of thing: only the fields that mean something here. The contract adds the rest.

use anyhow::Result;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::access::{Access, permissions};
use crate::world::{CheckRun, Comment, Issue, Repository, Review, Rule, World, now};
use crate::{APP_BOT, APP_ID, CLIENT_ID};

/// The first object with the fields of the second.
pub fn with(mut value: Value, more: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (value.as_object_mut(), more) {
        fields.extend(more);
    }
    value
}

pub fn labels(issue: &Issue) -> Value {
    issue.labels.iter().map(|name| json!({ "name": name })).collect()
}

fn association(repo: &Repository, login: &str) -> &'static str {
    if repo.owner.eq_ignore_ascii_case(login) {
        "OWNER"
    } else if repo.roles.contains_key(&login.to_lowercase()) {
        "COLLABORATOR"
    } else {
        "NONE"
    }
}

impl World {
    pub fn account(&self, login: &str) -> Value {
        let digest = Sha256::digest(login.to_lowercase());
        let kind = match login {
            _ if login.ends_with("[bot]") => "Bot",
            _ if self.organizations.contains(login) => "Organization",
            _ => "User",
        };
        json!({ "id": u32::from_be_bytes([0, digest[0], digest[1], digest[2]]), "login": login, "type": kind })
    }

    pub fn app(&self) -> Value {
        json!({
            "id": APP_ID, "slug": "alma", "name": "alma", "client_id": CLIENT_ID, "owner": self.account("operator"),
            "html_url": format!("{}/apps/alma", self.url), "permissions": permissions(Access::Write),
        })
    }

    pub fn installation(&self, id: u64) -> Value {
        let installed = &self.installations[&id];
        let account = self.account(&installed.account);
        json!({
            "id": id, "app_id": APP_ID, "app_slug": "alma", "target_id": account["id"], "target_type": account["type"],
            "account": account, "repository_selection": "selected", "permissions": permissions(Access::Write),
            "suspended_at": installed.suspended_at,
        })
    }

    pub fn web_url(&self, repo: &Repository) -> String {
        format!("{}/{}", self.url, repo.full_name())
    }

    pub fn repository(&self, id: u64) -> Value {
        let repo = self.repo(id);
        json!({
            "id": id, "name": repo.name, "full_name": repo.full_name(), "owner": self.account(&repo.owner),
            "private": repo.private, "visibility": if repo.private { "private" } else { "public" },
            "fork": repo.parent.is_some(), "default_branch": repo.default_branch, "has_issues": true,
            "pushed_at": repo.pushed_at,
            "archived": repo.rules.contains(&Rule::Archived),
            "web_commit_signoff_required": repo.rules.contains(&Rule::SignOff),
            "url": format!("{}/api/v3/repos/{}", self.url, repo.full_name()),
            "html_url": self.web_url(repo), "clone_url": format!("{}.git", self.web_url(repo)),
        })
    }

    /// What an issue and a pull request have in common.
    fn thread(&self, repo: &Repository, issue: &Issue) -> Value {
        let kind = if issue.pull.is_some() { "pull" } else { "issues" };
        json!({
            "id": issue.id, "node_id": format!("node_{}", issue.id), "number": issue.number,
            "title": issue.title, "body": Some(&issue.body).filter(|body| !body.is_empty()),
            "user": self.account(&issue.author), "author_association": association(repo, &issue.author),
            "state": if issue.is_open() { "open" } else { "closed" }, "labels": labels(issue),
            "created_at": issue.created_at, "updated_at": issue.updated_at, "closed_at": issue.closed_at,
            "html_url": format!("{}/{kind}/{}", self.web_url(repo), issue.number),
        })
    }

    pub fn issue(&self, repo: &Repository, issue: &Issue) -> Value {
        let mut view = self.thread(repo, issue);
        view["closed_by"] = issue.closed_by.as_ref().map(|login| self.account(login)).into();
        if let Some(pull) = &issue.pull {
            let merged_at = pull.merge_commit.as_ref().and(issue.closed_at.as_ref());
            view["pull_request"] = json!({ "html_url": view["html_url"], "merged_at": merged_at });
        }
        view
    }

    /// As in a list, which does not say who closed it or whether it merges.
    pub fn listed_pull(&self, repo: &Repository, issue: &Issue) -> Value {
        let pull = issue.pull.as_ref().expect("a pull request");
        let side = |id: u64, branch: &str, sha: &str| {
            let owner = &self.repo(id).owner;
            json!({
                "ref": branch, "sha": sha, "label": format!("{owner}:{branch}"),
                "user": self.account(owner), "repo": self.repository(id),
            })
        };
        let more = json!({
            "head": side(pull.head_repository, &pull.head, &pull.head_sha), "base": side(repo.id, &pull.base, &pull.base_sha),
            "draft": pull.draft, "merge_commit_sha": pull.merge_commit,
            "merged_at": pull.merge_commit.as_ref().and(issue.closed_at.as_ref()),
            "requested_reviewers": pull.reviewers.iter().map(|login| self.account(login)).collect::<Value>(),
        });
        with(self.thread(repo, issue), more)
    }

    pub fn pull(&self, repo: &Repository, issue: &Issue) -> Value {
        let pull = issue.pull.as_ref().expect("a pull request");
        let base = repo.branch(&pull.base).filter(|_| issue.is_open());
        let mergeable = base.map(|base| repo.git.merged_tree(base, &pull.head_sha).is_some());
        let more = json!({
            "merged": pull.merge_commit.is_some(), "mergeable": mergeable,
            "merged_by": pull.merge_commit.as_ref().and(issue.closed_by.as_ref()).map(|login| self.account(login)),
            "mergeable_state": mergeable.map_or("unknown", |merges| if merges { "clean" } else { "dirty" }),
        });
        with(self.listed_pull(repo, issue), more)
    }

    pub fn comment(&self, repo: &Repository, comment: &Comment) -> Value {
        json!({
            "id": comment.id, "body": comment.body, "user": self.account(&comment.author),
            "author_association": association(repo, &comment.author),
            "performed_via_github_app": (comment.author == APP_BOT).then(|| self.app()),
            "created_at": comment.created_at, "updated_at": comment.created_at,
            "html_url": format!("{}/issues/{}#issuecomment-{}", self.web_url(repo), comment.issue, comment.id),
        })
    }

    pub fn review(&self, repo: &Repository, review: &Review) -> Value {
        json!({
            "id": review.id, "user": self.account(&review.author), "body": review.body, "state": review.state,
            "commit_id": review.commit, "author_association": association(repo, &review.author), "submitted_at": now(),
        })
    }

    pub fn check_run(&self, repo: &Repository, check: &CheckRun) -> Value {
        let id = if check.author == APP_BOT { APP_ID } else { 15368 };
        let pulls = repo.issues.values().filter(|issue| issue.is_open()).filter_map(|issue| {
            let pull = issue.pull.as_ref().filter(|pull| pull.head_sha == check.head_sha && pull.head_repository == repo.id)?;
            let side = |branch, sha| json!({ "ref": branch, "sha": sha, "repo": { "id": repo.id, "name": repo.name } });
            let (head, base) = (side(&pull.head, &pull.head_sha), side(&pull.base, &pull.base_sha));
            Some(json!({ "id": issue.id, "number": issue.number, "head": head, "base": base }))
        });
        json!({
            "id": check.id, "name": check.name, "head_sha": check.head_sha, "external_id": check.external_id,
            "status": check.status, "conclusion": check.conclusion, "pull_requests": pulls.collect::<Value>(),
            "app": { "id": id, "slug": check.author.trim_end_matches("[bot]"), "owner": self.account("operator") },
            "output": { "title": check.title, "summary": check.summary, "annotations_count": check.annotations.len() },
            "html_url": format!("{}/runs/{}", self.web_url(repo), check.id),
        })
    }

    pub fn git_commit(&self, repo: &Repository, sha: &str) -> Result<Value> {
        let shown = repo.git.run(&[
            "log",
            "-1",
            "--format=%H%x00%T%x00%P%x00%an%x00%ae%x00%cn%x00%ce%x00%cI%x00%B",
            sha,
            "--",
        ])?;
        let fields: Vec<_> = shown.split('\0').collect();
        let person = |at: usize| json!({ "name": fields[at], "email": fields[at + 1], "date": fields[7] });
        let verified = repo.signed.contains(fields[0]);
        Ok(json!({
            "sha": fields[0], "tree": { "sha": fields[1] }, "author": person(3), "committer": person(5), "message": fields[8],
            "parents": fields[2].split_whitespace().map(|sha| json!({ "sha": sha })).collect::<Value>(),
            "verification": { "verified": verified, "reason": if verified { "valid" } else { "unsigned" } },
        }))
    }

    pub fn commit(&self, repo: &Repository, sha: &str) -> Result<Value> {
        let commit = self.git_commit(repo, sha)?;
        let account = |role: &str| {
            let user = commit[role]["email"].as_str()?.strip_suffix("@users.noreply.github.com")?;
            Some(self.account(user.rsplit('+').next()?))
        };
        Ok(json!({
            "sha": commit["sha"], "parents": commit["parents"], "author": account("author"),
            "committer": account("committer"), "commit": commit,
        }))
    }
}
