//! The example workflows as they are, run by `act`, with the Action and a release as the release scripts make them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use standin::{GitHub, Repo};

use crate::action::{LEAK, check_out, notes};
use crate::support::offline::offline;
use crate::support::server::Server;
use crate::support::{ALMA, Project, Ran};

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A folder with the repositories of the account `alma`, and with `action/` cloned from the Action's repository.
struct Release(Project);

impl Release {
    fn publish() -> Self {
        let project = Project::empty();
        // Stands for the binary, which is slow to compress.
        project.write("binary", format!("#!/bin/sh\nexec '{ALMA}' \"$@\"\n"));
        fs::set_permissions(project.path().join("binary"), fs::Permissions::from_mode(0o755)).unwrap();
        let script = r#"
            "$SCRIPTS/pack-release" ./binary "$TAG" "$(uname -m)-unknown-linux-musl" "alma/alma/releases/download/$TAG"
            (cd "alma/alma/releases/download/$TAG" && sha256sum -- *.tar.gz >SHA256SUMS)
            git init --quiet --bare alma/improve-action
            "$SCRIPTS/publish-action" "$PWD/alma/improve-action" "$TAG" "alma/alma/releases/download/$TAG/SHA256SUMS"
            git clone --quiet --branch v1 alma/improve-action action
            mkdir idle token
            echo 'runs: {using: composite, steps: [{run: "true", shell: sh}]}' | tee idle/action.yml >token/action.yml
            echo 'outputs: {token: {value: "${{ env.APP_TOKEN }}"}}' >>token/action.yml"#;
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).env("SCRIPTS", source("scripts")).env("TAG", format!("v{VERSION}"));
        Ran::of(shell.current_dir(project.path())).exits(0);
        Self(project)
    }

    /// With a token that has just the permissions that the workflow lists.
    fn act(&self, github: &GitHub, repo: &Repo, example: &str, event: &str, payload: Value) -> Ran {
        let (here, file) = (self.0.path(), self.0.path().join("action/examples").join(example));
        let workflow: Value = serde_saphyr::from_str(&fs::read_to_string(&file).unwrap()).unwrap();
        let token = repo
            .workflow_token(serde_json::from_value(workflow["jobs"]["alma"]["permissions"].clone()).unwrap());
        // The example has no `push`, since few would want it.
        let file = if event == "push" {
            self.0
                .write("push.yml", fs::read_to_string(file).unwrap().replace("workflow_dispatch:", "push:"));
            here.join("push.yml")
        } else {
            file
        };
        let checkout = check_out(repo, &token);
        self.0.write("event.json", payload.to_string());

        let mut act = Command::new("act");
        act.current_dir(checkout.path())
            .env_clear()
            .envs(std::env::vars().filter(|(name, _)| ["PATH", "HOME"].contains(&&**name)));
        act.env("ACT_DISABLE_VERSION_CHECK", "1")
            .env("XDG_CACHE_HOME", checkout.home())
            .env("XDG_CONFIG_HOME", checkout.home());
        act.arg(event).arg("--workflows").arg(file).arg("--eventpath").arg(here.join("event.json"));
        act.args([
            "--platform",
            "ubuntu-latest=-self-hosted",
            "--container-daemon-socket",
            "-",
            "--no-cache-server",
        ]);
        act.args(["--action-offline-mode", "--secret", &format!("GITHUB_TOKEN={token}")]);
        for (name, folder) in [
            ("alma/improve-action@v1", "action"),
            ("actions/cache@v5", "idle"),
            ("actions/upload-artifact@v7", "idle"),
            ("actions/create-github-app-token@v3", "token"),
        ] {
            act.args(["--local-repository", &format!("{name}={}", here.join(folder).display())]);
        }
        let app_token = if example == "app-token.yml" { repo.app_token() } else { String::new() };
        for (name, value) in [
            ("GITHUB_API_URL", github.api_url()),
            ("GITHUB_REPOSITORY", repo.full_name()),
            ("ALMA_WRITE_GAP_MS", "0".into()),
            ("APP_TOKEN", app_token),
        ] {
            act.args(["--env", &format!("{name}={value}")]);
        }
        Ran::of(&mut act)
    }
}

/// A pull request's words, without what names its commits, its marker or how to start its checks.
fn words(pull: &standin::Thread) -> Vec<String> {
    let read = pull.read();
    let body = read.body.replace(&pull.pull().head_sha[..7], "HEAD");
    let kept = body
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with("<!--") && !line.contains("GITHUB_TOKEN"));
    kept.map(str::to_owned).chain([read.title, pull.pull().head, pull.diff()]).collect()
}

#[test]
fn a_schedule_opens_the_same_pull_request_as_the_app_and_only_once() {
    offline(|| {
        let (github, release) = (GitHub::start(), Release::publish());
        let repo = notes(&github);
        let twin = repo.fork("bob");
        let _server = Server::start(&github);
        github.install(&[&twin]);
        twin.open_issue("bob", "Tidy up").comment("bob", "/improve");
        let of_the_app = twin.await_pull(1);

        let schedule = || {
            release
                .act(&github, &repo, "weekly.yml", "schedule", json!({ "schedule": "17 6 * * 1" }))
                .exits(0)
        };
        schedule()
            .says("status=proposed")
            .says(&format!("pull-request-url={}/alice/notes/pull/1", github.url()));
        let pull = repo.await_pull(1);
        assert_eq!(words(&pull), words(&of_the_app));
        assert!(
            pull.read().body.contains("GITHUB_TOKEN") && !of_the_app.read().body.contains("GITHUB_TOKEN")
        );
        schedule().says("status=nothing");
        pull.close("alice");
        schedule().says("status=nothing");
        assert_eq!((repo.pulls().len(), repo.branches().len()), (1, 2));
    });
}

#[test]
fn a_command_counts_only_from_a_writer() {
    offline(|| {
        let (github, release) = (GitHub::start(), Release::publish());
        let repo = notes(&github);
        let issue = repo.open_issue("alice", "Tidy up");
        let comment = |by, body| {
            issue.comment(by, body);
            release
                .act(&github, &repo, "comments.yml", "issue_comment", github.latest_event("issue_comment"))
                .exits(0)
        };
        repo.grant("carol", "read");
        comment("carol", "/improve").says("status=skipped");
        assert!(issue.replies().is_empty());
        comment("alice", "/Improve reliability").says("status=proposed");
        assert!(
            issue.replies()[0].body.starts_with("Opened #2") && issue.comments()[1].reactions == ["eyes"]
        );
    });
}

#[test]
fn a_push_and_a_dispatch_with_an_apps_token() {
    offline(|| {
        let (github, release) = (GitHub::start(), Release::publish());
        let repo = notes(&github);
        let drafts = "DIGITS = '\\d+'\n";
        repo.push("alice", "main", "Add drafts", &[("drafts.py", drafts)]);
        github.install(&[&repo]);
        release.act(&github, &repo, "app-token.yml", "push", github.latest_event("push")).exits(0);
        let pull = repo.await_pull(1);
        assert!(pull.diff().contains("drafts.py") && !pull.diff().contains("notes.py"));
        assert!(pull.read().author == standin::APP_BOT && !pull.read().body.contains("GITHUB_TOKEN"));

        // The refusal is found only if alma knows whose token it has.
        pull.close("alice");
        release
            .act(&github, &repo, "app-token.yml", "workflow_dispatch", json!({ "ref": "refs/heads/main" }))
            .exits(0);
        assert!(repo.pulls()[1].diff().contains("notes.py") && !repo.pulls()[1].diff().contains("drafts.py"));
    });
}

#[test]
fn verify_fails_a_fork_that_breaks_a_test() {
    offline(|| {
        let (github, release) = (GitHub::start(), Release::publish());
        let repo = notes(&github);
        let fork = repo.fork("carol");
        let verify =
            || release.act(&github, &repo, "verify.yml", "pull_request", github.latest_event("pull_request"));
        fork.push("carol", "change", "Rename", &[("notes.py", &LEAK.replace("text", "content"))]);
        fork.open_pull("carol", "change", "Rename", "");
        verify().exits(0).says("status=unchanged");
        fork.push("carol", "change", "Break", &[("notes.py", &LEAK.replace("return text", "return ''"))]);
        verify().exits(1).says("status=rejected").says("The tests gate failed");
    });
}

#[test]
fn only_the_publishers_binary_with_the_stamped_checksum_is_installed() {
    let release = Release::publish();
    let here = release.0.path();
    let shell = |script: &str| {
        let mut shell = Command::new("sh");
        Ran::of(shell.args(["-ec", script]).env("SCRIPTS", source("scripts")).current_dir(&here)).exits(0)
    };
    let install_from = |action: &Path, version: &str, path: &str| {
        let mut script = Command::new(action.join("install.sh"));
        script.env("INPUT_VERSION", version).env("INPUT_ALMA_PATH", path).env_remove("ALMA_RELEASES_URL");
        Ran::of(script.env("RUNNER_TEMP", &here).env("GITHUB_OUTPUT", here.join("output")).current_dir(&here))
    };
    let install = |version: &str, path: &str| install_from(&here.join("action"), version, path);
    install("", "./binary").exits(0);
    let binary = here.canonicalize().unwrap().join("binary");
    assert_eq!(release.0.read("output"), format!("path={}\n", binary.display()));
    install(VERSION, "$(touch ran)").exits(2).says("alma-path");
    install("1.0; touch ran", "").exits(2).says("version");
    install("9.9.9", "").exits(2).says("no checksum");
    install_from(&source("action"), VERSION, "").exits(2).says("not published");
    assert!(!here.join("ran").exists());

    // Another account publishes this release and a later one, under names of its own.
    shell(&format!(
        r#"git init --quiet --bare acme/tidy.git && cp -R alma/alma acme/tool && echo '0  later.tar.gz' >later
        "$SCRIPTS/publish-action" "$PWD/acme/tidy.git" v{VERSION} acme/tool/releases/download/*/SHA256SUMS "$PWD/acme/tool"
        "$SCRIPTS/publish-action" "$PWD/acme/tidy.git" v9.0.0 later "$PWD/acme/tool"
        git clone --quiet --branch v1 acme/tidy.git theirs
        cd alma/alma/releases/download/* && for it in *.gz; do echo >>$it; done && sha256sum *.gz >SHA256SUMS"#
    ));
    install(VERSION, "").exits(3).says("checksum");
    install_from(&here.join("theirs"), VERSION, "").exits(0);
    for file in ["README.md", "examples/weekly.yml"] {
        let text = release.0.read(&format!("theirs/{file}"));
        assert!(text.contains("uses: acme/tidy@v1") && !text.contains("<owner>"), "{text}");
    }
}

#[test]
fn no_example_names_an_account_that_somebody_else_could_hold() {
    let named = regex::Regex::new(r"(?:uses|repository): +([\w-]+)/").unwrap();
    let files = ["README.md", "docs", "action", ".github"]
        .into_iter()
        .flat_map(|path| walkdir::WalkDir::new(source(path)));
    for file in files.map(Result::unwrap) {
        let text = fs::read_to_string(file.path()).unwrap_or_default();
        for (_, [account]) in named.captures_iter(&text).map(|found| found.extract()) {
            assert!(["actions", "github"].contains(&account), "{} names {account}", file.path().display());
        }
    }
}
