//! The calls that a repository's tests make: how they are recorded, and made again on any tree.
//!
//! A language supplies a driver of two parts. Its recorder runs in the tests' process and writes a
//! [`Recording`]. Its server answers a [`CallBatch`] of calls. `docs/drivers.md` has the protocol.

mod batch;
mod recording;
mod steps;
mod timing;
mod value;

pub use batch::{CallAbort, CallBatch, CallOutcome, CallReply, CallRequest, CallSource};
pub use recording::{Driver, RecordRequest, RecordedCall, Recording, Span};
pub use steps::{hooks, is_recordable, record, serve};
pub use timing::{
    RoughPlace, Sizes, TimedSize, TimedStack, Timing, TimingBatch, TimingReply, time, timer_language,
};
pub use value::{Call, Value, is_private, last_name};
