//! The most that a repository's config may ask of a shared App.

use super::{Budget, Config, Limits, variable};
use crate::domain::Problem;

#[derive(Debug, Clone, Copy)]
pub struct Ceiling {
    pub minutes: u64,
    tokens: u64,
    memory_mb: u64,
    disk_mb: u64,
}

impl Ceiling {
    pub fn from_env() -> Result<Self, Problem> {
        let (budget, limits) = (Budget::default(), Limits::default());
        Ok(Self {
            minutes: variable::number("ALMA_MAX_MINUTES", 60, 1..=10_000)?,
            tokens: variable::number("ALMA_MAX_TOKENS", budget.tokens, 0..=1 << 40)?,
            memory_mb: variable::number("ALMA_MAX_MEMORY_MB", limits.memory_mb, 1..=10_000_000)?,
            disk_mb: variable::number("ALMA_MAX_WRITE_MB", limits.disk_mb, 1..=10_000_000)?,
        })
    }

    pub fn lower(&self, config: &mut Config) {
        config.budget.minutes = config.budget.minutes.min(self.minutes as f64);
        config.budget.tokens = config.budget.tokens.min(self.tokens);
        let usual = Limits::default();
        let limits = config.projects.iter_mut().filter_map(|project| project.limits.as_mut());
        for limits in limits.chain([&mut config.limits]) {
            *limits = Limits {
                seconds: limits.seconds.min(self.minutes * 60),
                memory_mb: limits.memory_mb.min(self.memory_mb),
                disk_mb: limits.disk_mb.min(self.disk_mb),
                processes: limits.processes.min(4 * usual.processes),
                output_mb: limits.output_mb.min(4 * usual.output_mb),
            };
        }
    }
}
