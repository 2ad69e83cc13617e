//! Progress on stderr: one live line at a terminal, plain lines in a log, JSON for a server.

use std::fmt::Write as _;
use std::io::{IsTerminal, Write as _};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::layer::{Context, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{EnvFilter, Layer};

use crate::domain::{secrets, text};

static SPINNER: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// `ALMA_LOG` filters, as `RUST_LOG` does elsewhere. `ALMA_LOG_FORMAT=json` writes one object a line.
pub fn start() {
    let filter = EnvFilter::try_from_env("ALMA_LOG").unwrap_or_else(|_| EnvFilter::new("alma=info"));
    let registry = tracing_subscriber::registry().with(filter);
    if std::env::var("ALMA_LOG_FORMAT").is_ok_and(|format| format.eq_ignore_ascii_case("json")) {
        registry.with(tracing_subscriber::fmt::layer().json().with_writer(|| MaskedStderr)).init();
    } else {
        registry.with(ProgressWriter { live: std::io::stderr().is_terminal() }).init();
    }
}

/// Takes the live line away, before a result or a question is shown.
pub fn clear() {
    if let Some(spinner) = SPINNER.lock().take() {
        spinner.finish_and_clear();
    }
}

/// A line may quote the config, and so a secret that was committed to it. Each write is a whole line.
struct MaskedStderr;

impl std::io::Write for MaskedStderr {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        std::io::stderr().write_all(&secrets::masked(line.to_vec())).map(|()| line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

struct ProgressWriter {
    live: bool,
}

impl<S: Subscriber> Layer<S> for ProgressWriter {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let level = *event.metadata().level();
        let mut line = String::from(match level {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        });
        event.record(&mut |field: &Field, value: &dyn std::fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(line, "{value:?}"),
                name => write!(line, " {name}={value:?}"),
            };
        });
        let line = text::printable(&line);
        let write = |line: &str| drop(MaskedStderr.write_all(format!("{line}\n").as_bytes()));
        if !self.live {
            return write(&line);
        }
        let mut slot = SPINNER.lock();
        let spinner = slot.get_or_insert_with(spinner);
        spinner.suspend(|| write(&line));
        spinner.reset_elapsed();
    }
}

fn spinner() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner = ProgressBar::new_spinner().with_style(style);
    spinner.enable_steady_tick(Duration::from_millis(200));
    spinner
}
