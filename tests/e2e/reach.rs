//! A slow suite is run in part wherever that will do.

use std::path::Path;

use serde_json::Value;

use crate::support::{Project, Ran};

/// How many tests each run reported, and the JSON.
#[track_caller]
fn traced(project: &Project, code: i32, arguments: &[&str]) -> (Vec<usize>, Value) {
    let mut command = project.command(arguments);
    let ran = Ran::of(command.arg("--format=json").env("ALMA_LOG", "alma::execute=debug")).exits(code);
    let counts = ran.stderr.lines().filter(|line| line.ends_with(" reported"));
    let counts = counts.filter_map(|line| line.rsplit(' ').nth(2)?.parse().ok());
    (counts.filter(|count| *count > 0).collect(), ran.json())
}

fn whole_runs(counts: &[usize], tests: usize) -> usize {
    counts.iter().filter(|count| **count >= tests).count()
}

const SHOP: &str = "import functools\n\nRATE = [2]\n\n\ndef set_rate(rate):\n    RATE[0] = rate\n\n\n\
    def price(n):\n    \"\"\"In cents.\"\"\"\n    return sum([RATE[0] for _ in range(n)])\n\n\ndef unused():\n    return 1\n";

fn python(test: &str, files: &[(&str, &str)]) -> Project {
    let tests = "import time, unittest, shop\n\nclass T(unittest.TestCase):\n    def test_waits(self):\n        time.sleep(6)\n\n    \
        def test_price(self):\n        self.assertEqual((shop.price(2), shop.price.__doc__), (4, 'In cents.'))\n\n    \
        def test_rate(self):\n        shop.set_rate(3)\n        shop.set_rate(2)\n\n    def test_nothing(self):\n        pass\n";
    let config = format!("setup: ''\ntest: {test}\n");
    Project::with(
        &[&[(".github/alma.yml", config.as_str()), ("shop.py", SHOP), ("test_shop.py", tests)], files]
            .concat(),
    )
}

#[test]
fn verify_runs_the_whole_suite_once_and_still_sees_what_other_tests_call() {
    let project = python("pytest", &[]);
    let verify = |old: &str, new: &str, code| {
        project.commit("Change", &[("shop.py", &SHOP.replace(old, new))]);
        let (counts, proof) = traced(&project, code, &["verify", "HEAD~", "HEAD"]);
        project.git(&["reset", "--quiet", "--hard", "HEAD~"]);
        let failed = proof["gates"].as_array().unwrap().iter().find(|gate| gate["status"] == "failed");
        (whole_runs(&counts, 4), failed.map_or("", |gate| gate["name"].as_str().unwrap()).to_owned())
    };
    assert_eq!(verify("range(n)])", "range(0, n)])", 0), (3, String::new()));
    assert_eq!(verify("def price", "@functools.cache\ndef price", 1), (1, "behaviour".into()));
    assert_eq!(verify("return 1", "return 2", 1), (2, "exercised".into()));
}

#[test]
fn a_module_that_pytest_rewrites_is_traced_with_all_the_tests() {
    let project = python("pytest", &[("conftest.py", "pytest_plugins = ['shop']\n")]);
    project.commit("Change", &[("shop.py", &SHOP.replace("range(n)])", "range(0, n)])"))]);
    let (_, proof) = traced(&project, 0, &["verify", "HEAD~", "HEAD"]);
    assert!(proof["behaviour"]["calls"].as_u64() > Some(0), "{proof:#}");
}

#[test]
fn rivals_are_screened_with_a_part_and_the_winner_faces_the_rest() {
    // This test reaches the change without entering a function of it.
    let reads = "import unittest\n\nclass R(unittest.TestCase):\n    def test_source(self):\n        \
        self.assertNotIn('max(', open('shop.py').read())\n";
    // And this one fails unless another has run before it.
    let needs = "import unittest, shop\nseen = []\n\nclass N(unittest.TestCase):\n    def test_a(self):\n        seen.append(1)\n\n    \
        def test_b(self):\n        self.assertTrue(shop.price(0) == 0 and seen)\n";
    let project = python("python3 -m unittest", &[("test_source.py", reads), ("test_order.py", needs)]);
    let body = "sum([RATE[0] for _ in range(n)])";
    let patches = [("wrong", "n"), ("unseen", "RATE[0] * max(n, 0)"), ("right", "RATE[0] * len(range(n))")]
        .map(|(name, new)| project.patch(&format!("{name}.patch"), &[("shop.py", body, new)]));
    let mut arguments =
        vec!["run", "--proposers=patch", "--rounds=1", "--metric=output", "--bench=wc -c <shop.py"];
    arguments.extend(patches.iter().flat_map(|file| ["--patch", file]));
    let (counts, outcome) = traced(&project, 0, &arguments);
    let ends = outcome["attempts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{} {} {}", it["name"], it["outcome"], it["gate"]));
    let ends = Vec::from_iter(ends).join("; ").replace('"', "");
    assert_eq!(
        ends, "wrong.patch rejected tests; unseen.patch rejected tests; right.patch won null",
        "{outcome:#}"
    );
    // Two on the base, and one for each that was confirmed.
    assert_eq!(whole_runs(&counts, 7), 4, "{counts:?}");
}

#[test]
fn a_batch_is_bisected_with_the_tests_that_it_failed() {
    let list = |name: &str| {
        format!("{name} = [\n    'aa',\n    'bb'\n    'cc',\n    'dd',\n    'ee',\n    'ff',\n]\n")
    };
    let test = "import unittest, a, b, c, d\n\nclass W(unittest.TestCase):\n    def test_words(self):\n        self.assertEqual(len(c.C), 5)\n";
    let lists = ["A", "B", "C", "D"].map(|name| (format!("{}.py", name.to_lowercase()), list(name)));
    let mut files = Vec::from_iter(lists.iter().map(|(path, text)| (path.as_str(), text.as_str())));
    files.push(("test_words.py", test));
    let project = python("python3 -m unittest", &files);
    let (counts, outcome) = traced(&project, 0, &["run", "--yes"]);
    let branch = outcome["proposals"][0]["head"].as_str().unwrap_or_else(|| panic!("{outcome:#}"));
    assert_eq!(project.git(&["diff", "--name-only", "main", branch]), "a.py\nb.py\nd.py");
    assert_eq!(whole_runs(&counts, 5), 4, "{counts:?}");
}

/// The first file holds `41 + 1`, which one test checks. The other test only waits.
fn only_the_failed_test_is_run_again(config: &str, files: &[(&str, &str)]) {
    let project = Project::with(&[files, &[(".github/alma.yml", config)]].concat());
    project.commit("Break it", &[(files[0].0, &files[0].1.replace("41 + 1", "41"))]);
    let (counts, proof) = traced(&project, 1, &["verify", "HEAD~", "HEAD"]);
    assert!(proof["gates"].to_string().contains("1 test that passed on the base fails"), "{proof:#}");
    // node:test reports a skipped file as one test that passes.
    assert_eq!(counts.len(), 8, "{config}: {counts:?}");
    assert_eq!(whole_runs(&counts, 3), 3, "{config}: {counts:?}");
}

#[test]
fn each_node_runner_can_leave_files_out() {
    let runners = [
        ("node --test", "const { it } = require('node:test');"),
        ("mocha -t 30000 *.test.js", ""),
        ("jest --testTimeout 30000", ""),
    ];
    let vitest = ("vitest run --globals --testTimeout 30000", "");
    std::thread::scope(|scope| {
        for (command, start) in runners.into_iter().chain([vitest]) {
            scope.spawn(move || {
                let sum = format!("{start} it('adds', () => require('assert').equal(require('./sum.js'), 42));");
                let wait = format!("{start} it('a', () => {{}}); it('b', () => new Promise((done) => setTimeout(done, 6000)));");
                let files = [("sum.js", "module.exports = 41 + 1;\n"), ("sum.test.js", &sum), ("wait.test.js", &wait), ("package.json", "{}")];
                only_the_failed_test_is_run_again(&format!("setup: ''\ntest: {command}\n"), &files);
            });
        }
    });
}

#[test]
fn cargo_and_go_can_leave_tests_out() {
    let rust = "#[test]\nfn adds() { assert_eq!(calc::n(), 42); }\n#[test]\nfn a() {}\n\
        #[test]\nfn b() { std::thread::sleep(std::time::Duration::from_secs(6)); }\n";
    let go = "package calc\nimport (\"testing\"; \"time\")\nfunc TestA(t *testing.T) {}\n\
        func TestAdds(t *testing.T) { if N() != 42 { t.Fail() } }\nfunc TestB(t *testing.T) { time.Sleep(6 * time.Second) }\n";
    let manifest = "[package]\nname = 'calc'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\n";
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let files = [
                ("src/lib.rs", "pub fn n() -> u8 { 41 + 1 }\n"),
                ("tests/all.rs", rust),
                ("Cargo.toml", manifest),
            ];
            only_the_failed_test_is_run_again("", &files);
        });
        let files = [
            ("calc.go", "package calc\nfunc N() int { return 41 + 1 }\n"),
            ("calc_test.go", go),
            ("go.mod", "module calc\ngo 1.19\n"),
        ];
        only_the_failed_test_is_run_again("", &files);
    });
}

#[test]
fn lines_and_calls_are_seen_through_sys_monitoring() {
    let newer = Path::new(env!("CARGO_MANIFEST_DIR")).join(".tools/python/bin").canonicalize().unwrap();
    let source = "def words(text):\n    yield from text.split()\n\n\ndef size(text):\n    if not text:\n        raise ValueError\n    return text == 'a b' or len(text)\n";
    let tests = "import sys, unittest, calc\n\nclass T(unittest.TestCase):\n    def test_all(self):\n        self.assertIsNone(sys.gettrace())\n        \
        self.assertEqual(list(calc.words('a b')), ['a', 'b'])\n        self.assertRaises(ValueError, calc.size, '')\n        self.assertTrue(calc.size('a b'))\n";
    let project = Project::with(&[("calc.py", source), ("test_calc.py", tests)]);
    let path = format!("{}:{}", newer.display(), std::env::var("PATH").unwrap());
    let verify =
        || Ran::of(project.command(&["verify", "HEAD~", "HEAD", "--format=json"]).env("PATH", &path));
    for (old, new, gate, words) in [
        ("text.split()", "text.split(' ')", "behaviour", "words("),
        ("not text", "not text or text == 'a'", "behaviour", "size('a')"),
        ("len(text)", "text.__len__()", "exercised", "calc.py:8"),
    ] {
        project.commit("Change", &[("calc.py", &source.replace(old, new))]);
        let proof = verify().exits(1).json();
        assert!(proof["toolchain"][0].as_str().unwrap().starts_with("Python 3.13"), "{proof:#}");
        let failed = proof["gates"].as_array().unwrap().iter().find(|it| it["status"] == "failed").unwrap();
        assert!(failed["name"] == gate && failed["detail"].as_str().unwrap().contains(words), "{proof:#}");
        project.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    }
    // An operand of one instruction, which starts its line and runs once.
    let pick = |name: &str| {
        format!("def pick(a, b):\n    c = b\n    return (\n        a or\n        {name}\n    )\n")
    };
    let test = "import unittest, pick\n\nclass P(unittest.TestCase):\n    def test_pick(self):\n        self.assertEqual(pick.pick(0, 1), 1)\n";
    project.commit("Pick", &[("pick.py", &pick("b")), ("test_pick.py", test)]);
    project.commit("Rename", &[("pick.py", &pick("c"))]);
    verify().exits(0);
}
