//! What alma knows of each language's tools. Files become commands and steps, and finished steps become
//! results. Nothing here runs anything.

mod benchmarks;
mod callgrind;
mod checks;
mod coverage;
mod fixers;
mod folder;
mod formatters;
mod functions;
mod go;
mod harness;
mod junit;
mod manifest;
mod members;
mod monorepo;
mod node;
mod paths;
mod probe;
mod profile;
mod project;
mod python;
mod results;
mod review_scope;
mod rust;
mod stack;
mod starter;
mod statements;
pub mod syntax;
mod tap;
mod toolchain;

pub use benchmarks::find_benchmarks;
pub use checks::LintCheck;
pub use coverage::{Coverage, FileCoverage, LineSelection, read_coverage};
pub use fixers::Fixer;
pub use formatters::format_step;
pub use harness::read_harness;
pub use manifest::{dependencies, document, install_scripts, test_settings};
pub use monorepo::detect;
pub use paths::{is_benchmark_path, is_setup_input, is_test_config, is_test_path};
pub use profile::{HotFunction, read_profile};
pub use project::Project;
pub use results::{TestRun, TestStatus, read_tests};
pub use review_scope::{ReviewScope, ReviewScopes};
pub use stack::Stack;
pub use starter::{build_mend, render_config, spare_setup, starter_config, suite_benchmark};
pub use toolchain::read_toolchain;
