//! What a change is checked for, and the little that a gate may know of where it came from.

use std::time::Instant;

use smart_default::SmartDefault;

use crate::config::Benchmark;
use crate::domain::{Goal, Growth, Objective, Problem, TreeId, text};

/// Ordered by how strictly the gates treat it, so a merge of patches takes the greatest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Authorship {
    /// A person who may change tests on purpose: the gates on the patch's form only warn.
    Advised,
    /// A safe rule or a build setting, which need no test to run them.
    Safe,
    Person,
    /// A rule or a fixer that can change what working code does.
    Risky,
    /// A model or an agent.
    Model,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Only a gain is of interest.
    Propose,
    /// A loss is worth showing too.
    Verify,
}

/// Which tests of a slow suite a change faces. Only all of them prove anything.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum TestScope {
    #[default]
    All,
    Reaching,
    /// Those that other changes have failed, and a few that reach it.
    Few,
}

#[derive(Debug, Clone, SmartDefault)]
pub struct VerifyOptions {
    /// With none, the first benchmark decides, and failing that the findings.
    pub objective: Option<Objective>,
    /// Globs of the files that may change. Empty allows the whole project.
    pub scope: Vec<String>,
    #[default(Authorship::Model)]
    pub origin: Authorship,
    /// A tree with only the safe or already proved part of the change. No test need run its hunks.
    pub exempt: Option<TreeId>,
    /// Files that the repository's own `prepare` command wrote, which are always in scope.
    pub prepared: Vec<String>,
    #[default(Purpose::Verify)]
    pub purpose: Purpose,
    /// A final proof follows, so a costly gate that is expected only to warn need not run yet.
    pub defers_warnings: bool,
    /// No sample starts after it.
    #[default(Instant::now())]
    pub deadline: Instant,
}

impl VerifyOptions {
    pub fn proposing(goal: &Goal, deadline: Instant) -> Self {
        let (objective, scope) = (Some(goal.objective.clone()), goal.scope.clone());
        Self {
            objective,
            scope,
            purpose: Purpose::Propose,
            defers_warnings: true,
            deadline,
            ..Self::default()
        }
    }

    /// Whether the goal leaves room to change behaviour.
    pub(super) fn allows_bug_fix(&self) -> bool {
        self.objective.as_ref().is_none_or(Objective::fixes_faults)
    }

    pub(super) fn has_time(&self) -> bool {
        Instant::now() < self.deadline
    }

    /// The benchmark that is the goal, if one is.
    pub fn benchmark<'a>(&self, benchmarks: &'a [Benchmark]) -> Result<Option<&'a Benchmark>, Problem> {
        let Some(Objective::Benchmark { name }) = &self.objective else {
            return Ok(benchmarks.first().filter(|_| self.objective.is_none()));
        };
        benchmarks.iter().find(|benchmark| benchmark.name == *name).map(Some).ok_or_else(|| {
            let nearest = text::nearest(name, benchmarks.iter().map(|benchmark| benchmark.name.as_str()));
            let help = nearest.map(|nearest| format!("did you mean `{nearest}`?"));
            Problem::input(format!("there is no benchmark named `{name}`"))
                .help(help.unwrap_or("declare it under `benchmarks`, or pass --bench".into()))
        })
    }
}

/// How `alma verify --goal` names an objective.
pub fn spell_objective(objective: &Objective) -> String {
    match objective {
        Objective::Benchmark { name } => name.clone(),
        Objective::Findings { dimension, .. } => format!("findings:{dimension}"),
        Objective::Growth { growth, .. } => format!("growth:{}", growth.reproducer),
        Objective::Idea { .. } => "calls:changed".into(),
        Objective::Coupling { path } => format!("coupling:{path}"),
        Objective::Clarity { path } => format!("clarity:{path}"),
        Objective::Coverage { path } => format!("coverage:{path}"),
    }
}

pub fn parse_objective(written: &str) -> Result<Objective, String> {
    Ok(match written.split_once(':') {
        Some(("findings", dimension)) => {
            Objective::Findings { dimension: dimension.parse()?, findings: Vec::new() }
        }
        Some(("growth", reproducer)) => {
            let growth = Box::new(Growth { reproducer: reproducer.parse()?, ..Growth::default() });
            Objective::Growth { growth, findings: Vec::new() }
        }
        Some(("calls", "changed")) => Objective::Idea { words: String::new() },
        Some(("coupling", path)) => Objective::Coupling { path: path.to_owned() },
        Some(("clarity", path)) => Objective::Clarity { path: path.to_owned() },
        Some(("coverage", path)) => Objective::Coverage { path: path.to_owned() },
        _ => Objective::Benchmark { name: written.to_owned() },
    })
}
