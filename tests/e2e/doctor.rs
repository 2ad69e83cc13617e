//! `alma doctor`.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::support::endpoint::{Api, Endpoint, Say};
use crate::support::{Project, Ran};

const CODE: &str = "def total(items):\n    return sum(items)\n";

fn check<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["checks"].as_array().unwrap().iter().find(|check| check["name"] == name).unwrap()
}

pub fn sql(project: &Project, script: &str) {
    let run = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])";
    Ran::of(Command::new("python3").args(["-c", run]).arg(project.home().join("alma.db")).arg(script))
        .exits(0);
}

#[test]
fn mends_its_own_state_only_when_asked() {
    let project = Project::with(&[("shop.py", CODE), ("pyproject.toml", "[project]\nname = 'shop'\n")]);
    project.alma(&["doctor"]).exits(0).says("Python 3");

    let left = project.home().join("scratch/left");
    fs::create_dir_all(left.join("repo")).unwrap();
    sql(
        &project,
        "INSERT INTO runs (id, repository, status, stage, started_at, seen_at) VALUES ('killed', 'x', 'running', 'audit', 1, 1)",
    );
    let report = project.json(1, &["doctor"]);
    assert_eq!(
        [&check(&report, "runs")["status"], &check(&report, "checkouts")["status"]],
        ["failed", "failed"]
    );
    assert!(left.exists());

    let report = project.json(0, &["doctor", "--fix"]);
    assert_eq!(
        [&check(&report, "runs")["status"], &check(&report, "checkouts")["status"]],
        ["fixed", "fixed"]
    );
    assert!(!left.exists());
    assert_eq!(check(&project.json(0, &["doctor"]), "runs")["status"], "ok");

    sql(
        &project,
        "DROP TABLE runs; DROP TABLE checkpoints; DROP TABLE attempts; DELETE FROM _sqlx_migrations WHERE version = 2",
    );
    project.alma(&["doctor"]).exits(1).says("1 migration pending");
    assert_eq!(check(&project.json(0, &["doctor", "--fix"]), "database")["status"], "fixed");
}

#[test]
fn names_a_broken_config_and_a_damaged_database() {
    let project = Project::with(&[("shop.py", CODE)]);
    project.write(".github/alma.yml", "test: pytest\nbenchmark: []\n");
    fs::create_dir_all(project.home()).unwrap();
    fs::write(project.home().join("alma.db"), "this is no database, though it is long enough").unwrap();
    project
        .alma(&["doctor", "--fix"])
        .exits(1)
        .says("alma.yml:2: unknown key")
        .says("did you mean `benchmarks`?")
        .says("not a database");
}

#[test]
fn reports_rejected_credentials_and_mends_a_mirror() {
    let (project, github) = (Project::with(&[("shop.py", CODE)]), standin::GitHub::start());
    let doctor = |extra: &[(&str, &str)]| {
        Ran::of(project.command(&["doctor", "--fix"]).envs(github.app_env()).envs(extra.iter().copied()))
    };
    doctor(&[]).exits(0).says("GitHub accepts the App's key");
    let ran = doctor(&[("ALMA_APP_ID", "999999"), ("GITHUB_TOKEN", "made-up-token")]).exits(1);
    assert!(
        !ran.says("GitHub rejects the App's key")
            .says("GitHub rejects GITHUB_TOKEN")
            .stdout
            .contains("made-up-token")
    );

    let [model, proxy] = [(); 2].map(|()| Endpoint::start(Api::OpenAi, |_| Say::Nothing));
    let variables =
        [("OPENAI_API_KEY", "wrong"), ("HTTP_PROXY", &proxy.url), ("NO_PROXY", ""), ("no_proxy", "")];
    Ran::of(model.serves(&mut project.command(&["doctor"])).envs(variables)).exits(1).says("rejects its key");
    assert_eq!((model.all().len(), proxy.all().len()), (1, 0));

    let mirror = project.home().join("repositories/shop/mirror");
    project.git(&["init", "--bare", mirror.to_str().unwrap()]);
    fs::create_dir_all(mirror.join("refs/remotes/origin")).unwrap();
    fs::write(mirror.join("refs/remotes/origin/main"), project.git(&["rev-parse", "HEAD"])).unwrap();
    project.alma(&["doctor"]).exits(1).says("objects are missing from 1 mirror");
    project.alma(&["doctor", "--fix"]).exits(0);
    assert!(!mirror.exists());
}

#[test]
fn follows_renamed_files_on_a_branch() {
    let readme = "\u{feff}See [the guide](docs/guide.md#start), [[Old Notes|notes]] and [the site](site/index.html).\r\n";
    let project = Project::with(&[
        ("README.md", readme),
        ("docs/guide.md", "# Guide\n\nBack to the [start](../README.md).\n"),
        ("wiki/Old-Notes.md", "# Notes\n"),
        ("data/expected/a.txt", "1\n"),
        (".github/alma.yml", "sealed: [data/expected/**]\n"),
    ]);
    project.git(&["mv", "docs/guide.md", "docs/manual.md"]);
    project.git(&["mv", "wiki/Old-Notes.md", "wiki/Journal.md"]);
    project.git(&["mv", "data", "golden"]);
    project.commit("Rename", &[]);
    fs::create_dir(project.path().join("docs/user")).unwrap();
    project.git(&["mv", "docs/manual.md", "docs/user/manual.md"]);
    project.commit("Move again", &[]);

    project.alma(&["doctor"]).exits(1).says("README.md:1: `docs/guide.md` is now `docs/user/manual.md`");
    project.alma(&["doctor", "--fix"]).exits(1).says("merge the branch alma/moved-paths");
    assert_eq!(project.read("README.md"), readme);

    project.git(&["merge", "alma/moved-paths"]);
    assert_eq!(
        project.read("README.md"),
        readme.replace("docs/guide", "docs/user/manual").replace("Old Notes", "Journal")
    );
    assert!(project.read("docs/user/manual.md").contains("[start](../../README.md)"));
    assert_eq!(project.read(".github/alma.yml"), "sealed: [golden/expected/**]\n");
    project.alma(&["doctor"]).exits(0);
}
