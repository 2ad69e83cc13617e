use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::*;
use crate::support::Ran;

#[test]
fn one_comment_makes_one_run_and_one_pull_request() {
    let scene = Scene::new(CONFIG);
    scene.repo.enforce(standin::Rule::SignedCommits);
    let comment = scene.issue.comment("alice", "/improve security");
    let delivery = scene
        .github
        .deliveries()
        .into_iter()
        .rfind(|delivery| delivery.payload["comment"]["id"] == comment)
        .unwrap();
    scene.github.redeliver(&delivery);
    assert_eq!(scene.issue.await_reaction(comment), "eyes");
    scene.issue.await_reply("Opened #");
    scene.github.redeliver(&delivery);
    assert_eq!(scene.server.deliver("issue_comment", "another-id", delivery.payload.to_string().into()), 202);
    scene.server.settle();

    let [pull] = &scene.repo.pulls()[..] else { panic!("not one pull request") };
    let (body, head) = (pull.read().body, pull.pull().head_sha);
    says(&body, "| Before | After |");
    says(&body, &format!("alma verify {} {}", &pull.pull().base_sha[..7], &head[..7]));
    says(&pull.diff(), "verify=True");
    assert!(scene.repo.is_signed(&head));
    assert_eq!((scene.issue.replies().len(), scene.sql("SELECT COUNT(*) FROM runs").as_str()), (1, "1"));
    assert_eq!(scene.server.metric("alma_pull_requests", "open"), Some(1.0));
    assert!(scene.server.metric("alma_first_reply_seconds", "50").is_some());

    let mirror = scene.server.launch.folders()[0].join("mirror");
    assert!(!std::fs::read_to_string(mirror.join("config")).unwrap().contains("remote"));
    let narrowed = scene.github.requests("POST /access_tokens").pop().unwrap().body;
    assert_eq!(narrowed, json!({ "repository_ids": [scene.repo.id] }));
}

#[test]
fn refuses_what_is_unsigned_unreadable_or_too_large() {
    let scene = Scene::new(CONFIG);
    let server = &scene.server;
    scene.github.hold_deliveries();
    scene.issue.comment("alice", "/improve");
    let payload = scene.github.latest_event("issue_comment").to_string().into_bytes();
    assert_eq!(server.deliver_signed("issue_comment", "1", payload.clone(), "a wrong secret"), 401);
    let bare = crate::support::server::HTTP.post(format!("{}/webhook", server.url)).body(payload.clone());
    assert_eq!(bare.send().unwrap().status(), 401);
    assert_eq!(server.deliver("issue_comment", "2", b"{ no json".to_vec()), 400);
    assert_eq!(server.deliver("issue_comment", "", payload), 400);
    assert_eq!(server.deliver("a_later_event", "3", br#"{"action":7}"#.to_vec()), 200);
    assert_eq!(
        server.deliver("push", "4", json!({ "padding": "x".repeat(3 << 20) }).to_string().into()),
        200
    );

    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    write!(stream, "POST /webhook HTTP/1.1\r\nhost: a\r\ncontent-length: {}\r\n\r\n", (25 << 20) + 1)
        .unwrap();
    let mut status = [0; 12];
    stream.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");

    server.settle();
    assert!(scene.issue.replies().is_empty() && scene.repo.pulls().is_empty());
    assert_eq!(server.metric("alma_deliveries_total", "unsigned"), Some(2.0));
    assert!(server.get("/healthz").status().is_success() && server.get("/readyz").status().is_success());
}

#[test]
fn every_recorded_payload_is_handled_or_ignored() {
    let scene = Scene::new(CONFIG);
    let examples = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/.tools/node_modules/@octokit/webhooks-examples/api.github.com/index.json"
    );
    let events: Vec<Value> = serde_json::from_slice(&std::fs::read(examples).unwrap()).unwrap();
    let mut statuses = Vec::new();
    for event in &events {
        let name = event["name"].as_str().unwrap();
        for example in event["examples"].as_array().unwrap() {
            // A second time as if it were about this installation, so that it reaches a handler.
            let mut ours = example.clone();
            ours["installation"]["id"] = scene.installation.id.into();
            ours["repository"]["id"] = scene.repo.id.into();
            for payload in [example, &ours] {
                let status =
                    scene.server.deliver(name, &statuses.len().to_string(), payload.to_string().into());
                assert!(matches!(status, 200 | 202), "{status} for {name}: {payload}");
                statuses.push(status);
            }
        }
    }
    scene.server.settle();
    assert!(statuses.len() > 600 && statuses.contains(&202), "{}", statuses.len());
    assert!(!scene.server.log().contains("failed") && scene.repo.pulls().is_empty());
}

#[test]
fn deliveries_missed_while_down_are_recovered() {
    let Scene { server, github, issue, .. } = Scene::new(CONFIG);
    let launch = server.launch.clone();
    drop(server);
    github.limit_pages_to(2);
    for _ in 0..5 {
        issue.comment("alice", "/improve help");
    }
    assert_eq!(github.deliveries().last().unwrap().status, 0);
    let server = launch.serve(&github, &[]);
    github.wait("five replies", || (issue.replies().len() == 5).then_some(()));
    server.settle();
    let asked = github.requests("POST /attempts").len();

    drop(server);
    launch.serve(&github, &[]).settle();
    assert_eq!((issue.replies().len(), github.requests("POST /attempts").len()), (5, asked));
}

#[test]
fn bad_settings_name_their_mend() {
    let github = GitHub::start();
    let launch = Launch::new(&github);
    for (name, value, code, mend) in [
        ("ALMA_APP_ID", "", 2, "alma setup"),
        ("ALMA_WEBHOOK_SECRET", " ", 2, "ALMA_WEBHOOK_SECRET is not set"),
        ("ALMA_PRIVATE_KEY_FILE", "/no/such.pem", 2, "cannot read /no/such.pem"),
        ("ALMA_PRIVATE_KEY_FILE", "/dev/null", 2, "RSA private key"),
        ("ALMA_LISTEN", "3000", 2, "HOST:PORT"),
        ("ALMA_LEASE_SECONDS", "soon", 2, "whole number"),
        ("GITHUB_API_URL", "github", 2, "/api/v3"),
        ("DATABASE_URL", "mysql://db", 2, "postgres://"),
    ] {
        Ran::of(launch.command(&["serve"]).env(name, value)).exits(code).says(mend);
    }
}
