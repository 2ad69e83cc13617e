//! A maintainer's no, and what follows from it.

use super::*;
use crate::learning::{FILES, MENDER};

const ANOTHER: (&str, &str) =
    ("price.py", "def price(text):\n    try:\n        return float(text)\n    except:\n        return 0\n");

#[test]
fn a_refusal_reaches_the_next_brief_and_its_kind_is_not_proposed_again() {
    // Once it has read the reason, the agent makes the same kind of change in another function.
    let agent = format!(
        "if grep -q 'auditors rely on the slow total' \"$ALMA_BRIEF\"; then sed -i '/max(/s/slow_//' shop.py; else {MENDER}; fi"
    );
    let config = format!("{}budget: {{ rounds: 1 }}\n", FILES[4].1);
    let scene = Scene::launched(CONFIG, |launch| launch.with("ALMA_AGENT", &agent));
    scene.repo.push(
        "alice",
        "main",
        "Count steps",
        &[&FILES[..4], &[(FILES[4].0, config.as_str())]].concat(),
    );
    let pull = scene.repo.await_pull(1);
    pull.comment("alice", "No: our auditors rely on the slow total.");
    pull.close("alice");
    scene.server.settle();

    says(&scene.ask("/improve"), "Nothing worth proposing");
    let vetoed = scene.sql("SELECT attempt || diff FROM attempts ORDER BY at DESC LIMIT 1");
    says(&vetoed, "+    return max(steps.total(orders), 0)");
    says(&vetoed, "it goes against lesson");
    assert_eq!(scene.repo.pulls().len(), 1);
}

#[test]
fn ignoring_with_a_reason_turns_the_rule_off_until_the_pull_request_is_reopened() {
    let scene = Scene::new(&format!("{CONFIG}audit: {{ disable: [python/mutable-default] }}\n"));
    let pull = scene.propose("/improve reliability");
    scene.ask_on(&pull, "/improve ignore we prefer bare excepts in this project");
    scene.push(&[ANOTHER]);
    says(&scene.ask("/improve reliability"), "we prefer bare excepts in this project");
    assert!(scene.repo.pulls().iter().all(|pull| !pull.diff().contains("price.py")));

    pull.reopen("alice");
    scene.server.settle();
    assert!(!scene.ask("/improve reliability").contains("bare excepts"));
}
