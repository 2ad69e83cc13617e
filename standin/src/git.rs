//! A bare repository on disk, through the `git` command.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Result, ensure};

pub const NO_COMMIT: &str = "0000000000000000000000000000000000000000";

#[derive(Clone)]
pub struct Bare(pub PathBuf);

/// A change to one path of a tree: its new mode and object, or `None` to delete it.
pub type Entry = (String, Option<(String, String)>);

pub struct Identity {
    pub name: String,
    pub email: String,
}

impl Identity {
    pub fn of(login: &str) -> Self {
        Self { name: login.to_owned(), email: format!("{login}@users.noreply.github.com") }
    }
}

/// Runs the command with this input.
pub fn feed(command: &mut Command, input: &[u8]) -> Result<Output> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let stdin = child.stdin.take();
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
        Ok(child.wait_with_output()?)
    })
}

fn bytes(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let output = feed(command, input)?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}

fn text(command: &mut Command, input: &[u8]) -> Result<String> {
    Ok(String::from_utf8_lossy(&bytes(command, input)?).trim_end().to_owned())
}

impl Bare {
    pub fn create(path: PathBuf) -> Result<Self> {
        let bare = Self(path);
        bare.run(&["init", "--quiet", "--bare", "--template=", "--initial-branch=main"])?;
        let hooks = Path::new(env!("CARGO_MANIFEST_DIR")).join("hooks");
        let settings = "[http]\nreceivepack = true\n[receive]\nhideRefs = refs/pull\nautogc = false\n\
                        [uploadpack]\nallowAnySHA1InWant = true\n[maintenance]\nauto = false\n[core]\nhooksPath";
        let mut config = std::fs::OpenOptions::new().append(true).open(bare.0.join("config"))?;
        writeln!(config, "{settings} = \"{}\"", hooks.display())?;
        Ok(bare)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_DIR", &self.0).args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        text(&mut self.command(arguments), b"")
    }

    pub fn lines(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(self.run(arguments)?.lines().map(str::to_owned).collect())
    }

    pub fn resolve(&self, revision: &str) -> Option<String> {
        self.run(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")])
            .ok()
    }

    pub fn is_ancestor(&self, old: &str, new: &str) -> bool {
        self.run(&["merge-base", "--is-ancestor", old, new]).is_ok()
    }

    /// Branches and tags, by full name.
    pub fn refs(&self) -> Result<BTreeMap<String, String>> {
        let lines =
            self.lines(&["for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/tags"])?;
        let pairs = lines.iter().filter_map(|line| line.split_once(' '));
        Ok(pairs.map(|(name, sha)| (name.to_owned(), sha.to_owned())).collect())
    }

    pub fn read(&self, revision: &str, path: &str) -> Option<Vec<u8>> {
        bytes(&mut self.command(&["cat-file", "blob", &format!("{revision}:{path}")]), b"").ok()
    }

    /// Each changed path, after a letter: `A`dded, `D`eleted or `M`odified.
    pub fn changes(&self, revisions: &[&str]) -> Result<Vec<(String, String)>> {
        let listed = self.run(
            &[&["diff-tree", "-r", "-z", "--root", "--no-commit-id", "--name-status"], revisions].concat(),
        )?;
        let fields: Vec<_> = listed.split('\0').collect();
        Ok(fields.chunks_exact(2).map(|pair| (pair[0].to_owned(), pair[1].to_owned())).collect())
    }

    pub fn blob(&self, content: &[u8]) -> Result<String> {
        text(&mut self.command(&["hash-object", "-w", "--stdin"]), content)
    }

    pub fn tree(&self, base: Option<&str>, entries: &[Entry]) -> Result<String> {
        let listed = entries.iter().map(|(path, entry)| match entry {
            Some((mode, sha)) => format!("{mode} {sha}\t{path}\0"),
            None => format!("0 {NO_COMMIT}\t{path}\0"),
        });
        let steps: [&[&str]; 2] =
            [&["read-tree", base.unwrap_or("--empty")], &["update-index", "-z", "--index-info"]];
        self.stage(&self.0, &steps, listed.collect::<String>().as_bytes())
    }

    pub fn tree_of_folder(&self, folder: &Path) -> Result<String> {
        self.stage(
            folder,
            &[&["--work-tree=.", "add", "--all", "--force", "--", ".", ":!*__pycache__*"]],
            b"",
        )
    }

    fn stage(&self, folder: &Path, steps: &[&[&str]], input: &[u8]) -> Result<String> {
        let scratch = tempfile::tempdir()?;
        let index = scratch.path().join("index");
        for step in steps {
            bytes(self.command(step).current_dir(folder).env("GIT_INDEX_FILE", &index), input)?;
        }
        text(self.command(&["write-tree"]).env("GIT_INDEX_FILE", &index), b"")
    }

    /// `None` on a conflict.
    pub fn merged_tree(&self, base: &str, head: &str) -> Option<String> {
        self.run(&["merge-tree", "--write-tree", base, head]).ok()
    }

    pub fn commit(&self, by: &Identity, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        let mut command = self.command(&["commit-tree", tree]);
        command.args(parents.iter().flat_map(|parent| ["-p", parent]));
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), &by.name).env(format!("GIT_{role}_EMAIL"), &by.email);
        }
        text(&mut command, message.as_bytes())
    }
}
