//! The App's credentials as `alma setup` stores them: an environment file, which Compose, systemd and
//! kubectl read too, and the key beside it.

use std::collections::BTreeMap;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Home, variable};
use crate::domain::{Problem, SourceText};

const HEADER: &str = "# alma's GitHub App, format 1. Keep this file private.";
const KEY_FILE: &str = "ALMA_PRIVATE_KEY_FILE";

/// The stored variables. It has no `Debug`, so that it cannot reach a log.
#[derive(Default)]
pub struct Credentials(BTreeMap<String, String>);

impl Credentials {
    pub fn file(home: &Home) -> PathBuf {
        home.root().join("app.env")
    }

    /// Empty if nothing is stored, or if the environment names an App of its own.
    pub fn load(home: &Home) -> Result<Self> {
        let file = Self::file(home);
        let unreadable = |why: String| {
            Problem::input(format!("cannot read {}: {why}", file.display()))
                .help("write it as NAME=value lines, or run `alma setup --force`")
        };
        let bytes = match fs::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            read => read.map_err(|error| unreadable(error.to_string()))?,
        };
        let content = SourceText::decode(&bytes).map_err(|error| unreadable(error.to_string()))?;
        let mut stored = parse(&content).map_err(|line| unreadable(format!("line {line} has no `=`")))?;
        if variable::text("ALMA_APP_ID").is_some_and(|id| Some(&id) != stored.get("ALMA_APP_ID")) {
            return Ok(Self::default());
        }
        stored.entry(KEY_FILE.into()).or_insert_with(|| file.with_extension("pem").display().to_string());
        Ok(Self(stored))
    }

    /// The environment comes first.
    pub fn get(&self, name: &str) -> Option<String> {
        variable::text(name).or_else(|| self.0.get(name).filter(|value| !value.is_empty()).cloned())
    }

    pub fn require(&self, name: &str) -> Result<String, Problem> {
        self.get(name).ok_or_else(|| {
            Problem::input(format!("{name} is not set"))
                .help("run `alma setup` to register the App, or set it from the App's settings page")
        })
    }

    /// Earlier credentials are kept beside the new ones: GitHub never shows a key twice.
    pub fn store(home: &Home, variables: &[(&str, &str)], key: &str) -> Result<()> {
        let file = Self::file(home);
        let lines: String = variables.iter().map(|(name, value)| format!("{name}={value}\n")).collect();
        let moment = chrono::Utc::now().format("%Y%m%dT%H%M%S%.3f");
        for (path, content) in [(file.with_extension("pem"), key), (file, &format!("{HEADER}\n{lines}"))] {
            if path.exists() {
                fs::copy(&path, path.with_added_extension(moment.to_string()))?;
            }
            write_privately(home.root(), &path, content)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }
}

fn write_privately(folder: &Path, path: &Path, content: &str) -> Result<()> {
    // A temporary file is born with mode 0600.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(content.as_bytes())?;
    file.persist(path)?.sync_all().map_err(Into::into)
}

/// Fails with the number of the first line that is no assignment.
fn parse(content: &str) -> Result<BTreeMap<String, String>, usize> {
    let lines = (1usize..).zip(content.lines().map(str::trim));
    let assignments =
        lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).map(|(number, line)| {
            let (name, value) = line.trim_start_matches("export ").split_once('=').ok_or(number)?;
            let value = value.trim();
            let quoted =
                ['"', '\''].iter().find_map(|quote| value.strip_prefix(*quote)?.strip_suffix(*quote));
            Ok((name.trim().to_owned(), quoted.unwrap_or(value).to_owned()))
        });
    assignments.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_file_as_people_edit_it() {
        let edited = parse("# note\r\n\r\nexport A = \"x=y\"\r\nB='z'\r\n");
        assert_eq!(edited, parse("A=x=y\nB=z"));
        assert_eq!(edited.unwrap()["A"], "x=y");
        assert_eq!(parse("A=1\n\nsecret"), Err(3));
    }
}
