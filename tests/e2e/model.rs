//! The `model` proposer and the model's other work, on a scripted endpoint.

use serde_json::{Value, json};

use crate::support::endpoint::{Api, Asked, Endpoint, Job, KEY, Say, TOKENS, edit};
use crate::support::{Project, Ran, eventually};

const CONFIG: &str = ".github/alma.yml";
const BENCHMARK: [&str; 5] = ["run", "--proposers", "model", "--bench", "python3 bench/comparisons.py"];

fn run(project: &Project, endpoint: &Endpoint, arguments: &[&str]) -> Value {
    let ran = Ran::of(endpoint.serves(&mut project.command(arguments)).args(["--format", "json"])).exits(0);
    assert!(!ran.stdout.contains(KEY) && !ran.stderr.contains(KEY));
    ran.json()
}

fn optimize(project: &Project, endpoint: &Endpoint, more: &[&str]) -> Value {
    run(project, endpoint, &[&BENCHMARK[..], &["--metric", "output"], more].concat())
}

fn endings(run: &Value) -> Vec<String> {
    let ending = |attempt: &Value| {
        format!("{}: {}", attempt["outcome"].as_str().unwrap(), attempt["reason"].as_str().unwrap())
    };
    run["attempts"].as_array().unwrap().iter().map(ending).collect()
}

#[track_caller]
fn assert_endings(run: &Value, starts: &[&str]) {
    let endings = endings(run);
    assert!(
        endings.len() == starts.len()
            && endings.iter().zip(starts).all(|(ending, start)| ending.starts_with(start)),
        "{endings:#?}\n{}",
        run["notes"]
    );
}

fn use_a_set() -> String {
    edit("duplicates.py", "seen, again = [], []", "seen, again = set(), []")
        + &edit("duplicates.py", "seen.append(item)", "seen.add(item)")
}

/// A rival is vetoed; the first draft breaks a test; the reviewer refuses the second; the third wins.
fn stumbles_then_wins(asked: &Asked) -> Say {
    let preamble =
        "Title: Remember items in a set\nWhy: A list was scanned for each item. This is 77.7x faster.\n\n";
    match (asked.job, asked.earlier) {
        (Job::Plan, _) => Say::json(json!({ "plans": [
            { "name": "a set, for 77.7x", "family": "data-structure", "hypothesis": "Lookups get cheap. By 77.7%.", "paths": ["duplicates.py"] },
            { "name": "skip some items", "family": "sampling", "hypothesis": "Fewer items are compared", "paths": ["duplicates.py"] },
        ] })),
        (Job::ReviewPlans, _) => Say::json(
            json!({ "reviews": [{ "plan": 1, "advice": "Keep the order.", "veto": "none" }, { "plan": 2, "veto": "It changes results." }] }),
        ),
        (Job::Write, 0) => Say::Text(format!(
            "{preamble}{}{}",
            use_a_set(),
            edit("duplicates.py", "return again", "return sorted(again)")
        )),
        (Job::Write, 1) => Say::Text(edit("duplicates.py", "return sorted(again)", "return again[:1000]")),
        (Job::Write, _) => Say::Text(edit("duplicates.py", "return again[:1000]", "return again")),
        (Job::ReviewPatch, 0) => Say::json(
            json!({ "objections": [{ "quote": "return again[:1000]", "reason": "Long results are cut short." }] }),
        ),
        _ => Say::json(
            json!({ "objections": [{ "quote": "a line that the patch does not have", "reason": "Imagined." }] }),
        ),
    }
}

#[test]
fn plans_are_reviewed_and_a_patch_is_repaired_until_it_wins_in_both_apis() {
    for api in [Api::Anthropic, Api::OpenAi] {
        let (project, endpoint) =
            (Project::from_fixture("duplicates"), Endpoint::start(api, stumbles_then_wins));
        let run = optimize(&project, &endpoint, &[]);
        let vetoed = "rejected: the critic vetoed it: It changes results";
        assert_endings(
            &run,
            &[
                vetoed,
                "rejected: ",
                "rejected: the model's review objects: Long results are cut short",
                "won",
            ],
        );
        let proposal = &run["proposals"][0];
        assert_eq!(
            project.git(&["diff", "--numstat", "main", proposal["branch"].as_str().unwrap()]),
            "2\t2\tduplicates.py"
        );
        assert!(proposal["body"].as_str().unwrap().contains("A list was scanned for each item."));
        assert!(!format!("{run}{}", project.git(&["log", "--all"])).contains("77.7"), "{run:#}");

        let writes = endpoint.asked(Job::Write);
        for shown in [
            "if item in seen",
            "def complaint",
            "def test_keeps_the_order",
            "Prefer the standard library",
            "class Counted",
            "Keep the order.",
        ] {
            assert!(writes[0].prompt.contains(shown), "no `{shown}` in:\n{}", writes[0].prompt);
        }
        assert!(
            writes[1].prompt.contains("[1, 2] != [2, 1]") && writes[2].prompt.contains("Long results"),
            "{}",
            writes[1].prompt
        );
        let calls = endpoint.all().len() as u64;
        assert_eq!(
            (&run["usage"]["input_tokens"], &run["usage"]["output_tokens"]),
            (&json!(calls * TOKENS[0]), &json!(calls * TOKENS[1]))
        );
        assert!((run["usage"]["cost"].as_f64().unwrap() - calls as f64 * 0.0045).abs() < 1e-9);
    }
}

/// Only the model's audit asks, so nothing needs to be built.
fn audit(endpoint: &Endpoint, variables: &[(&str, &str)]) -> Value {
    let project = Project::with(&[("shop.py", SHOP)]);
    let mut command = project.command(&["run", "--skip-fix", "--format", "json"]);
    let ran = Ran::of(endpoint.serves(&mut command).envs(variables.iter().copied())).exits(0);
    assert!(!ran.stdout.contains(KEY) && !ran.stderr.contains(KEY));
    ran.json()
}

const SHOP: &str = "def cancel(user, order):\n    order[\"state\"] = \"cancelled\"\n    return order\n";

fn finds_no_owner_check() -> Say {
    let claim = |quote: &str| json!({ "dimension": "Security", "severity": "medium", "path": "shop.py", "quote": quote, "message": "Anyone can cancel any order." });
    Say::json(
        json!({ "findings": [claim("order[\"state\"] = \"cancelled\""), claim("delete_everything(user)")] }),
    )
}

#[test]
fn passing_errors_are_tried_again_and_requests_are_fitted_in_both_apis() {
    for api in [Api::Anthropic, Api::OpenAi] {
        let endpoint = Endpoint::start(api, move |asked| match asked.earlier {
            0 => Say::error(429, "rate_limit_error", "slow down"),
            1 => Say::error(529, "overloaded_error", "Overloaded"),
            2 => Say::error(400, "invalid_request_error", "prompt is too long"),
            3 => Say::Raw(200, "", "<html>a gateway's page".into()),
            4 => Say::CutOff("{\"findings\": [".into()),
            5 => Say::Text("I would rather chat.".into()),
            6 if api == Api::OpenAi => {
                Say::error(400, "invalid_request_error", "Use 'max_completion_tokens' instead.")
            }
            _ => finds_no_owner_check(),
        });
        let run = audit(&endpoint, &[]);
        let found: Vec<&Value> = run["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|finding| finding["rule"] == "model/security")
            .collect();
        assert!(matches!(found[..], [only] if only["line"] == 2), "{run:#}");
        let asked = endpoint.all();
        assert_eq!(
            [2, 3, 5].map(|index| asked[index].body["max_tokens"].as_u64().unwrap()),
            [8000, 4000, 8000]
        );
        assert!(asked[6].prompt.contains("That reply cannot be used"));
        assert_eq!(asked.last().unwrap().body["max_completion_tokens"].is_u64(), api == Api::OpenAi);
        assert_eq!(run["usage"]["output_tokens"], 3 * TOKENS[1]);
    }
}

#[test]
fn lasting_errors_are_not_tried_again_and_the_run_says_what_to_mend() {
    type Script = fn(&Asked) -> Say;
    let cases: [(Script, usize, &str); 7] = [
        (|_| Say::error(401, "authentication_error", KEY), 1, "refused the key (401); check"),
        (
            |_| Say::error(429, "insufficient_quota", &format!("{KEY} is spent")),
            1,
            "raise the account's limit",
        ),
        (|_| Say::Raw(429, "retry-after: 3600\r\n", String::new()), 1, "answered 429"),
        (|_| Say::Raw(307, "location: /elsewhere\r\n", String::new()), 1, "check ALMA_MODEL"),
        (|_| Say::error(503, "api_error", "down"), 5, "answered 503: down"),
        (|_| Say::CutOff(String::new()), 2, "cut off"),
        (|_| Say::Declined, 1, "declined"),
    ];
    for api in [Api::Anthropic, Api::OpenAi] {
        for (script, requests, message) in cases {
            let endpoint = Endpoint::start(api, script);
            let warnings = audit(&endpoint, &[])["warnings"].to_string();
            assert!(warnings.contains(message), "{warnings}");
            assert_eq!(endpoint.all().len(), requests, "{message}");
        }
        let warnings =
            audit(&Endpoint::start(api, |_| Say::Silence), &[("ALMA_MODEL_TIMEOUT", "0.2")])["warnings"]
                .to_string();
        assert!(warnings.contains("did not answer within 0.2 s"), "{warnings}");
    }
}

#[test]
fn a_stop_request_ends_the_wait_for_a_reply() {
    let (project, endpoint) =
        (Project::with(&[("shop.py", SHOP)]), Endpoint::start(Api::OpenAi, |_| Say::Silence));
    let mut command = project.command(&["run", "--skip-fix", "--format", "json"]);
    let child = endpoint.serves(&mut command).stdout(std::process::Stdio::piped()).spawn().unwrap();
    eventually("the request", || !endpoint.all().is_empty());
    project.alma(&["stop"]).exits(0);
    assert_eq!(Ran::from(child.wait_with_output().unwrap()).json()["status"], "stopped");
}

#[test]
fn secrets_and_forbidden_files_never_reach_the_model() {
    let token = format!("ghp_{}", "k9Zq".repeat(9));
    let project = Project::from_fixture("duplicates");
    let config = project.read(CONFIG);
    let source = format!("# {token}\n{}", project.read("duplicates.py"));
    project.commit(
        "Keep",
        &[(CONFIG, &format!("{config}forbid_models: [private]\n")), ("duplicates.py", &source)],
    );
    let endpoint = Endpoint::start(Api::Anthropic, |asked| match asked.job {
        Job::Write => Say::Text(edit("private/pricing.py", "def ", "def x")),
        Job::Plan => Say::json(json!({ "plans": [] })),
        _ => Say::Nothing,
    });
    let ran = run(
        &project,
        &endpoint,
        &["run", "--proposers", "model,agent", "--idea", "use a set", "--agent", "true"],
    );
    assert_eq!(
        endings(&ran)[0],
        "failed: the model's reply could not be used: it edits private/pricing.py, which is sealed or out of scope"
    );
    assert!(!ran["attempts"].to_string().contains("\"agent\""), "{ran:#}");
    let sent: String = endpoint.all().iter().map(|asked| asked.body.to_string()).collect();
    assert!(
        sent.contains("# [secret]")
            && sent.contains("def complaint")
            && !sent.contains(&token)
            && !sent.contains("loyalty")
    );

    project.commit("Forbid", &[(CONFIG, &format!("{config}forbid_models: true\n"))]);
    let endpoint = Endpoint::start(Api::Anthropic, |_| Say::Nothing);
    run(&project, &endpoint, &["run", "--skip-fix"]);
    Ran::of(endpoint.serves(&mut project.command(&BENCHMARK))).exits(2).says("forbid_models");
    Ran::of(endpoint.serves(&mut project.command(&["init", "--force", "--draft-benchmark"])))
        .exits(2)
        .says("forbid_models");
    assert!(endpoint.all().is_empty());
}

#[test]
fn a_spent_budget_ends_the_run() {
    let (project, endpoint) =
        (Project::from_fixture("duplicates"), Endpoint::start(Api::OpenAi, stumbles_then_wins));
    project.commit("Thrift", &[(CONFIG, &project.read(CONFIG).replace("rounds: 1", "dollars: 0.004"))]);
    assert_eq!(optimize(&project, &endpoint, &[])["stop_reason"], "budget");
    assert_eq!(endpoint.all().len(), 1);

    project.commit("Nothing", &[(CONFIG, &project.read(CONFIG).replace("dollars: 0.004", "tokens: 0"))]);
    let run = optimize(&project, &endpoint, &["--idea", "use a set"]);
    assert_eq!((&run["stop_reason"], endpoint.all().len()), (&json!("budget"), 1));
    assert!(run["notes"].to_string().contains(r#"\"use a set\" was not tried"#), "{run:#}");

    project.commit("No price", &[(CONFIG, "projects: [{ path: private, budget: { dollars: 1 } }]")]);
    Ran::of(endpoint.serves(&mut project.command(&BENCHMARK)).env_remove("ALMA_MODEL_PRICE"))
        .exits(2)
        .says("has no price");
}

#[test]
fn the_models_own_finding_is_fixed_only_with_a_test_that_fails_without_the_fix() {
    let test = |name: &str, body: &str| {
        format!(
            "import unittest, shop\nclass {name}(unittest.TestCase):\n    def test_it(self):\n        {body}\n"
        )
    };
    let project = Project::with(&[
        ("shop.py", SHOP),
        ("test_shop.py", &test("Own", "assert shop.cancel('a', {'owner': 'a'})['state'] == 'cancelled'")),
        (CONFIG, "setup: ''\ntest: python3 -m unittest\n"),
    ]);
    let endpoint = Endpoint::start(Api::OpenAi, move |asked| {
        let fix = edit(
            "shop.py",
            "order[\"state\"] = \"cancelled\"",
            "if order[\"owner\"] == user:\n    order[\"state\"] = \"cancelled\"",
        );
        match (asked.job, asked.earlier) {
            (Job::Audit, _) => finds_no_owner_check(),
            (Job::Write, 0) => Say::Text(
                fix + &edit("test_other.py", "", &test("Other", "assert shop.cancel('b', {'owner': 'a'})")),
            ),
            (Job::Write, _) => Say::Text(
                fix + &edit(
                    "test_other.py",
                    "",
                    &test("Other", "assert 'state' not in shop.cancel('b', {'owner': 'a'})"),
                ),
            ),
            _ => Say::Nothing,
        }
    });
    let run = run(&project, &endpoint, &["run", "--dimensions", "security"]);
    assert_endings(&run, &["rejected", "failed", "won"]);
    let metric = &run["proposals"][0]["proof"]["metrics"][0];
    assert_eq!(
        (&metric["name"], &metric["before"], &metric["after"]),
        (&json!("new tests that fail"), &json!(1.0), &json!(0.0))
    );
    assert_eq!(
        project.json(0, &["verify", "main", "alma/security", "--goal", "findings:security"])["verdict"],
        "improved"
    );
}

#[test]
fn init_has_a_benchmark_drafted_tries_it_and_leaves_it_to_be_accepted() {
    let project = Project::from_fixture("duplicates");
    project.git(&["rm", "-rq", ".github", "bench"]);
    project.commit("No benchmark", &[]);
    let endpoint = Endpoint::start(Api::Anthropic, |asked| {
        let seed = if asked.earlier == 0 { "7" } else { "int(os.environ['ALMA_SEED'])" };
        let program = format!(
            "import os, sys\nsys.path.insert(0, '.')\nfrom duplicates import repeated\nprint(sum(repeated([{seed} + index % 9000 for index in range(9100)])))"
        );
        Say::Text(format!("Run: `python3 bench/repeats.py`\n\n{}", edit("bench/repeats.py", "", &program)))
    });
    project.alma(&["init", "--draft-benchmark"]).exits(2).says("needs a model");
    let mut command =
        project.command(&["init", "--draft-benchmark", "--setup", "", "--test", "python3 -m unittest"]);
    Ran::of(endpoint.serves(&mut command)).exits(0).says("read it before you commit it");
    assert!(endpoint.all()[1].prompt.contains("its output is the same for different seeds"));
    assert_eq!(project.git(&["status", "--porcelain", "-uall"]), "?? .github/alma.yml\n?? bench/repeats.py");
    assert!(
        project
            .read(CONFIG)
            .ends_with("# benchmarks:\n#   - name: drafted\n#     run: \"python3 bench/repeats.py\"\n")
    );
}

#[test]
fn a_coupling_a_clarity_and_a_coverage_goal_each_end_in_a_proposal() {
    let test = |module: &str, check: &str| {
        format!(
            "import unittest, {module}\nclass Case(unittest.TestCase):\n    def test_it(self):\n        {check}\n"
        )
    };
    let nested: String =
        (0..8).map(|level| format!("{}if number > {level}:\n", "    ".repeat(level + 1))).collect();
    let tangle = format!("{nested}{}return True\n    return False", "    ".repeat(9));
    let imports: String = (0..30).map(|number| format!("import part{number}\n")).collect();
    // A module that only gathers names is not counted as coupled.
    let logic: String =
        (0..50).map(|by| format!("\n\ndef plus{by}():\n    return first() + {by}\n")).collect();
    let parity = "def is_even(number):\n    return number % 2 == 0\n";
    let project = Project::with(&[
        ("hub.py", &format!("{imports}\n\ndef first():\n    return part0.VALUE\n{logic}")),
        ("size.py", &format!("def is_large(number):\n{tangle}\n")),
        ("parity.py", parity),
        (
            "test_all.py",
            &test(
                "hub, size, parity",
                "assert hub.first() == 0 and size.is_large(8) and not size.is_large(7) and parity.is_even(2)",
            ),
        ),
        (CONFIG, "setup: ''\ntest: python3 -m unittest\nfix_threshold: critical\n"),
    ]);
    (0..30).for_each(|number| project.write(&format!("part{number}.py"), format!("VALUE = {number}\n")));
    project.commit("Parts", &[]);
    project.alma(&["audit", "--measure"]).exits(0);
    let sign = "\n\ndef sign(number):\n    if number < 0:\n        return -1\n    return 1\n";
    project.commit("Add untested code", &[("parity.py", &format!("{parity}{sign}"))]);

    let endpoint = Endpoint::start(Api::Anthropic, move |asked| {
        let wants = |words: &str| asked.job == Job::Write && asked.prompt.contains(words);
        if wants("Make hub.py import fewer") {
            Say::Text(edit("hub.py", imports.trim_end(), "import part0"))
        } else if wants("Make size.py easier") {
            Say::Text(edit("size.py", &tangle, "    return number > 7"))
        } else if wants("parts of parity.py") {
            let check = if wants("unlike the earlier") {
                "assert [parity.sign(-5), parity.sign(5)] == [-1, 1]"
            } else {
                "parity.sign(-5), parity.sign(5)"
            };
            Say::Text(edit("test_sign.py", "", &test("parity", check)))
        } else {
            Say::Nothing
        }
    });
    let run = run(&project, &endpoint, &["run", "--proposers", "model"]);
    let mut aims: Vec<&str> = run["proposals"]
        .as_array()
        .unwrap()
        .iter()
        .map(|proposal| proposal["goal"]["aim"]["kind"].as_str().unwrap())
        .collect();
    aims.sort_unstable();
    assert_eq!(aims, ["clarity", "coupling", "coverage"], "{:#?}\n{}", endings(&run), run["notes"]);
    assert!(
        endings(&run)
            .iter()
            .any(|ending| ending.starts_with("lost") && ending.contains("pass on broken code")),
        "{:#?}",
        endings(&run)
    );
}

#[test]
fn a_diagnosis_needs_a_quotation_and_gets_the_code_that_it_asks_for() {
    let pack = "import os\n\n\ndef pack(name):\n    os.system('tar cf out.tar ' + name)\n";
    let project = Project::with(&[
        ("archive.py", pack),
        ("backup.py", pack),
        ("names.py", "def upload_name(form):\n    return form.title\n"),
    ]);
    let endpoint = Endpoint::start(Api::OpenAi, |asked| {
        let quote = if asked.prompt.contains("form.title") {
            "return form.title"
        } else {
            "a line that is not there"
        };
        let opinion = json!({ "hypothesis": "A visitor names the file.", "conclusion": "confirmed", "path": "names.py", "quote": quote, "need": ["upload_name"] });
        if asked.job == Job::Diagnose { Say::json(opinion) } else { Say::Nothing }
    });
    let run = run(&project, &endpoint, &["run", "--skip-fix"]);
    let diagnosis = &run["inquiry"]["diagnoses"][0];
    assert_eq!(
        (&diagnosis["conclusion"], endpoint.asked(Job::Diagnose).len()),
        (&json!("confirmed"), 4),
        "{run:#}"
    );
    assert!(diagnosis["evidence"].to_string().contains("names.py:2: return form.title"));
    assert!(endpoint.asked(Job::Diagnose)[2].prompt.contains("backup.py:5"));
}
