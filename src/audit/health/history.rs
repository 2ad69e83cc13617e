//! What earlier cycles measured, and the parts of health and the goals that come from comparing with them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::scores::{self, HealthScores, MAX_COUPLING, MAX_COVERAGE_DROP, MIN_CLARITY};
use crate::audit::{AuditReport, Auditor, record};
use crate::config::{Better, Globs};
use crate::domain::{Category, CommitId, Dimension, Goal, Objective, Slugs, Trend, path};

const VERSION: u32 = 1;
const KEPT: usize = 10;

/// What running the repository showed. An empty part was not measured.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RuntimeMetrics {
    pub passing: BTreeSet<String>,
    pub failing: BTreeSet<String>,
    /// Tests that both passed and failed.
    pub flaky: Option<usize>,
    /// Each file's lines that tests ran, and those that could run.
    pub coverage: BTreeMap<String, (usize, usize)>,
    pub benchmarks: BTreeMap<String, f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct AuditRecord {
    commit: CommitId,
    scores: HealthScores,
    #[serde(rename = "vitals")]
    runtime_metrics: RuntimeMetrics,
    public: BTreeSet<String>,
    fingerprints: BTreeSet<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// The newest first, one for each commit.
    cycles: Vec<AuditRecord>,
}

/// What comparing a cycle with the earlier ones showed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct AuditComparison {
    pub trend: Option<Trend>,
    pub goals: Vec<Goal>,
}

fn covered((ran, all): &(usize, usize)) -> f64 {
    *ran as f64 / (*all).max(1) as f64
}

fn history_file(auditor: &Auditor) -> Option<PathBuf> {
    auditor.cache.as_ref().map(|folder| folder.join("cycles.json"))
}

/// Adds what was measured to the report's health. Only a report on everything, `whole`, is compared
/// with earlier cycles and kept for later ones.
pub fn compare_with_history(
    auditor: &Auditor,
    report: &mut AuditReport,
    commit: &CommitId,
    runtime_metrics: RuntimeMetrics,
    whole: bool,
) -> Result<AuditComparison> {
    let read = |file: PathBuf| serde_json::from_slice::<Stored>(&std::fs::read(file).ok()?).ok();
    let stored = history_file(auditor).and_then(read).filter(|stored| whole && stored.version == VERSION);
    let (same, earlier): (Vec<_>, Vec<_>) =
        stored.unwrap_or_default().cycles.into_iter().partition(|it| it.commit == *commit);
    let mut now = AuditRecord {
        commit: commit.clone(),
        scores: report.scores.clone(),
        runtime_metrics,
        public: report.profiles.iter().flat_map(|profile| profile.public.clone()).collect(),
        fingerprints: report.all_fingerprints.clone(),
    };
    // A commit's coverage and speed, once measured, still hold.
    if let Some(AuditRecord { runtime_metrics, .. }) = same.into_iter().next() {
        now.runtime_metrics.coverage =
            runtime_metrics.coverage.into_iter().chain(now.runtime_metrics.coverage).collect();
        now.runtime_metrics.benchmarks =
            runtime_metrics.benchmarks.into_iter().chain(now.runtime_metrics.benchmarks).collect();
    }
    now.scores = scores(auditor, report, &now, &earlier);
    (report.health, report.scores) = (now.scores.health(), now.scores.clone());
    let review = AuditComparison {
        trend: earlier.first().map(|last| trend(&now, last)),
        goals: goals(auditor, report, &now, &earlier),
    };
    if let Some(file) = history_file(auditor).filter(|_| whole) {
        record::store(
            &file,
            &Stored { version: VERSION, cycles: [now].into_iter().chain(earlier).take(KEPT).collect() },
        )?;
    }
    Ok(review)
}

fn scores(
    auditor: &Auditor,
    report: &AuditReport,
    now: &AuditRecord,
    earlier: &[AuditRecord],
) -> HealthScores {
    let RuntimeMetrics { passing, failing, flaky, coverage, benchmarks } = &now.runtime_metrics;
    let measured =
        || report.profiles.iter().filter_map(|profile| Some((profile, coverage.get(&profile.path)?)));
    let against_best = auditor.config.benchmarks.iter().filter_map(|benchmark| {
        let value = *benchmarks.get(&benchmark.name)?;
        let history =
            earlier.iter().filter_map(|cycle| cycle.runtime_metrics.benchmarks.get(&benchmark.name));
        let ratio = |past: &f64| if benchmark.better == Better::Lower { past / value } else { value / past };
        history
            .map(ratio)
            .filter(|it| it.is_finite())
            .reduce(f64::min)
            .map(|worst| (worst.clamp(0.0, 1.0), 1.0))
    });
    let tests = (passing.len() + failing.len()) as f64;
    let passed_before =
        earlier.iter().map(|cycle| &cycle.runtime_metrics.passing).find(|it| !it.is_empty() && tests > 0.0);
    HealthScores {
        coverage: scores::weighted(measured().map(|(_, lines)| (covered(lines), lines.1 as f64))),
        steady_tests: scores::weighted(
            flaky.iter().map(|flaky| (1.0 - *flaky as f64 / tests.max(1.0), tests)),
        ),
        benchmarks: scores::weighted(against_best),
        tested_boundaries: scores::share(
            measured()
                .filter(|(it, lines)| it.is_boundary && lines.1 > 0)
                .map(|(_, lines)| covered(lines) >= 0.5),
        ),
        api_kept: earlier
            .first()
            .and_then(|last| scores::share(last.public.iter().map(|it| now.public.contains(it)))),
        tests_kept: passed_before
            .and_then(|before| scores::share(before.iter().map(|it| !failing.contains(it)))),
        ..report.scores.clone()
    }
}

fn goals(auditor: &Auditor, report: &AuditReport, now: &AuditRecord, earlier: &[AuditRecord]) -> Vec<Goal> {
    // Below the target, these goals count double.
    let urgency = if report.health.overall.is_some_and(|it| it < auditor.config.audit.health_target) {
        2.0
    } else {
        1.0
    };
    let before =
        earlier.iter().map(|cycle| &cycle.runtime_metrics.coverage).find(|coverage| !coverage.is_empty());
    let mut goals = Vec::new();
    let slugs = Slugs::of(report.profiles.iter().map(|profile| profile.path.as_str()));
    for profile in &report.profiles {
        let path = || profile.path.clone();
        let mut raise = |kind: &str, category, objective, gap: f64| {
            let beside = format!("{}*", Globs::literal(path::prefix_and_name(&profile.path).0));
            goals.push(Goal {
                slug: format!("{kind}-{}", slugs.get(&profile.path)),
                project: String::new(),
                category,
                objective,
                scope: vec![beside],
                impact: urgency * (1.0 + 4.0 * gap) * (1.0 + f64::from(profile.churn).ln_1p()),
                effort: 4.0 + f64::from(profile.lines) / 200.0,
            });
        };
        if profile.coupling > MAX_COUPLING && auditor.wants(Dimension::Architecture) {
            raise(
                "coupling",
                Category::Architecture,
                Objective::Coupling { path: path() },
                profile.coupling - MAX_COUPLING,
            );
        }
        if profile.clarity < MIN_CLARITY && auditor.wants(Dimension::Maintainability) {
            raise(
                "clarity",
                Category::Quality,
                Objective::Clarity { path: path() },
                MIN_CLARITY - profile.clarity,
            );
        }
        let sides = before
            .and_then(|before| before.get(&profile.path))
            .zip(now.runtime_metrics.coverage.get(&profile.path));
        let drop = sides
            .filter(|(was, is)| was.0 > 0 && is.1 > 0)
            .map_or(0.0, |(was, is)| 1.0 - covered(is) / covered(was));
        if drop >= MAX_COVERAGE_DROP - 1e-9 && auditor.wants(Dimension::Maintainability) {
            raise("coverage", Category::Quality, Objective::Coverage { path: path() }, drop);
        }
    }
    goals.sort_by(|a, b| (b.impact / b.effort).total_cmp(&(a.impact / a.effort)));
    goals
}

fn trend(now: &AuditRecord, last: &AuditRecord) -> Trend {
    Trend {
        since: last.commit.short().to_owned(),
        health: now.scores.as_before(&last.scores).health(),
        new_findings: now.fingerprints.difference(&last.fingerprints).count(),
        gone_findings: last.fingerprints.difference(&now.fingerprints).count(),
    }
}
