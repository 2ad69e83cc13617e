//! Known vulnerabilities, from osv-scanner where it is installed.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::audit::AuditSource;
use crate::audit::graph::structure::finding;
use crate::domain::{Cancel, Finding, Severity, path};
use crate::languages::{FileRole, Stack};

/// Long enough to download the largest database.
const TIMEOUT: Duration = Duration::from_secs(300);

/// `None` without the scanner or a lockfile. The scanner sees copies of the lockfiles and nothing else,
/// so it finds no code to build and no settings of the repository's. No package's name leaves the machine.
pub fn scan(source: &AuditSource, cancel: &Cancel) -> Result<Option<Vec<Finding>>> {
    let is_lockfile = |path: &&str| {
        Stack::all().any(|it| it.tools().lockfiles.contains(&path::name(path)))
            && FileRole::of(path, "") == FileRole::Product
    };
    let lockfiles: Vec<_> =
        source.paths().filter(is_lockfile).filter_map(|it| Some((it, source.text(it)?))).collect();
    if lockfiles.is_empty() {
        return Ok(None);
    }
    let copies = tempfile::tempdir()?;
    let mut arguments = Vec::new();
    for (index, (path, text)) in lockfiles.iter().enumerate() {
        let copy = format!("{index}/{}", path::name(path));
        std::fs::create_dir(copies.path().join(index.to_string()))?;
        // `-r` in a requirements file would name any file on this machine.
        let own = text.lines().filter(|line| !(path.ends_with(".txt") && line.trim_start().starts_with('-')));
        std::fs::write(copies.path().join(&copy), own.collect::<Vec<_>>().join("\n"))?;
        arguments.push(format!("--lockfile={copy}"));
    }
    let updating = [&arguments[..], &["--download-offline-databases".into()]].concat();
    let report = run(copies.path(), &updating, cancel).or_else(|_| {
        let report = run(copies.path(), &arguments, cancel)?;
        tracing::warn!("the vulnerability database could not be updated, so an earlier download was used");
        anyhow::Ok(report)
    });
    Ok(report.context("known vulnerabilities were not looked up")?.map(|it| findings(&it, &lockfiles)))
}

/// The scanner's report. `None` when it is not installed, or found no package to look up.
fn run(folder: &Path, arguments: &[String], cancel: &Cancel) -> Result<Option<Value>> {
    let [output, errors] = ["output", "errors"].map(|name| folder.join(name));
    let mut command = Command::new("osv-scanner");
    command.args(["scan", "source", "--offline", "--format=json", "--no-call-analysis=all", "--no-resolve"]);
    command.args(arguments).current_dir(folder).stdin(Stdio::null());
    let mut scanner = match command.stdout(File::create(&output)?).stderr(File::create(&errors)?).spawn() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        started => started?,
    };
    let started = Instant::now();
    let status = loop {
        if let Some(status) = scanner.try_wait()? {
            break status;
        }
        if started.elapsed() > TIMEOUT || cancel.is_requested() {
            scanner.kill().and_then(|()| scanner.wait())?;
            bail!("osv-scanner gave no answer in time");
        }
        std::thread::sleep(Duration::from_millis(20));
    };
    // With a finding in one ecosystem, its exit status says nothing of another's missing database.
    if std::fs::read_to_string(errors)?.contains("could not load db") {
        bail!("osv-scanner could not download its database");
    }
    match status.code() {
        Some(0 | 1) => Ok(Some(
            serde_json::from_slice(&std::fs::read(output)?).context("osv-scanner's output is not JSON")?,
        )),
        Some(128) => Ok(None),
        _ => bail!("osv-scanner ended with {status}; alma needs its version 2"),
    }
}

fn findings(report: &Value, lockfiles: &[(&str, String)]) -> Vec<Finding> {
    let each = |list: &'_ Value| list.as_array().cloned().unwrap_or_default();
    let mut findings = Vec::new();
    for result in each(&report["results"]) {
        let index =
            result["source"]["path"].as_str().and_then(|copy| copy.rsplit('/').nth(1)?.parse::<usize>().ok());
        let Some((path, text)) = index.and_then(|index| lockfiles.get(index)) else { continue };
        for package in each(&result["packages"]) {
            let [name, version] =
                ["name", "version"].map(|key| package["package"][key].as_str().unwrap_or_default());
            let line = text.lines().position(|line| line.contains(name)).unwrap_or(0) as u32 + 1;
            for group in each(&package["groups"]) {
                let id = group["ids"][0].as_str().unwrap_or_default();
                let score = group["max_severity"].as_str().and_then(|score| score.parse().ok());
                let message = format!("`{name}` {version} has a known vulnerability, {id}");
                let found = finding("vulnerable-dependency", path, line, &message, &format!("{name} {id}"));
                findings.push(Finding { severity: score.map_or(found.severity, severity_of_score), ..found });
            }
        }
    }
    findings
}

/// CVSS's own bands.
pub fn severity_of_score(score: f64) -> Severity {
    match score {
        9.0.. => Severity::Critical,
        7.0.. => Severity::High,
        4.0.. => Severity::Medium,
        _ => Severity::Low,
    }
}
