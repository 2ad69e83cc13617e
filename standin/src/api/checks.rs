//! Check runs.

use serde_json::{Value, json};

use super::{Answer, Call, Refusal, created, invalid, not_found, ok, refuse, within};
use crate::access::Holder;
use crate::world::{CheckRun, World};

pub fn list(world: &mut World, call: &Call) -> Answer {
    let repo = world.repo(call.repo);
    let sha = repo.git.resolve(&call.parameters["ref"]).ok_or_else(not_found)?;
    let wanted = |check: &&CheckRun| {
        check.head_sha == sha && call.asked("check_name").is_none_or(|name| name == check.name)
    };
    let runs: Vec<_> =
        repo.checks.values().rev().filter(wanted).map(|check| world.check_run(repo, check)).collect();
    ok(json!({ "total_count": runs.len(), "check_runs": runs }))
}

pub fn create(world: &mut World, call: &Call) -> Answer {
    if call.token().holder == Holder::Person {
        return Err(refuse(403, "You must authenticate via a GitHub App."));
    }
    let head_sha = world
        .repo(call.repo)
        .git
        .resolve(call.text("head_sha"))
        .ok_or_else(|| refuse(422, "No commit found for SHA"))?;
    let (id, author) = (world.next_id(), call.login().to_owned());
    created(save(
        world,
        call,
        CheckRun { id, author, head_sha, status: "queued".to_owned(), ..CheckRun::default() },
    )?)
}

pub fn update(world: &mut World, call: &Call) -> Answer {
    let check =
        world.repo(call.repo).checks.get(&call.number("check_run_id")?).cloned().ok_or_else(not_found)?;
    ok(save(world, call, check)?)
}

fn save(world: &mut World, call: &Call, mut check: CheckRun) -> Result<Value, Refusal> {
    let (body, output) = (&call.body, &call.body["output"]);
    for (given, field) in [
        (&body["name"], &mut check.name),
        (&body["external_id"], &mut check.external_id),
        (&body["status"], &mut check.status),
        (&output["title"], &mut check.title),
        (&output["summary"], &mut check.summary),
    ] {
        *field = given.as_str().unwrap_or(field).to_owned();
    }
    within(65_535, "summary", &check.summary)?;
    let annotations = output["annotations"].as_array().cloned().unwrap_or_default();
    if annotations.len() > 50 {
        return Err(invalid("No more than 50 annotations are allowed"));
    }
    check.annotations.extend(annotations);
    if let Some(conclusion) = body["conclusion"].as_str() {
        (check.status, check.conclusion) = ("completed".to_owned(), Some(conclusion.to_owned()));
    }
    Ok(world.record_check(call.repo, check))
}

impl World {
    pub fn record_check(&mut self, repo: u64, check: CheckRun) -> Value {
        let view = self.check_run(self.repo(repo), &check);
        if check.conclusion.is_some() {
            let repository = self.repo(repo);
            let mut branches = repository.refs.iter().filter(|(_, sha)| **sha == check.head_sha);
            let suite = json!({
                "id": check.id, "head_sha": check.head_sha, "status": check.status, "conclusion": check.conclusion,
                "head_branch": branches.find_map(|(name, _)| name.strip_prefix("refs/heads/")),
                "app": view["app"], "pull_requests": view["pull_requests"],
            });
            let run = crate::views::with(view.clone(), json!({ "check_suite": suite }));
            self.announce_in(
                repo,
                "check_run",
                &check.author,
                json!({ "action": "completed", "check_run": run }),
            );
            self.announce_in(
                repo,
                "check_suite",
                &check.author,
                json!({ "action": "completed", "check_suite": suite }),
            );
        }
        self.repo_mut(repo).checks.insert(check.id, check);
        view
    }
}
