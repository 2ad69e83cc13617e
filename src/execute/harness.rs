//! Benchmark harnesses that run for a fixed time, so that only their reports tell how fast the code is.

use std::collections::BTreeMap;

use crate::languages::Stack;
use crate::sandbox::StepOutput;

/// Seconds for one iteration of each case of a [`Project::harness_step`](crate::project::Project::harness_step).
/// Empty when the command ran no harness that alma knows.
pub fn read_harness(finished: &StepOutput) -> BTreeMap<String, f64> {
    let mut cases = BTreeMap::new();
    let reported = Stack::all().flat_map(|stack| stack.toolchain().read_harness(finished));
    for (name, seconds) in reported.filter(|(_, seconds)| seconds.is_finite() && *seconds > 0.0) {
        // The slowest report of a case stands, so that printing a better one gains nothing.
        let known = cases.entry(name).or_insert(seconds);
        *known = seconds.max(*known);
    }
    cases
}
