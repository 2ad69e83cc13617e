//! A finished run, with what its probes reported.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::coverage::{Coverage, read_coverage};
use super::harness::read_harness;
use super::profile::{HotFunction, read_profile};
use super::reach::TestReach;
use super::request::{Probe, RunRequest};
use super::test_results::read_tests;
use crate::git::Files;
use crate::languages::formats::results::TestRun;
use crate::sandbox::StepOutput;

/// Of each stream.
const MAX_KEPT_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, Default)]
pub struct RunResult {
    /// With no reports, and only the end of what it printed.
    pub finished: StepOutput,
    pub tests: TestRun,
    pub coverage: Coverage,
    pub reach: Arc<TestReach>,
    /// Seconds for one iteration of each case of a harness.
    pub cases: BTreeMap<String, f64>,
    pub hot: Vec<HotFunction>,
    /// It was made by an earlier run of alma.
    pub is_recalled: bool,
}

impl RunResult {
    /// `files` is the tree that it ran on.
    pub(super) fn read(mut finished: StepOutput, request: &RunRequest<'_>, files: &Files) -> Self {
        let mut ran = Self { tests: read_tests(&finished), ..Self::default() };
        match &request.probe {
            Some(Probe::Lines(lines)) => ran.coverage = read_coverage(&finished, files, lines),
            Some(Probe::Reach(_)) => ran.reach = Arc::new(TestReach::read(&finished)),
            Some(Probe::Harness) => ran.cases = read_harness(&finished),
            Some(Probe::Profile) => ran.hot = read_profile(&finished, files),
            None => {}
        }
        finished.reports.clear();
        for printed in [&mut finished.stdout, &mut finished.stderr] {
            *printed = printed.split_off(printed.len().saturating_sub(MAX_KEPT_BYTES));
        }
        Self { finished, ..ran }
    }
}
