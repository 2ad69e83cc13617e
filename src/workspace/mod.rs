//! Git objects, checkouts, and the sandbox that every command of a repository runs in.

mod files;
mod repo;
mod sandbox;
mod trees;

pub use files::Files;
pub use repo::Repo;
pub use sandbox::{Caching, Egress, Ending, Finished, Isolation, Limit, Network, Policy, Step};
pub use trees::is_inside_tree;
