//! Asks each service that alma has a credential for whether it accepts it. A refusal is only ever reported.

use anyhow::{Context, Result};

use super::{Condition, DoctorCheck};
use crate::config::{Credentials, Home, variable};
use crate::domain::{Cancel, Problem};
use crate::github::{Client, GitHubApp, RequestDenied};
use crate::learn::Webhook;
use crate::llm::Model;

pub fn check(cancel: &Cancel) -> Vec<DoctorCheck> {
    let token = variable::text("GITHUB_TOKEN").map(|token| {
        let asked = Client::with_token(token.into(), cancel.clone())?.greet();
        accepted("GITHUB_TOKEN", asked, "make a new token, or unset it")
    });
    let app =
        match Home::from_env().map_or_else(|_| Ok(Credentials::default()), |home| Credentials::load(&home)) {
            Ok(stored) => stored.get("ALMA_APP_ID").map(|id| app(&id, &stored, cancel)),
            Err(error) => Some(Err(error)),
        };
    let webhook = Webhook::from_env().err().map(Err);
    let results = [token, app, Model::name_from_env(None).map(|name| model(&name, cancel)), webhook];
    let checks: Vec<DoctorCheck> =
        results.into_iter().flatten().map(|result| DoctorCheck::of("credentials", result)).collect();
    if checks.is_empty() {
        vec![DoctorCheck::new("credentials", Condition::Skipped, "none is set, and a local run needs none")]
    } else {
        checks
    }
}

fn app(id: &str, stored: &Credentials, cancel: &Cancel) -> Result<String> {
    let fix = "check ALMA_APP_ID and ALMA_PRIVATE_KEY_FILE against the App's settings page";
    let pem = std::fs::read(stored.get("ALMA_PRIVATE_KEY_FILE").unwrap_or_default())
        .map_err(|error| Problem::input(format!("cannot read ALMA_PRIVATE_KEY_FILE: {error}")).help(fix))?;
    accepted(
        "the App's key",
        GitHubApp::new(stored.get("GITHUB_API_URL"), id, &pem)?.login(cancel).map(drop),
        fix,
    )
}

fn accepted(what: &str, asked: Result<()>, fix: &str) -> Result<String> {
    match asked {
        Ok(()) => Ok(format!("GitHub accepts {what}")),
        Err(error) if error.is::<RequestDenied>() => {
            Err(Problem::work(format!("GitHub rejects {what}: {error}")).help(fix).into())
        }
        Err(error) => Err(error.context(format!("cannot check {what}"))),
    }
}

fn model(name: &str, cancel: &Cancel) -> Result<String> {
    match Model::from_env(Some(name))?.context("no model is named")?.greet(cancel)? {
        401 => Err(Problem::work("the model's endpoint rejects its key")
            .help("set a valid ANTHROPIC_API_KEY or OPENAI_API_KEY")
            .into()),
        200..300 => Ok("the model's endpoint accepts requests".into()),
        status => Ok(format!("the model's endpoint answers, but not whether its key is good ({status})")),
    }
}
