//! What alma does on GitHub, shared by the App, the Action and `alma run --pr`.
//!
//! Everything here can be repeated after a crash: it looks before it writes, and needs no database to know
//! what it has done.

mod commands;
mod destination;
mod pulls;
pub mod reply;
mod repository;

pub use commands::improve::{CommandReply, improve, narrow_to, opened, release, why_nothing};
pub use commands::invocation::Invocation;
pub use commands::parse::CommentCommand;
pub use commands::rework::rebase_conflicting;
pub use commands::verify::{verdict_words, verify_pull};
pub use commands::{run, run_at_once};
pub use destination::Destination;
pub use pulls::follow::{follow, report_failed_check};
pub use pulls::held::{Consent, HeldProposal, HoldReason, room};
pub use pulls::history::PullHistory;
#[cfg(test)]
pub use pulls::marker::Marker;
pub use pulls::onboarding::onboard;
pub use pulls::publisher::Publisher;
pub use pulls::reverts::notice_reverts;
pub use repository::{BaseBranch, Bot, key, no_commits};
