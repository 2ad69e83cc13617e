//! JUnit XML, from any runner that writes it.

use std::collections::BTreeSet;

use roxmltree::{Document, Node};

use super::results::{TestRun, TestStatus, reports};
use crate::workspace::Finished;

/// Adds the cases that no probe has already reported.
pub fn read(finished: &Finished, run: &mut TestRun) {
    let probed: BTreeSet<String> = run.tests.keys().flat_map(|id| endings(id)).collect();
    for (_, xml) in reports(finished, "", ".xml") {
        let Ok(document) = Document::parse(xml.trim_start()) else { continue };
        for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
            let Some(name) = case.attribute("name").filter(|name| !probed.contains(name.trim())) else {
                continue;
            };
            let suite = || case.parent().and_then(|suite| suite.attribute("name"));
            let group = case.attribute("classname").filter(|class| !class.is_empty()).or_else(suite);
            let (status, message) = outcome(case);
            run.record(&group.map_or(name.to_owned(), |group| format!("{group}::{name}")), status, message);
        }
    }
}

/// The names under which a runner's own JUnit report may list a test that a probe saw.
fn endings(id: &str) -> Vec<String> {
    let after =
        |separator: &'static str| id.match_indices(separator).map(move |(at, _)| &id[at + separator.len()..]);
    let endings = after("::").chain(after(" > ")).chain(id.rsplit('.').next());
    endings.flat_map(|ending| [ending.to_owned(), ending.replace(" > ", " ")]).collect()
}

fn outcome<'a>(case: Node<'a, '_>) -> (TestStatus, &'a str) {
    let child = |names: &[&str]| case.children().find(|child| names.contains(&child.tag_name().name()));
    if let Some(failure) = child(&["failure", "error"]) {
        let message = failure.attribute("message").filter(|message| !message.is_empty());
        return (TestStatus::Failed, message.or(failure.text()).unwrap_or_default());
    }
    match case.attribute("status").map(str::to_ascii_lowercase).as_deref() {
        Some("fail" | "failed") => (TestStatus::Failed, ""),
        Some("notrun" | "disabled" | "skipped") => (TestStatus::Skipped, ""),
        _ if child(&["skipped"]).is_some() => (TestStatus::Skipped, ""),
        _ => (TestStatus::Passed, ""),
    }
}
