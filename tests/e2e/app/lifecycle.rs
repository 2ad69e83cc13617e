use super::*;
use crate::support::eventually;

#[test]
fn removal_stops_the_work_and_deletes_what_was_kept() {
    let scene = Scene::launched(ENDLESS, |launch| launch.with("ALMA_LEASE_SECONDS", "24"));
    scene.issue.comment("alice", "/improve");
    scene.await_run();
    assert_eq!(scene.server.launch.folders().len(), 1);
    scene.installation.remove(&scene.repo);
    eventually("an empty disk", || scene.server.launch.folders().is_empty());
    scene.server.settle();
    assert_eq!(scene.sql("SELECT (SELECT COUNT(*) FROM runs) + (SELECT COUNT(*) FROM repositories)"), "0");
    assert_eq!(std::fs::read_dir(scene.server.launch.home().join("scratch")).unwrap().count(), 0);
}

#[test]
fn follows_suspension_transfer_and_events_out_of_order() {
    let scene = Scene::new(ENDLESS);
    let (github, repo) = (&scene.github, &scene.repo);
    scene.issue.comment("alice", "/improve");
    scene.await_run();
    scene.installation.suspend();
    scene.server.settle();
    assert_eq!(scene.sql("SELECT suspended FROM repositories"), "1");

    github.hold_deliveries();
    scene.installation.unsuspend();
    scene.installation.suspend();
    scene.installation.unsuspend();
    github.release_deliveries_reversed();
    scene.server.settle();
    assert_eq!(scene.sql("SELECT suspended FROM repositories"), "0");

    scene.ask("/improve ignore 0123456789abcdef");
    repo.enforce(standin::Rule::Archived);
    repo.rename("Shop");
    scene.server.settle();
    assert_eq!(scene.sql("SELECT suspended || (SELECT COUNT(*) FROM decisions) FROM repositories"), "11");
    repo.lift(standin::Rule::Archived);

    let theirs = github.install(&[&github.empty_repository("acme/empty")]);
    repo.transfer("acme");
    repo.grant("alice", "write");
    says(&scene.ask("/improve status"), "Nothing is running");
    let row =
        scene.sql(&format!("SELECT name || ' ' || installation FROM repositories WHERE id = {}", repo.id));
    assert_eq!(row, format!("acme/Shop {}", theirs.id));

    theirs.uninstall();
    scene.server.settle();
    assert_eq!(scene.sql("SELECT COUNT(*) FROM repositories"), "0");
}

#[test]
fn only_the_accounts_that_the_operator_allows_are_served() {
    let scene = Scene::launched(CONFIG, |launch| launch.with("ALMA_ALLOW_ACCOUNTS", "acme, ALICE"));
    says(&scene.ask("/improve help"), "Dimensions");
    let other = scene.github.repository_with("bob/shop", &SOURCES);
    scene.github.install(&[&other]);
    let issue = other.open_issue("bob", "Talk");
    issue.comment("bob", "/improve help");
    scene.server.settle();
    assert!(issue.replies().is_empty() && other.pulls().is_empty());
    assert_eq!(scene.sql("SELECT name FROM repositories"), "alice/Shop");
}

#[test]
fn shutdown_hands_a_run_back_and_the_logs_are_json() {
    let mut scene = Scene::launched(ENDLESS, |launch| launch.with("ALMA_LOG_FORMAT", "json"));
    scene.issue.comment("alice", "/improve security");
    scene.await_run();
    assert_eq!(scene.server.terminate(), Some(0));
    assert_eq!(scene.sql("SELECT state || tries FROM jobs WHERE kind = 'order'"), "waiting0");
    assert!(scene.server.log().lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()));

    scene.repo.push("alice", "main", "Mend", &[(".github/alma.yml", CONFIG)]);
    scene.server = scene.server.launch.serve(&scene.github, &[]);
    scene.issue.await_reply("Opened #");
    assert_eq!(scene.issue.replies().len(), 1);
}

#[test]
fn the_disk_is_kept_within_its_budget() {
    let mut scene = Scene::new(CONFIG);
    let folder = scene.server.launch.folders().remove(0);
    // Of two folders used as long ago, the first by name goes first.
    for part in ["mirror", "retro", "setups"] {
        std::fs::create_dir_all(folder.join(part)).unwrap();
        std::fs::write(folder.join(part).join("ballast"), vec![1; 2 << 20]).unwrap();
    }
    scene.server = scene.server.launch.clone().with("ALMA_DISK_MB", "1").serve(&scene.github, &[]);
    eventually("the caches to go", || !folder.join("setups").exists());
    assert!(!folder.join("mirror").exists() && folder.join("retro/ballast").exists());
    scene.propose("/improve security");
}
