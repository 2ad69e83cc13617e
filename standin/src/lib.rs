//! A stand-in for GitHub, for the tests and the demo.
//!
//! It keeps state, serves real git, checks credentials and permissions, sends signed webhooks and can be
//! told to fail. It is laid out like an Enterprise Server: the API is under `/api/v3`. Every request, reply
//! and webhook is held to GitHub's OpenAPI description; dropping a [`GitHub`] that saw a misfit panics.
//!
//! A test plays the people, through [`GitHub`], [`Repo`] and [`Thread`]. An account exists once it is
//! named, and one whose name ends in `[bot]` is a bot. An action returns once its webhooks were sent.

mod access;
mod api;
mod browser;
mod contract;
mod events;
mod fault;
mod git;
mod github;
mod key;
mod repo;
mod server;
mod smart_http;
mod thread;
mod views;
mod world;

pub use access::{Access, permissions};
pub use events::Delivery;
pub use fault::Fault;
pub use github::{GitHub, Installation};
pub use repo::Repo;
pub use server::Exchange;
pub use thread::Thread;
pub use world::{CheckRun, Comment, Issue, Pull, Review, Rule};

/// The account that the App acts as.
pub const APP_BOT: &str = "alma[bot]";
/// The account that a workflow's `GITHUB_TOKEN` acts as.
pub const ACTIONS_BOT: &str = "github-actions[bot]";
pub const APP_ID: u64 = 4242;
pub const CLIENT_ID: &str = "Iv23standin";
pub const CLIENT_SECRET: &str = "the stand-in's client secret";
pub const WEBHOOK_SECRET: &str = "the stand-in's webhook secret";
