//! Which tests enter which functions.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::calls::Span;
use crate::domain::text;
use crate::languages::formats::results::reports;
use crate::sandbox::StepOutput;

/// Tests are known by their index. The first stands for whatever runs outside any test.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TestReach {
    /// With its seconds.
    tests: Vec<(String, f64)>,
    /// By file, the first and last line of each function that ran, and its tests. Lines 0 to 0 are the loading of
    /// the file, and 0 to 1 a loading that the probe could not watch.
    functions: BTreeMap<String, Vec<(u32, u32, BTreeSet<usize>)>>,
}

/// One line from a probe. Each process writes a report of its own.
#[derive(Deserialize)]
#[serde(untagged)]
enum ReachEvent {
    /// Gives a function its number, before it is first entered.
    Function {
        number: usize,
        path: String,
        first: u32,
        last: u32,
    },
    Start {
        test: String,
        at: f64,
    },
}

impl TestReach {
    pub(super) fn read(finished: &StepOutput) -> Self {
        let (mut tests, mut indices) = (vec![(String::new(), 0.0)], HashMap::from([(String::new(), 0)]));
        let (mut entered, mut places) = (Vec::<BTreeSet<usize>>::new(), BTreeMap::new());
        for (_, report) in reports(finished, "reach/", "") {
            let (mut numbered, mut current, mut since) = (HashMap::<usize, usize>::new(), 0, None);
            for line in report.lines() {
                if let Ok(number) = line.parse() {
                    numbered.get(&number).inspect(|&&function| _ = entered[function].insert(current));
                    continue;
                }
                match serde_json::from_str(line) {
                    Ok(ReachEvent::Function { number, path, first, last }) => {
                        numbered.insert(number, *places.entry((path, first, last)).or_insert(entered.len()));
                        entered.resize(places.len(), BTreeSet::new());
                    }
                    Ok(ReachEvent::Start { test, at }) => {
                        tests[current].1 += (at - since.replace(at).unwrap_or(at)).max(0.0);
                        let id = text::printable(&test);
                        current = *indices.entry(id.clone()).or_insert(tests.len());
                        tests.extend((current == tests.len()).then_some((id, 0.0)));
                    }
                    Err(_) => {}
                }
            }
        }
        let mut functions = BTreeMap::<_, Vec<_>>::new();
        for ((path, first, last), function) in places {
            functions.entry(path).or_default().push((first, last, std::mem::take(&mut entered[function])));
        }
        Self { tests, functions }
    }

    /// Of each test that the probe saw start.
    pub fn seconds(&self) -> HashMap<&str, f64> {
        self.tests.iter().skip(1).map(|it| (it.0.as_str(), it.1)).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.functions.is_empty() || self.tests.len() < 2
    }

    pub fn has_watched(&self, file: &str) -> bool {
        self.functions.get(file).into_iter().flatten().all(|it| (it.0, it.1) != (0, 1))
    }

    /// For each function with a line in the span, the tests that enter it, quickest first. An empty id stands
    /// for what runs outside any test.
    pub fn entering(&self, span: &Span) -> Vec<Vec<(&str, f64)>> {
        let functions = self.functions.get(&span.file).into_iter().flatten();
        functions.filter(|it| it.0 <= span.last && span.first <= it.1).map(|it| self.by_time(&it.2)).collect()
    }

    /// The quickest test of each function in some files, quickest first.
    pub fn cover(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<(&str, f64)> {
        let seconds = |test: &&usize| self.tests.get(**test).map_or(0.0, |it| it.1);
        let functions = self.functions.iter().filter(|(file, _)| is_wanted(file)).flat_map(|it| it.1);
        let quickest =
            functions.filter_map(|it| it.2.range(1..).min_by(|a, b| seconds(a).total_cmp(&seconds(b))));
        self.by_time(&quickest.copied().collect())
    }

    fn by_time(&self, tests: &BTreeSet<usize>) -> Vec<(&str, f64)> {
        let mut tests =
            Vec::from_iter(tests.iter().filter_map(|it| self.tests.get(*it)).map(|it| (it.0.as_str(), it.1)));
        tests.sort_by(|a, b| a.1.total_cmp(&b.1));
        tests
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::fuzz::mutated;

    const REPORT: &str = r#"{"number":7,"path":"a.py","first":0,"last":0}
7
{"test":"slow","at":1}
{"number":0,"path":"a.py","first":3,"last":5}
0
{"test":"quick","at":4}
0
{"number":1,"path":"a.py","first":8,"last":9}
1
{"test":"","at":5}"#;

    fn read(report: &str) -> TestReach {
        TestReach::read(&StepOutput {
            reports: [("reach/1".into(), report.into())].into(),
            ..StepOutput::default()
        })
    }

    fn lines(first: u32, last: u32) -> Span {
        Span { file: "a.py".into(), first, last }
    }

    #[test]
    fn a_function_has_its_tests_with_the_quickest_first() {
        let reach = read(REPORT);
        assert_eq!(reach.entering(&lines(5, 6)), [[("quick", 1.0), ("slow", 3.0)]]);
        assert_eq!(reach.entering(&lines(0, 0)), [[("", 0.0)]]);
        assert!(reach.entering(&lines(6, 7)).is_empty());
        assert_eq!(reach.cover(|_| true), [("quick", 1.0)]);
    }

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn fuzz_a_report_names_only_tests_that_started(report in mutated(&[REPORT], &["\n", "9", "-", "\"", "1e999"])) {
            let reach = read(&report);
            for (test, seconds) in reach.entering(&lines(0, u32::MAX)).concat().into_iter().chain(reach.cover(|_| true)) {
                prop_assert!(seconds >= 0.0 && (test.is_empty() || reach.seconds().contains_key(test)));
            }
        }
    }
}
