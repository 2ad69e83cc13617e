//! Links to files that have moved.

pub mod moved;
mod references;
