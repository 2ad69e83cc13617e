//! A folder with its own commands, and the steps that run them.

mod fixers;
mod monorepo;
mod pins;
mod probe;
mod recipes;
mod review_scope;
mod starter;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tracing::warn;

use crate::config::{Config, Limits, Service};
use crate::domain::Problem;
use crate::domain::path::{join, within};
use crate::domain::text::quote;
use crate::git::Files;
use crate::languages::Stack;
use crate::languages::formats::results::TestRun;
pub use crate::languages::toolchain::LintCheck;
use crate::languages::toolchain::{DetectedCommands, Folder};
use crate::sandbox::{Network, Step};
pub use fixers::Fixer;
pub use monorepo::detect;
use pins::Pin;
pub use pins::{is_missing_toolchain, read_toolchain};
use probe::ProbeMode;
pub use probe::{LineSelection, TestSelection};
pub use recipes::{ENV_SAMPLES, Recipe, RecipeOption};
pub use review_scope::{ReviewScope, ReviewScopes};
pub use starter::{
    build_help, find_benchmarks, render_config, starter_config, suite_benchmark, with_harnesses,
};

#[derive(Debug, Clone)]
pub struct Project {
    /// Relative to the checkout; empty for its root.
    pub folder: String,
    /// The one with most files first.
    pub stacks: Vec<Stack>,
    pub setup: Option<String>,
    pub build: Option<String>,
    pub test: Option<String>,
    /// The commands above are the first of these, until one has been chosen by trying them.
    pub recipes: Arc<[RecipeOption]>,
    /// Why a member cannot be set up or built. What a change reaches is broken if any of it is.
    pub broken: Option<Problem>,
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
    fn detect(folder: Folder<'_>, config: &Config) -> Self {
        let stacks = stacks_in(folder);
        let mut detected: Vec<DetectedCommands> =
            stacks.iter().map(|stack| stack.toolchain().commands(folder, config)).collect();
        // A second toolchain with no tests of its own is there for a website or a linter.
        if folder.inner().next().is_none() {
            let any_tests = detected.iter().any(|commands| !commands.tests.is_empty());
            detected.retain(|commands| !commands.tests.is_empty() || !any_tests);
            detected.truncate(if any_tests { detected.len() } else { 1 });
        }
        let recipes = recipes::of(folder, &detected, config);
        let Recipe { setup, build, test } = recipes[0].recipe.clone();
        Self {
            folder: folder.path.to_owned(),
            setup,
            build,
            test,
            recipes: recipes.into(),
            broken: None,
            env: detected.into_iter().flat_map(|commands| commands.env).chain(config.env.clone()).collect(),
            checks: stacks.iter().flat_map(|stack| stack.toolchain().checks(folder)).collect(),
            services: config.services.clone(),
            limits: config.limits,
            prepare: config.prepare.clone().filter(|command| !command.trim().is_empty()),
            pins: stacks.iter().filter_map(|stack| pins::pin(folder, *stack)).collect(),
            members: Vec::new(),
            depends_on: BTreeSet::new(),
            stacks,
        }
    }

    /// Its setup with the packages added that these tests miss, if it lists any of them and was given no setup.
    pub fn completed(&self, files: &Files, config: &Config, run: &TestRun) -> Option<Recipe> {
        let setup = self.setup.as_ref().filter(|_| config.of_project(&self.folder).setup.is_none())?;
        let folder = Folder::at(files, &self.folder);
        let setup =
            self.stacks.iter().find_map(|stack| stack.toolchain().completed_setup(folder, setup, run));
        setup.is_some().then(|| Recipe { setup, ..self.recipe() })
    }

    /// Its files of tests that have no part in this run.
    pub fn files_left_out(&self, files: &Files, run: &TestRun) -> Vec<String> {
        let folder = Folder::at(files, &self.folder);
        self.stacks.iter().flat_map(|stack| stack.toolchain().files_left_out(folder, run)).collect()
    }

    pub fn recipe(&self) -> Recipe {
        Recipe { setup: self.setup.clone(), build: self.build.clone(), test: self.test.clone() }
    }

    /// The members, or the project itself when it has none.
    pub fn projects(&self) -> &[Self] {
        if self.members.is_empty() { std::slice::from_ref(self) } else { &self.members }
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
        let command = self.script(|project| {
            let pins = project.pins.iter().filter(|_| project.broken.is_none());
            let pins: String = pins.map(|pin| pins::select(&project.folder, pin)).collect();
            Some(pins + project.setup.as_deref().unwrap_or_default()).filter(|command| !command.is_empty())
        })?;
        Some(Step { network: Network::Setup, inputs: pins::scripts(), ..self.bare_step(&command) })
    }

    /// The `prepare` command for a change to a path: its own project's, or else the root's.
    pub fn prepare_step(&self, path: &str) -> Option<Step> {
        [self.holding(path), self]
            .into_iter()
            .find_map(|project| Some(project.step(project.prepare.as_ref()?)))
    }

    pub fn build_step(&self) -> Option<Step> {
        Some(self.bare_step(&self.script(|project| project.build.clone())?))
    }

    /// Whether it is built by nothing but a compiler's own tool, which finds out what is stale.
    pub fn builds_incrementally(&self) -> bool {
        let is_compiler =
            |word| Stack::all().map(Stack::tools).any(|it| it.is_compiled && it.programs.contains(&word));
        let builds = self.projects().iter().filter_map(|it| it.build.as_deref());
        let mut commands = builds
            .flat_map(|it| it.split(['&', '|', ';', '\n']))
            .map(|it| Vec::from_iter(it.split_whitespace()));
        commands.all(|words| match words[..] {
            [program, "build" | "test" | "bench", ..] => is_compiler(program),
            _ => words.is_empty(),
        })
    }

    /// For [`read_tests`](crate::execute::read_tests), and with `lines` for [`read_coverage`](crate::execute::read_coverage) too.
    pub fn test_step(&self, lines: Option<&LineSelection>) -> Option<Step> {
        Some(probe::attach(self.step(self.test.as_ref()?), ProbeMode::Tests(lines)))
    }

    /// A benchmark's command, for [`read_coverage`](crate::execute::read_coverage). Too slow to be timed.
    pub fn coverage_step(&self, command: &str, lines: &LineSelection) -> Step {
        probe::attach(self.step(command), ProbeMode::Lines(lines))
    }

    /// A benchmark's command, for [`read_harness`](crate::execute::read_harness).
    pub fn harness_step(&self, command: &str) -> Step {
        probe::attach(self.step(command), ProbeMode::Harness)
    }

    /// A benchmark's command, for [`read_profile`](crate::execute::read_profile). Throw away what it writes: native
    /// code is built again with line tables.
    pub fn profile_step(&self, command: &str) -> Step {
        let is_named =
            |stack: &Stack| command.split([' ', '/']).any(|word| stack.tools().programs.contains(&word));
        let named: Vec<Stack> = Stack::all().filter(is_named).collect();
        if named.iter().any(|stack| stack.tools().is_compiled) {
            return probe::attach(self.step(command), ProbeMode::Native);
        }
        if named.iter().chain(self.stacks.first()).any(|stack| !stack.tools().is_compiled) {
            return probe::attach(self.step(command), ProbeMode::Profile);
        }
        let [build, command] = [self.build.as_deref().unwrap_or("true"), command].map(quote);
        let built_first = format!("sh -c {build} && \"$ALMA_PROBE/callgrind.sh\" sh -c {command}");
        probe::attach(self.step(&built_first), ProbeMode::Native)
    }

    /// For [`read_toolchain`](read_toolchain). Run it after setup.
    pub fn toolchain_step(&self) -> Step {
        self.bare_step(&pins::version_command(&self.stacks))
    }
}

/// A step that formats `content` as the project would format the file at `path`, and prints the result.
pub fn format_step(project: &Project, files: &Files, path: &str, content: &[u8]) -> Option<Step> {
    let folder = Folder::at(files, &project.folder);
    let command = Stack::of(path)?.toolchain().formatter(folder, &quote(within(&project.folder, path)?))?;
    let mut step = project.bare_step(&format!("{command} < \"$ALMA_IN/unformatted\""));
    step.inputs.insert("unformatted".into(), content.to_vec());
    Some(Step { prints_source: true, ..step })
}

/// Those with a manifest in the folder, or else the one with most files; the largest first.
fn stacks_in(folder: Folder<'_>) -> Vec<Stack> {
    let mut files = BTreeMap::<Stack, usize>::new();
    for stack in folder.paths().filter_map(Stack::of) {
        *files.entry(stack).or_default() += 1;
    }
    let mut stacks: Vec<Stack> = Stack::all().collect();
    stacks.sort_by_key(|stack| std::cmp::Reverse(files.get(stack)));
    for manifest in stacks.iter().flat_map(|stack| stack.tools().manifests) {
        if let Err(error) = folder.files.source(&join(folder.path, manifest)) {
            warn!("{error:#}. Commands are detected without it");
        }
    }
    let largest = stacks.first().copied().filter(|_| !files.is_empty());
    // The root of a workspace may have no source of its own.
    stacks.retain(|stack| {
        folder.first_of(stack.tools().manifests).is_some()
            && (files.contains_key(stack) || folder.inner().next().is_some())
    });
    if stacks.is_empty() { largest.into_iter().collect() } else { stacks }
}

/// The part of PATH that holds a project's own programs.
fn programs(folder: &str) -> String {
    let own = Stack::all().filter_map(|stack| stack.tools().own_programs);
    own.map(|programs| format!("$ALMA_REPO/{}:", join(folder, programs))).collect::<String>()
        + &pins::links(folder)
}
