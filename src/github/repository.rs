//! One repository on GitHub, and the client that may use it.

use anyhow::Result;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::client::encoded;
use super::{Client, RequestDenied};
use crate::config::variable;
use crate::domain::Problem;

const WORKFLOW_BOT: &str = "github-actions[bot]";

#[derive(Clone)]
pub struct GitHub {
    pub(super) client: Client,
    pub repository: Repository,
    /// Who alma is here.
    pub login: String,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Repository {
    pub id: i64,
    pub full_name: String,
    pub owner: User,
    pub private: bool,
    pub default_branch: String,
    pub clone_url: String,
    pub html_url: String,
    #[serde(default)]
    pub archived: bool,
    #[serde(default)]
    pub fork: bool,
    #[serde(default)]
    pub web_commit_signoff_required: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct User {
    pub login: String,
    #[serde(rename = "type", default)]
    kind: String,
}

impl User {
    pub fn is_bot(&self) -> bool {
        self.kind == "Bot" || self.login.ends_with("[bot]")
    }
}

impl GitHub {
    /// For a plain token. `name` is `owner/repository`.
    pub fn open(client: Client, name: &str) -> Result<Self> {
        let repository = client.find(&format!("/repos/{}", encoded(name)))?.ok_or_else(|| {
            Problem::work(format!("GitHub shows this token no repository {name}"))
                .help("check the name, the token's access and GITHUB_API_URL")
        })?;
        let login = match client.get::<User>("/user") {
            Ok(user) => user.login,
            Err(error) if error.is::<RequestDenied>() => {
                variable::text("ALMA_LOGIN").map_or_else(|| bot_behind(&client), Ok)?
            }
            Err(error) => return Err(error),
        };
        Ok(Self { client, repository, login })
    }

    /// What a workflow's `GITHUB_TOKEN` does starts no other workflow.
    pub fn is_workflow(&self) -> bool {
        self.login == WORKFLOW_BOT
    }

    /// The password for git.
    pub fn token(&self) -> Result<SecretString> {
        self.client.token()
    }

    pub fn is_alma(&self, user: Option<&User>) -> bool {
        user.is_some_and(|user| user.login.eq_ignore_ascii_case(&self.login))
    }

    pub fn is_own_app(&self, slug: &str) -> bool {
        self.login.eq_ignore_ascii_case(&format!("{slug}[bot]"))
    }

    pub fn may_write(&self, login: &str) -> Result<bool> {
        let path = self.path(&format!("collaborators/{}/permission", encoded(login)));
        let found: Value = self.client.find(&path)?.unwrap_or_default();
        Ok(matches!(found["permission"].as_str(), Some("admin" | "maintain" | "write")))
    }

    pub(super) fn path(&self, rest: &str) -> String {
        format!("/repos/{}/{rest}", self.repository.full_name)
    }
}

/// Whose an installation's token is, which only GraphQL tells.
fn bot_behind(client: &Client) -> Result<String> {
    let query = serde_json::json!({ "query": "query { viewer { login } }" });
    let reply: Value = match client.repeatable(http::Method::POST, "/graphql", &query) {
        Err(error) if error.is::<RequestDenied>() => Value::Null,
        reply => reply?,
    };
    let login = reply["data"]["viewer"]["login"].as_str().unwrap_or(WORKFLOW_BOT);
    Ok(format!("{}[bot]", login.trim_end_matches("[bot]")))
}
