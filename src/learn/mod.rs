//! What alma learns from its log of attempts and pull requests, and how it watches itself.

mod moved;
mod references;

pub use moved::{Moved, mended, moved_references};
