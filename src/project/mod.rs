//! A folder with its own commands, and the steps that run them.

mod benchmarks;
pub mod checks;
mod fixers;
pub mod formatters;
mod members;
mod monorepo;
mod probe;
mod review_scope;
mod starter;
mod toolchain;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::config::{Config, Limits, Service};
use crate::domain::path::join;
use crate::domain::text::quote;
use crate::languages::folder::Folder;
use crate::languages::stack::{DetectedCommands, Stack};
use crate::sandbox::{Network, Step};
pub use benchmarks::{PYTEST_FIXTURE, find_benchmarks};
pub use checks::LintCheck;
pub use fixers::Fixer;
pub use formatters::format_step;
pub use monorepo::detect;
pub use probe::LineSelection;
use probe::Watch;
pub use review_scope::{ReviewScope, ReviewScopes};
pub use starter::{build_mend, render_config, spare_setup, starter_config, suite_benchmark};
use toolchain::Pin;
pub use toolchain::read_toolchain;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Project {
    /// Relative to the checkout; empty for its root.
    pub folder: String,
    /// The one with most files first.
    pub stacks: Vec<Stack>,
    pub setup: Option<String>,
    pub build: Option<String>,
    pub test: Option<String>,
    pub prepare: Option<String>,
    pub checks: Vec<LintCheck>,
    pub env: BTreeMap<String, String>,
    pub services: Vec<Service>,
    pub limits: Limits,
    pub pins: Vec<Pin>,
    /// In a monorepo, every project, the root too, each after those that it uses. The commands above run theirs.
    pub members: Vec<Project>,
    /// The folders of the members that this member uses.
    pub depends_on: BTreeSet<String>,
}

impl Project {
    pub fn detect(folder: Folder<'_>, config: &Config) -> Self {
        let stacks = Stack::found_in(folder);
        let mut recipes: Vec<DetectedCommands> =
            stacks.iter().map(|stack| stack.recipe(folder, config)).collect();
        // A second toolchain with no tests of its own is there for a website or a linter.
        if folder.inner().next().is_none() {
            let any_tests = recipes.iter().any(|recipe| recipe.test.is_some());
            recipes.retain(|recipe| recipe.test.is_some() || !any_tests);
            recipes.truncate(if any_tests { recipes.len() } else { 1 });
        }
        let choose =
            |written: &Option<String>, part: fn(&DetectedCommands) -> Option<&str>, between: &str| {
                let detected = || recipes.iter().filter_map(part).collect::<Vec<_>>().join(between);
                Some(written.clone().unwrap_or_else(detected)).filter(|command| !command.trim().is_empty())
            };
        Self {
            folder: folder.path.to_owned(),
            setup: choose(&config.setup, |recipe| recipe.setup.as_deref(), " && "),
            build: choose(&config.build, |recipe| recipe.build.as_deref(), " && "),
            test: choose(&config.test, |recipe| recipe.test.as_deref(), "; "),
            env: recipes.iter().flat_map(|recipe| recipe.env.clone()).chain(config.env.clone()).collect(),
            checks: stacks.iter().flat_map(|stack| checks::find(folder, *stack)).collect(),
            services: config.services.clone(),
            limits: config.limits,
            prepare: config.prepare.clone().filter(|command| !command.trim().is_empty()),
            pins: stacks.iter().filter_map(|stack| toolchain::pin(folder, *stack)).collect(),
            members: Vec::new(),
            depends_on: BTreeSet::new(),
            stacks,
        }
    }

    /// Any command, such as a benchmark, in this project's folder and with its variables and services.
    pub fn step(&self, command: &str) -> Step {
        Step { services: self.services.clone(), ..self.bare_step(command) }
    }

    /// Any command that needs no service, such as a linter.
    pub fn bare_step(&self, command: &str) -> Step {
        let mut env = self.env.clone();
        let path = env.remove("PATH").unwrap_or_else(|| "$PATH".into());
        let shared = if self.folder.is_empty() { String::new() } else { format!(":{}", programs("")) };
        env.insert("PATH".into(), format!("{}{shared}:$HOME/.local/bin:{path}", programs(&self.folder)));
        Step {
            command: command.to_owned(),
            folder: self.folder.clone(),
            env,
            limits: self.limits,
            ..Step::default()
        }
    }

    pub fn setup_step(&self) -> Option<Step> {
        let projects = if self.members.is_empty() { std::slice::from_ref(self) } else { &self.members };
        let pins: String = projects
            .iter()
            .flat_map(|project| project.pins.iter().map(|pin| toolchain::select(&project.folder, pin)))
            .collect();
        let command = pins + self.setup.as_deref().unwrap_or_default();
        let inputs = BTreeMap::from([(toolchain::SCRIPT.0.into(), toolchain::SCRIPT.1.into())]);
        (!command.is_empty()).then(|| Step { network: Network::Setup, inputs, ..self.bare_step(&command) })
    }

    /// The house rules for a change to a path: its own project's, or else the root's.
    pub fn prepare_step(&self, path: &str) -> Option<Step> {
        [self.holding(path), self]
            .into_iter()
            .find_map(|project| Some(project.step(project.prepare.as_ref()?)))
    }

    pub fn build_step(&self) -> Option<Step> {
        Some(self.bare_step(self.build.as_ref()?))
    }

    /// For [`read_tests`](crate::execute::read_tests), and with `lines` for [`read_coverage`](crate::execute::read_coverage) too.
    pub fn test_step(&self, lines: Option<&LineSelection>) -> Option<Step> {
        Some(probe::attach(self.step(self.test.as_ref()?), Watch::Tests(lines)))
    }

    /// A benchmark's command, for [`read_coverage`](crate::execute::read_coverage). Too slow to be timed.
    pub fn coverage_step(&self, command: &str, lines: &LineSelection) -> Step {
        probe::attach(self.step(command), Watch::Lines(lines))
    }

    /// A benchmark's command, for [`read_harness`](crate::execute::read_harness).
    pub fn harness_step(&self, command: &str) -> Step {
        probe::attach(self.step(command), Watch::Harness)
    }

    /// A benchmark's command, for [`read_profile`](crate::execute::read_profile). Throw away what it writes: native
    /// code is built again with line tables.
    pub fn profile_step(&self, command: &str) -> Step {
        let names = |programs: &[&str]| command.split([' ', '/']).any(|word| programs.contains(&word));
        let interpreted = matches!(self.stacks.first(), Some(Stack::Python | Stack::Node))
            || names(&["python", "python3", "pytest", "node", "npm"]);
        if interpreted && !names(&["cargo", "go"]) {
            return probe::attach(self.step(command), Watch::Profile);
        }
        let mut step = if names(&["cargo", "go"]) {
            self.step(command)
        } else {
            let build = self.build.as_deref().unwrap_or("true");
            self.step(&format!(
                "sh -c {} && \"$ALMA_PROBE/callgrind.sh\" sh -c {}",
                quote(build),
                quote(command)
            ))
        };
        for profile in ["RELEASE", "BENCH"] {
            step.env.insert(format!("CARGO_PROFILE_{profile}_DEBUG"), "1".into());
            step.env.insert(format!("CARGO_PROFILE_{profile}_STRIP"), "none".into());
        }
        // valgrind needs the tables that `go test` and `go run` leave out, and cannot unpack Go's.
        step.env
            .entry("GOFLAGS".into())
            .or_default()
            .push_str(" '-ldflags=-s=false -w=false -compressdwarf=false'");
        probe::attach(step, Watch::Native)
    }

    /// For [`read_toolchain`](read_toolchain). Run it after setup.
    pub fn toolchain_step(&self) -> Step {
        self.bare_step(&toolchain::command(&self.stacks))
    }
}

/// The part of PATH that holds a project's own programs.
pub fn programs(folder: &str) -> String {
    format!("$ALMA_REPO/{}/bin:{}", join(folder, ".venv"), toolchain::links(folder))
}
