//! What alma learns from its log of attempts and pull requests, and how it watches itself.

mod advisor;
mod feedback;
mod lessons;
mod log;
mod monitor;
mod retro;
mod rules;
mod word_diff;

pub use advisor::{Advisor, Guidance};
pub use feedback::{effort, route, weight};
pub use lessons::reflection::Reflection;
pub use lessons::refusal::Refusal;
pub use lessons::{bans, lessons};
#[cfg(test)]
pub use log::{ForgottenLesson, ProposerVersion};
pub use log::{LESSON_GATE, LearningLog, REVIEW_GATE};
pub use monitor::convergence::{Convergence, convergence};
pub use monitor::correction::correct;
pub use monitor::manual::{accept_baseline, announce, forget_lesson, report_loop, resume_paused};
pub use monitor::webhook::{Webhook, send_events};
#[cfg(test)]
pub use monitor::{
    correction::corrections,
    drift::{Drift, drift},
    escalation::TaskHistory,
};
pub use retro::{ProposerState, Retro};
pub use rules::{CapabilityGap, FixExample, LearnedRule, Maturity, draft_skills};
