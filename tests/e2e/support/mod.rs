//! A throwaway repository, and the `alma` command run in it.

pub mod browser;
pub mod endpoint;
pub mod offline;
pub mod postgres;
pub mod python;
pub mod server;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub const ALMA: &str = env!("CARGO_BIN_EXE_alma");

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(path)
}

/// `alma` with this `ALMA_HOME`, and none of the caller's credentials.
pub fn alma_at(home: &Path) -> Command {
    let mut command = Command::new(ALMA);
    for (name, _) in std::env::vars() {
        if ["ALMA_", "ANTHROPIC_", "OPENAI_", "GITHUB_", "DATABASE_URL"]
            .iter()
            .any(|ours| name.starts_with(ours))
        {
            command.env_remove(name);
        }
    }
    // The search for slow code would add seconds to every test. Its own tests turn it on.
    command.env("ALMA_HOME", home).env("ALMA_SEARCH_SECONDS", "0");
    command
}

pub struct Project {
    pub root: TempDir,
}

impl Project {
    /// A repository on `main` with no commits.
    pub fn empty() -> Self {
        let project = Self { root: TempDir::new().unwrap() };
        fs::create_dir(project.path()).unwrap();
        project.git(&["init", "--quiet", "--initial-branch=main"]);
        project
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self::empty();
        project.commit("Start", files);
        project
    }

    pub fn from_fixture(name: &str) -> Self {
        let project = Self::empty();
        let copy = Command::new("cp").arg("-R").arg(fixture(name).join(".")).arg(project.path()).status();
        assert!(copy.unwrap().success());
        project.commit("Start", &[]);
        project
    }

    pub fn path(&self) -> PathBuf {
        self.root.path().join("repo")
    }

    /// `ALMA_HOME`.
    pub fn home(&self) -> PathBuf {
        self.root.path().join("state")
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let file = self.path().join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path().join(path)).unwrap()
    }

    /// Writes the files, commits everything, and returns the commit's id.
    pub fn commit(&self, message: &str, files: &[(&str, &str)]) -> String {
        for (path, content) in files {
            self.write(path, content);
        }
        self.git(&["add", "--all", "--force"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", message]);
        self.git(&["rev-parse", "HEAD"])
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        let output = Command::new("git")
            .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
            .args(arguments)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .current_dir(self.path())
            .output()
            .unwrap();
        assert!(output.status.success(), "git {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    /// `alma`, with its own state and none of the caller's credentials.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = alma_at(&self.home());
        command.args(arguments).current_dir(self.path());
        command
    }

    pub fn alma(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// Runs with `--format json`, expects the exit code, and returns the document.
    #[track_caller]
    pub fn json(&self, code: i32, arguments: &[&str]) -> Value {
        Ran::of(self.command(arguments).args(["--format", "json"])).exits(code).json()
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Expects the text on stdout or stderr.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }
}

/// Polls until the condition holds. The deadline only keeps a broken test from hanging.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(180);
    while !condition() {
        assert!(std::time::Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(std::time::Duration::from_millis(25));
    }
}
