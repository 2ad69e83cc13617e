//! Watches a command through its environment, so that it works whatever the command is: `make test`
//! and `npm test` reach the same runners. The probes report in files, never on stdout.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::domain::text::quote;
use crate::languages::Stack;
use crate::languages::syntax::WatchedExpression;
use crate::sandbox::Step;

/// What to cover.
#[derive(Debug, Clone, Default, Serialize)]
pub struct LineSelection {
    /// Paths from the root of the checkout. Only these are traced, which keeps the run fast.
    pub files: BTreeSet<String>,
    /// Ids of tests whose lines must not count. A runner may skip them to that end. One with a `…` stands
    /// for all that start alike.
    pub without: BTreeSet<String>,
    pub expressions: Vec<WatchedExpression>,
    /// A function from one of these is a mock when it stands in for a global.
    pub test_files: BTreeSet<String>,
}

/// A part of the tests. A runner may run more, and runs any test that is not known to be left out.
#[derive(Debug, Clone, Default, Serialize)]
pub struct TestSelection {
    #[serde(skip)]
    pub wanted: BTreeSet<String>,
    pub skipped: BTreeSet<String>,
    /// Files of tests that need not be loaded, and the others.
    pub skipped_files: BTreeSet<String>,
    pub wanted_files: BTreeSet<String>,
}

impl TestSelection {
    pub fn inputs(&self) -> [(String, Vec<u8>); 2] {
        [("skip.json", serde_json::json!(self).to_string()), ("skip.txt", one_to_a_line(&self.skipped))]
            .map(|(name, content)| (format!("probe/{name}"), content.into()))
    }
}

/// For the probes that are shell scripts.
fn one_to_a_line(list: &BTreeSet<String>) -> String {
    list.iter().flat_map(|line| [line, "\n"]).collect()
}

const FILES: [(&str, &str); 2] =
    [("watch.sh", include_str!("watch.sh")), ("callgrind.sh", include_str!("callgrind.sh"))];

#[derive(Clone, Copy)]
pub enum ProbeMode<'a> {
    Tests(Option<&'a LineSelection>),
    Lines(&'a LineSelection),
    Harness,
    /// Samples an interpreter.
    Profile,
    /// Runs compiled programs under callgrind.
    Native,
}

pub fn attach(mut step: Step, watch: ProbeMode<'_>) -> Step {
    let mut add = |name: &str, content: &str| step.inputs.insert(format!("probe/{name}"), content.into());
    for (name, content) in Stack::all().flat_map(|stack| stack.tools().probes.concat()).chain(FILES) {
        add(name, content);
    }
    let (mode, lines) = match watch {
        ProbeMode::Tests(lines) => ("tests", lines),
        ProbeMode::Lines(lines) => ("lines", Some(lines)),
        ProbeMode::Harness => ("harness", None),
        ProbeMode::Profile => ("profile", None),
        ProbeMode::Native => ("native", None),
    };
    if let Some(lines) = lines {
        add("lines.json", &serde_json::json!(lines).to_string());
        for (name, list) in [("lines.txt", &lines.files), ("without.txt", &lines.without)] {
            add(name, &one_to_a_line(list));
        }
    }
    step.env.insert("ALMA_WATCH".into(), mode.into());
    step.command = format!("exec \"$ALMA_IN/probe/watch.sh\" {}", quote(&step.command));
    step
}
