//! Whether a change needs a setup of its own. If the commands run a copy that setup made, a patch laid over
//! the checkout would never run, and the base would be measured twice. Breaking the checkout shows that.

use anyhow::Result;
use tracing::info;

use super::base::Base;
use super::trusted_tests::TimeLimit;
use crate::domain::{FileChange, FileContent, FileMode, Patch, path};
use crate::execute::TestStatus;
use crate::execute::{BuiltTree, SetupMode};
use crate::languages::{self, Language};

/// Files that reach the commands in the same way. A native extension and the Python beside it do not.
#[derive(Debug, PartialEq, Eq)]
struct FileGroup {
    /// The first folder below the project's.
    folder: String,
    ending: String,
}

pub fn setup_for(base: &Base, changes: &[FileChange]) -> Result<SetupMode> {
    let mut sides = changes.iter().flat_map(|change| [&change.before, &change.after]).flatten();
    if sides.any(|file| file.mode == FileMode::Submodule) {
        return Ok(SetupMode::Own);
    }
    if base.runner.project.setup.is_none() {
        return Ok(SetupMode::Shared);
    }
    if changes.iter().any(|change| languages::is_setup_input(&change.path)) {
        return Ok(SetupMode::Own);
    }
    for group in changes.iter().filter_map(|change| group_of(base, &change.path)) {
        let setup = || Ok(if all_notice(base, &group)? { SetupMode::Shared } else { SetupMode::Own });
        if *base.once(format!("{group:?}"), setup)? == SetupMode::Own {
            return Ok(SetupMode::Own);
        }
    }
    Ok(SetupMode::Shared)
}

/// `None` for what is never installed, or is the command itself.
fn group_of(base: &Base, path: &str) -> Option<FileGroup> {
    if base.seals.has(path) || languages::is_prose(path) || languages::is_setup_input(path) {
        return None;
    }
    let inner = path::within(&base.runner.project.holding(path).folder, path).unwrap_or(path);
    let folder = &path[..path.len() - inner.len() + inner.find('/').unwrap_or(0)];
    Some(FileGroup { folder: folder.to_owned(), ending: path::ending(path) })
}

/// Whether the tests and each benchmark fail when every file of the group is broken.
fn all_notice(base: &Base, group: &FileGroup) -> Result<bool> {
    let runner = &base.runner;
    let paths: Vec<&str> =
        runner.files.paths().filter(|path| group_of(base, path).as_ref() == Some(group)).collect();
    if paths.is_empty() {
        return Ok(false);
    }
    let patch: Patch = paths.iter().map(|&path| (path.to_owned(), Some(broken_file(path)))).collect();
    let (project, affected) =
        (runner.project.affected_by(paths.iter().copied()), runner.project.affected(&paths));
    info!("Checking whether edits take effect without a new setup");
    let broken = runner.patched(&runner.root, &patch)?;
    // A build that fails leaves its last products in place. What needs them is then told from what
    // needs a product of setup by running it where there has been no build.
    let failed = runner.compile(&broken, &project)?.is_err();
    let unbuilt = failed.then(|| runner.patched(&runner.installed, &patch)).transpose()?;
    let notices = |fails: &dyn Fn(&BuiltTree) -> Result<bool>| -> Result<bool> {
        Ok(fails(&broken)? || unbuilt.as_ref().map(fails).transpose()?.unwrap_or(false))
    };
    for benchmark in &base.config.benchmarks {
        let step = base.benchmarks.step(runner, benchmark, base.runner.seed);
        if affected.contains(runner.project.of(benchmark).folder.as_str())
            && !notices(&|built| Ok(!runner.sample(built, &step)?.succeeded()))?
        {
            return Ok(false);
        }
    }
    let Ok(baseline) = base.baseline(&project)? else { return Ok(false) };
    let trusted = baseline.history().trusted();
    Ok(trusted.is_empty()
        || notices(&|built| {
            let ran = runner.run(built, &baseline.request(TimeLimit::Candidate))?;
            Ok(trusted.iter().any(|id| ran.tests.status(id) != Some(TestStatus::Passed)))
        })?)
}

fn broken_file(path: &str) -> FileContent {
    FileContent::plain(Language::of(path).map_or(") broken (\n", |it| it.vocabulary().broken_source))
}
