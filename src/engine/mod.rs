//! The stages of a run, in order.

mod rehearsal;
mod request;

pub use rehearsal::{Rehearsal, rehearse};
pub use request::{Request, Resume, Settled};
