//! Checkouts, and the sandbox that every command of a repository runs in.

mod exec;
mod layers;
mod network;
mod policy;
mod scratch;

pub use exec::{Network, Sandbox, Step, StepOutput, Termination, jobs, supervisor};
pub use layers::Checkout;
pub use network::{Route, RouteEvent, is_public};
pub use policy::{Caching, Egress, Isolation, Policy, RepoAddress};
pub use scratch::{clear_stale_checkouts, discard, remove_tree, size_of, stale_checkouts};
