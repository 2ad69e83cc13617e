//! The one way to run a repository's command.
//!
//! [`launch`] starts bubblewrap, whose first process is alma's [`supervisor`]. That runs the command,
//! times it, ends all that it started, and answers over a socket that the command cannot reach.

mod activity;
mod bubblewrap;
mod cgroup;
mod launch;
mod linux;
mod opened;
mod protocol;
mod session;
mod step;
pub mod supervisor;
mod timing_lock;
mod toolchains;
mod transfer;

use std::num::NonZero;
use std::panic::resume_unwind;
use std::sync::Arc;

use anyhow::Result;
use crossbeam_utils::sync::WaitGroup;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::network::sources;
use super::policy::{Isolation, Policy};
use super::scratch::{Scratch, TempFolder, clear_stale_checkouts};
use crate::config::Home;
use crate::domain::{Cancel, Problem};
use crate::sandbox::KnownTools;
use bubblewrap::{Bubblewrap, NestedNamespaces};
pub(super) use launch::{LaunchSpec, LayerStack};
pub use step::{Limit, Network, Scheduling, Step, StepOutput, Termination};
use timing_lock::TimingLock;
use toolchains::Toolchains;
pub(super) use transfer::{FileTransfer, ReturnedFiles};

/// How each step gets its own view of a checkout.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum SnapshotMethod {
    Overlays,
    Copies,
}

#[derive(Clone)]
pub struct Sandbox {
    shared: Arc<SandboxState>,
    snapshots: SnapshotMethod,
    nesting: NestedNamespaces,
}

struct SandboxState {
    home: Home,
    policy: Policy,
    cancel: Cancel,
    sources: sources::PrivateSources,
    toolchains: Toolchains,
    /// `None` only under `--no-sandbox`.
    bubblewrap: Option<Bubblewrap>,
    /// Without mounts, one checkout at a time is moved to the fixed path.
    fixed_path: Mutex<()>,
    scratch: Scratch,
    /// The one limit on how many commands work at once, however a run's threads are nested.
    slots: Semaphore,
}

/// `ALMA_JOBS`, or else the number of cores.
pub fn jobs() -> usize {
    let asked = std::env::var("ALMA_JOBS").ok().and_then(|jobs| jobs.parse().ok());
    asked.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZero::get)
}

impl Sandbox {
    /// Finds the strictest and fastest form of the sandbox that works here, by trying each.
    pub fn start(home: &Home, policy: Policy, cancel: Cancel, known: KnownTools) -> Result<Self> {
        clear_stale_checkouts(home)?;
        let scratch = Scratch::claim(home)?;
        let toolchains = Toolchains::of_host(home, known);
        let bubblewrap = match policy.isolation {
            Isolation::Bubblewrap => Some(Bubblewrap::find(scratch.path(), &toolchains)?),
            Isolation::None => None,
        };
        let copies_only =
            bubblewrap.is_none() || std::env::var("ALMA_SNAPSHOTS").is_ok_and(|kind| kind == "copies");
        let shared = Arc::new(SandboxState {
            home: home.clone(),
            sources: sources::PrivateSources::granted(&policy)?,
            policy,
            cancel,
            toolchains,
            bubblewrap,
            fixed_path: Mutex::default(),
            slots: Semaphore::new(jobs().min(Semaphore::MAX_PERMITS)),
            scratch,
        });

        let mut refusal = String::new();
        for snapshots in
            [SnapshotMethod::Overlays, SnapshotMethod::Copies].into_iter().skip(usize::from(copies_only))
        {
            for nesting in [NestedNamespaces::Forbidden, NestedNamespaces::Allowed] {
                let sandbox = Self { shared: Arc::clone(&shared), snapshots, nesting };
                // Replacing a folder is what a half-working overlay cannot do.
                let trial =
                    Step { command: r#"cd / && rmdir "$HOME" && mkdir "$HOME""#.into(), ..Step::default() };
                refusal = match sandbox.run_alone(&trial) {
                    Ok(finished) if finished.succeeded() => return Ok(sandbox),
                    Ok(finished) => finished.tail(3),
                    Err(error) if Problem::is_interruption(&error) => return Err(error),
                    Err(error) => format!("{error:#}"),
                };
                tracing::debug!("no sandbox with {snapshots}: {refusal}");
            }
        }
        Err(bubblewrap::cannot_start(&refusal).into())
    }

    /// Runs a step for each job, all at once on one core, while other steps wait. The sandboxes are made in this
    /// order, and their commands start together.
    pub fn on_one_core<J: Sync, T: Send>(
        &self,
        jobs: &[J],
        run: impl Fn(&J, Scheduling) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let _turn = TimingLock::take(&self.shared.home, true, &self.shared.cancel)?;
        let core = linux::current_core();
        let pinned = &|job: &J, start: WaitGroup| {
            linux::keep_to_core(core)?;
            session::START_WITH.set(Some(start));
            let result = run(job, Scheduling::SharedCore);
            // The others must not wait for one that failed before its start.
            session::START_WITH.take();
            result
        };
        std::thread::scope(|scope| {
            let starts = jobs.iter().zip(vec![WaitGroup::new(); jobs.len()]);
            let threads = Vec::from_iter(starts.map(|(job, start)| scope.spawn(move || pinned(job, start))));
            threads.into_iter().map(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
        })
    }

    pub fn snapshots(&self) -> SnapshotMethod {
        self.snapshots
    }

    pub fn policy(&self) -> &Policy {
        &self.shared.policy
    }

    pub fn cancel(&self) -> &Cancel {
        &self.shared.cancel
    }

    pub fn home(&self) -> &Home {
        &self.shared.home
    }

    pub(super) fn toolchain_stamp(&self) -> &str {
        &self.shared.toolchains.stamp
    }

    pub(super) fn folder(&self) -> Result<TempFolder> {
        TempFolder::within(self.shared.scratch.path())
    }
}
