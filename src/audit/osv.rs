//! Known vulnerabilities, from osv-scanner where it is installed.

use std::io::{ErrorKind, Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::Source;
use super::structure::finding;
use crate::domain::{Finding, Severity, path};
use crate::languages::{FileRole, Stack};

const TIMEOUT: Duration = Duration::from_secs(60);

/// `None` without the scanner or a lockfile. The scanner sees copies of the lockfiles and nothing else,
/// so it finds no code to build and no settings of the repository's.
pub fn scan(source: &Source) -> Result<Option<Vec<Finding>>> {
    let is_lockfile = |path: &&str| {
        Stack::all().any(|it| it.tools().lockfiles.contains(&path::name(path)))
            && FileRole::of(path, "") == FileRole::Product
    };
    let lockfiles: Vec<_> =
        source.paths().filter(is_lockfile).filter_map(|it| Some((it, source.text(it)?))).collect();
    if lockfiles.is_empty() {
        return Ok(None);
    }
    let (copies, mut output) = (tempfile::tempdir()?, tempfile::tempfile()?);
    let mut command = Command::new("osv-scanner");
    command.args(["scan", "source", "--format=json", "--no-call-analysis=all", "--no-resolve"]);
    for (index, (path, text)) in lockfiles.iter().enumerate() {
        let copy = format!("{index}/{}", path::name(path));
        std::fs::create_dir(copies.path().join(index.to_string()))?;
        // `-r` in a requirements file would name any file on this machine.
        let own = text.lines().filter(|line| !(path.ends_with(".txt") && line.trim_start().starts_with('-')));
        std::fs::write(copies.path().join(&copy), own.collect::<Vec<_>>().join("\n"))?;
        command.args(["--lockfile", &copy]);
    }
    command.current_dir(&copies).stdin(Stdio::null()).stderr(Stdio::null()).stdout(output.try_clone()?);
    let mut scanner = match command.spawn() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        started => started?,
    };
    let started = Instant::now();
    let status = loop {
        if let Some(status) = scanner.try_wait()? {
            break status;
        }
        if started.elapsed() > TIMEOUT {
            scanner.kill().and_then(|()| scanner.wait())?;
            bail!("osv-scanner gave no answer in a minute");
        }
        std::thread::sleep(Duration::from_millis(20));
    };
    match status.code() {
        Some(0 | 1) => {}
        // It found no package to look up.
        Some(128) => return Ok(Some(Vec::new())),
        _ => bail!("osv-scanner ended with {status}; it needs version 2 and a way to its database"),
    }
    let mut json = String::new();
    output.rewind().and_then(|()| output.read_to_string(&mut json))?;
    Ok(Some(findings(&serde_json::from_str(&json).context("osv-scanner's output is not JSON")?, &lockfiles)))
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
