//! The results of Rust's test harness.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::domain::text;
use crate::languages::formats::results::{TestRun, TestStatus, reports};
use crate::sandbox::StepOutput;

static DOCTEST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^test ((\S+ - .*?) ?\(line (\d+)\)).* \.\.\. (ok|FAILED|ignored)")
        .expect("a valid pattern")
});

pub fn read(finished: &StepOutput, run: &mut TestRun) {
    let printed = text::output(&finished.stdout);
    let failure = |name: &str| {
        let rest = printed.split_once(&format!("---- {name} stdout ----\n")).map_or("", |(_, rest)| rest);
        ["\n---- ", "\nfailures:", "\nnote: run with"]
            .iter()
            .fold(rest, |rest, end| rest.split(end).next().unwrap_or(rest))
    };
    for (path, log) in reports(finished, "tests/", ".libtest") {
        let target = finished.reports.get(&format!("{path}.target")).map(|name| text::output(name));
        let target = target.unwrap_or_default();
        // A line is a result, perhaps a reason that may hold spaces, and the name.
        for (result, name) in
            log.lines().filter_map(|line| Some((line.split([' ', ':']).next()?, line.rsplit_once(' ')?.1)))
        {
            if let Some(status) = status(result) {
                let message = if status == TestStatus::Failed { failure(name) } else { "" };
                run.record(&format!("{}::{name}", target.trim()), status, message);
            }
        }
    }
    // rustdoc has no log. It names an example by its line, which a patch moves, so they are counted instead.
    let mut examples = BTreeMap::<&str, BTreeMap<u32, Vec<(&str, &str)>>>::new();
    for (_, [name, item, line, result]) in DOCTEST.captures_iter(&printed).map(|found| found.extract()) {
        examples.entry(item).or_default().entry(line.parse().unwrap_or(0)).or_default().push((name, result));
    }
    for (item, by_line) in examples {
        for (index, results) in by_line.into_values().enumerate() {
            for (name, status) in
                results.into_iter().filter_map(|(name, result)| Some((name, status(result)?)))
            {
                let message = if status == TestStatus::Failed { failure(name) } else { "" };
                run.record(&format!("{item} (example {})", index + 1), status, message);
            }
        }
    }
}

fn status(word: &str) -> Option<TestStatus> {
    match word {
        "ok" => Some(TestStatus::Passed),
        "failed" | "FAILED" => Some(TestStatus::Failed),
        "ignored" => Some(TestStatus::Skipped),
        _ => None,
    }
}
