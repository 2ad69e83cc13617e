//! The goals whose metric is counted, and so needs one sample.

use anyhow::Result;

use super::mutation::Reach;
use super::options::spell_objective;
use super::stats::change;
use super::{CheckedTree, Verifier, VerifyOptions};
use crate::audit::{self, Source};
use crate::config::Better;
use crate::domain::{Dimension, Finding, Measurement, Objective, Severity, Verdict, text};

#[derive(Clone)]
pub struct Count {
    /// The goal's comes first.
    pub rows: Vec<Measurement>,
    pub verdict: Verdict,
    /// The share by which the goal got better.
    pub gain: f64,
    /// "findings: 3 to 1".
    pub summary: String,
    pub notes: Vec<String>,
}

impl Count {
    fn of(row: Measurement, better: Better) -> Self {
        let summary = match row.verdict {
            Verdict::Unchanged => format!("{} stayed at {}", row.label, row.before),
            _ => format!("{} went from {} to {}", row.label, row.before, row.after),
        };
        Self {
            verdict: row.verdict,
            gain: better.gain(row.change),
            summary,
            rows: vec![row],
            notes: Vec::new(),
        }
    }

    fn impossible(why: String) -> Self {
        Self { verdict: Verdict::Inconclusive, summary: why.clone(), notes: vec![why], ..Self::nothing() }
    }

    /// A gain that is only moved to another file is none.
    fn unless_moved(self, to: Option<&String>) -> Self {
        match to.filter(|_| self.verdict == Verdict::Improved) {
            Some(path) => Self {
                rows: self.rows,
                ..Self::impossible(format!("{}, but {path} got worse", self.summary))
            },
            None => self,
        }
    }

    /// New tests that fail without the change decide when no rule sees a difference.
    fn with_reproductions(mut self, count: usize) -> Self {
        let row = counted("new tests that fail", "tests", [count as f64, 0.0], Better::Lower);
        match (count, self.verdict) {
            (0, Verdict::Unchanged) => self.summary += ", and no new test fails without the change",
            (0, _) => {}
            (_, Verdict::Unchanged) => return Self::of(row, Better::Lower),
            _ => self.rows.push(row),
        }
        self
    }

    fn nothing() -> Self {
        Self {
            rows: Vec::new(),
            verdict: Verdict::Unchanged,
            gain: 0.0,
            summary: String::new(),
            notes: Vec::new(),
        }
    }
}

fn counted(name: &str, unit: &str, [before, after]: [f64; 2], better: Better) -> Measurement {
    let change = change(before, after);
    let verdict = match better.gain(change) {
        gain if gain > 0.0 => Verdict::Improved,
        gain if gain < 0.0 => Verdict::Regressed,
        _ => Verdict::Unchanged,
    };
    Measurement {
        name: name.into(),
        label: name.into(),
        unit: unit.into(),
        before,
        after,
        change,
        interval: [change; 2],
        samples: 2,
        verdict,
    }
}

fn coverage(path: &str, Reach { lines, executable, idle }: &Reach) -> Count {
    let name = format!("{path}, lines run by tests (of {executable})");
    let mut tally =
        Count::of(counted(&name, "lines", lines.map(|count| count as f64), Better::Higher), Better::Higher);
    if !idle.is_empty() {
        let note = format!("new tests that pass on broken code are not counted: {}", text::some_of(idle, 3));
        tally.summary += &format!("; {note}");
        tally.notes.push(note);
    }
    tally
}

impl Verifier {
    pub(super) fn tally(
        &self,
        against: &CheckedTree,
        entry: &CheckedTree,
        options: &VerifyOptions,
    ) -> Result<Count> {
        let key = (against.tree.clone(), entry.tree.clone(), options.objective.as_ref().map(spell_objective));
        self.tallies.get(&key, || self.count_afresh(against, entry, options))
    }

    fn count_afresh(
        &self,
        against: &CheckedTree,
        entry: &CheckedTree,
        options: &VerifyOptions,
    ) -> Result<Count> {
        match &options.objective {
            Some(Objective::Benchmark { .. }) => Ok(Count::nothing()),
            Some(Objective::Findings { dimension, findings }) => {
                let tally = self.count_findings(against, entry, &[*dimension], findings)?;
                // `alma verify` is told no findings.
                let may_be_unseen = findings.is_empty() || findings.iter().any(Finding::is_by_model);
                Ok(if may_be_unseen {
                    tally.with_reproductions(self.reproductions(against, entry)?)
                } else {
                    tally
                })
            }
            None => {
                let mut tally = self.count_findings(against, entry, &self.site.config.dimensions, &[])?;
                if tally.rows.iter().all(|row| row.verdict == Verdict::Unchanged) {
                    tally.rows.clear();
                }
                Ok(tally)
            }
            Some(Objective::Coverage { path }) => Ok(self
                .reach(against, entry, path, options)?
                .map_or_else(Count::impossible, |reach| coverage(path, &reach))),
            Some(Objective::Coupling { path }) => {
                let imports = |source: &Source, path: &str| Some(audit::fan_out(source, path)? as f64);
                self.count_in_file(
                    [against, entry],
                    path,
                    ("modules imported", "modules", Better::Lower),
                    imports,
                )
            }
            Some(Objective::Clarity { path }) => {
                let clarity = |source: &Source, path: &str| {
                    Some((audit::clarity(path, &source.text(path)?)? * 100.0).round() / 100.0)
                };
                self.count_in_file([against, entry], path, ("clarity", "", Better::Higher), clarity)
            }
        }
    }

    /// The rows that put fixed findings in proportion. They decide nothing.
    pub(super) fn bearings(&self, against: &CheckedTree, entry: &CheckedTree) -> Result<Vec<Measurement>> {
        let tests = self
            .passing_tests()
            .map(|count| counted("tests that pass on both", "tests", [count as f64; 2], Better::Higher));
        let health = self.audit(&against.tree)?.health.overall.zip(self.audit(&entry.tree)?.health.overall);
        let health = health.map(|(before, after)| {
            counted(
                "health, from the code alone",
                "score",
                [before, after].map(|score| (score * 100.0).round() / 100.0),
                Better::Higher,
            )
        });
        Ok(tests.into_iter().chain(health).collect())
    }

    fn count_in_file(
        &self,
        [against, entry]: [&CheckedTree; 2],
        path: &str,
        (what, unit, better): (&str, &str, Better),
        measure: impl Fn(&Source, &str) -> Option<f64>,
    ) -> Result<Count> {
        let (old, new) = (self.source(&against.tree)?, self.source(&entry.tree)?);
        let (Some(before), Some(after)) = (measure(&old, path), measure(&new, path)) else {
            return Ok(Count::impossible(format!("{path} is missing or does not parse")));
        };
        // Another file may take some of the load, so long as it ends up better off than this one was.
        let is_worse = |other: &&String| {
            measure(&new, other).is_some_and(|now| {
                better.gain(now - before) <= 0.0
                    && measure(&old, other).is_none_or(|was| better.gain(now - was) < 0.0)
            })
        };
        let changed = self.site.repo.patch_between(&against.tree, &entry.tree)?;
        let tally = Count::of(counted(&format!("{path}, {what}"), unit, [before, after], better), better);
        Ok(tally.unless_moved(
            changed.keys().filter(|other| *other != path && !self.is_sealed(other)).find(is_worse),
        ))
    }

    /// No `dimensions` means all.
    fn count_findings(
        &self,
        against: &CheckedTree,
        entry: &CheckedTree,
        dimensions: &[Dimension],
        goal: &[Finding],
    ) -> Result<Count> {
        let mut sides = self.foreign_findings([against, entry], dimensions, goal)?;
        let reports = [self.audit(&against.tree)?, self.audit(&entry.tree)?];
        for (side, other) in [(0, 1), (1, 0)] {
            sides[side].extend(reports[side].comparable_with(&reports[other]).cloned());
        }
        let count = |severity: Option<Severity>| {
            let counts = |finding: &&Finding| {
                (dimensions.is_empty() || dimensions.contains(&finding.dimension))
                    && severity.is_none_or(|it| it == finding.severity)
            };
            sides.each_ref().map(|findings| findings.iter().filter(counts).count() as f64)
        };
        let name =
            if let [dimension] = dimensions { format!("{dimension} findings") } else { "findings".into() };
        let mut tally = Count::of(counted(&name, "findings", count(None), Better::Lower), Better::Lower);
        for severity in [Severity::Critical, Severity::High, Severity::Medium, Severity::Low] {
            if count(Some(severity)) != [0.0; 2] {
                tally.rows.push(counted(
                    &format!("{name}, {severity}"),
                    "findings",
                    count(Some(severity)),
                    Better::Lower,
                ));
            }
        }
        // With one severity, its row is the total.
        if tally.rows.len() == 2 {
            tally.rows.remove(0);
        }
        Ok(tally)
    }
}
