//! `make demo`: comments `/improve` on a sample repository, or on the folder that is named, and prints what
//! the real App makes of it.

use std::fs::{self, File};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use standin::{GitHub, Thread};

/// Longer than a run's default budget.
const TIMEOUT: Duration = Duration::from_secs(3600);

/// `alma serve`, with state of its own. Of the caller's settings it keeps only the way to a package mirror.
struct Server {
    process: Child,
    address: SocketAddr,
    folder: tempfile::TempDir,
}

impl Server {
    fn start(github: &GitHub) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let mut command = Command::new(std::env::current_exe()?.with_file_name("alma"));
        for (name, _) in std::env::vars_os() {
            let settings = ["ALMA_", "ANTHROPIC_", "OPENAI_", "GITHUB_", "DATABASE_URL"];
            if settings.iter().any(|prefix| name.to_string_lossy().starts_with(prefix))
                && name != "ALMA_GRANT_HOSTS"
            {
                command.env_remove(name);
            }
        }
        command.arg("serve").envs(github.app_env()).env("ALMA_LISTEN", address.to_string());
        command.env("ALMA_HOME", folder.path().join("home")).stderr(File::create(folder.path().join("log"))?);
        let process = command.spawn().context("cannot start alma; `make demo` builds it first")?;
        let mut server = Self { process, address, folder };
        server.wait(|| TcpStream::connect(address).ok())?;
        Ok(server)
    }

    fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap_or_default()
    }

    fn wait<T>(&mut self, mut look: impl FnMut() -> Option<T>) -> Result<T> {
        let deadline = Instant::now() + TIMEOUT;
        while self.process.try_wait()?.is_none() && Instant::now() < deadline {
            if let Some(found) = look() {
                return Ok(found);
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        bail!("alma did not finish. Its log:\n{}", self.log())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn heading(text: &str) {
    println!("\n── {text} {}\n", "─".repeat(96usize.saturating_sub(text.chars().count())));
}

fn show(pull: &Thread) {
    let (read, branches) = (pull.read(), pull.pull());
    heading(&format!(
        "Pull request #{} by {}: {} into {}",
        read.number, read.author, branches.head, branches.base
    ));
    println!("{}\n\n{}\n\n{}", read.title, visible(&read.body), pull.diff());
}

/// Without the hidden markers, as GitHub shows it.
fn visible(body: &str) -> String {
    body.lines().filter(|line| !line.starts_with("<!--")).collect::<Vec<_>>().join("\n").trim().to_owned()
}

fn main() -> Result<()> {
    let given = std::env::args_os().nth(1).map(PathBuf::from);
    let sample = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/tags");
    let folder = given.clone().unwrap_or_else(sample).canonicalize().context("there is no such folder")?;
    let name = folder.file_name().context("the folder has no name")?.to_string_lossy();
    let github = GitHub::start_unchecked();
    let repo = github.repository(&format!("maintainer/{name}"), &folder);
    let mut server = Server::start(&github)?;
    github.send_webhooks_to(&format!("http://{}/webhook", server.address));
    github.install(&[&repo]);
    println!("A stand-in for GitHub serves {name} at {}, and `alma serve` is installed on it.", github.url());

    heading("The maintainer comments `/improve`");
    let issue = repo.open_issue("maintainer", "Tidy up");
    issue.comment("maintainer", "/improve");
    let mut log = File::open(server.folder.path().join("log"))?;
    let reply = server.wait(|| {
        let _ = std::io::copy(&mut log, &mut std::io::stdout());
        issue.replies().pop().filter(|reply| reply.edits > 0 && !reply.body.starts_with("Working on it"))
    })?;

    heading("alma answers");
    println!("{}", visible(&reply.body));
    ensure!(given.is_some() || !repo.pulls().is_empty(), "no pull request was opened");
    repo.pulls().iter().for_each(show);
    Ok(())
}
