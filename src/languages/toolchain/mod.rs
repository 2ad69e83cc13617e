//! The seam for a language's tools: from a project's files to its commands, and from their reports to results.

pub mod folder;
pub mod manifest;
pub mod tasks;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::PathKind;
use super::formats::results::TestRun;
use crate::config::{Benchmark, Config};
use crate::domain::{Fix, path};
use crate::git::Files;
use crate::sandbox::{HostTools, StepOutput};
pub use folder::Folder;
use manifest::{Manifest, Version};

/// A method has a default only where a toolchain may have no such thing.
pub trait Toolchain: Sync {
    fn tools(&self) -> &'static ToolchainInfo;

    fn commands(&self, folder: Folder<'_>, config: &Config) -> DetectedCommands;

    /// The version that one of [`ToolchainInfo::pin_files`] asks for. A word for "whatever is there" pins nothing.
    fn pin(&self, file: &str, text: &str) -> Option<String>;

    /// `None` for a file that is not this toolchain's.
    fn manifest(&self, path: &str, text: &str) -> Option<Manifest>;

    /// The folder, with its slash, of the package that a manifest describes.
    fn package_folder<'p>(&self, path: &'p str) -> Option<&'p str> {
        let (folder, name) = path::prefix_and_name(path);
        self.tools().manifests.contains(&name).then_some(folder)
    }

    /// The folders that the root's manifests list as members of a workspace.
    fn members(&self, root: Folder<'_>) -> Vec<String>;

    /// The package that an import loads.
    fn imported_package<'m>(&self, module: &'m str) -> &'m str;

    /// Whether a declared dependency is what the code imports under a name.
    fn provides(&self, declared: &str, imported: &str) -> bool;

    /// Whether a module comes with the language, so that nothing need declare it.
    fn is_standard(&self, module: &str) -> bool;

    /// Whether a source file imports another member's package, which a workspace may allow undeclared.
    fn imports_member(&self, source: &str, package: &str) -> bool;

    /// The files that a word of a command may mean, if it is no path.
    fn files_meant(&self, _word: &str) -> Vec<String> {
        Vec::new()
    }

    /// The commands behind the project's named scripts that a command runs.
    fn scripts_run(&self, _folder: Folder<'_>, _command: &str) -> Vec<String> {
        Vec::new()
    }

    /// The linters and type checkers that the project has set up for itself.
    fn checks(&self, folder: Folder<'_>) -> Vec<LintCheck>;

    /// A command that formats its input as the project would format the file with this quoted name.
    fn formatter(&self, folder: Folder<'_>, name: &str) -> Option<String>;

    /// Found by reading, not yet tried. Harnesses are told to stop early, since alma repeats them itself.
    fn benchmarks(&self, folder: Folder<'_>) -> Vec<Benchmark>;

    /// Adds the results in its runners' own reports. JUnit XML and TAP are read for every language.
    fn read_tests(&self, _finished: &StepOutput, _run: &mut TestRun) {}

    /// The lines that ran, by their file as the compiler names it, where its probes cannot report them as JSON.
    fn read_lines(&self, _finished: &StepOutput) -> BTreeMap<String, BTreeSet<u32>> {
        BTreeMap::new()
    }

    /// Seconds for one iteration of each case in its benchmark harnesses' reports.
    fn read_harness(&self, _finished: &StepOutput) -> Vec<(String, f64)> {
        Vec::new()
    }

    /// Whether its probes can record the calls of tests, and make them again.
    fn records_calls(&self) -> bool {
        false
    }

    /// Whether its probes can record which tests enter which functions.
    fn records_reach(&self) -> bool {
        false
    }

    /// A file with hooks for the recorder, where it needs them.
    fn instrument(&self, _path: &str, _source: &str) -> Option<String> {
        None
    }

    /// The setup with the packages added that these tests miss, if the project lists any of them.
    fn completed_setup(&self, _folder: Folder<'_>, _setup: &str, _run: &TestRun) -> Option<String> {
        None
    }

    /// The files of tests that have no part in a run, where the tests' ids tell.
    fn files_left_out(&self, _folder: Folder<'_>, _run: &TestRun) -> Vec<String> {
        Vec::new()
    }

    /// The fix for a failed build, where the files show it.
    fn build_help(&self, _folder: Folder<'_>, _build: &str) -> Option<&'static str> {
        None
    }

    /// What the tuner may try for a benchmark whose project has this build command.
    fn build_settings(&self, _files: &Files, _benchmark: &Benchmark, _build: &str) -> Option<BuildSettings> {
        None
    }
}

/// What is the same in every project.
pub struct ToolchainInfo {
    pub host: &'static HostTools,
    /// One of these in a folder makes it a project.
    pub manifests: &'static [&'static str],
    /// Those that osv-scanner reads.
    pub lockfiles: &'static [&'static str],
    /// Globs in lower case, matched in any folder.
    pub paths: &'static [(PathKind, &'static str)],
    /// The programs that run its code.
    pub programs: &'static [&'static str],
    /// Options of those programs that are followed by a name for a file.
    pub file_options: &'static [&'static str],
    /// Where setup puts a project's own programs, if they must be on `PATH`.
    pub own_programs: Option<&'static str>,
    pub version_command: &'static str,
    pub pin_files: &'static [&'static str],
    /// The shell functions that `pins.sh` calls.
    pub pin_script: &'static str,
    /// A pattern for what stands before the oldest supported version in a manifest.
    pub oldest_key: &'static str,
    /// Old enough for most projects that name no version.
    pub assumed_version: Version,
    /// The files that watch a command, by their paths under `$ALMA_PROBE`.
    pub probes: &'static [&'static [(&'static str, &'static str)]],
    pub linters: &'static [Linter],
    /// A compiler checks its imports, and callgrind profiles it.
    pub is_compiled: bool,
    /// A file may run as a part of another.
    pub may_be_bundled: bool,
    /// The commands of a package at a workspace's root leave the other members out.
    pub root_is_a_member: bool,
    /// A test file may be declared by the source, and so cannot be moved to another tree alone.
    pub tests_are_modules: bool,
}

/// What to try for each step, the likeliest first. An empty command means none.
#[derive(Debug, Default)]
pub struct DetectedCommands {
    pub setups: Vec<String>,
    /// Only for when none of the others can be installed.
    pub spare_setups: Vec<String>,
    pub builds: Vec<String>,
    pub spare_builds: Vec<String>,
    pub tests: Vec<String>,
    pub env: BTreeMap<String, String>,
}

/// It passes when its command exits with 0. One that fails on the base, or is not installed, shows nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LintCheck {
    pub name: String,
    pub command: String,
}

impl LintCheck {
    pub fn new(name: &str, command: &str) -> Self {
        Self { name: name.into(), command: command.into() }
    }
}

/// A linter that can fix what it finds.
pub struct Linter {
    pub name: &'static str,
    /// Given the project's folder, checks and build command.
    pub is_set_up: fn(Folder<'_>, &[LintCheck], &str) -> bool,
    /// The command that reports, given the build command.
    pub report: fn(&str) -> String,
    /// The command that makes the fixes which the linter calls safe, given quoted paths. `None` where the
    /// report carries them.
    pub fix: Option<fn(&str) -> String>,
    /// What can be fixed. `None` when there is no report.
    pub read: fn(&StepOutput) -> Option<Vec<LintMessage>>,
}

pub struct LintMessage {
    /// As the linter writes it.
    pub file: String,
    pub line: u64,
    pub code: String,
    pub message: String,
    /// Its offsets count a byte-order mark.
    pub fix: Option<Fix>,
}

impl LintMessage {
    pub fn from_json([file, line, code, message]: [&serde_json::Value; 4]) -> Option<Self> {
        let [file, code, message] = [file.as_str()?, code.as_str()?, message.as_str()?].map(str::to_owned);
        Some(Self { file, line: line.as_u64()?, code, message, fix: None })
    }
}

#[derive(Debug, PartialEq)]
pub struct BuildSetting {
    pub key: &'static str,
    /// As the file spells it.
    pub value: &'static str,
    /// Values that already mean the same.
    pub alike: &'static [&'static str],
    /// What it does and what it costs.
    pub effect: &'static str,
}

/// The settings of one file that are still open.
pub struct BuildSettings {
    pub path: String,
    /// What usually gains most and costs least comes first. The second list waits until the first has been tried.
    pub tiers: [Vec<&'static BuildSetting>; 2],
    /// Such as "the release profile".
    pub section: String,
    /// Follows the settings' effects in a pull request.
    pub note: &'static str,
    pub edit: Box<SettingsEditor>,
}

/// Gives the file's text with these settings.
pub type SettingsEditor = dyn Fn(&[&BuildSetting]) -> Result<String>;
