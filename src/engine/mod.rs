//! The stages of a run, in order.

mod request;

pub use request::{Request, Resume, Settled};
