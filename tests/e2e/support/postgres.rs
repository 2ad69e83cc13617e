//! A PostgreSQL server of the test's own.

use std::fs;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

use super::{Ran, eventually};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Postgres {
    folder: TempDir,
    port: u16,
    server: Option<Child>,
}

impl Postgres {
    pub fn start() -> Self {
        let folder = TempDir::new_in("/tmp").unwrap();
        if geteuid().is_root() {
            std::os::unix::fs::chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        // Below the range that the system hands out, so that nothing takes it during a restart.
        let mut ports = std::iter::repeat_with(|| rand::random_range(20_000..32_000));
        let port = ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap();
        let mut postgres = Self { folder, port, server: None };
        let settings = ["-D", "data", "-U", "alma", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"];
        Ran::of(postgres.command("initdb").args(settings)).exits(0);
        postgres.resume();
        postgres
    }

    pub fn url(&self) -> String {
        format!("postgres://alma@127.0.0.1:{}/postgres", self.port)
    }

    /// Stops it without a checkpoint, as a crash would.
    pub fn crash(&mut self) {
        if let Some(mut server) = self.server.take() {
            kill_process(Pid::from_child(&server), Signal::QUIT).unwrap();
            server.wait().unwrap();
        }
    }

    pub fn resume(&mut self) {
        let port = self.port.to_string();
        let settings = ["-D", "data", "-h", "127.0.0.1", "-p", &port, "-k", ""];
        self.server = Some(self.command("postgres").args(settings).stderr(Stdio::null()).spawn().unwrap());
        let probe = ["-h", "127.0.0.1", "-p", &port, "-U", "alma", "-d", "postgres"];
        eventually("PostgreSQL to start", || Ran::of(self.command("pg_isready").args(probe)).code == Some(0));
    }

    fn command(&self, program: &str) -> Command {
        // Debian keeps the server's programs off the PATH.
        let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let found = versions
            .map(|version| version.path().join("bin"))
            .filter(|bin| bin.join("initdb").exists())
            .max();
        let mut command = Command::new(found.map_or_else(|| PathBuf::from(program), |bin| bin.join(program)));
        command.current_dir(self.folder.path());
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}
