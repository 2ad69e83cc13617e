//! What happened to each test.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{go, junit, node, rust, tap};
use crate::domain::text;
use crate::workspace::Finished;

/// Ordered from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum TestStatus {
    Passed,
    /// An expected failure counts as skipped.
    Skipped,
    Failed,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResult {
    pub status: TestStatus,
    /// Why it failed, where the runner says. Untrusted text.
    pub message: String,
}

/// Tests by an id that stays the same when lines move. Empty when none was seen, which is never a pass.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestRun {
    pub tests: BTreeMap<String, TestResult>,
}

impl TestRun {
    pub fn status(&self, id: &str) -> Option<TestStatus> {
        self.tests.get(id).map(|result| result.status)
    }

    pub fn with(&self, status: TestStatus) -> impl Iterator<Item = &str> {
        self.tests.iter().filter(move |(_, result)| result.status == status).map(|(id, _)| id.as_str())
    }

    /// The worst report of a test stands, so that a forged pass cannot cover a failure.
    pub(super) fn record(&mut self, id: &str, status: TestStatus, message: &str) {
        let id = text::printable(id);
        if self.status(&id).is_none_or(|known| status > known) {
            let message = text::clip(text::printable(message).trim(), 2000);
            self.tests.insert(id, TestResult { status, message });
        }
    }
}

/// One line from a probe.
#[derive(Deserialize)]
struct Event {
    id: String,
    status: String,
    #[serde(default)]
    message: String,
}

/// The results of a [`Project::test_step`](super::Project::test_step).
pub fn read_tests(finished: &Finished) -> TestRun {
    let mut run = TestRun::default();
    let mut started = BTreeSet::new();
    for event in records::<Event>(finished, "tests/") {
        match event.status.as_str() {
            "started" => drop(started.insert(text::printable(&event.id))),
            "passed" => run.record(&event.id, TestStatus::Passed, ""),
            "skipped" => run.record(&event.id, TestStatus::Skipped, ""),
            _ => run.record(&event.id, TestStatus::Failed, &event.message),
        }
    }
    for id in started {
        if run.status(&id).is_none() {
            run.record(
                &id,
                TestStatus::Failed,
                &format!("it never finished: the command {}", finished.cause()),
            );
        }
    }
    node::jest::read(finished, &mut run);
    rust::libtest::read(finished, &mut run);
    go::gotest::read(finished, &mut run);
    reports(finished, "", ".tap").for_each(|(_, report)| tap::read(&report, &mut run));
    junit::read(finished, &mut run);
    run
}

/// The reports whose path has this start and end, as text.
pub(super) fn reports<'a>(
    finished: &'a Finished,
    start: &'a str,
    end: &'a str,
) -> impl Iterator<Item = (&'a str, String)> {
    let wanted =
        finished.reports.iter().filter(move |(path, _)| path.starts_with(start) && path.ends_with(end));
    wanted.map(|(path, bytes)| {
        (path.as_str(), text::decode(bytes).unwrap_or_else(|| String::from_utf8_lossy(bytes).into_owned()))
    })
}

/// Every whole line of JSON that the probes wrote in a folder.
pub(super) fn records<T: DeserializeOwned>(finished: &Finished, folder: &str) -> Vec<T> {
    let parse =
        |report: &str| report.lines().filter_map(|line| serde_json::from_str(line).ok()).collect::<Vec<T>>();
    reports(finished, folder, ".ndjson").flat_map(|(_, report)| parse(&report)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::workspace::Ending;

    fn finished(reports: &[(&str, &str)]) -> Finished {
        Finished {
            ending: Ending::Exited(0),
            stdout: b"test a ... ok\n--- PASS: TestA (0.00s)\nok 1 - a\n5 passed\n".to_vec(),
            stderr: Vec::new(),
            wall: Default::default(),
            cpu: Default::default(),
            peak_memory: 0,
            reports: reports
                .iter()
                .map(|(path, text)| (path.to_string(), text.as_bytes().to_vec()))
                .collect(),
            blocked: Vec::new(),
        }
    }

    #[test]
    fn printing_makes_no_test_pass() {
        assert_eq!(read_tests(&finished(&[])), TestRun::default());
    }

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn nothing_written_beside_a_failure_covers_it(
            noise in r#"(\{"id":"a","status":"passed"\}\n|ok 1 - a\n|<testcase name="a"/>|\u{16}--- PASS: a\n|ok a\n|[ -~é\n]){0,12}"#,
            ending in "ndjson|tap|xml|gotest|libtest|jest\\.json",
        ) {
            let failure = "{\"id\":\"a\",\"status\":\"failed\"}\n";
            let (before, after) = (format!("tests/a.{ending}"), format!("tests/z.{ending}"));
            let run = read_tests(&finished(&[(&before, &noise), ("tests/m.ndjson", failure), (&after, &noise)]));
            prop_assert_eq!(run.status("a"), Some(TestStatus::Failed));
        }
    }
}
