//! What alma learns from its log of attempts and pull requests, and how it watches itself.

mod advisor;
mod convergence;
mod correction;
mod drift;
mod edit;
mod feedback;
mod ladder;
mod lessons;
mod log;
mod orders;
mod recall;
mod reflection;
mod refusal;
mod retro;
mod rewrite;
mod skills;
mod statistics;
mod webhook;

pub use advisor::{Advisor, Guidance};
pub use convergence::{Convergence, convergence};
pub use log::{LESSON_GATE, Log, REVIEW_GATE};
pub use orders::{accept_baseline, announce, forget_lesson, report_loop, resume_paused};
pub use reflection::Reflection;
pub use refusal::Refusal;
pub use retro::{ProposerState, Retro};
pub use skills::{Example, Gap, Maturity, Skill, draft_skills};
pub use webhook::{Webhook, send_events};
#[cfg(test)]
pub use {
    drift::{Drift, drift},
    ladder::Episode,
    log::{Forgotten, Setup},
};
