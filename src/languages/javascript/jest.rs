//! The JSON report that Jest and Vitest both write.

use serde::Deserialize;

use crate::languages::formats::results::{TestRun, TestStatus, reports};
use crate::sandbox::StepOutput;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestReport {
    test_results: Vec<File>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    name: String,
    status: String,
    message: Option<String>,
    assertion_results: Vec<JestCase>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestCase {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    failure_messages: Option<Vec<String>>,
}

pub fn read(finished: &StepOutput, run: &mut TestRun) {
    let root = reports(finished, "root", "root")
        .map(|(_, root)| format!("{}/", root.trim_end()))
        .collect::<String>();
    let parsed = reports(finished, "tests/", ".jest.json")
        .filter_map(|(_, json)| serde_json::from_str::<JestReport>(&json).ok());
    for file in parsed.flat_map(|report| report.test_results) {
        let path = file.name.strip_prefix(&root).unwrap_or(&file.name);
        if file.status == "failed" && file.assertion_results.iter().all(|case| case.status != "failed") {
            run.record(&format!("{path}::(file)"), TestStatus::Failed, &file.message.unwrap_or_default());
        }
        for case in file.assertion_results {
            let titles: Vec<String> = case
                .ancestor_titles
                .into_iter()
                .filter(|title| !title.is_empty())
                .chain([case.title])
                .collect();
            let status = match case.status.as_str() {
                "passed" => TestStatus::Passed,
                "failed" => TestStatus::Failed,
                _ => TestStatus::Skipped,
            };
            let message = case.failure_messages.unwrap_or_default().concat();
            run.record(
                &format!("{path}::{}", titles.join(" > ")),
                status,
                message.split("\n    at ").next().unwrap_or_default(),
            );
        }
    }
}
