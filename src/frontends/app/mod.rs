//! The GitHub App: a receiver that stores webhooks as jobs, and workers that do them.

pub mod html;
mod jobs;
mod pages;
mod receiver;
mod settings;
#[cfg(test)]
mod stored;
mod worker;

use std::sync::Arc;

use anyhow::Result;

pub use settings::Settings;

use crate::domain::Cancel;
use crate::engine::Host;

/// What every thread of one process shares.
pub struct App {
    pub host: Host,
    pub settings: Settings,
    /// Requested by a signal.
    shutdown: Cancel,
    wake: worker::WakeSignal,
}

/// Whether a process answers webhooks as well as working.
pub enum ProcessRole {
    Server,
    Worker,
}

/// Returns once `shutdown` is requested and all work is finished or back in the queue.
pub fn run(host: Host, role: ProcessRole, workers: usize, shutdown: Cancel) -> Result<()> {
    let settings = Settings::from_env(&host.home)?;
    let receiver =
        matches!(role, ProcessRole::Server).then(|| receiver::Receiver::bind(&settings)).transpose()?;
    let app = Arc::new(App { host, settings, shutdown, wake: worker::WakeSignal::default() });
    std::thread::scope(|scope| {
        worker::start(scope, &app, workers);
        let served = receiver.map_or(Ok(()), |receiver| receiver.serve(&app));
        served.inspect_err(|_| app.shutdown.request())
    })
}
