use std::time::Duration;

use standin::Fault;

use super::*;

#[test]
fn a_write_whose_answer_is_lost_is_not_repeated() {
    let scene = Scene::new(CONFIG);
    let github = &scene.github;
    for write in ["POST /comments", "POST /git/refs", "POST /pulls"] {
        github.fail(write, Fault::After(502), 1);
    }
    github.fail("POST /git/trees", Fault::Before(500), 2);
    github.expire_tokens();
    scene.propose("/improve security");
    assert_eq!(
        (scene.repo.pulls().len(), scene.repo.branches().len(), github.requests("POST /pulls").len()),
        (1, 2, 1)
    );
}

#[test]
fn a_retried_job_repeats_no_work() {
    let scene = Scene::launched(CONFIG, |launch| launch.with("ALMA_LEASE_SECONDS", "12"));
    scene.github.fail("POST /pulls", Fault::Before(503), 4);
    let pull = scene.propose("/improve reliability");
    assert_eq!(scene.sql("SELECT COUNT(*) FROM runs"), "1");
    assert_eq!(scene.repo.branches().len(), 2);
    says(&pull.read().body, &pull.pull().head_sha[..7]);
    says(&scene.ask_on(&pull, "/improve drop 2"), "proved again");
}

#[test]
fn rate_limits_are_obeyed_and_writes_are_spaced() {
    let scene = Scene::launched(CONFIG, |launch| launch.with("ALMA_WRITE_GAP_MS", "300"));
    // Too long to wait out in place, so the job goes back to the queue.
    scene.github.fail("POST /reactions", Fault::RetryAfter(4), 1);
    scene.ask("/improve help");
    let (reactions, comments) =
        (scene.github.requests("POST /reactions"), scene.github.requests("POST /comments"));
    assert!(reactions[1].at - reactions[0].at >= Duration::from_secs(4));
    assert!(comments[0].at - reactions[1].at >= Duration::from_millis(300));
}

#[test]
fn a_job_that_keeps_failing_is_given_up_and_says_so() {
    let mut scene = Scene::new(CONFIG);
    scene.github.fail("GET /info/refs", Fault::Before(500), 50);
    scene.issue.comment("alice", "/improve");
    scene.server.await_log("is tried again");
    scene.github.wait("the retry", || {
        (scene.sql("SELECT state FROM jobs WHERE kind = 'order'") == "waiting").then_some(())
    });
    scene.sql("UPDATE jobs SET tries = 11, due_at = 0 WHERE kind = 'order'");
    scene.issue.await_reply("gave up");
    scene.github.wait("a dead job", || (scene.server.metric("alma_jobs", "dead") == Some(1.0)).then_some(()));
}
