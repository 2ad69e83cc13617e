//! alma's own pull requests: opening them, and reading what became of them.

pub(super) mod follow;
pub(super) mod held;
pub(super) mod history;
pub(super) mod marker;
pub(super) mod onboarding;
pub(super) mod publisher;
pub(super) mod reverts;
