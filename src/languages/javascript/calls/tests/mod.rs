//! The hooks and the recorder together, run by Node. The rest of the driver has its tests beside this file.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::instrument;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn fixture(name: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join("fixtures/calls").join(name)).unwrap()
}

/// What a script prints, and the calls that are recorded while lines of `index.js` are watched.
fn run(index: &str, script: &str, watch: Option<(u32, u32)>) -> (String, Vec<Value>) {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write("package.json", "{}");
    write("index.js", index);
    let mut start = String::new();
    if let Some((first, last)) = watch {
        let watch = json!([{ "file": "index.js", "first": first, "last": last }]);
        write("calls.json", &json!({ "files": ["index.js"], "watch": watch }).to_string());
        let recorder = json!(format!("{ROOT}/src/languages/javascript/calls/driver/record.cjs"));
        start = format!("require({recorder}).record('calls.json', '');");
    }
    write("test.js", &format!("{start}const lib = require('./index.js');\n{script}"));
    let mut node = Command::new("node");
    node.arg("test.js")
        .current_dir(&folder)
        .envs(["ALMA_REPO", "ALMA_OUT"].map(|name| (name, folder.path())));
    let output = node.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let files = fs::read_dir(folder.path().join("calls")).into_iter().flatten();
    let text: String = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let lines = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    (String::from_utf8(output.stdout).unwrap(), lines.filter_map(|line| line.get("call").cloned()).collect())
}

/// A call in short, with a recipe as its calls in braces.
fn written(call: &Value) -> String {
    let value = |value: &Value| match value["made"].as_array() {
        Some(calls) => format!("{{{}}}", calls.iter().map(written).collect::<Vec<_>>().join("; ")),
        None => value["int"].as_str().map_or_else(|| value.to_string(), str::to_owned),
    };
    let receiver = call.get("receiver").map(|it| format!("{} ", value(it))).unwrap_or_default();
    let args: Vec<String> = call["args"].as_array().unwrap().iter().map(value).collect();
    format!(
        "{receiver}{}({})",
        call["function"].as_str().unwrap().split_once(':').unwrap().1,
        args.join(", ")
    )
}

fn record(script: &str) -> Vec<Value> {
    run(&instrument("index.js", &fixture("library.cjs")).unwrap(), script, Some((5, 7))).1
}

#[test]
fn hooks_change_neither_results_nor_lines() {
    let plain = fixture("syntax.cjs");
    let expected = run(&plain, "", None).0;
    assert!(expected.contains("caught"), "{expected}");
    for source in [plain.replace('\n', "\r\n"), plain] {
        let hooked = instrument("index.js", &source).unwrap();
        assert!(hooked.matches("__alma.enter").count() > 25);
        assert_eq!(run(&hooked, "", None).0, expected);
        assert_eq!(run(&hooked, "", Some((1, 99))).0, expected);
    }
}

#[test]
fn only_code_that_runs_gets_hooks() {
    assert_eq!(instrument("a.d.ts", "export function f(): void;"), None);
    assert_eq!(instrument("a.py", "f(1)"), None);
    assert_eq!(instrument("a.js", "// Nothing.\n"), None);
}

#[test]
fn instances_and_closures_are_kept_as_the_calls_that_made_them() {
    let calls = record(
        "const stack = lib.Stack.of(1); stack.push(2); stack.top;
         new lib.Point(3).plus(new lib.Point(4));
         const [five, six] = [lib.adder(5), lib.adder(6)]; five(7);
         const { add, read } = lib.counter(); add(8); read();
         const [early, late] = [new lib.Stack(), new lib.Stack()];
         early.pushLater(9); early.top; late.pushLater(10).then(() => late.top);",
    );
    let calls: Vec<String> = calls.iter().map(written).collect();
    for expected in [
        "{Stack.of(1); Stack.push(2)} Stack.get top()",
        "{Stack(); Stack.start pushLater(9)} Stack.get top()",
        "{Stack(); Stack.pushLater(10)} Stack.get top()",
        "{Point(3)} Point.plus({Point(4)})",
        "{adder(5)} adder.()(7)",
        "{counter(); counter.add(8)} counter.read()",
    ] {
        assert!(calls.iter().any(|call| call == expected), "{expected} is not in {calls:#?}");
    }
}

#[test]
fn a_call_says_whether_it_reached_the_change_and_whether_users_may_make_it() {
    let calls =
        record("lib.next(1); lib.adder(2); lib.later(3); lib.onSocket(new (require('net').Socket)());");
    let seen: Vec<String> =
        calls.iter().map(|it| format!("{} {} {}", written(it), it["public"], it["entered"])).collect();
    for expected in [
        "next(1) true [0]",
        "helper(1) false [0]",
        "adder(2) true []",
        "later(3) true [0]",
        "helper(0) false [0]",
    ] {
        assert!(seen.iter().any(|call| call == expected), "{expected} is not in {seen:#?}");
    }
    assert!(!seen.iter().any(|call| call.starts_with("onSocket")), "{seen:#?}");
}

#[test]
fn a_hot_function_keeps_a_bounded_number_of_calls() {
    let calls = record("for (let n = 0; n < 20000; n++) { lib.next(n); lib.adder(n); }");
    let count = |name: &str| calls.iter().filter(|call| call["function"] == name).count();
    assert_eq!((count("index.js:next"), count("index.js:adder")), (300, 15));
}
