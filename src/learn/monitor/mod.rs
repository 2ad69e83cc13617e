//! Watches alma's own work for loops and drift, and corrects it.

pub(super) mod convergence;
pub(super) mod correction;
pub(super) mod drift;
pub(super) mod escalation;
pub(super) mod manual;
pub(super) mod statistics;
pub(super) mod webhook;
