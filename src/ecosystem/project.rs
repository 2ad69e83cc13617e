//! A folder with its own commands, and the steps that run them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::checks::{self, Check};
use super::folder::{Folder, join, quote};
use super::probe::{self, Watch};
use super::stack::{Recipe, Stack};
use super::{Lines, toolchain};
use crate::config::{Config, Limits, Service};
use crate::workspace::{Files, Network, Step};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Project {
    /// Relative to the checkout; empty for its root.
    pub folder: String,
    /// The one with most files first.
    pub stacks: Vec<Stack>,
    pub setup: Option<String>,
    pub build: Option<String>,
    pub test: Option<String>,
    pub checks: Vec<Check>,
    pub env: BTreeMap<String, String>,
    pub services: Vec<Service>,
    pub limits: Limits,
}

/// The project at the root. The config wins over detection, and an empty command there means none.
pub fn detect(files: &Files, config: &Config) -> Project {
    Project::detect(Folder { files, path: "" }, config)
}

impl Project {
    pub(super) fn detect(folder: Folder<'_>, config: &Config) -> Self {
        let stacks = Stack::found_in(folder);
        let mut recipes: Vec<Recipe> = stacks.iter().map(|stack| stack.recipe(folder, config)).collect();
        // A second toolchain with no tests of its own is there for a website or a linter.
        if recipes.iter().any(|recipe| recipe.test.is_some()) {
            recipes.retain(|recipe| recipe.test.is_some());
        } else {
            recipes.truncate(1);
        }
        let choose = |written: &Option<String>, part: fn(&Recipe) -> Option<&str>, between: &str| {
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
        let venv = join(&self.folder, ".venv");
        let path = env.remove("PATH").unwrap_or_else(|| "$PATH".into());
        env.insert("PATH".into(), format!("$ALMA_REPO/{venv}/bin:$HOME/.local/bin:{path}"));
        Step {
            command: command.to_owned(),
            folder: self.folder.clone(),
            env,
            limits: self.limits,
            ..Step::default()
        }
    }

    pub fn setup_step(&self) -> Option<Step> {
        Some(Step { network: Network::Setup, ..self.bare_step(self.setup.as_ref()?) })
    }

    pub fn build_step(&self) -> Option<Step> {
        Some(self.bare_step(self.build.as_ref()?))
    }

    /// For [`read_tests`](super::read_tests), and with `lines` for [`read_coverage`](super::read_coverage) too.
    pub fn test_step(&self, lines: Option<&Lines>) -> Option<Step> {
        Some(probe::attach(self.step(self.test.as_ref()?), Watch::Tests(lines)))
    }

    /// A benchmark's command, for [`read_coverage`](super::read_coverage). Too slow to be timed.
    pub fn coverage_step(&self, command: &str, lines: &Lines) -> Step {
        probe::attach(self.step(command), Watch::Lines(lines))
    }

    /// A benchmark's command, for [`read_harness`](super::read_harness).
    pub fn harness_step(&self, command: &str) -> Step {
        probe::attach(self.step(command), Watch::Harness)
    }

    /// A benchmark's command, for [`read_profile`](super::read_profile). Throw away what it writes: native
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

    /// For [`read_toolchain`](super::read_toolchain). Run it after setup.
    pub fn toolchain_step(&self) -> Step {
        self.bare_step(&toolchain::command(&self.stacks))
    }
}
