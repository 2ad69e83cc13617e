//! The stages of a run, in order.

mod drafting;
pub mod healing;
mod rehearsal;
mod request;
mod verify;

pub use drafting::draft_benchmark;
pub use rehearsal::{Rehearsal, rehearse};
pub use request::{Request, Resume, Settled};
pub use verify::{Verification, verify};
