//! Watches a command through its environment, so that it works whatever the command is: `make test`
//! and `npm test` reach the same runners. The probes report in files, never on stdout.

use super::LineSelection;
use crate::domain::text::quote;
use crate::sandbox::Step;

macro_rules! probes {
    ($($path:literal),+ $(,)?) => { [$(($path, include_str!($path))),+] };
}

const FILES: &[(&str, &str)] = &probes![
    "watch.sh",
    "callgrind.sh",
    "go/runner.sh",
    "rust/runner.sh",
    "node/inspect.cjs",
    "node/mocha.cjs",
    "node/node-test.mjs",
    "node/probe.cjs",
    "node/report.cjs",
    "python/alma_profile.py",
    "python/sitecustomize.py",
    "python/alma_probe.py",
    "python/alma_lines.py",
    "python/alma_pytest.py",
    "python/alma_unittest.py",
];

/// For a virtualenv: loads the probe even when the command sets its own `PYTHONPATH`, and does nothing in other steps.
const PYTHON_HOOK: &str = "import os, sys; probe = os.environ.get('ALMA_PROBE'); \
    probe and sys.version_info >= (3, 7) and (sys.path.append(probe + '/python'), __import__('alma_probe'))\n";

#[derive(Clone, Copy)]
pub enum Watch<'a> {
    Tests(Option<&'a LineSelection>),
    Lines(&'a LineSelection),
    Harness,
    /// Samples Python and Node.
    Profile,
    /// Runs what Cargo or Go starts under callgrind.
    Native,
}

pub fn attach(mut step: Step, watch: Watch<'_>) -> Step {
    let mut add = |name: &str, content: &str| step.inputs.insert(format!("probe/{name}"), content.into());
    for (name, content) in FILES {
        add(name, content);
    }
    add("python/alma.pth", PYTHON_HOOK);
    for name in ["python", "python3", "pytest"] {
        add(&format!("bin/{name}"), include_str!("python/shim.sh"));
    }
    add("node/bin/node", include_str!("node/shim.sh"));
    let (mode, lines) = match watch {
        Watch::Tests(lines) => ("tests", lines),
        Watch::Lines(lines) => ("lines", Some(lines)),
        Watch::Harness => ("harness", None),
        Watch::Profile => ("profile", None),
        Watch::Native => ("native", None),
    };
    if let Some(lines) = lines {
        add("lines.json", &serde_json::json!({ "files": lines.files, "without": lines.without }).to_string());
    }
    step.env.insert("ALMA_WATCH".into(), mode.into());
    step.command = format!("exec \"$ALMA_IN/probe/watch.sh\" {}", quote(&step.command));
    step
}
