//! One command of a repository, and how it ended.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use super::activity::Activity;
use crate::config::{Limits, Service};
use crate::domain::text;
use crate::sandbox::network::Route;

/// A command for `sh -c`. It also gets `ALMA_REPO` (the checkout), `ALMA_IN` (a read-only folder with
/// `inputs`) and `ALMA_OUT` (an empty folder whose files come back as [`StepOutput::reports`]).
#[derive(Debug, Clone, Default)]
pub struct Step {
    pub command: String,
    /// Where it starts, relative to the checkout.
    pub folder: String,
    /// Added to the allow-list. `$ALMA_REPO`, `$ALMA_IN`, `$ALMA_OUT`, `$HOME` and `$PATH` are expanded.
    pub env: BTreeMap<String, String>,
    /// File names may hold folders. All are executable.
    pub inputs: BTreeMap<String, Vec<u8>>,
    pub services: Vec<Service>,
    pub network: Network,
    /// Reached whatever `network` says. With any, `$ALMA_PROXY` is set, and expanded in `env`.
    pub routes: Vec<Route>,
    pub limits: Limits,
    pub scheduling: Scheduling,
    /// Its stdout is a file's new content, as a formatter's is. Only such output keeps its secrets, so never show it.
    pub prints_source: bool,
}

impl Step {
    pub fn set(&mut self, variables: &[(&str, &str)]) {
        self.env.extend(variables.iter().map(|(name, value)| ((*name).into(), (*value).into())));
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Scheduling {
    #[default]
    BesideOthers,
    /// Waits until no other step under this `ALMA_HOME` is running, and keeps them waiting. For timing.
    Alone,
    /// Alone, and with its [`Activity`].
    Watched,
    /// Within [`Sandbox::on_one_core`](super::Sandbox::on_one_core), and with its [`Activity`].
    SharedCore,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Network {
    /// Its own loopback and nothing else.
    #[default]
    None,
    /// Through the proxy, with the host's registry addresses and this repository's download cache.
    Setup,
}

/// Secrets in its output and reports are masked.
#[derive(Debug, Clone, Default)]
pub struct StepOutput {
    pub ending: Termination,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// Taken inside the sandbox, around the command alone.
    pub wall: Duration,
    pub cpu: Duration,
    /// Where it was asked for, and can be told: in a sandbox, with no service beside the command.
    pub activity: Option<Activity>,
    /// Bytes resident in the largest process.
    pub peak_memory: u64,
    /// The regular files left under `ALMA_OUT`, by relative path.
    pub reports: BTreeMap<String, Vec<u8>>,
    /// Hosts that the proxy refused.
    pub blocked: Vec<String>,
}

#[derive(Debug, Clone, SmartDefault, PartialEq, Eq, Serialize, Deserialize)]
pub enum Termination {
    #[default]
    Exited(i32),
    Signalled(i32),
    Exceeded {
        limit: Limit,
        amount: u64,
    },
    ServiceNotReady {
        service: String,
        log: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Limit {
    Time,
    Memory,
    Processes,
    Disk,
    Output,
}

impl Limit {
    pub(super) fn exceeded(self, limits: &Limits) -> Termination {
        let amount = match self {
            Self::Time => limits.seconds,
            Self::Memory => limits.memory_mb,
            Self::Processes => limits.processes,
            Self::Disk => limits.disk_mb,
            Self::Output => limits.output_mb,
        };
        Termination::Exceeded { limit: self, amount }
    }

    fn key_and_unit(self) -> (&'static str, &'static str) {
        match self {
            Self::Time => ("seconds", "s"),
            Self::Memory => ("memory_mb", "MB of memory"),
            Self::Processes => ("processes", "processes"),
            Self::Disk => ("disk_mb", "MB of disk"),
            Self::Output => ("output_mb", "MB of output"),
        }
    }
}

impl StepOutput {
    pub fn succeeded(&self) -> bool {
        self.ending == Termination::Exited(0)
    }

    /// How it ended, to follow the command's name: "exited with 1".
    pub fn cause(&self) -> String {
        match &self.ending {
            Termination::Exited(code) => format!("exited with {code}"),
            Termination::Signalled(signal) => format!("was killed by signal {signal}"),
            Termination::Exceeded { limit, amount } => {
                format!("ran past the limit of {amount} {}", limit.key_and_unit().1)
            }
            Termination::ServiceNotReady { service, .. } => {
                format!("did not start: the service `{service}` never got ready")
            }
        }
    }

    /// The fix, when the cause lies with the sandbox's rules and not with the command.
    pub fn help(&self) -> Option<String> {
        match &self.ending {
            Termination::Exceeded { limit, .. } => Some(format!(
                "fix the command, or raise `limits.{}` in .github/alma.yml{}",
                limit.key_and_unit().0,
                if *limit == Limit::Time { "; no command may outlast `budget.minutes` either" } else { "" }
            )),
            Termination::ServiceNotReady { .. } => Some("check `run` and `ready` under `services`".into()),
            _ if !self.blocked.is_empty() => Some(format!(
                "{} could not be reached; the operator allows a public host in ALMA_ALLOW_HOSTS and a private one in ALMA_GRANT_HOSTS, or with a credential in ALMA_SOURCES_FILE",
                text::some_of(&self.blocked, 5)
            )),
            _ => None,
        }
    }

    /// The last lines that it printed, without terminal control characters.
    pub fn tail(&self, lines: usize) -> String {
        let last = |bytes: &[u8]| -> Vec<String> {
            let printed = text::printable(&text::output(&bytes[bytes.len().saturating_sub(64 * 1024)..]));
            // A stack trace would push the error above it out of sight.
            let is_telling = |line: &&str| !line.trim().is_empty() && !line.starts_with("    at ");
            let kept: Vec<&str> = printed.lines().filter(is_telling).collect();
            kept[kept.len().saturating_sub(lines)..].iter().map(|line| text::clip(line, 300)).collect()
        };
        if let Termination::ServiceNotReady { log, .. } = &self.ending {
            return last(log.as_bytes()).join("\n");
        }
        let (out, err) = (last(&self.stdout), last(&self.stderr));
        let from_err = err.len().min(lines - out.len().min(lines / 2));
        let from_out = out.len().min(lines - from_err);
        [&out[out.len() - from_out..], &err[err.len() - from_err..]].concat().join("\n")
    }
}
