//! The goals whose metric is counted, and so needs one sample.

use anyhow::{Result, bail};

use super::judge::change;
use super::{Entry, Lab, Terms};
use crate::config::Better;
use crate::domain::{Aim, Dimension, Finding, Measurement, Severity, Verdict};

pub struct Tally {
    /// The goal's comes first.
    pub rows: Vec<Measurement>,
    pub verdict: Verdict,
    /// The share by which the goal got better.
    pub gain: f64,
    /// "findings: 3 to 1".
    pub summary: String,
    pub notes: Vec<String>,
}

impl Tally {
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

impl Lab {
    pub(super) fn tally(&self, against: &Entry, entry: &Entry, terms: &Terms) -> Result<Tally> {
        match &terms.aim {
            Some(Aim::Benchmark { .. }) => Ok(Tally::nothing()),
            Some(Aim::Findings { dimension, .. }) => self.count_findings(against, entry, &[*dimension]),
            None => {
                let mut tally = self.count_findings(against, entry, &self.site.config.dimensions)?;
                if tally.rows.iter().all(|row| row.verdict == Verdict::Unchanged) {
                    tally.rows.clear();
                }
                Ok(tally)
            }
            Some(_) => bail!("this goal cannot be measured yet"),
        }
    }

    /// No `dimensions` means all.
    fn count_findings(&self, against: &Entry, entry: &Entry, dimensions: &[Dimension]) -> Result<Tally> {
        let sides = [self.findings(&against.tree)?, self.findings(&entry.tree)?];
        let count = |severity: Option<Severity>| {
            let counts = |finding: &&Finding| {
                (dimensions.is_empty() || dimensions.contains(&finding.dimension))
                    && severity.is_none_or(|it| it == finding.severity)
            };
            sides.each_ref().map(|findings| findings.iter().filter(counts).count() as f64)
        };
        let name =
            if let [dimension] = dimensions { format!("{dimension} findings") } else { "findings".into() };
        let mut tally = Tally::of(counted(&name, "findings", count(None), Better::Lower), Better::Lower);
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
