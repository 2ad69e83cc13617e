//! Benchmark harnesses that run for a fixed time, so that only their reports tell how fast the code is.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::domain::path::join;
use crate::languages::formats::results::reports;
use crate::sandbox::Finished;

/// Seconds for one iteration of each case of a [`Project::harness_step`](crate::project::Project::harness_step).
/// Empty when the command ran no harness that alma knows: pytest-benchmark, criterion or `go test -bench`.
pub fn read_harness(finished: &Finished) -> BTreeMap<String, f64> {
    let mut cases = BTreeMap::new();
    // The slowest report of a case stands, so that printing a better one gains nothing.
    let mut add = |name: &str, seconds: Option<f64>| {
        if let Some(seconds) = seconds.filter(|seconds| seconds.is_finite() && *seconds > 0.0) {
            let known = cases.entry(name.to_owned()).or_insert(seconds);
            *known = seconds.max(*known);
        }
    };
    let json = |text: &str| serde_json::from_str::<Value>(text).unwrap_or_default();
    for (_, report) in reports(finished, "harness/", ".pytest.json") {
        for case in json(&report)["benchmarks"].as_array().into_iter().flatten() {
            add(case["fullname"].as_str().unwrap_or_default(), case["stats"]["median"].as_f64());
        }
    }
    for (path, report) in reports(finished, "harness/criterion/", "/new/estimates.json") {
        let name = path.trim_start_matches("harness/criterion/").trim_end_matches("/new/estimates.json");
        add(name, json(&report)["median"]["point_estimate"].as_f64().map(|nanoseconds| nanoseconds / 1e9));
    }
    for (_, log) in reports(finished, "harness/", ".gobench") {
        let (folder, log) = log.split_once('\n').unwrap_or_default();
        let mut name = "";
        for words in log.lines().map(|line| line.split_whitespace().collect::<Vec<_>>()) {
            // What a benchmark prints comes between its name and its figures.
            name = words.first().filter(|word| word.starts_with("Benchmark")).map_or(name, |word| word);
            if let Some(pair) = words.windows(2).find(|pair| pair[1] == "ns/op") {
                add(&join(folder, name), pair[0].parse::<f64>().ok().map(|nanoseconds| nanoseconds / 1e9));
            }
        }
    }
    cases
}
