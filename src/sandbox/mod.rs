//! Checkouts, and the sandbox that every command of a repository runs in.

mod exec;
mod host_tools;
mod layers;
mod network;
mod policy;
mod scratch;

pub use exec::{Network, Sandbox, Scheduling, Step, StepOutput, Termination, jobs, supervisor};
pub use host_tools::{HostTools, KnownTools, Shims};
pub use layers::{Checkout, SetupRequest};
pub use network::registries::{Registries, anonymous, host_file, host_path, ini_settings};
pub use network::{Route, RouteEvent, is_public};
pub use policy::{Caching, Egress, Isolation, Policy, RepoAddress};
pub use scratch::{clear_stale_checkouts, discard, remove_tree, size_of, stale_checkouts};
