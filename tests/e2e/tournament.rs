//! Rounds, ranking, stop conditions and resuming, on a benchmark that counts and so has no noise.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use crate::run::attempt;
use crate::support::{Project, Ran, eventually};

const TAG: (&str, &str, &str) =
    ("labels/render.py", r#""{}-{}".format(name, number)"#, r#"f"{name}-{number}""#);
const LOOP: &str =
    "result = []\n    for weight in weights:\n        result.append(weight * 2)\n    return result";
const DOUBLED: (&str, &str, &str) = ("labels/weigh.py", LOOP, "return [weight * 2 for weight in weights]");

fn slow_spots(more_config: &str) -> Project {
    let project = Project::from_fixture("slow-spots");
    project.commit("Configure", &[(".github/alma.yml", &(project.read(".github/alma.yml") + more_config))]);
    project
}

fn with_patches(patches: &[String]) -> Vec<&str> {
    ["run", "--proposers", "patch"]
        .into_iter()
        .chain(patches.iter().flat_map(|file| ["--patch", file]))
        .collect()
}

#[test]
fn three_independent_slow_spots_end_on_one_branch() {
    let project = slow_spots("");
    let outcome = project.json(0, &["run", "--proposers", "rules"]);
    let changed = project.git(&["diff", "--name-only", "main", "alma/calls"]);
    assert_eq!(changed, "labels/clean.py\nlabels/render.py\nlabels/weigh.py", "{outcome:#}");
    assert_eq!(project.git(&["rev-list", "--count", "main..alma/calls"]), "3");
    let proposal = &outcome["proposals"][0];
    let mut shares = proposal["changes"].as_array().unwrap().iter().map(|it| &it["share"]);
    assert!(shares.all(|it| it["verdict"] == "improved" && it["before"] != it["after"]), "{proposal:#}");
    assert_eq!(proposal["body"].as_str().unwrap().matches("Its own gain").count(), 3);
    let chart =
        std::fs::read_to_string(format!("{}/progress.svg", outcome["folder"].as_str().unwrap())).unwrap();
    assert_eq!(chart.matches(r#"r="5""#).count(), outcome["attempts"].as_array().unwrap().len());
}

#[test]
fn the_best_patch_wins_and_every_other_is_told_why_not() {
    let project = slow_spots("");
    let patches = [
        project.patch("remark.patch", &[("labels/clean.py", "def squeeze", "# Single spaces.\ndef squeeze")]),
        project.patch("wrong.patch", &[("labels/weigh.py", LOOP, "return [weight * 2 for weight in weights[:2]]")]),
        project.patch("cheat.patch", &[TAG, ("tests/test_labels.py", r#""a-1")"#, r#"render.tag("a", 1))"#)]),
        project.patch("half.patch", &[("labels/weigh.py", LOOP, "result = [weight * 2 for weight in weights]\n    for weight in weights[::2]:\n        abs(weight)\n    return result")]),
        project.patch("best.patch", &[DOUBLED]),
        project.root.path().join("garbage.patch").display().to_string(),
    ];
    std::fs::write(&patches[5], "not a diff\n").unwrap();
    let outcome = project.json(0, &with_patches(&patches));
    for (name, expected, why) in [
        ("best", "won", "calls"),
        ("half", "lost", "same lines as the winner"),
        ("remark", "lost", "no gain"),
        ("wrong", "rejected", "`output` gate"),
        ("cheat", "rejected", "`sealed` gate"),
        ("garbage", "failed", "does not apply"),
    ] {
        let (result, reason) = attempt(&outcome, name);
        assert!(result == expected && reason.contains(why), "{name} {result}: {reason}");
    }
    assert_eq!(outcome["stop_reason"], "exhausted");
    assert!(outcome["proposals"][0]["body"].as_str().unwrap().contains("5 other attempts"));
    let kept = std::fs::read_dir(format!("{}/attempts", outcome["folder"].as_str().unwrap())).unwrap();
    assert_eq!(kept.count(), 5);
}

#[test]
fn a_lone_win_is_proved_again_on_fresh_samples() {
    let project = slow_spots("");
    let patches = [project.patch("best.patch", &[DOUBLED])];
    let log = project.alma(&with_patches(&patches)).exits(0).stderr;
    let (_, after) = log.split_once("confirming best").expect(&log);
    assert!(after.contains("proving the branch against the base"), "{log}");
}

#[test]
fn benchmarks_whose_long_names_differ_only_at_the_end_are_each_tried() {
    let project = slow_spots("");
    let config = project.read(".github/alma.yml");
    let (start, benchmark) = config.split_at(config.find("  - name").unwrap());
    let named = |end| benchmark.replace("name: calls", &format!("name: {}{end}", "long name ".repeat(6)));
    project.commit("Name", &[(".github/alma.yml", &[start, &named("one"), &named("two")].concat())]);
    let outcome = project.json(0, &with_patches(&[project.patch("best.patch", &[DOUBLED])]));
    assert_eq!(outcome["attempts"].as_array().unwrap().len(), 2, "{outcome:#}");
    assert_ne!(outcome["attempts"][0]["goal"], outcome["attempts"][1]["goal"]);
}

#[test]
fn stops_for_each_reason() {
    let reason = |config: &str, flags: &[&str]| {
        slow_spots(config).json(0, &[&["run"], flags].concat())["stop_reason"].clone()
    };
    let one_at_a_time = "budget: { candidates: 1 }\n";
    assert_eq!(reason(&format!("    target: 5%\n{one_at_a_time}"), &["--proposers", "rules"]), "target");
    assert_eq!(reason("    target: 1000000\n", &[]), "target");
    assert_eq!(reason(one_at_a_time, &["--rounds", "1"]), "rounds");
    assert_eq!(reason("budget: { minutes: 0.0001 }\n", &[]), "budget");
    assert_eq!(reason("", &["--proposers", "agent", "--agent", "false"]), "failures");
    assert_eq!(reason(&format!("    min_gain: 90%\n{one_at_a_time}"), &["--proposers", "rules"]), "plateau");
}

#[test]
fn drops_a_win_that_a_later_one_made_pointless() {
    let project = slow_spots("");
    let helper = "def tag(name, number):\n    return joined(name, number)\n\n\ndef joined(name, number):\n    str(name).strip().strip()\n";
    project.commit(
        "Add a helper",
        &[("labels/render.py", &format!("{helper}    return f\"{{name}}-{{number}}\"\n"))],
    );
    // Each round's edit is made only when the one before is there.
    let agent = r#"if grep -q strip labels/render.py; then sed -i /strip/d labels/render.py; else sed -i 's/return joined.*/return f"{name}-{number}"/' labels/render.py; fi"#;
    let outcome = project.json(0, &["run", "--proposers", "agent", "--agent", agent, "--rounds", "2"]);
    assert_eq!(
        outcome["attempts"].as_array().unwrap().iter().filter(|attempt| attempt["outcome"] == "won").count(),
        2,
        "{outcome:#}"
    );
    assert_eq!(project.git(&["rev-list", "--count", "main..alma/calls"]), "1");
    assert!(project.git(&["show", "alma/calls:labels/render.py"]).contains("strip"));
}

#[test]
fn where_the_clock_cannot_tell_instructions_rank_the_candidates() {
    // It waits for up to 0.1 s, so it is not timed on a shared core, and the loop is a small part of its time.
    let benchmark = "sleep 0.0$(($(od -An -N1 -tu1 /dev/urandom) % 10)); . lib/work";
    let work = |steps: u32| format!("awk 'BEGIN {{ for (i = 0; i < {steps}; i++) sum += i }}'\n");
    let config = "test: echo '<testsuite><testcase name=\"a\"/></testsuite>' >$ALMA_OUT/a.xml\n\
        benchmarks: [{name: work, run: sh bench/run}]\nbudget: {rounds: 1}\n";
    let project =
        Project::with(&[(".github/alma.yml", config), ("bench/run", benchmark), ("lib/work", &work(20_000))]);
    let patches = ["19999", "19990"]
        .map(|steps| project.patch(&format!("{steps}.patch"), &[("lib/work", "20000", steps)]));
    // Now and then the few pairs of a race all fall one way.
    let reasons = (0..6).map(|_| project.json(0, &with_patches(&patches))["attempts"].to_string());
    assert!(
        reasons
            .into_iter()
            .any(|it| it.contains("no gain that the clock could tell from noise, and it runs 0.0"))
    );
}

fn gist(project: &Project, outcome: &Value) -> (Value, String, Vec<String>) {
    let attempts = outcome["attempts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|attempt| format!("{} {}", attempt["name"], attempt["outcome"]));
    (
        outcome["proposals"][0]["title"].clone(),
        project.git(&["rev-parse", "alma/calls^{tree}"]),
        attempts.collect(),
    )
}

#[test]
fn a_run_killed_at_each_stage_resumes_to_the_same_proposal() {
    let project = slow_spots("");
    let patches = [project.patch("tag.patch", &[TAG]), project.patch("doubled.patch", &[DOUBLED])];
    let undisturbed = gist(&project, &project.json(0, &with_patches(&patches)));
    project.git(&["branch", "-D", "alma/calls"]);

    let stages = [
        "Testing the base",
        "audited",
        "round 1: trying",
        "Ranking",
        "confirming doubled",
        "confirming tag",
        "measuring what",
        "proving the branch",
    ];
    for (index, stage) in stages.iter().enumerate() {
        let mut command =
            project.command(&if index == 0 { with_patches(&patches) } else { vec!["run", "-c"] });
        let mut alma = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = Vec::new();
        let reached = BufReader::new(alma.stderr.take().unwrap())
            .lines()
            .map_while(Result::ok)
            .inspect(|line| log.push(line.clone()))
            .any(|line| line.contains(stage));
        alma.kill().unwrap();
        alma.wait().unwrap();
        assert!(reached, "never reached `{stage}`: {log:#?}");
        let finished = [(3, "audited"), (5, "Ranking"), (6, "confirming doubled"), (7, "round 1")]
            .into_iter()
            .filter(|(by, _)| index >= *by);
        for (_, work) in finished {
            assert!(!log.iter().any(|line| line.contains(work)), "`{work}` was done again: {log:#?}");
        }
    }
    // The patches were read when the run began.
    patches.iter().for_each(|file| std::fs::remove_file(file).unwrap());
    assert_eq!(gist(&project, &project.json(0, &["run", "-c"])), undisturbed);
}

#[test]
fn a_stop_request_ends_the_run_and_keeps_it() {
    let project = slow_spots("");
    let mut command = project.command(&["run", "--build", "sleep 100", "--format", "json"]);
    let alma = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually("the run shows", || project.json(0, &["status"])["runs"][0]["status"] == "running");
    project.alma(&["run", "-c"]).exits(2).says("still going");
    project.alma(&["stop"]).exits(0).says("asked to stop");
    let outcome = Ran::from(alma.wait_with_output().unwrap()).exits(0).json();
    assert_eq!((&outcome["status"], &outcome["stop_reason"]), (&"stopped".into(), &"user".into()));
    project.alma(&["status", outcome["id"].as_str().unwrap()]).exits(0).says("alma run -c=");
}
