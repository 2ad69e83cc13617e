//! The statistics. Nothing here does I/O; docs/proof.md explains the method.

mod heat;
#[cfg(test)]
mod replay;
mod series;
mod wager;

pub use heat::{Heat, Place};
pub use series::{Question, Scale, Series, change};
pub use wager::MOST_PAIRS;
