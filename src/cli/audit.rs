//! `alma audit`.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Result;

use super::{Context, Exit};
use crate::audit::{Auditor, Report, Selection, Source};
use crate::config::{self, Config};
use crate::domain::{Dimension, Severity, text};

#[derive(clap::Args)]
pub struct Arguments {
    /// A path, HEAD, staged, A..B or a keyword
    target: Option<String>,
    /// Audit everything (the default)
    #[arg(long, conflicts_with = "target")]
    all: bool,
    /// Read this config instead of .github/alma.yml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Audit only these dimensions
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    dimensions: Vec<Dimension>,
    /// Exit with 1 if there is a finding of this severity or above
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<Severity>,
}

pub fn run(context: &Context, arguments: Arguments) -> Result<Exit> {
    let repo = context.repo()?;
    let source = Source::working(&repo)?;
    let mut config = match (&arguments.config, config::PATHS.iter().find(|path| source.has(path))) {
        (Some(file), _) => Config::read(file)?,
        (None, Some(path)) => Config::parse(path, &source.bytes(path).map_err(anyhow::Error::msg)?)?,
        (None, None) => Config::default(),
    };
    if !arguments.dimensions.is_empty() {
        config.dimensions = arguments.dimensions;
    }
    let selection = Selection::resolve(&source, arguments.target.as_deref())?;
    let report = Auditor::new(&config, &source)?.audit(&source, &selection);
    context.show(&report, || summary(&report))?;
    let failed = arguments.fail_on.is_some_and(|least| report.findings.iter().any(|it| it.severity >= least));
    Ok(if failed { Exit::Found } else { Exit::Done })
}

fn summary(report: &Report) -> String {
    let mut lines = String::new();
    for it in &report.findings {
        let _ = writeln!(lines, "{}:{}: {} {}: {}", it.path, it.line, it.severity, it.rule, it.message);
    }
    lines
        + &format!(
            "{} in {}",
            text::count(report.findings.len(), "finding"),
            text::count(report.files, "file")
        )
}
