//! The audit of a whole repository: the survey, then the six dimensions.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::auditor::is_about_health_route;
use super::dependencies::{lockfiles, manifests, osv};
use super::flow::link::{self, LinkedFile};
use super::graph::modules::Graph;
use super::graph::structure;
use super::health::scores::HealthScores;
use super::health::survey::{self, FileMeasures, RepoMeasures};
use super::record::{self, AuditCache, FileRecord, Records};
use super::rules::rule::{self, ReportedIn};
use super::rules::{scan, suppression};
use super::{AuditSource, Auditor, FileSelection, source};
use crate::domain::{Dimension, Finding, Health, SourceText, Warning, text};
use crate::languages::{FileRole, Language};

const COMMITS_OF_CHURN: usize = 200;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct AuditReport {
    /// How many source files were audited.
    pub files: usize,
    /// The most severe first.
    pub findings: Vec<Finding>,
    pub health: Health,
    pub scores: HealthScores,
    pub survey: RepoMeasures,
    pub warnings: Vec<Warning>,
    /// Every selected module outside tests, the most complex and most changed first. Not stored.
    #[serde(skip)]
    pub profiles: Vec<FileMeasures>,
    /// For each source file, those that import it. Not stored.
    #[serde(skip)]
    pub importers: BTreeMap<String, Vec<String>>,
    /// Of the findings in every dimension, so that cycles can be compared. Not stored.
    #[serde(skip)]
    pub(super) all_fingerprints: BTreeSet<String>,
    /// The dimensions whose analysis across files failed. Not stored.
    #[serde(skip)]
    failed: BTreeSet<Dimension>,
    /// The rules of which such analyses found something. Not stored.
    #[serde(skip)]
    across_files: BTreeSet<String>,
}

impl AuditReport {
    /// Its findings, less those of an analysis that failed in either audit: what was not looked for has not gone.
    pub fn comparable_with<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Finding> {
        self.findings
            .iter()
            .filter(|it| !(other.failed.contains(&it.dimension) && self.across_files.contains(&it.rule)))
    }
}

impl Auditor {
    /// Reads every file, since imports cross the selection's edge, and reports on those selected.
    pub fn audit(&self, source: &AuditSource, selection: &FileSelection) -> AuditReport {
        let started = std::time::Instant::now();
        let file = self.cache.as_ref().map(|folder| folder.join(format!("{}.json", source.kind())));
        let (mut cache, _) =
            rayon::join(|| AuditCache::read(file.as_deref(), &self.cache_key()), || rule::BUILT_IN.len());
        let refreshed = self.refresh(source, &mut cache);
        let store = || {
            file.filter(|_| refreshed && !self.cancel.is_requested()).map(|file| record::store(&file, &cache))
        };
        let (report, stored) = rayon::join(|| self.report(source, selection, &cache), store);
        if let Some(Err(error)) = stored {
            tracing::debug!("The audit's cache was not kept: {error:#}");
        }
        tracing::debug!("the audit took {} ms", started.elapsed().as_millis());
        report
    }

    /// Brings the cache up to date, and says whether that changed it.
    fn refresh(&self, source: &AuditSource, cache: &mut AuditCache) -> bool {
        let is_ours = |path: &&str| !self.config.ignore.matches(path) && FileRole::of(path, "").is_audited();
        let known: Vec<_> =
            source.paths().filter(is_ours).map(|path| (path, cache.records.remove(path))).collect();
        let current = |(path, known): (&str, Option<FileRecord>)| {
            let stamp = source.stamp(path);
            match known.filter(|known| stamp.is_some() && known.stamp == stamp) {
                Some(known) => (false, (path.to_owned(), known)),
                None => (stamp.is_some(), (path.to_owned(), FileRecord { stamp, ..self.read(source, path) })),
            }
        };
        let (fresh, records): (Vec<bool>, Records) =
            known.into_par_iter().with_max_len(4).map(current).unzip();
        cache.records = records;
        let moved =
            source.commit.as_ref().filter(|commit| cache.churn.as_ref().is_none_or(|(at, _)| at != *commit));
        if let Some(commit) = moved {
            cache.churn =
                Some((commit.clone(), source.repo.churn(commit, COMMITS_OF_CHURN).unwrap_or_default()));
        }
        moved.is_some() || fresh.contains(&true)
    }

    fn read(&self, source: &AuditSource, path: &str) -> FileRecord {
        if self.cancel.is_requested() {
            return FileRecord::default();
        }
        let text = source.bytes(path).and_then(|bytes| match SourceText::decode(&bytes) {
            Ok(text) if !bytes.contains(&0) => Ok(text),
            _ => Err("it is binary, or not UTF-8".to_owned()),
        });
        let record = |text: SourceText| {
            let scan = || self.record(path, &text, |rule| rule.spec.shown != ReportedIn::Nothing);
            catch_unwind(AssertUnwindSafe(scan)).map_err(|_| "alma failed on it".to_owned())
        };
        text.and_then(record).unwrap_or_else(|cause| {
            let matters = Language::of(path).is_some() || cause == source::NOT_A_FILE;
            FileRecord { skipped: matters.then_some(cause), ..FileRecord::default() }
        })
    }

    fn report(&self, source: &AuditSource, selection: &FileSelection, cache: &AuditCache) -> AuditReport {
        let graph = Graph::of(source, &cache.records);
        let selected = || cache.records.iter().filter(|(path, _)| selection.contains(path));
        let analyse = |dimension| (dimension, self.analyse(dimension, source, &graph));
        let analyses = || ANALYSES.into_par_iter().map(analyse).collect::<Vec<_>>();
        let ((mut dependencies, mut findings), (outcomes, mut followed)) = rayon::join(
            || manifests::survey(source, &graph),
            || rayon::join(analyses, || followed(&graph, &cache.records)),
        );
        let (mut failures, mut across_files) = (BTreeMap::new(), BTreeSet::new());
        for (dimension, outcome) in outcomes {
            match outcome {
                Ok(None) => {}
                Ok(Some(found)) => {
                    if dimension == Dimension::Security {
                        dependencies.vulnerabilities = Some(found.len());
                    }
                    across_files.extend(found.iter().map(|finding| finding.rule.clone()));
                    findings.extend(found);
                }
                Err(error) => drop(failures.insert(dimension, format!("{error:#}"))),
            }
        }
        let failed: BTreeSet<Dimension> = failures.keys().copied().collect();
        findings.retain(|finding| selection.contains(&finding.path));
        let mut findings = settled(source, findings);
        followed.retain(|finding| selection.contains(&finding.path));
        findings.extend(followed.into_iter().map(|it| self.reliance.applied_to(it)));
        let has_health_route = cache.records.values().any(|record| record.has_health_route);
        for (path, record) in selected() {
            let stands = |finding: &&Finding| !(has_health_route && is_about_health_route(&finding.rule));
            findings
                .extend(record.findings.iter().filter(stands).map(|it| self.reliance.applied_to(it.clone())));
            failures.extend(record.failed.iter().map(|it| (*it, format!("a rule failed on {path}"))));
        }
        findings.extend(self.imported.iter().filter(|finding| selection.contains(&finding.path)).cloned());
        findings.retain(|finding| self.is_allowed(finding));

        let no_churn = BTreeMap::new();
        let profiles =
            survey::profiles(&graph, selection, cache.churn.as_ref().map_or(&no_churn, |(_, churn)| churn));
        let scores = survey::scores(&graph, &profiles, &findings);
        let all_fingerprints = findings.iter().map(|finding| finding.fingerprint.clone()).collect();
        findings.retain(|finding| self.config.audits(finding.dimension));
        findings.sort_by(|a, b| {
            (Reverse(a.severity), &a.path, a.line).cmp(&(Reverse(b.severity), &b.path, b.line))
        });
        let mut warnings = self.warnings.clone();
        if dependencies.manifests.is_empty() {
            let message = "there is no dependency manifest, so dependencies were not surveyed";
            warnings.push(Warning::new("W001", message));
        }
        let is_wanted = self.config.audits(Dimension::Security) && self.config.audit.vulnerabilities;
        if is_wanted && !failed.contains(&Dimension::Security) {
            let gap = lockfiles::gap(source, &dependencies);
            warnings.extend(gap.map(|gap| {
                Warning::new(Warning::NOT_LOOKED_UP, format!("known vulnerabilities were not looked up{gap}"))
            }));
        }
        for (dimension, cause) in failures {
            let message = format!("part of {dimension} failed, and the rest went on: {cause}");
            warnings.push(Warning::new("W002", message));
        }
        warnings.extend(skipped(selected()));
        let facts = || selected().filter_map(|(_, record)| record.facts.as_ref());
        let survey = RepoMeasures {
            lines: profiles.iter().map(|profile| profile.lines).sum(),
            functions: facts().map(|it| it.functions.len()).sum(),
            hotspots: profiles.iter().take(10).filter(|profile| profile.weight > 0.0).cloned().collect(),
            dependencies,
        };
        let (files, health) = (facts().count(), scores.health());
        AuditReport {
            files,
            findings,
            health,
            scores,
            survey,
            warnings,
            profiles,
            all_fingerprints,
            importers: graph.importers(),
            failed,
            across_files,
        }
    }

    /// The part of a dimension that looks across files. `None` when it did not run.
    fn analyse(
        &self,
        dimension: Dimension,
        source: &AuditSource,
        graph: &Graph<'_>,
    ) -> anyhow::Result<Option<Vec<Finding>>> {
        let analysis = || match dimension {
            Dimension::Architecture => Ok(Some(structure::architecture(graph, &self.config.audit.layers))),
            Dimension::Maintainability => Ok(Some(structure::maintainability(graph))),
            _ if self.config.audits(dimension) && self.config.audit.vulnerabilities => {
                osv::scan(source, &self.scans, &self.cancel)
            }
            _ => Ok(None),
        };
        catch_unwind(AssertUnwindSafe(analysis)).unwrap_or_else(|_| Err(anyhow::anyhow!("a fault in alma")))
    }
}

fn followed(graph: &Graph<'_>, records: &Records) -> Vec<Finding> {
    let files = graph.products().map(|(path, module)| LinkedFile {
        path,
        flow: &records[path].flow,
        imports: &module.imports,
    });
    link::findings(&files.collect::<Vec<_>>())
}

const ANALYSES: [Dimension; 3] = [Dimension::Security, Dimension::Architecture, Dimension::Maintainability];

/// Findings from across files, without those that a comment silences, and each with its own fingerprint.
fn settled(source: &AuditSource, mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by(|a, b| a.path.cmp(&b.path));
    let of_file = |findings: &mut [Finding]| {
        scan::distinguish(findings);
        let text = source.text(&findings[0].path).unwrap_or_default();
        let starts: Vec<usize> =
            [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let is_silenced = |finding: &Finding| {
            let place = starts.get(finding.line as usize - 1).zip(rule::built_in(&finding.rule));
            place.is_some_and(|(at, rule)| suppression::is_suppressed(&text, *at..*at, rule))
        };
        findings.iter().filter(|finding| !is_silenced(finding)).cloned().collect::<Vec<_>>()
    };
    findings.par_chunk_by_mut(|a, b| a.path == b.path).flat_map(of_file).collect()
}

fn skipped<'a>(records: impl Iterator<Item = (&'a String, &'a FileRecord)>) -> Vec<Warning> {
    let mut by_cause: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (path, cause) in records.filter_map(|(path, record)| Some((path, record.skipped.as_ref()?))) {
        by_cause.entry(cause).or_default().push(path);
    }
    let warning = |(cause, paths): (&str, Vec<&str>)| {
        Warning::new("W003", format!("skipped {}: {cause}", text::some_of(&paths, 5)))
    };
    by_cause.into_iter().map(warning).collect()
}
