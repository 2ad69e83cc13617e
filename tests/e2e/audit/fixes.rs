//! Which fixes are offered, how they are proposed, and what the audit sends out.

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Project, Ran};

const CONFIG: (&str, &str) = (".github/alma.yml", "setup: 'true'\ntest: python3 -m unittest\n");

fn is_fixable(files: &[(&str, &str)], rule: &str) -> bool {
    let report = Project::with(files).json(0, &["audit"]);
    let finding = report["findings"].as_array().unwrap().iter().find(|it| it["rule"] == rule);
    finding.unwrap_or_else(|| panic!("no {rule} in {report}"))["fixable"] == true
}

#[test]
fn a_fix_backs_off_where_another_file_relies_on_the_code() {
    let thrower = ("gate.js", "exports.enter = () => { throw 'closed'; };\n");
    let loader = ("read.py", "import yaml\n\n\ndef read(text):\n    return yaml.load(text)\n");
    let sleeper = ("tick.py", "import time\n\n\nasync def tick():\n    time.sleep(1)\n");
    for (rule, file, other, harmless, reliant) in [
        (
            "javascript/thrown-string",
            thrower,
            "door.js",
            "try { enter(); } catch (trouble) { console.error(trouble); }\nif (state === 'closed') stop();\n",
            "try { enter(); } catch (trouble) { if (trouble !== 'closed') throw trouble; }\n",
        ),
        (
            "javascript/thrown-string",
            thrower,
            "door.ts",
            "go().catch(() => 0);\n",
            "go().catch((why) => why.startsWith('cl'));\n",
        ),
        (
            "python/yaml-load",
            loader,
            "write.py",
            "import yaml\nyaml.safe_dump(1)\n",
            "import yaml\nyaml.dump((1, 2))\n",
        ),
        ("python/yaml-load", loader, "size.yml", "size: [1, 2]\n", "size: !!python/tuple [1, 2]\n"),
        (
            "python/sleep-in-async",
            sleeper,
            "main.py",
            "import threading\n",
            "import threading\nguard = threading.Lock()\n",
        ),
    ] {
        assert!(is_fixable(&[file, (other, harmless)], rule), "{harmless}");
        assert!(!is_fixable(&[file, (other, reliant)], rule), "{reliant}");
    }
}

fn proposal(code: &str, test: &str) -> Value {
    let test = format!("import unittest, bag\n\n\nclass Test(unittest.TestCase):\n{test}");
    Project::with(&[CONFIG, ("bag.py", code), ("test_bag.py", &test)]).json(0, &["run"])["proposals"][0]
        .take()
}

#[test]
fn a_change_of_behaviour_says_so_first_and_is_a_draft_unless_a_test_asks_for_it() {
    let bag = "def pack(thing, bag=[]):\n    bag.append(thing)\n    return bag\n";
    let runs = "    def test_runs(self):\n        self.assertIn(1, bag.pack(1))\n";
    let unasked = proposal(bag, runs);
    let body = unasked["body"].as_str().unwrap();
    assert!(body.starts_with("**What callers will notice:** A call that leaves the argument out"), "{body}");
    assert!(unasked["draft"] == true && body.contains("This is a draft because it changes behaviour"));

    let asks =
        "    def test_own_bag(self):\n        bag.pack(1)\n        self.assertEqual(bag.pack(2), [2])\n";
    // That test fails on the base, so enough others must pass.
    let others: String = (0..5).map(|n| runs.replace("test_runs", &format!("test_runs_{n}"))).collect();
    let asked = proposal(bag, &(others + asks));
    assert!(
        asked["draft"] == false && asked["body"].as_str().unwrap().starts_with("**What callers"),
        "{asked:#}"
    );

    let kept = proposal(
        "def read(path):\n    return open(path).read()\n",
        "    def test_nothing(self):\n        pass\n",
    );
    assert!(kept["draft"] == false && !kept["body"].as_str().unwrap().contains("will notice"));
}

#[test]
fn a_slip_in_a_guard_of_the_repositorys_own_rule_is_an_error() {
    let rule = "id: own\nlanguage: python\nrule: {pattern: dump($DATA)}\nfix: save($DATA)\n";
    for (guard, named) in [
        ("constraints: {DAAT: {kind: string}}", "DAAT"),
        ("constraint: {DATA: {kind: string}}", "`constraints`"),
    ] {
        let project = Project::with(&[
            (".github/alma/rules/own.yml", &format!("{rule}{guard}\n")),
            ("a.py", "dump(x)\n"),
        ]);
        project.alma(&["audit"]).exits(2).says("own.yml").says(named);
    }
}

/// A project whose `osv-scanner` is a script. The audit's command is ready to run.
fn scanned_by(script: &str) -> (Project, Command) {
    let project = Project::with(&[("requirements.txt", "private-billing==1.0\n")]);
    let scanner = project.root.path().join("osv-scanner");
    std::fs::write(&scanner, format!("#!/bin/sh\necho \"$@\" >> \"$0.log\"\n{script}\n")).unwrap();
    std::fs::set_permissions(&scanner, std::fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = project.command(&["audit", "--format", "json"]);
    command.env("PATH", format!("{}:/usr/bin:/bin", project.root.path().display()));
    (project, command)
}

#[test]
fn vulnerabilities_are_matched_offline_and_a_missing_database_is_not_a_clean_bill() {
    let audit = |script: &str| {
        let (project, mut command) = scanned_by(script);
        let mut report = Ran::of(&mut command).exits(0).json();
        let calls = std::fs::read_to_string(project.root.path().join("osv-scanner.log")).unwrap();
        assert!(calls.lines().all(|call| call.contains(" --offline ")), "{calls}");
        (report["survey"]["dependencies"]["vulnerabilities"].take(), report["warnings"].to_string())
    };
    let (none, missing) = ("echo '{\"results\": []}'", "echo 'could not load db for Go ecosystem' >&2");
    assert_eq!(audit(none).0, json!(0));
    assert_eq!(audit(&format!("case \"$*\" in *download*) {missing}; exit 127;; esac; {none}")).0, json!(0));
    let (count, warnings) = audit(&format!("{missing}; {none}; exit 1"));
    assert!(count.is_null() && warnings.contains("were not looked up"), "{warnings}");
}

#[test]
fn a_signal_ends_the_audit() {
    let (project, mut command) = scanned_by("exec sleep 600");
    let mut audit = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    crate::support::eventually("the scanner starts", || project.root.path().join("osv-scanner.log").exists());
    rustix::process::kill_process(rustix::process::Pid::from_child(&audit), rustix::process::Signal::TERM)
        .unwrap();
    crate::support::eventually("the audit ends", || audit.try_wait().unwrap().is_some());
    assert!(!audit.wait().unwrap().success());
}
