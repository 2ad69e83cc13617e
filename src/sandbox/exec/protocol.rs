//! What alma and its supervisor say to each other: one line of JSON each way.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Termination;
use super::activity::Activity;
use super::transfer::{FileTransfer, ReturnedFiles};
use crate::config::{Limits, Service};

#[derive(Serialize, Deserialize)]
pub struct ExecRequest {
    pub command: String,
    /// Holds `repo/` and `home/`.
    pub tree: PathBuf,
    pub folder: String,
    pub env: BTreeMap<String, String>,
    pub services: Vec<Service>,
    pub limits: Limits,
    /// The socket that leads to alma's proxy.
    pub proxy: Option<PathBuf>,
    /// The proxy leads to other hosts than its routes.
    pub egress: bool,
    pub transfer: FileTransfer,
    /// The supervisor is the first process of a namespace of its own.
    pub contained: bool,
    pub wants_activity: bool,
    /// The supervisor says with a line break that it is ready, and waits for one in return.
    pub waits_for_start: bool,
}

#[derive(Serialize, Deserialize)]
pub struct ExecReply {
    pub ending: Termination,
    pub wall: Duration,
    pub cpu: Duration,
    pub activity: Option<Activity>,
    pub peak_memory: u64,
    pub files: ReturnedFiles,
}

impl From<Termination> for ExecReply {
    fn from(ending: Termination) -> Self {
        let (wall, cpu, activity, peak_memory, files) = Default::default();
        Self { ending, wall, cpu, activity, peak_memory, files }
    }
}
