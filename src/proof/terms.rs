//! What a change is judged for, and the little that a gate may know of where it came from.

use std::time::Instant;

use crate::config::Benchmark;
use crate::domain::{Aim, Goal, Problem, TreeId, text};

/// Ordered by how strictly the gates treat it, so a merge of patches takes the greatest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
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
    Referee,
}

#[derive(Debug, Clone)]
pub struct Terms {
    /// With none, the first benchmark decides, and failing that the findings.
    pub aim: Option<Aim>,
    /// Globs of the files that may change. Empty allows the whole project.
    pub scope: Vec<String>,
    pub origin: Origin,
    /// A tree with only the safe or already proved part of the change. No test need run its hunks.
    pub exempt: Option<TreeId>,
    /// Files that the repository's own `prepare` command wrote, which are always in scope.
    pub prepared: Vec<String>,
    pub purpose: Purpose,
    /// No sample starts after it.
    pub deadline: Instant,
}

impl Terms {
    pub fn proposing(goal: &Goal, origin: Origin, deadline: Instant) -> Self {
        Self {
            aim: Some(goal.aim.clone()),
            scope: goal.scope.clone(),
            origin,
            exempt: None,
            prepared: Vec::new(),
            purpose: Purpose::Propose,
            deadline,
        }
    }

    pub fn refereeing(aim: Option<Aim>, origin: Origin, deadline: Instant) -> Self {
        Self {
            aim,
            scope: Vec::new(),
            origin,
            exempt: None,
            prepared: Vec::new(),
            purpose: Purpose::Referee,
            deadline,
        }
    }

    pub(super) fn has_time(&self) -> bool {
        Instant::now() < self.deadline
    }

    /// The benchmark that is the goal, if one is.
    pub fn benchmark<'a>(&self, benchmarks: &'a [Benchmark]) -> Result<Option<&'a Benchmark>, Problem> {
        match &self.aim {
            None => Ok(benchmarks.first()),
            Some(Aim::Benchmark { name }) => {
                benchmarks.iter().find(|benchmark| benchmark.name == *name).map(Some).ok_or_else(|| {
                    let help =
                        text::nearest(name, benchmarks.iter().map(|benchmark| benchmark.name.as_str()))
                            .map_or("declare it under `benchmarks`, or pass --bench".into(), |nearest| {
                                format!("did you mean `{nearest}`?")
                            });
                    Problem::input(format!("there is no benchmark named `{name}`")).help(help)
                })
            }
            Some(_) => Ok(None),
        }
    }
}

/// How `alma verify --goal` names an aim.
pub fn spell_aim(aim: &Aim) -> String {
    match aim {
        Aim::Benchmark { name } => name.clone(),
        Aim::Findings { dimension, .. } => format!("findings:{dimension}"),
        Aim::Coupling { path } => format!("coupling:{path}"),
        Aim::Clarity { path } => format!("clarity:{path}"),
        Aim::Coverage { path } => format!("coverage:{path}"),
    }
}

pub fn parse_aim(written: &str) -> Result<Aim, String> {
    Ok(match written.split_once(':') {
        Some(("findings", dimension)) => {
            Aim::Findings { dimension: dimension.parse()?, findings: Vec::new() }
        }
        Some(("coupling", path)) => Aim::Coupling { path: path.to_owned() },
        Some(("clarity", path)) => Aim::Clarity { path: path.to_owned() },
        Some(("coverage", path)) => Aim::Coverage { path: path.to_owned() },
        _ => Aim::Benchmark { name: written.to_owned() },
    })
}
