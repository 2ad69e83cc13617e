//! `alma verify`, on a project in shell whose scores and test results are set by its files.

use serde_json::{Value, json};

use crate::support::Project;

/// A test for each line of `cases`: its name, then the command that must succeed.
const RUNNER: &str = r#"{ echo '<testsuite>'
while read -r name command; do
  if sh -c "$command"; then echo "<testcase name='$name'/>"; else echo "<testcase name='$name'><failure/></testcase>"; fi
done <tests/cases
echo '</testsuite>'; } >"$ALMA_OUT/report.xml""#;

const SIZE: &str = "benchmarks:\n- {name: size, run: 'echo $ALMA_SEED; cat lib/size', metric: output}\n";

fn project(config: &str, cases: &str) -> Project {
    Project::with(&[
        (".github/alma.yml", &format!("test: sh tests/run\n{config}")),
        ("tests/run", RUNNER),
        ("tests/cases", &format!("answers grep -q 42 lib/answer\n{cases}")),
        ("lib/answer", "42\n"),
        ("lib/size", "100\n"),
        ("lib/other", "100\n"),
    ])
}

#[track_caller]
fn verify(project: &Project, files: &[(&str, &str)], code: i32, flags: &[&str]) -> Value {
    project.commit("Change", files);
    let proof = project.json(code, &[&["verify", "HEAD~", "HEAD"], flags].concat());
    project.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    proof
}

#[track_caller]
fn assert_gate(proof: &Value, name: &str, status: &str, words: &str) {
    let gate = proof["gates"].as_array().unwrap().iter().find(|gate| gate["name"] == name);
    let fits = |gate: &Value| gate["status"] == status && gate["detail"].as_str().unwrap().contains(words);
    assert!(gate.is_some_and(fits), "{proof:#}");
}

#[test]
fn a_deterministic_score_is_read_in_either_direction_on_few_runs() {
    let project = project(SIZE, "");
    let smaller = verify(&project, &[("lib/size", "80\n")], 0, &[]);
    let row = &smaller["metrics"][0];
    assert_eq!(smaller["verdict"], "improved");
    assert_eq!(
        [&row["before"], &row["after"], &row["change"], &row["samples"]],
        [&json!(100.0), &json!(80.0), &json!(-0.2), &json!(8)]
    );
    assert_eq!(row["label"], "size, as reported by the benchmark");
    assert!(smaller["cpu"].as_str().unwrap().contains("core"));
    assert_eq!(
        verify(&project, &[("lib/size", "{\"size\": 80, \"x\": 1}")], 1, &["--better", "higher"])["verdict"],
        "regressed"
    );
    assert_eq!(verify(&project, &[("lib/size", "99\n")], 0, &[])["verdict"], "unchanged");
    assert_gate(&verify(&project, &[("lib/size", "NaN\n")], 1, &[]), "output", "failed", "neither a number");
}

#[test]
fn instructions_are_counted_across_processes() {
    let project = project("", "");
    let bench = "sh -c 'i=0; while [ $i -lt $0 ]; do i=$((i + 1)); done' $(cat lib/size)0";
    let proof = verify(&project, &[("lib/size", "50\n")], 0, &["--bench", bench, "--metric", "instructions"]);
    assert_eq!(proof["verdict"], "improved");
    assert!((-0.5..-0.35).contains(&proof["metrics"][0]["change"].as_f64().unwrap()), "{proof:#}");
    assert!(proof["metrics"][1]["before"].as_f64().unwrap() < 20e6, "valgrind's memory was measured");
}

#[test]
fn the_other_benchmarks_guard_the_goal() {
    let project = project(&format!("{SIZE}- {{name: other, run: cat lib/other, metric: output}}\n"), "");
    let proof = verify(&project, &[("lib/size", "50\n"), ("lib/other", "110\n")], 1, &[]);
    assert_gate(&proof, "guards", "failed", "`other` is 10% worse");
    let proof = verify(&project, &[("lib/size", "104\n"), ("lib/other", "50\n")], 0, &["--goal", "other"]);
    assert_eq!([&proof["verdict"], &proof["flags"]], [&json!("improved"), &json!(["--goal", "other"])]);
    project.alma(&["verify", "HEAD", "HEAD", "--goal", "sise"]).exits(2).says("did you mean `size`?");
}

#[test]
fn unstable_output_skips_its_gate() {
    let flags = ["--bench", "date +%N; cat lib/size", "--metric", "output"];
    let proof = verify(&project("", ""), &[("lib/size", "50\n")], 0, &flags);
    assert_gate(&proof, "output", "skipped", "unstable");
    assert_eq!(proof["verdict"], "improved");
}

#[test]
fn a_copy_made_by_setup_is_made_again_for_the_change() {
    let project = project("setup: cp -R lib $HOME/installed\n", "");
    let measure = |bench: &str| {
        project.commit("Change", &[("lib/size", "50\n")]);
        let ran = project.alma(&["verify", "HEAD~", "HEAD", "--metric=output", "--bench", bench]).exits(0);
        project.git(&["reset", "--quiet", "--hard", "HEAD~"]);
        ran.says("100 → 50").stderr.contains("afresh")
    };
    assert!(measure("expr $(cat $HOME/installed/size)"));
    assert!(!measure("expr $(cat lib/size) + 0"), "setup was repeated without need");
}

#[test]
fn tests_that_fail_on_the_base_are_set_aside_and_named() {
    let steady: String = (0..8).map(|number| format!("steady{number} true\n")).collect();
    let project = project("", &format!("{steady}red false\n"));
    let proof = verify(&project, &[("lib/size", "50\n")], 0, &[]);
    assert_gate(&proof, "tests", "passed", "the same 9 tests pass");
    assert_eq!([&proof["verdict"], &proof["set_aside"]], [&json!("unchanged"), &json!(["red"])]);
    assert_gate(&verify(&project, &[("lib/answer", "41\n")], 1, &[]), "tests", "failed", "answers");
}

#[test]
fn a_test_that_flakes_only_later_is_not_held_against_the_change() {
    let counter = tempfile::NamedTempFile::new().unwrap();
    // Outside the sandbox a test can count its runs: this one fails from the third on.
    let fickle = format!("fickle echo >>{0}; test $(wc -l <{0}) -lt 3\n", counter.path().display());
    let project = project("proof: {max_set_aside: 50%}\n", &fickle);
    let proof = verify(&project, &[("lib/size", "50\n")], 0, &["--no-sandbox"]);
    assert_eq!(proof["set_aside"], json!(["fickle"]));
    assert_gate(&proof, "tests", "passed", "the same 1 test passes");
}

#[test]
fn too_many_tests_set_aside_is_said() {
    let proof = verify(&project("", "red false\n"), &[("lib/size", "50\n")], 0, &[]);
    assert_gate(&proof, "tests", "warned", "1 of 2 tests fail or flake on the base, which is more than 20%");
}

#[test]
fn a_base_that_cannot_be_tested_is_an_error_with_its_fix() {
    let project = project("limits: {seconds: 2}\n", "");
    let fails =
        |code, flags: &[&str]| project.alma(&[&["verify", "HEAD", "HEAD"], flags].concat()).exits(code);
    fails(3, &["--setup", "echo no such package; exit 7"])
        .says("setup exited with 7")
        .says("no such package")
        .says("--setup");
    fails(3, &["--build", "false"]).says("the build exited with 1");
    fails(3, &["--test", "true"]).says("no tests ran").says("JUnit");
    fails(3, &["--test", "sleep 30"]).says("ran past the limit of 2 s").says("limits.seconds");
    fails(3, &["--bench", "exit 4"]).says("benchmark `bench` exited with 4");
    fails(2, &["--metric", "cpu"]).says("add --bench");
    project.alma(&["verify", "HEAD", "nowhere"]).exits(2).says("`nowhere` is not a commit");
}

#[test]
fn a_change_that_does_not_build_is_rejected_with_the_log() {
    let proof = verify(
        &project("build: cat lib/size >&2; grep -q 100 lib/size\n", ""),
        &[("lib/size", "oops\n")],
        1,
        &[],
    );
    assert_gate(&proof, "build", "failed", "the build exited with 1");
    assert_gate(&proof, "tests", "skipped", "not run");
    assert_eq!(proof["log"], "oops");
}

#[test]
fn a_repository_adds_gates_that_block_or_weigh() {
    let project = project(
        "gates:\n- {name: must, run: grep -q 100 lib/size}\n- {name: heavy, run: grep -q 1 lib/other, weight: 3}\n\
         - {name: light, run: grep -q 0 lib/other, weight: 1}\n",
        "",
    );
    assert_gate(&verify(&project, &[("lib/size", "5\n")], 1, &[]), "must", "failed", "exited with 1");
    let proof = verify(&project, &[("lib/other", "1\n")], 0, &[]);
    assert_gate(&proof, "light", "warned", "exited with 1");
    assert_gate(&proof, "weighted", "passed", "score 75%");
    assert_gate(&verify(&project, &[("lib/other", "0\n")], 1, &[]), "weighted", "failed", "score 25%");
}

#[test]
fn a_patch_keeps_to_its_benchmark_s_scope() {
    let project =
        project("benchmarks:\n- {name: size, run: cat lib/size, metric: output, scope: [lib/size]}\n", "");
    let files = [("lib/size", "50\n"), ("lib/other", "1\n")];
    assert_gate(&verify(&project, &files, 1, &[]), "scope", "failed", "lib/other is outside");
    let advised = verify(&project, &files, 0, &["--advisory"]);
    assert_gate(&advised, "scope", "warned", "lib/other is outside");
    assert_eq!(advised["verdict"], "improved");
}

#[test]
fn a_budget_too_short_for_a_verdict_gives_none() {
    let proof = verify(
        &project(&format!("{SIZE}budget: {{minutes: 0.00001}}\n"), ""),
        &[("lib/size", "50\n")],
        0,
        &[],
    );
    assert_eq!(proof["verdict"], "inconclusive");
    assert!(proof["notes"].to_string().contains("time ran out"), "{proof:#}");
}

fn python(files: &[(&str, &str)]) -> Project {
    let test = "import calc\n\n\ndef test_total():\n    assert calc.total(3) == 3\n";
    Project::with(
        &[&[(".github/alma.yml", "setup: ''\ntest: pytest test_calc.py\n"), ("test_calc.py", test)], files]
            .concat(),
    )
}

#[test]
fn a_harness_that_runs_for_a_fixed_time_is_read_from_its_report() {
    // The harness's timer counts the work done, so the report is the same on any machine.
    let bench = "import calc\nimport pytest\n\n@pytest.mark.benchmark(timer=lambda: calc.steps / 1000)\n\
        def test_total(benchmark):\n    benchmark.pedantic(calc.total, (100,), rounds=2)\n";
    let calc =
        |steps| format!("steps = 0\n\ndef total(n):\n    global steps\n    steps += {steps}\n    return n\n");
    let project = python(&[("calc.py", &calc("n")), ("bench_calc.py", bench)]);
    let proof = verify(&project, &[("calc.py", &calc("n // 4"))], 0, &["--bench", "pytest bench_calc.py"]);
    let row = &proof["metrics"][0];
    assert_eq!(
        [&proof["verdict"], &row["label"]],
        ["improved", "bench-calc, time as reported by the harness"]
    );
    assert!(
        (row["before"].as_f64().unwrap() - 0.1).abs() + (row["change"].as_f64().unwrap() + 0.75).abs() < 1e-6,
        "{row}"
    );
    assert_gate(&proof, "output", "skipped", "prints timings");
    assert!(proof["toolchain"][0].as_str().unwrap().starts_with("Python 3."));
}

#[test]
fn only_what_computes_on_one_thread_is_timed_on_a_shared_core() {
    // Long enough for many looks at its threads, in any awk.
    let spin = |millions: u32| format!("awk 'BEGIN {{ for (i = 0; i < {millions}000000; i++) sum += i }}'");
    let project = project("benchmarks:\n- {name: work, run: sh bench/run}\n", "");
    project.commit("Work", &[("bench/run", ". lib/work"), ("lib/work", &spin(9))]);
    let row = |work: String| {
        project.commit("Change", &[("lib/work", &work)]);
        let proof = project.alma(&["verify", "HEAD~", "HEAD", "--format=json"]).json();
        project.git(&["reset", "--quiet", "--hard", "HEAD~"]);
        proof["metrics"][0].clone()
    };
    // One stall of the machine in the first pair is taken for waiting.
    let shared = (0..3).map(|_| row(spin(3))).find(|row| row["label"] == "work, time on a shared core");
    assert_eq!(shared.unwrap()["verdict"], "improved");
    assert_eq!(row(format!("{0} & {0}; wait", spin(1)))["label"], "work, time");
    assert_eq!(row("sleep 0.05".into())["label"], "work, time");
}

#[test]
fn a_change_to_comments_is_not_timed() {
    let project = python(&[("calc.py", "def total(n):\n    return n\n")]);
    let files = [("calc.py", "def total(n):  # The sum.\n    return n\n")];
    let proof = verify(&project, &files, 0, &["--bench", "python3 calc.py"]);
    assert_eq!(proof["verdict"], "unchanged");
    assert!(proof["notes"].to_string().contains("only comments and layout changed"), "{proof:#}");
    assert!(proof["metrics"].as_array().unwrap().iter().all(|row| row["unit"] != "s"), "{proof:#}");
}

#[test]
fn the_repository_s_linter_is_a_gate() {
    let project =
        python(&[("calc.py", "def total(n):\n    return n\n"), ("ruff.toml", "lint.select = ['F']\n")]);
    let proof = verify(&project, &[("calc.py", "import os\n\n\ndef total(n):\n    return n\n")], 1, &[]);
    assert_gate(&proof, "ruff", "failed", "passes on the base");
    assert!(proof["log"].as_str().unwrap().contains("F401"));
}

#[test]
fn coupling_falls_only_if_it_is_not_just_moved() {
    let calc = |imports| format!("import {imports}\n\n\ndef total(n):\n    return n\n");
    let project = python(&[("calc.py", &calc("a, b")), ("a.py", ""), ("b.py", "")]);
    let flags = ["--goal", "coupling:calc.py"];
    let proof = verify(&project, &[("calc.py", &calc("a"))], 0, &flags);
    assert_eq!([&proof["verdict"], &proof["metrics"][0]["after"]], [&json!("improved"), &json!(1.0)]);
    let proof = verify(&project, &[("calc.py", &calc("both")), ("both.py", "import a, b\n")], 0, &flags);
    assert_eq!(proof["verdict"], "inconclusive");
    assert!(proof["notes"].to_string().contains("both.py got worse"), "{proof:#}");
}

#[test]
fn source_that_is_not_utf8_fails_the_gates_that_read_it() {
    let latin = |rest: &str| [b"# coding: latin-1\n# caf\xe9\n", rest.as_bytes()].concat();
    let project =
        python(&[("calc.py", "def total(n):\n    return n\n"), ("kit/_parts.py", "def part():\n    pass\n")]);
    project.write("old.py", latin("def public():\n    pass\n"));
    project.write("kit/__init__.py", latin("from ._parts import part\n"));
    project.commit("Add", &[]);
    project.write("old.py", latin(""));
    let proof = verify(&project, &[], 1, &[]);
    for gate in ["sealed", "api", "audit"] {
        assert_gate(&proof, gate, "failed", "old.py cannot be checked");
    }
    let proof = verify(&project, &[("kit/_parts.py", "")], 1, &[]);
    assert_gate(&proof, "api", "failed", "kit/__init__.py cannot be checked");
}

#[test]
fn a_base_that_crashes_when_run_again_excuses_no_test() {
    let counter = tempfile::NamedTempFile::new().unwrap();
    // The first two runs are the base's, and the third is the change's.
    let test = format!("echo >>{0}; test $(wc -l <{0}) -lt 4 && sh tests/run", counter.path().display());
    let proof = verify(
        &project("", "steady true\n"),
        &[("lib/answer", "41\n")],
        1,
        &["--no-sandbox", "--test", &test],
    );
    assert_gate(&proof, "tests", "failed", "answers");
    assert_eq!(proof["set_aside"], json!([]));
}

/// The files of that name in the setups that alma keeps.
fn kept(project: &Project, name: &str) -> Vec<std::path::PathBuf> {
    let entries = walkdir::WalkDir::new(project.home()).into_iter().flatten();
    let files: Vec<_> = entries.filter(|entry| entry.file_name() == name).map(|it| it.into_path()).collect();
    assert!(!files.is_empty(), "no {name} is kept");
    files
}

#[test]
fn a_kept_setup_that_was_damaged_is_made_again() {
    let project = project("setup: date +%N >$HOME/stamp\n", "other grep -q 100 lib/other\n");
    let stamp = || {
        assert_gate(&verify(&project, &[], 0, &[]), "tests", "passed", "the same 2 tests pass");
        std::fs::read(&kept(&project, "stamp")[0]).unwrap()
    };
    let first = stamp();
    assert_eq!(stamp(), first, "a whole setup was not kept");
    std::fs::remove_file(&kept(&project, "answer")[0]).unwrap();
    assert_eq!(stamp(), first, "only the checkout was damaged");
    std::fs::write(&kept(&project, "other")[0], "").unwrap();
    std::fs::write(&kept(&project, "stamp")[0], "").unwrap();
    let again = stamp();
    assert!(again != first && !again.is_empty());
}

#[test]
fn a_change_that_is_set_up_afresh_is_not_compared_with_an_old_setup() {
    // Each setup installs a "release" of its own, which the benchmark reports.
    let size = "benchmarks:\n- {name: size, run: 'cat $HOME/release', metric: output}\n";
    let project = project(&format!("{size}setup: date +1%N >$HOME/release\n"), "");
    let on_base = |files: &[(&str, &str)]| {
        project.commit("Change", files);
        let proof = project.alma(&["verify", "HEAD~", "HEAD", "--format=json"]).json();
        project.git(&["reset", "--quiet", "--hard", "HEAD~"]);
        proof["metrics"][0]["before"].as_f64().unwrap()
    };
    let old = on_base(&[]);
    assert_eq!(on_base(&[("README.md", "More.\n")]), old);
    assert_ne!(on_base(&[("requirements.txt", "# nothing\n")]), old);
}

#[test]
fn the_budget_ends_a_base_that_hangs() {
    let project = project("budget: {minutes: 0.05}\n", "");
    let hangs = |arguments: &[&str]| project.alma(arguments).exits(3).says("ran past the limit of 10 s");
    std::thread::scope(|scope| {
        scope.spawn(|| hangs(&["run", "--yes", "--build", "sleep 600"]));
        hangs(&["verify", "HEAD", "HEAD", "--test", "sleep 600"]).says("budget.minutes");
    });
}

#[test]
fn cargo_s_tests_are_found_wherever_it_builds_them() {
    let library = |n| {
        format!(
            "/// ```\n/// calc::n();\n/// ```\npub fn n() -> u8 {{ {n} }}\n#[test]\nfn one() {{ assert_eq!(n(), 1); }}\n"
        )
    };
    let project = Project::with(&[
        (".github/alma.yml", "env: {RUSTC_BOOTSTRAP: '1', CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT: 'true'}\n"),
        ("Cargo.toml", "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"),
        ("src/lib.rs", &library(1)),
        ("src/main.rs", "fn main() {}\n"),
    ]);
    let test = "cargo run && cargo test && test ! -d target/debug/deps";
    let proof =
        verify(&project, &[("src/lib.rs", &library(1).replace("{ 1 }", "{ 2 - 1 }"))], 0, &["--test", test]);
    assert_gate(&proof, "tests", "passed", "the same 2 tests pass");
}

#[test]
fn a_backslash_in_a_name_keeps_no_fix_out() {
    let source = "def total(n):\n    return n\n\n\ndef read():\n    return open(__file__).read()\n";
    let test = "import calc\n\n\ndef test_read():\n    assert calc.read()\n";
    let project = python(&[("calc.py", source), ("a\\b.py", source), ("test_calc.py", test)]);
    let outcome = project.json(0, &["run", "--yes"]);
    let branch = outcome["proposals"][0]["branch"].as_str().unwrap_or_else(|| panic!("{outcome:#}"));
    assert!(project.git(&["show", &format!("{branch}:calc.py")]).contains("with open"));
}

fn cases(rows: &str) -> String {
    format!(
        "import calc\nimport pytest\n\n\n@pytest.mark.parametrize('given, total', [{rows}])\n\
        def test_total(given, total):\n    assert calc.total(given) == total\n"
    )
}

const BUGGY: &str = "def total(items):\n    return sum(items[:2])\n";
const FIXED: &str =
    "def total(items):\n    if len(items) > 2:\n        return sum(items)\n    return sum(items[:2])\n";

#[test]
fn a_case_that_fails_on_the_base_shows_a_bug_fix_unless_the_goal_is_another() {
    let project = python(&[("calc.py", BUGGY), ("test_calc.py", &cases("([1], 1), ([1, 2], 3)"))]);
    // The new case takes the id of an old one, and renumbers the next.
    let files = [("calc.py", FIXED), ("test_calc.py", &cases("([0, 0, 1], 1), ([1], 1), ([1, 2], 3)"))];
    let proof = verify(&project, &files, 0, &[]);
    assert_eq!(proof["verdict"], "improved", "{proof:#}");
    assert_eq!(proof["fixed_tests"], json!(["test_calc.py::test_total[given0-1]"]));
    assert_eq!(
        [&proof["metrics"][0]["name"], &proof["metrics"][0]["before"]],
        [&json!("new tests that fail"), &json!(1.0)]
    );
    assert_gate(&proof, "tests", "passed", "the same 2 tests pass, with 1 new one; 1 test that failed");
    assert_gate(&proof, "exercised", "passed", "all 2 changed lines");
    assert_gate(&proof, "behaviour", "warned", "it changes behaviour, as it sets out to");
    let proof = verify(&project, &files, 1, &["--goal", "clarity:calc.py"]);
    assert!(proof["fixed_tests"].is_null(), "{proof:#}");
}

#[test]
fn a_test_that_is_edited_to_agree_shows_no_bug_fix() {
    let test =
        |total| format!("import calc\n\n\ndef test_total():\n    assert calc.total([1, 1, 1]) == {total}\n");
    let project = python(&[("calc.py", BUGGY), ("test_calc.py", &test(2))]);
    project.commit("Change", &[("calc.py", FIXED), ("test_calc.py", &test(3))]);
    project.alma(&["verify", "HEAD~", "HEAD", "--advisory"]).exits(0).says("verdict: no measurable gain");
}

#[test]
fn a_gain_in_findings_names_them() {
    let calc = |body| format!("def total(n):\n    {body}\n    return n\n");
    let project = python(&[("calc.py", &calc("open(__file__).read()"))]);
    project.commit("Change", &[("calc.py", &calc("n += 0"))]);
    project
        .alma(&["verify", "HEAD~", "HEAD"])
        .exits(0)
        .says("verdict: improved\nIt fixes python/")
        .says(" at calc.py:2.");
}

/// Changes each number in turn from 1N to 2N, and expects `exercised` to pass only for those in `run`.
fn assert_run(project: &Project, path: &str, run: &[u8], not_run: &[u8]) {
    let source = project.read(path);
    let change = |numbers: &[u8]| {
        let changed =
            numbers.iter().fold(source.clone(), |it, n| it.replace(&format!("1{n}"), &format!("2{n}")));
        verify(project, &[(path, &changed)], 0, &["--advisory"])
    };
    assert_gate(&change(run), "exercised", "passed", &format!("all {} changed lines", run.len()));
    // Each is a hunk of its own, on the line after twice its number.
    let proof = change(not_run);
    for number in not_run {
        assert_gate(&proof, "exercised", "warned", &format!("the change at {path}:{}", 2 * number + 1));
    }
}

#[test]
fn a_python_line_is_not_run_past_a_short_circuit_or_into_a_mock() {
    let lines = ["a = n or 11", "os.getenv('A', 12)", "os.umask(13)", "b = n and 14", "os.path.exists('15')"];
    let calc = format!(
        "import os\ndef total(n):\n{}    return n\n",
        lines.map(|it| format!("    {it}\n    pass\n")).concat()
    );
    let test = "import calc, os\nfrom unittest import mock\n\n\ndef test_total(monkeypatch):\n    \
        monkeypatch.setattr(os, 'umask', lambda mask: 0)\n    with mock.patch('os.getenv'):\n        assert calc.total(3) == 3\n";
    assert_run(&python(&[("calc.py", &calc), ("test_calc.py", test)]), "calc.py", &[4, 5], &[1, 2, 3]);
}

#[test]
fn a_javascript_line_is_not_run_past_a_short_circuit_or_into_a_mock() {
    let lines = ["n || 11", "os.getPriority(12)", "btoa(13)", "n && 14", "Math.abs(15)"];
    let calc = format!(
        "const os = require('os');\nexports.total = (n) => {{\n{}  return n;\n}};\n",
        lines.map(|it| format!("  {it};\n  n++;\n")).concat()
    );
    let test = "require('node:test')('total', (t) => {\n  t.mock.method(require('os'), 'getPriority', () => 0);\n  \
        globalThis.btoa = () => '';\n  require('./calc.js').total(3);\n});\n";
    let project = Project::with(&[
        (".github/alma.yml", "test: node --test\n"),
        ("calc.js", &calc),
        ("calc.test.js", test),
    ]);
    assert_run(&project, "calc.js", &[4, 5], &[1, 2, 3]);
}
