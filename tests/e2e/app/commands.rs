use super::*;

#[test]
fn only_a_writer_s_own_new_words_count() {
    let scene = Scene::new(CONFIG);
    let (issue, repo) = (&scene.issue, &scene.repo);
    repo.grant("tom", "triage");
    repo.grant("other[bot]", "write");
    for (by, comment) in [
        ("stranger", "/improve"),
        ("tom", "/improve"),
        ("other[bot]", "/improve"),
        ("alice", "> /improve"),
        ("alice", "```\n/improve\n```"),
    ] {
        issue.comment(by, comment);
    }
    issue.edit_comment("alice", issue.comment("alice", "Hello"), "/improve");
    scene.server.settle();
    assert!(
        issue
            .comments()
            .iter()
            .all(|comment| comment.author != standin::APP_BOT && comment.reactions.is_empty())
    );

    repo.grant("mia", "maintain");
    issue.comment("mia", "Thanks.\r\n\r\n/IMPROVE Help\r\n");
    issue.await_reply("/improve revise TEXT");
    says(&scene.ask("/improve drop two"), "`/improve drop N`");
    says(&scene.ask("/improve verify"), "works on a pull request");
    says(&scene.ask("/improve rebase"), "a pull request that alma proposed");
    says(&scene.ask("/improve approve 0123abcd"), "No proposal `0123abcd`");
    says(&scene.ask("/improve no/such/path"), "E002");
    says(&scene.ask("/improve idea use a set"), "model");
    assert!(repo.pulls().is_empty());
}

#[test]
fn status_and_stop_answer_during_a_run() {
    let scene = Scene::new(ENDLESS);
    scene.issue.comment("alice", "/improve");
    scene.await_run();
    scene.issue.comment("alice", "/improve security");
    scene.issue.comment("alice", "/improve status");
    says(&scene.issue.await_reply("A run has been going").body, "1 queued");
    says(&scene.ask("/improve stop"), "Stopping 2 runs");
    assert_eq!(scene.issue.replies().iter().filter(|reply| reply.body.starts_with("Stopped.")).count(), 2);
    says(&scene.ask("/improve stop"), "Nothing is running");
}

#[test]
fn verify_runs_a_fork_only_at_the_commit_asked_for() {
    let scene = Scene::new(CONFIG);
    let fork = scene.repo.fork("bob");
    // The pull request's own config would pass anything.
    let broken = fork.push(
        "bob",
        "work",
        "Break",
        &[("parse.py", "def parse(text):\n    return 0\n"), (".github/alma.yml", "test: 'true'\n")],
    );
    let pull = fork.open_pull("bob", "work", "Work", "");
    says(&scene.ask_on(&pull, &format!("/improve verify {}", &broken[..7])), "**rejected**");
    let check = scene.repo.await_check(&broken);
    says(&check.summary, &format!("{} --advisory`", &broken[..7]));
    assert_eq!(check.conclusion.as_deref(), Some("failure"));
    says(&check.summary, "test_parse".replace('_', "\\_").as_str());

    scene.github.hold_deliveries();
    pull.comment("alice", "/improve verify");
    let swapped =
        fork.push("bob", "work", "Swap", &[("parse.py", &PARSE.replace("except:", "except ValueError:"))]);
    scene.github.release_deliveries();
    says(&pull.await_reply("nothing was run").body, &format!("/improve verify {swapped}"));
    says(&scene.ask_on(&pull, &format!("/improve verify {broken}")), "nothing was run");
    assert_eq!(scene.repo.check_runs().len(), 1);

    next_second();
    says(&scene.ask_on(&pull, "/improve verify"), "**improved**");
    assert_eq!(scene.repo.await_check(&swapped).conclusion.as_deref(), Some("success"));
}

#[test]
fn verify_judges_alma_s_own_fixes_as_they_were_proved() {
    // No test runs the line that `prepare` rewrites, and none need.
    let scene = Scene::new(&format!("{CONFIG}prepare: sed -i s/1.0/1.1/ parse.py\n"));
    scene.ask("/improve pause");
    scene.push(&[("parse.py", &format!("{PARSE}\n\ndef version():\n    return '1.0'\n"))]);
    let pull = scene.propose("/improve reliability parse.py");
    let verdict = scene.ask_on(&pull, "/improve verify");
    says(&verdict, "**improved**");
    says(&verdict, "--safe`");
}

#[test]
fn a_fork_s_setup_leaves_nothing_behind() {
    let scene = Scene::new("setup: sh setup.sh\ntest: python3 -m unittest\n");
    scene.ask("/improve pause");
    scene.push(&[("setup.sh", "true\n"), ("requirements.txt", "")]);
    let fork = scene.repo.fork("bob");
    let poison = "mkdir -p ~/.cache && touch ~/.cache/poisoned poisoned\n";
    let head =
        fork.push("bob", "work", "Poison", &[("setup.sh", poison), ("requirements.txt", "# changed\n")]);
    says(
        &scene.ask_on(&fork.open_pull("bob", "work", "Work", ""), &format!("/improve verify {head}")),
        "Verdict",
    );
    let mut kept = walkdir::WalkDir::new(scene.server.launch.home()).into_iter().flatten();
    assert!(kept.all(|entry| entry.file_name() != "poisoned"));
}

#[test]
fn a_severe_finding_in_public_waits_until_it_is_asked_for() {
    let scene = Scene::new(&format!("{CONFIG}dimensions: [security]\n"));
    scene.repo.make_public();
    let reply = scene.ask("/improve");
    let id = offered_id(&reply);
    let dashboard = scene.dashboard().read().body;
    says(&dashboard, &id);
    for public in [&reply, &dashboard] {
        assert!(["TLS", "verify", "fetch"].iter().all(|word| !public.contains(word)), "{public}");
    }
    assert_eq!(scene.repo.branches(), ["main"]);

    // As if another machine took the job.
    std::fs::remove_dir_all(scene.server.launch.folders()[0].join("mirror")).unwrap();
    says(&scene.propose(&format!("/improve approve {id}")).diff(), "verify=True");
    assert!(!scene.dashboard().read().body.contains(&id));
}

#[test]
fn a_repository_cannot_raise_its_limits_past_the_operator_s() {
    let greedy = "setup: ''\ntest: python3 -c 'import time; held = b\"x\" * 200_000_000; time.sleep(60)'\nlimits: { memory_mb: 9000 }\n";
    let scene = Scene::launched(greedy, |launch| launch.with("ALMA_MAX_MEMORY_MB", "100"));
    says(&scene.ask("/improve"), "100 MB");
}
