//! What to run on a built tree, and what to watch while it runs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use crate::project::{LineSelection, Project, TestSelection};
use crate::sandbox::Step;

/// The value of `ALMA_SEED`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Seed(pub u32);

impl Seed {
    /// For what must be the same in every run, such as a setup that is kept.
    pub const FIXED: Self = Self(1);

    /// Fits a signed 32-bit integer, which every language's generator takes, and is never zero.
    pub fn draw() -> Self {
        Self(rand::random_range(1..=i32::MAX as u32))
    }

    /// For a second run that can be kept as the first is.
    pub fn next(self) -> Self {
        Self(self.0 % i32::MAX as u32 + 1)
    }

    pub fn set_in(self, mut step: Step) -> Step {
        step.env.insert("ALMA_SEED".into(), self.0.to_string());
        step
    }
}

#[derive(Debug, Clone)]
pub enum Probe {
    /// Which lines run, and which tests count for that.
    Lines(LineSelection),
    /// Which tests enter which functions of these files.
    Reach(BTreeSet<String>),
    /// The report of a benchmark harness.
    Harness,
    Profile,
}

#[derive(Clone)]
pub struct RunRequest<'a> {
    project: &'a Project,
    /// `None` for the project's tests.
    command: Option<&'a str>,
    pub(super) probe: Option<Probe>,
    selection: Option<Arc<TestSelection>>,
    seed: Seed,
    limit: Option<Duration>,
}

impl<'a> RunRequest<'a> {
    pub fn tests(project: &'a Project) -> Self {
        Self { project, command: None, probe: None, selection: None, seed: Seed::FIXED, limit: None }
    }

    pub fn command(project: &'a Project, command: &'a str) -> Self {
        Self { command: Some(command), ..Self::tests(project) }
    }

    pub fn probe(self, probe: Probe) -> Self {
        Self { probe: Some(probe), ..self }
    }

    pub fn seed(self, seed: Seed) -> Self {
        Self { seed, ..self }
    }

    /// With none, all the tests run.
    pub fn selecting(self, selection: Option<Arc<TestSelection>>) -> Self {
        Self { selection, ..self }
    }

    /// Whether a later run of alma, with this seed, would ask the same of the base.
    pub(super) fn is_lasting(&self, seed: Seed) -> bool {
        matches!(self.probe, None | Some(Probe::Reach(_)))
            && self.selection.is_none()
            && [seed, seed.next()].contains(&self.seed)
    }

    /// Lowers the config's limit on time.
    pub fn within(self, limit: Option<Duration>) -> Self {
        Self { limit, ..self }
    }

    /// A project with no test command runs nothing, and reports no test.
    pub fn step(&self) -> Step {
        let project = self.project;
        let tests = |lines| project.test_step(lines).unwrap_or_else(|| project.bare_step("true"));
        let mut step = match (self.command, &self.probe) {
            (None, Some(Probe::Lines(lines))) => tests(Some(lines)),
            (None, _) => tests(None),
            (Some(command), None | Some(Probe::Reach(_))) => project.step(command),
            (Some(command), Some(Probe::Lines(lines))) => project.coverage_step(command, lines),
            (Some(command), Some(Probe::Harness)) => project.harness_step(command),
            (Some(command), Some(Probe::Profile)) => project.profile_step(command),
        };
        if let Some(Probe::Reach(files)) = &self.probe {
            step.inputs.insert("probe/reach.json".into(), serde_json::json!(files).to_string().into());
        }
        step.inputs.extend(self.selection.iter().flat_map(|it| it.inputs()));
        step.limits.seconds = step.limits.seconds.min(self.limit.map_or(u64::MAX, |limit| limit.as_secs()));
        self.seed.set_in(step)
    }
}

/// Hands the step's command to a script, as the file named by `$1`.
pub fn wrapped(mut step: Step, name: &str, script: &str) -> Step {
    let outer = format!(r#"exec sh "$ALMA_IN/{name}" "$ALMA_IN/{name}.command""#);
    step.inputs.insert(format!("{name}.command"), std::mem::replace(&mut step.command, outer).into_bytes());
    step.inputs.insert(name.to_owned(), script.into());
    step
}
