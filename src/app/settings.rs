//! What the operator sets in the environment.

use std::time::Duration;

use anyhow::Result;

use crate::config::{Home, variable};
use crate::domain::Problem;
use crate::github;
use crate::workspace::Egress;

pub struct Settings {
    pub github: github::App,
    /// Lowercase. Empty allows every account.
    accounts: Vec<String>,
    pub egress: Egress,
    /// How long a silent worker keeps its job. Retries, polls and sweeps are timed from it.
    pub lease: Duration,
    /// How long after a push its run waits for more pushes.
    pub quiet: Duration,
    pub disk_bytes: u64,
}

impl Settings {
    pub fn from_env(_home: &Home) -> Result<Self> {
        let (id, key_file) = (credential("ALMA_APP_ID")?, credential("ALMA_PRIVATE_KEY_FILE")?);
        let pem = std::fs::read(&key_file).map_err(|error| {
            Problem::input(format!("cannot read {key_file}: {error}")).help("check ALMA_PRIVATE_KEY_FILE")
        })?;
        Ok(Self {
            github: github::App::new(&id, &pem)?,
            accounts: variable::list("ALMA_ALLOW_ACCOUNTS"),
            egress: Egress::Public {
                only: variable::list("ALMA_ALLOW_HOSTS"),
                granted: variable::list("ALMA_GRANT_HOSTS"),
            },
            lease: Duration::from_secs(variable::number("ALMA_LEASE_SECONDS", 60, 2..=3600)?),
            quiet: Duration::from_secs(variable::number("ALMA_QUIET_SECONDS", 20, 0..=86_400)?),
            disk_bytes: variable::number("ALMA_DISK_MB", 20_000, 1..=1 << 40)? << 20,
        })
    }

    pub fn allows(&self, account: &str) -> bool {
        self.accounts.is_empty() || self.accounts.contains(&account.to_lowercase())
    }
}

pub(super) fn credential(name: &str) -> Result<String, Problem> {
    variable::text(name).ok_or_else(|| {
        Problem::input(format!("{name} is not set"))
            .help("run `alma setup` to register the App, or set it from the App's settings page")
    })
}
