//! Git objects, checkouts, and the sandbox that every command of a repository runs in.

mod checkout;
mod export;
mod files;
mod history;
mod parts;
mod pristine;
mod remote;
mod renames;
mod repo;
mod sandbox;
mod scratch;
mod setups;
mod trees;

pub use checkout::Checkout;
pub use files::Files;
pub use remote::Remote;
pub use repo::Repo;
pub use sandbox::{
    Caching, Egress, Ending, Finished, Isolation, Network, Origin, Passage, Policy, Route, Sandbox, Step,
    is_public, supervisor,
};
pub use scratch::{clear_stale_checkouts, remove_tree, size_of, stale_checkouts};
pub use trees::is_inside_tree;
