//! Speaks to the runner: workflow commands, outputs, the job summary and the folder to upload.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::report::{Annotation, StepReport};
use crate::config::variable;
use crate::domain::text;

/// GitHub drops a summary above 1 MiB, and a character takes up to four bytes.
const MAX_SUMMARY: usize = 250_000;

/// While this lives, the runner takes no command from the log, so a repository's text cannot command it.
pub struct WorkflowLog {
    resume: String,
}

impl WorkflowLog {
    pub fn take_over() -> Result<Self> {
        // The runner reads its two pipes in no fixed order, so all goes through one.
        // SAFETY: both descriptors are the process's own, and stay open.
        if unsafe { libc::dup2(libc::STDOUT_FILENO, libc::STDERR_FILENO) } < 0 {
            return Err(std::io::Error::last_os_error().into());
        }
        let resume = hex::encode(rand::random::<[u8; 16]>());
        writeln!(std::io::stdout(), "::stop-commands::{resume}")?;
        Ok(Self { resume })
    }

    pub fn hand_back(self, report: &StepReport) -> Result<()> {
        let mut log = std::io::stdout();
        writeln!(log, "{}\n::{}::", text::printable(&report.summary), self.resume)?;
        report.annotations.iter().try_for_each(|annotation| writeln!(log, "{}", command(annotation)))?;
        append("GITHUB_STEP_SUMMARY", &text::clip(&report.summary, MAX_SUMMARY))?;

        let folder = save(report).context("cannot write the report; check RUNNER_TEMP")?;
        let sarif = Some(folder.join(StepReport::SARIF)).filter(|file| file.exists()).unwrap_or_default();
        let outputs = [
            ("status", report.status.clone()),
            ("pull-request-url", report.pull_request.clone().unwrap_or_default()),
            ("report-path", folder.display().to_string()),
            ("sarif-path", sarif.display().to_string()),
        ];
        outputs.iter().try_for_each(|(name, value)| {
            append("GITHUB_OUTPUT", &format!("{name}={}", value.replace(['\r', '\n'], "")))
        })
    }
}

fn append(variable: &str, line: &str) -> Result<()> {
    let Some(file) = variable::text(variable) else { return Ok(()) };
    let written =
        File::options().create(true).append(true).open(&file).and_then(|mut file| writeln!(file, "{line}"));
    written.with_context(|| format!("cannot write to {variable} ({file})"))
}

fn save(report: &StepReport) -> Result<PathBuf> {
    let parent = variable::text("RUNNER_TEMP").map_or_else(std::env::temp_dir, PathBuf::from);
    let folder = tempfile::Builder::new().prefix("alma-report-").tempdir_in(parent)?.keep();
    if let Some(run) = &report.run_folder {
        copy_files(run, &folder)?;
    }
    fs::write(folder.join("summary.md"), &report.summary)?;
    report.files.iter().try_for_each(|(name, content)| fs::write(folder.join(name), content))?;
    Ok(folder)
}

fn copy_files(from: &Path, to: &Path) -> Result<()> {
    for entry in walkdir::WalkDir::new(from).min_depth(1).into_iter().flatten() {
        let copy = to.join(entry.path().strip_prefix(from)?);
        if entry.file_type().is_dir() {
            fs::create_dir(copy)?;
        } else if entry.file_type().is_file() {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}

fn command(annotation: &Annotation) -> String {
    let data = |text: &str| text::printable(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let place = annotation.place.as_ref().map(|(path, line)| format!(",file={},line={line}", property(path)));
    let (title, message) = (property(&annotation.title), data(&text::clip(&annotation.message, 2000)));
    format!("::{} title={title}{}::{message}", annotation.level, place.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::report::Level;
    use super::*;

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn any_text_stays_inside_its_annotation(text in "(::|,|%|%0A|\r|\n|=|line|a){0,12}") {
            let place = Some((text.clone(), 3));
            let line = command(&Annotation { level: Level::Warning, title: text.clone(), place, message: text.clone() });
            prop_assert!(!line.contains(['\r', '\n']));
            let (properties, message) = line[2..].split_once("::").unwrap();
            prop_assert_eq!(properties.split(',').count(), 3);
            prop_assert_eq!(message.replace("%0A", "\n").replace("%25", "%"), text.replace('\r', ""));
        }
    }
}
