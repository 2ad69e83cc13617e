//! `alma run --pr`, which publishes as the App does.

use standin::{Access, Rule};

use super::*;
use crate::support::{Project, Ran};

fn clone_of(github: &GitHub, repo: &Repo) -> Project {
    let project = Project::empty();
    let folder = repo.git(&["rev-parse", "--absolute-git-dir"]);
    project.git(&["pull", "--quiet", &folder, "main"]);
    project.git(&[
        "remote",
        "add",
        "origin",
        &format!("{}/{}.git", github.url(), repo.full_name().to_uppercase()),
    ]);
    project
}

fn run(project: &Project, github: &GitHub, token: &str) -> Ran {
    let mut command = project.command(&["run", "--pr", "--dimensions", "security", "--format", "json"]);
    Ran::of(
        command
            .env("GITHUB_API_URL", github.api_url())
            .env("GITHUB_TOKEN", token)
            .env("ALMA_WRITE_GAP_MS", "0"),
    )
}

#[test]
fn opens_once_and_remembers_a_no() {
    let github = GitHub::start();
    let repo = shop(&github, "alice/shop", CONFIG);
    let (project, token) = (clone_of(&github, &repo), github.personal_token("alice"));
    run(&project, &github, "").exits(2).says("GITHUB_TOKEN");
    repo.push("alice", "alma/security", "Mine", &[("notes.txt", "mine")]);
    repo.open_pull("alice", "alma/security", "Mine", "");
    let opened = run(&project, &github, &token).exits(0).json();
    let pull = repo.await_pull(2);
    assert!(opened["proposals"][0]["url"].as_str().unwrap().ends_with(&format!("/pull/{}", pull.number)));
    says(&pull.diff(), "verify=True");
    assert_eq!(run(&project, &github, &token).exits(0).json()["status"], "nothing");
    pull.close("alice");
    assert_eq!(run(&project, &github, &token).exits(0).json()["status"], "nothing");

    project.commit("Unpushed", &[("notes.txt", "mine")]);
    run(&project, &github, &token).exits(2).says("push it first");
    assert_eq!(repo.pulls().len(), 2);
}

#[test]
fn keeps_the_branch_when_a_workflow_may_not_open_pull_requests() {
    let github = GitHub::start();
    let repo = shop(&github, "alice/shop", CONFIG);
    let (project, token) = (clone_of(&github, &repo), repo.actions_token(Access::Write));
    repo.enforce(Rule::NoPullsFromActions);
    run(&project, &github, &token)
        .exits(3)
        .says("/compare/main...alma/")
        .says("Allow GitHub Actions to create");
    repo.lift(Rule::NoPullsFromActions);
    run(&project, &github, &token).exits(0);
    assert_eq!((repo.pulls().len(), repo.branches().len()), (1, 2));
}
