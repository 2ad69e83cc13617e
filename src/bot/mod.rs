//! alma's conduct on GitHub, shared by the App, the Action and `alma run --pr`.
//!
//! Everything here can be repeated after a crash: it looks before it writes, and needs no database to know
//! what it has done.

mod checkout;
mod command;
mod cycle;
mod destination;
mod held;
mod history;
mod invocation;
mod marker;
mod onboarding;
mod publisher;
mod referee;
pub mod reply;
mod rework;
pub mod upkeep;

pub use checkout::{BaseBranch, Bot, key};
pub use command::Command;
pub use cycle::{Answer, narrow_to, no_commits, why_nothing};
pub use destination::Destination;
pub use held::{Consent, Held, Hold, room};
pub use history::PullHistory;
pub use invocation::Invocation;
#[cfg(test)]
pub use marker::Marker;
pub use publisher::Publisher;
pub use referee::verdict_words;
