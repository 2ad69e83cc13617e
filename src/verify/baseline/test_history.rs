//! What the tests did in each run on the base.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use crate::config::Config;
use crate::domain::{Problem, text};
use crate::execute::{RunResult, StepFailure, TestRun, TestStatus};
use crate::languages::formats::causes::{absent_service, lacks_address};
use crate::sandbox::Termination;

/// After the second, a run is made only when a test fails on a change.
pub(super) const MAX_RUNS: usize = 6;

/// More failures than this at once are no flake.
pub const MAX_FLAKES: usize = 5;

/// The runs of the tests on the base so far.
#[derive(Clone, Default)]
pub struct TestHistory(pub(super) Vec<Arc<RunResult>>);

impl TestHistory {
    /// The tests that had this status in any run.
    pub fn ever(&self, status: TestStatus) -> BTreeSet<&str> {
        self.0.iter().flat_map(|run| run.tests.with(status)).collect()
    }

    pub fn trusted(&self) -> BTreeSet<String> {
        let always = |id: &&str| self.0.iter().all(|run| run.tests.status(id) == Some(TestStatus::Passed));
        self.ever(TestStatus::Passed).into_iter().filter(always).map(str::to_owned).collect()
    }

    /// Those that fail or flake, and so say nothing of a change.
    pub fn excluded(&self) -> Vec<String> {
        let (trusted, ran) =
            (self.trusted(), &self.ever(TestStatus::Passed) | &self.ever(TestStatus::Failed));
        ran.into_iter().filter(|id| !trusted.contains(*id)).map(str::to_owned).collect()
    }

    /// The excluded ones, less those that only want a service.
    pub fn unreliable(&self) -> Vec<String> {
        let absent = self.0.first().map(|run| run.tests.without_service()).unwrap_or_default();
        self.excluded().into_iter().filter(|id| !absent.contains_key(id.as_str())).collect()
    }

    /// What is skipped or wants a service, as clauses.
    pub fn left_out(&self) -> Vec<String> {
        self.0.first().map(|run| run.tests.left_out()).unwrap_or_default()
    }

    /// How many tests have both passed and failed. One run cannot tell.
    pub fn flaky(&self) -> Option<usize> {
        (self.0.len() > 1).then(|| (&self.ever(TestStatus::Passed) & &self.ever(TestStatus::Failed)).len())
    }

    pub fn knows(&self, id: &str) -> bool {
        self.0.iter().any(|run| run.tests.status(id).is_some())
    }

    pub(super) fn is_recalled(&self) -> bool {
        self.0.iter().any(|run| run.is_recalled)
    }

    pub fn always_succeeded(&self) -> bool {
        self.0.iter().all(|run| run.finished.succeeded())
    }

    /// Why the tests cannot support a proposal, if they cannot.
    pub fn unfit(&self, config: &Config) -> Option<Problem> {
        let (trusted, excluded) = (self.trusted().len(), self.unreliable());
        let (all, most) = (trusted + excluded.len(), config.proof.max_set_aside);
        if all == 0 {
            let problem =
                Problem::work("there is no test command, and alma proposes nothing without a passing test");
            return Some(problem.help("set `test` in .github/alma.yml, or pass --test"));
        }
        (!config.proof.tolerates(excluded.len(), trusted)).then(|| {
            Problem::work(format!(
                "{} of {all} tests fail or flake on the base, which is more than {most}: {}{}",
                excluded.len(),
                text::some_of(&excluded, 3),
                self.0.first().map(|run| most_often(&run.tests)).unwrap_or_default()
            ))
            .help(
                "add what they need to `setup` or `env`, or raise `proof.max_set_aside` in .github/alma.yml",
            )
        })
    }

    /// Whether a run crashed or was stopped. It says nothing of any test, even those that it reports.
    fn is_cut_short(&self, run: &RunResult) -> bool {
        let expected = self.0.iter().map(|earlier| earlier.tests.tests.len()).min().unwrap_or(0);
        !matches!(run.finished.ending, Termination::Exited(_))
            || run.tests.tests.len() < expected
            || run.tests.with(TestStatus::Passed).next().is_none()
    }

    pub(super) fn add(&mut self, run: Arc<RunResult>) {
        // The first run may be the one that crashed.
        self.0.retain(|earlier| {
            earlier.finished.succeeded() || earlier.tests.tests.len() >= run.tests.tests.len()
        });
        self.0.push(run);
    }

    /// Runs the base again while any of these tests is still trusted, to see whether they only flake.
    pub(super) fn retry(
        &mut self,
        suspects: &[String],
        mut run: impl FnMut() -> Result<Arc<RunResult>>,
    ) -> Result<()> {
        for _ in self.0.len()..MAX_RUNS {
            let trusted = self.trusted();
            if !suspects.iter().any(|id| trusted.contains(id)) {
                break;
            }
            let again = run()?;
            let lost = trusted.iter().filter(|id| again.tests.status(id) != Some(TestStatus::Passed)).count();
            if self.is_cut_short(&again) || lost > MAX_FLAKES || lost == trusted.len() {
                break;
            }
            self.add(again);
        }
        Ok(())
    }

    /// Runs the base once more, or twice if a run is not whole. Returns a last run that was not.
    pub(super) fn repeat(
        &mut self,
        mut run: impl FnMut() -> Result<Arc<RunResult>>,
    ) -> Result<Option<Arc<RunResult>>> {
        for is_last in [false, true] {
            let again = run()?;
            let lost =
                self.trusted().iter().filter(|id| again.tests.status(id) != Some(TestStatus::Passed)).count();
            // Many tests that fail at once point to a bad run more than to flakes.
            if !self.is_cut_short(&again) && (is_last || lost <= MAX_FLAKES) {
                self.add(again);
            } else if is_last || matches!(again.finished.ending, Termination::Exceeded { .. }) {
                return Ok(Some(again));
            }
            if self.0.len() > 1 {
                break;
            }
        }
        Ok(None)
    }
}

/// Why a run is of no use, if it is not.
pub(super) fn check(command: &str, RunResult { tests, finished, .. }: &RunResult) -> Result<(), Problem> {
    let ended = format!("`{}` {}", text::clip(command, 80), finished.cause());
    let (what, help) = if !matches!(finished.ending, Termination::Exited(_)) {
        (format!("the tests did not finish: {ended}"), "correct `test` in .github/alma.yml, or pass --test")
    } else if tests.tests.is_empty() {
        let help = if finished.succeeded() {
            "set `test` (or --test) to a command that runs them; a runner that alma does not know can write JUnit XML to $ALMA_OUT"
        } else {
            "fix the cause above, or set `test` (or --test) to a command that runs the tests without that step"
        };
        (format!("no tests ran: {ended} and reported none"), help)
    } else if tests.with(TestStatus::Passed).next().is_none() {
        let help = "add what the tests need to `setup` or `env`, or set `test`, in .github/alma.yml; they have no network";
        (format!("no test passes: {ended}{}", most_often(tests)), help)
    } else {
        return Ok(());
    };
    let said = format!("{what}\n{}", finished.tail(15));
    let service = absent_service(&said).filter(|_| !lacks_address(&said));
    let help = service.map_or(help.into(), |it| {
        format!("the tests need {it}: start it under `services` in .github/alma.yml")
    });
    Err(StepFailure::new(what, finished.clone(), &help).problem("on the base"))
}

pub(super) fn most_often(tests: &TestRun) -> String {
    tests
        .commonest(TestStatus::Failed)
        .map(|cause| format!("; the commonest error is: {cause}"))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::StepOutput;

    /// A test for each letter: it passes in lower case, and fails in upper case.
    fn run(letters: &str) -> Arc<RunResult> {
        let result = |letter: char| {
            let status = if letter.is_lowercase() { "passed" } else { "failed" };
            (letter.to_ascii_lowercase().to_string(), serde_json::json!({"status": status, "message": ""}))
        };
        let tests: serde_json::Map<_, _> = letters.chars().map(result).collect();
        let ending = Termination::Exited(i32::from(letters.contains(char::is_uppercase)));
        let finished = StepOutput { ending, ..StepOutput::default() };
        let tests = serde_json::from_value(serde_json::json!({ "tests": tests })).unwrap();
        Arc::new(RunResult { finished, tests, ..RunResult::default() })
    }

    fn history(runs: &[&str]) -> TestHistory {
        TestHistory(runs.iter().copied().map(run).collect())
    }

    /// The trusted tests after a retry for `a`, and how many runs it made.
    fn retried(first: &str, later: &[&str]) -> (String, usize) {
        let (mut history, mut made) = (history(&[first, first]), 0);
        let again = || {
            made += 1;
            Ok(run(later[(made - 1).min(later.len() - 1)]))
        };
        history.retry(&["a".to_owned()], again).unwrap();
        (history.trusted().into_iter().collect(), made)
    }

    #[test]
    fn only_a_test_that_always_passes_is_trusted() {
        let history = history(&["abCd", "aBC"]);
        assert_eq!(Vec::from_iter(history.trusted()), ["a"]);
        assert_eq!(history.excluded(), ["b", "c", "d"]);
        assert_eq!(history.flaky(), Some(1));
        assert!(history.knows("d") && !history.knows("e") && !history.always_succeeded());
    }

    #[test]
    fn a_base_with_too_few_trusted_tests_is_unfit() {
        let unfit = |runs| history(runs).unfit(&Config::default()).map(|problem| problem.message);
        assert_eq!(unfit(&["abcdE"]), None);
        assert!(unfit(&["abcDE"]).unwrap().starts_with("2 of 5 tests fail or flake"));
        assert!(unfit(&[]).unwrap().contains("no test command"));
    }

    #[test]
    fn retries_end_at_the_first_flake_or_at_the_limit() {
        assert_eq!(retried("abc", &["abc", "Abc"]), ("bc".into(), 2));
        assert_eq!(retried("abc", &["abc"]), ("abc".into(), MAX_RUNS - 2));
    }

    #[test]
    fn a_retry_that_crashes_excludes_no_test() {
        for crashed in ["", "A", "Ab", "bc", "ABC"] {
            assert_eq!(retried("abc", &[crashed]), ("abc".into(), 1), "{crashed}");
        }
        assert_eq!(retried("abcdefgh", &["ABCDEFgh"]).0, "abcdefgh");
        assert_eq!(retried("aB", &["Ab"]).0, "a");
    }

    #[test]
    fn a_crash_in_the_first_two_runs_excludes_no_test() {
        for runs in [["abc", "aB", "abc"], ["aB", "abc", "abc"], ["abc", "", "abc"], ["abc", "a", "aB"]] {
            let (mut history, mut later) = (history(&runs[..1]), runs[1..].iter());
            history.repeat(|| Ok(run(later.next().unwrap()))).unwrap();
            assert_eq!(String::from_iter(history.trusted()), "abc", "{runs:?}");
        }
    }

    #[test]
    fn one_run_in_which_most_tests_fail_excludes_none() {
        let (mut history, mut later) = (history(&["abcdefgh"]), ["aBCDEFGH", "abcdefgh"].into_iter());
        history.repeat(|| Ok(run(later.next().unwrap()))).unwrap();
        assert_eq!(String::from_iter(history.trusted()), "abcdefgh");
    }

    #[test]
    fn a_run_with_no_passing_test_is_an_error() {
        let error = |letters| check("t", &run(letters)).err().map(|problem| problem.message);
        assert!(
            error("").unwrap().contains("no tests ran") && error("A").unwrap().contains("no test passes")
        );
        assert_eq!(error("aB"), None);
    }
}
