//! GitHub's API and webhooks. octocrab and raw payloads stop here.

mod app;
mod client;
mod commits;
mod event;
mod issues;
mod pulls;
mod repository;
mod signature;
mod web;
mod workflow;

pub use app::{GitHubApp, Installation};
pub use client::{Client, RequestDenied, Throttled};
pub use event::{WebhookAction, WebhookEvent};
pub use issues::{Comment, Issue};
pub use pulls::{CheckConclusion, CheckRun, NewPull, Pull};
pub use repository::{GitHub, Repository, User};
pub use signature::is_signed;
pub use web::SignIn;
pub use workflow::{WorkflowEvent, WorkflowTrigger};

/// The most characters in a body, a comment or a check's summary, with room for a marker.
pub const MAX_TEXT: usize = 65_000;
