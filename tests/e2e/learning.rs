//! What one run teaches the next.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};

use crate::doctor::sql;
use crate::support::{Project, Ran};

const STEPS: &str = "count = 0


def slow_total(items):
    global count
    count += 100
    return sum(items)


def total(items):
    global count
    count += 1
    return sum(items)
";

const SHOP: &str = "import steps


def prices(cart):
    return steps.slow_total(cart)


def weights(order):
    grams = steps.slow_total(order['weights'])
    return grams


def taxes(cart):
    return steps.slow_total([price // 2 for price in cart]) + 1


def points(orders):
    return max(steps.slow_total(orders), 0)
";

const BENCH: &str = "import shop, steps
print(shop.prices([2]), shop.weights({'weights': [3]}), shop.taxes([4]), shop.points([5]))
print(steps.count)
";

const TESTS: &str = "import unittest, shop

class Shop(unittest.TestCase):
    def test_all(self):
        self.assertEqual([shop.prices([2]), shop.weights({'weights': [3]}), shop.taxes([4]), shop.points([5])], [2, 3, 3, 5])
";

const CONFIG: &str = "setup: ''
test: python3 -m unittest
dimensions: [performance]
benchmarks:
  - { name: steps, run: python3 -S bench.py, metric: output, scope: [shop.py] }
";

/// Its benchmark counts steps, so that no verdict depends on the machine's load.
pub const FILES: [(&str, &str); 5] = [
    ("steps.py", STEPS),
    ("shop.py", SHOP),
    ("bench.py", BENCH),
    ("test_shop.py", TESTS),
    (".github/alma.yml", CONFIG),
];

/// Mends one more slow call each time.
pub const MENDER: &str = "sed -i '0,/slow_total/s//total/' shop.py";
/// Makes the same mistake each time.
const PARROT: &str = "sed -i 's/+ 1$/+ 2/' shop.py";

pub fn agent_run<'a>(agent: &'a str, rounds: &'a str) -> [&'a str; 7] {
    ["run", "--proposers", "agent", "--agent", agent, "--rounds", rounds]
}

pub fn column<'a>(rows: &'a Value, key: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[key].as_str().unwrap()).collect()
}

/// A server on loopback. Gives its address, and each request's head and body.
pub fn listen(answer: impl Fn(&str) -> Value + Send + 'static) -> (String, Receiver<(String, String)>) {
    let (listener, (heard, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (mut reader, mut head, mut body) = (BufReader::new(&stream), String::new(), String::new());
            while reader.read_line(&mut head).unwrap() > 2 {}
            let length = head
                .lines()
                .find_map(|line| line.strip_prefix("content-length: "))
                .map_or(0, |length| length.parse().unwrap());
            reader.take(length).read_to_string(&mut body).unwrap();
            let reply = answer(&body).to_string();
            let _ = heard.send((head, body));
            write!(
                &stream,
                "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{reply}",
                reply.len()
            )
            .unwrap();
        }
    });
    (url, requests)
}

#[test]
fn an_agent_that_repeats_itself_is_redirected_and_then_stopped() {
    let (project, (url, requests)) = (Project::with(&FILES), listen(|_| json!({})));
    let mut command = project.command(&agent_run(PARROT, "9"));
    let ran = Ran::of(
        command
            .args(["--format", "json"])
            .envs([("ALMA_EVENTS_URL", url.as_str()), ("ALMA_EVENTS_SECRET", "key")]),
    )
    .exits(0);
    let outcome = ran.says("It needs a person").json();
    assert_eq!(outcome["stop_reason"], "loop");
    assert_eq!(column(&outcome["attempts"], "outcome"), ["rejected"; 4]);

    let (heads, bodies): (Vec<String>, Vec<String>) = requests.try_iter().unzip();
    let events: Value =
        bodies.iter().map(|body| serde_json::from_str::<Value>(body).unwrap()["event"].clone()).collect();
    assert_eq!(column(&events, "intervention"), ["redirect", "reset", "pause"]);
    let sign = "import hmac, sys; print(hmac.new(b'key', sys.argv[1].encode(), 'sha256').hexdigest())";
    let signature = Ran::of(std::process::Command::new("python3").args(["-c", sign, &bodies[0]])).stdout;
    assert!(
        heads[0].contains(&format!("x-alma-signature-256: sha256={}", signature.trim()))
            && heads[0].contains("convergence.repeat")
    );

    // The next run's very first brief holds the lesson, and an agent that reads it gets out.
    let reader =
        format!("if grep -q 'failed the `tests` gate' \"$ALMA_BRIEF\"; then {MENDER}; else {PARROT}; fi");
    assert_eq!(project.json(0, &agent_run(&reader, "1"))["status"], "proposed");

    let retro = project.json(0, &["retro"]);
    assert_eq!([&retro["week"]["tasks"], &retro["week"]["success_rate"]], [&json!(2), &json!(0.5)]);
    assert_eq!(retro["proposers"][0]["drift"]["status"], "too_few_attempts");
    let page = |name: &str| {
        std::fs::read_to_string(format!("{}/{name}.md", retro["folder"].as_str().unwrap())).unwrap()
    };
    assert!(page("MISTAKES").contains("has failed the `tests` gate") && page("PATTERNS").contains("has won"));
    assert!(
        page("SELF_REFLECTIONS").contains("Success rate: 50%")
            && page("CAPABILITY_GAPS").contains("1 of the last 5 tries")
    );

    let lessons = column(&retro["lessons"], "id");
    assert_eq!(column(&project.json(0, &["retro", "--forget", lessons[0]])["lessons"], "id"), lessons[1..]);
    project.alma(&["retro", "--forget", lessons[0]]).exits(2).says("has no lesson");
    let other = Project::with(&FILES);
    assert_eq!(
        Ran::of(other.command(&["retro", "--format", "json"]).env("ALMA_HOME", project.home())).json()["lessons"],
        json!([])
    );
}

#[test]
fn a_redirect_reaches_the_agent_and_lessons_are_found_by_meaning() {
    let (project, agent) = (
        Project::with(&FILES),
        format!("if grep -q 'going in circles' \"$ALMA_BRIEF\"; then {MENDER}; else {PARROT}; fi"),
    );
    assert_eq!(
        column(&project.json(0, &agent_run(&agent, "3"))["attempts"], "outcome"),
        ["rejected", "rejected", "won"]
    );
    assert_eq!(project.json(0, &["retro"])["events"][0]["helped"], true);

    // Of two lessons from another goal, the brief gets the one that the embeddings put near this goal.
    copy_attempts(&project, "agent", 1, "'$.goal', 'other', '$.family', 'memoize'", "-1 hour");
    copy_attempts(&project, "agent", 1, "'$.goal', 'other', '$.family', 'unroll'", "-2 hours");
    let (url, _) = listen(|body| {
        let vector = |text: &Value| json!({ "embedding": if text.to_string().contains("unroll") { [0, 1] } else { [1, 0] } });
        json!({ "data": serde_json::from_str::<Value>(body).unwrap()["input"].as_array().unwrap().iter().map(vector).collect::<Value>() })
    });
    let reader = format!("grep -q memoize \"$ALMA_BRIEF\" && ! grep -q unroll \"$ALMA_BRIEF\" && {MENDER}");
    let mut command = project.command(&agent_run(&reader, "1"));
    Ran::of(command.envs([("ALMA_EMBEDDING_MODEL", "made-up"), ("ALMA_EMBEDDING_URL", &url)]))
        .exits(0)
        .says("alma/steps");
}

#[test]
fn three_like_wins_become_a_rule_that_makes_the_fourth() {
    let project = Project::with(&FILES);
    let taught = project.json(0, &agent_run(MENDER, "3"));
    let [fixes, rule] = column(&taught["proposals"], "branch")[..] else { panic!("{taught:#}") };
    let body = taught["proposals"][1]["body"].as_str().unwrap();
    assert!(
        body.contains("pattern: \"steps.slow_total($A)\"") && body.contains("fix: \"steps.total($A)\""),
        "{body}"
    );

    project.git(&["merge", fixes]);
    assert_eq!(project.json(0, &["audit"])["findings"], json!([]), "a rule counts only once it is merged");
    project.git(&["merge", "--no-edit", rule]);
    project.commit("Drop the benchmark", &[(".github/alma.yml", CONFIG.split("benchmarks").next().unwrap())]);
    let fourth = project.json(0, &["run"]);
    assert_eq!(
        (column(&fourth["attempts"], "proposer"), column(&fourth["attempts"], "outcome")),
        (vec!["rules"], vec!["won"])
    );
    let [branch] = column(&fourth["proposals"], "branch")[..] else { panic!("{fourth:#}") };
    assert_eq!(
        project.git(&["show", &format!("{branch}:shop.py")]),
        SHOP.replace("slow_total", "total").trim_end()
    );
    assert_eq!(fourth["proposals"][0]["draft"], true);
    assert_eq!(project.json(0, &["retro"])["skills"][0]["maturity"], "probationary");

    copy_attempts(&project, "rules", 9, "'$.outcome', 'rejected', '$.gate', 'tests'", "-1 hour");
    let deprecated = project.json(0, &["run"]);
    assert!(
        deprecated["status"] == "nothing" && deprecated["notes"].to_string().contains("is deprecated"),
        "{deprecated:#}"
    );
}

/// Adds copies of a proposer's first attempt to the log, changed and moved back in time.
fn copy_attempts(project: &Project, proposer: &str, copies: usize, changes: &str, when: &str) {
    sql(project, &format!(
        "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {copies})
        INSERT INTO attempts SELECT 'copies {when}', n, repository, strftime('%s', 'now', '{when}') * 1000,
            json_set(attempt, '$.at', strftime('%Y-%m-%dT%H:%M:%SZ', 'now', '{when}'), {changes}), '\"\"'
        FROM numbers, (SELECT * FROM attempts WHERE json_extract(attempt, '$.proposer') = '{proposer}' ORDER BY at LIMIT 1)"
    ));
}

#[test]
fn critical_drift_pauses_a_proposer_until_a_person_resumes_it() {
    let project = Project::with(&FILES);
    project.json(0, &agent_run(MENDER, "1"));
    copy_attempts(&project, "agent", 40, "'$.gain', 0.2", "-10 days");
    copy_attempts(&project, "agent", 30, "'$.outcome', 'rejected', '$.gate', 'scope'", "-2 days");

    let paused = project.json(0, &agent_run(MENDER, "1"));
    assert_eq!(paused["attempts"], json!([]));
    assert!(paused["notes"].to_string().contains("paused until `alma retro --resume agent`"), "{paused:#}");
    project
        .alma(&["retro"])
        .exits(0)
        .says("critical drift")
        .says("of its attempts left their scope")
        .says("Likely cause");

    project.alma(&["retro", "--resume", "agent"]).exits(0);
    assert_eq!(project.json(0, &agent_run(MENDER, "1"))["status"], "proposed");
}

#[test]
fn a_run_proposes_to_follow_a_rename_that_broke_its_config() {
    let project = Project::with(
        &[
            &FILES[..4],
            &[
                ("tools/setup.sh", "echo ready\n"),
                (".github/alma.yml", "setup: sh tools/setup.sh\ntest: python3 -m unittest\n"),
            ],
        ]
        .concat(),
    );
    project.git(&["mv", "tools/setup.sh", "tools/prepare.sh"]);
    project.commit("Rename", &[]);
    let outcome = project.json(0, &["run"]);
    assert_eq!(column(&outcome["proposals"], "branch"), ["alma/moved-paths"]);
    assert!(
        project
            .git(&["show", "alma/moved-paths:.github/alma.yml"])
            .starts_with("setup: sh tools/prepare.sh\n")
    );
}

#[test]
fn a_change_of_the_operators_agent_is_a_change_of_setup() {
    let project = Project::with(&[("steps.py", STEPS)]);
    for agent in ["true", "true", "false"] {
        Ran::of(project.command(&["run", "--skip-fix"]).env("ALMA_AGENT", agent)).exits(0);
    }
    sql(
        &project,
        "CREATE TEMP TABLE expected (setups CHECK (setups = 2));
        INSERT INTO expected SELECT count(*) FROM memories WHERE kind = 'setup' AND id LIKE 'agent/%'",
    );
}
