//! Finds out whether the commands see the checkout, by breaking it. If they run a copy that setup made,
//! a patch laid over the checkout would never run, and the base would be measured twice.

use anyhow::Result;
use tracing::info;

use super::baseline::TimeLimit;
use super::snapshot::build_step;
use super::{Verifier, bench, code};
use crate::config::Benchmark;
use crate::domain::{FileChange, FileContent, FileMode, Patch, path};
use crate::execute::TestStatus;
use crate::languages::{self, Language};
use crate::sandbox::Checkout;

/// Files that reach the commands by the same road. A native extension and the Python beside it do not.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Kind {
    /// The first folder below the project's.
    folder: String,
    ending: String,
}

impl Verifier {
    pub(super) fn needs_own_setup(&self, changes: &[FileChange]) -> Result<bool> {
        let is_submodule =
            |side: &Option<FileContent>| side.as_ref().is_some_and(|file| file.mode == FileMode::Submodule);
        if changes.iter().any(|change| is_submodule(&change.before) || is_submodule(&change.after)) {
            return Ok(true);
        }
        if self.site.project.setup.is_none() {
            return Ok(false);
        }
        if changes.iter().any(|change| languages::is_setup_input(&change.path)) {
            return Ok(true);
        }
        for kind in changes.iter().filter_map(|change| self.kind_of(&change.path)) {
            if !self.sees.get(&kind, || self.all_notice(&kind))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `None` for what is never installed, or is the command itself.
    fn kind_of(&self, path: &str) -> Option<Kind> {
        if self.is_sealed(path) || code::is_prose(path) || languages::is_setup_input(path) {
            return None;
        }
        let inner =
            path.strip_prefix(&format!("{}/", self.site.project.holding(path).folder)).unwrap_or(path);
        let folder = &path[..path.len() - inner.len() + inner.find('/').unwrap_or(0)];
        Some(Kind { folder: folder.to_owned(), ending: path::ending(path) })
    }

    fn all_notice(&self, kind: &Kind) -> Result<bool> {
        let site = &self.site;
        let of_kind = site.files.paths().filter(|path| self.kind_of(path).as_ref() == Some(kind));
        let patch: Patch = of_kind.map(|path| (path.to_owned(), Some(wreck(path)))).collect();
        if patch.is_empty() {
            return Ok(false);
        }
        let project = site.project.affected_by(patch.keys().map(String::as_str));
        let affected = site.project.affected(&patch.keys().map(String::as_str).collect::<Vec<_>>());
        info!("Checking that the commands see the checkout");
        let mut wrecked = self.base_build.warmed.checkout.derive(&patch)?;
        // A build that fails leaves its last products in place. What needs them is then told from what
        // needs a product of setup by running it where there has been no build.
        let unbuilt = match build_step(&project) {
            Some(step) if !wrecked.run(&step)?.succeeded() => Some(self.base_build.installed.derive(&patch)?),
            _ => None,
        };
        let notices = |fails: &dyn Fn(&Checkout) -> Result<bool>| -> Result<bool> {
            Ok(fails(&wrecked)? || unbuilt.as_ref().map(fails).transpose()?.unwrap_or(false))
        };
        let is_reached =
            |benchmark: &&Benchmark| affected.contains(site.project.of(benchmark).folder.as_str());
        for benchmark in site.config.benchmarks.iter().filter(is_reached) {
            let step = bench::step(site, benchmark, site.seed);
            if !notices(&|checkout| Ok(!checkout.sample(&step)?.succeeded()))? {
                return Ok(false);
            }
        }
        let Ok(baseline) = self.baseline(project)? else { return Ok(false) };
        let trusted = baseline.trusted();
        Ok(trusted.is_empty()
            || notices(&|checkout| {
                let run = baseline
                    .test(checkout, site.seed, TimeLimit::Some)?
                    .map(|tested| tested.run)
                    .unwrap_or_default();
                Ok(trusted.iter().any(|id| run.status(id) != Some(TestStatus::Passed)))
            })?)
    }
}

/// Scripts still compile, so that a build carries the damage to wherever it puts them.
fn wreck(path: &str) -> FileContent {
    FileContent::plain(match Language::of(path) {
        Some(Language::JavaScript | Language::TypeScript | Language::Tsx) => "throw new Error('canary');\n",
        _ => ") canary (\n",
    })
}
