//! What an entry point allows a repository's commands. A repository cannot change any of it.

use secrecy::SecretString;

#[derive(Debug, Clone)]
pub struct Policy {
    /// Names the repository in the store and under `ALMA_HOME`.
    pub repository: String,
    /// `None` for a repository on this machine.
    pub origin: Option<RepoAddress>,
    pub isolation: Isolation,
    pub egress: Egress,
    pub caching: Caching,
}

impl Policy {
    /// For whoever runs alma on a machine of their own.
    pub fn local(repository: String) -> Self {
        Self {
            repository,
            origin: None,
            isolation: Isolation::Bubblewrap,
            egress: Egress::Host,
            caching: Caching::Lasting,
        }
    }
}

/// Where a mirror comes from.
#[derive(Debug, Clone)]
pub struct RepoAddress {
    /// `owner/name`, by which the operator grants private sources.
    pub name: String,
    /// Its clone address.
    pub url: String,
    /// Used for its LFS files alone, and only outside the sandbox.
    pub token: SecretString,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Isolation {
    Bubblewrap,
    /// Only for `--no-sandbox`.
    None,
}

/// Where setup may connect.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Egress {
    /// Whatever the host can reach: the CLI and the Action.
    Host,
    /// The App. A host is a name, `name:port` or `*.domain`.
    Public {
        /// When not empty, the only public hosts allowed.
        only: Vec<String>,
        /// Allowed even though their addresses are private.
        granted: Vec<String>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caching {
    /// The base is the default branch: what its setup leaves is kept for later runs.
    Lasting,
    /// Anything else: caches may be read, and every write is thrown away.
    Throwaway,
}
