//! The `patch` proposer: diffs that the user supplies.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use diffy::patch_set::{self, FileOperation, FilePatch, ParseOptions, PatchSet};
use serde::{Deserialize, Serialize};

use super::subject::subject;
use super::{Brief, Draft, Edit, Plan, Proposer, ProposerContext, wording};
use crate::config::Benchmark;
use crate::domain::{
    AttemptOutcome, FileContent, FileMode, Goal, Objective, Patch, Problem, ProposerKind, Safety, TreeId,
    text,
};
use crate::git::{Files, Repo};

const MAX_BYTES: u64 = 16 << 20;

/// A patch file, applied to the base when the run starts.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SuppliedPatch {
    name: String,
    title: String,
    paths: Vec<String>,
    base: TreeId,
    /// The patched tree, or why there is none.
    applied: Result<TreeId, String>,
}

impl SuppliedPatch {
    /// One patch that does not apply loses its round. When none does, there is no run to hold.
    pub fn read_all(files: &[impl AsRef<Path>], repo: &Repo, base: &TreeId) -> Result<Vec<Self>> {
        let files: Vec<&Path> = files.iter().map(AsRef::as_ref).collect();
        let mut patches = Vec::new();
        for file in &files {
            let shares_name =
                files.iter().any(|other| other != file && other.file_name() == file.file_name());
            let name =
                file.file_name().filter(|_| !shares_name).unwrap_or(file.as_os_str()).to_string_lossy();
            patches.push(Self::read(file, &name, repo, base)?);
        }
        let faults: Vec<String> = patches
            .iter()
            .filter_map(|patch| Some(format!("{} {}", patch.name, patch.applied.as_ref().err()?)))
            .collect();
        if !patches.is_empty() && faults.len() == patches.len() {
            return Err(Problem::input(faults.join("; ")).help(MEND).into());
        }
        Ok(patches)
    }

    fn read(file: &Path, name: &str, repo: &Repo, base: &TreeId) -> Result<Self> {
        if file.metadata().is_ok_and(|found| found.len() > MAX_BYTES) {
            return Err(Problem::input(format!("{} is larger than 16 MB", file.display()))
                .help("split it")
                .into());
        }
        let bytes = std::fs::read(file).map_err(|error| {
            Problem::input(format!("cannot read {}: {error}", file.display()))
                .code("E002")
                .help("check the path given to --patch")
        })?;
        let diff = text::decode(&bytes).map_or(bytes, String::into_bytes);
        let patch = apply(&diff, &repo.files(base)?);
        let paths: Vec<String> = patch.iter().flat_map(|patch| patch.keys().cloned()).collect();
        let applied = patch
            .and_then(|patch| repo.patched(base, &patch))
            .map_err(|error| format!("does not apply: {error:#}"));
        let title = subject(&String::from_utf8_lossy(&diff))
            .unwrap_or_else(|| format!("apply {name} to {}", text::some_of(&paths, 1)));
        Ok(Self { name: name.to_owned(), title, paths, base: base.clone(), applied })
    }
}

const MEND: &str = "make it again with `git diff` against HEAD";

pub struct Patches(pub Vec<SuppliedPatch>);

impl Patches {
    /// A patch competes for a benchmark, or for findings in the files that it touches.
    fn entered<'a>(&'a self, goal: &'a Goal) -> impl Iterator<Item = &'a SuppliedPatch> {
        self.0.iter().filter(|patch| match &goal.objective {
            Objective::Benchmark { .. } => true,
            Objective::Findings { findings, .. } => {
                findings.iter().any(|finding| patch.paths.contains(&finding.path))
            }
            Objective::Coupling { path } | Objective::Clarity { path } => patch.paths.contains(path),
            Objective::Coverage { .. } => patch.paths.iter().any(|path| crate::ecosystem::is_test_path(path)),
        })
    }

    /// The patches that none of these goals could use, each with the reason.
    pub fn left_out(
        &self,
        goals: &[Goal],
        benchmarks: &[Benchmark],
    ) -> Vec<(String, AttemptOutcome, String)> {
        let is_entered =
            |name: &str| goals.iter().flat_map(|goal| self.entered(goal)).any(|patch| patch.name == name);
        let lack = match benchmarks {
            [] => "there is no benchmark; pass --bench",
            _ => "no benchmark had its turn; pass --bench to work on one alone",
        };
        let answer = |patch: &SuppliedPatch| match &patch.applied {
            Ok(_) => (
                patch.name.clone(),
                AttemptOutcome::Lost,
                format!("nothing measures it: it fixes no finding that this run worked on, and {lack}"),
            ),
            Err(fault) => (patch.name.clone(), AttemptOutcome::Failed, format!("{fault}; {MEND}")),
        };
        self.0.iter().filter(|patch| !is_entered(&patch.name)).map(answer).collect()
    }
}

impl Proposer for Patches {
    fn kind(&self) -> ProposerKind {
        ProposerKind::Patch
    }

    fn fits(&self, goal: &Goal) -> bool {
        self.entered(goal).next().is_some()
    }

    fn plan(&self, _: &ProposerContext<'_>, brief: &Brief<'_>, _: usize) -> Result<Vec<Plan>> {
        let untried =
            self.entered(brief.goal).filter(|patch| !brief.has_tried(ProposerKind::Patch, &patch.name));
        let plan = |patch: &SuppliedPatch| Plan {
            requested: true,
            ..Plan::new(ProposerKind::Patch, &patch.name, &patch.name, &patch.title)
        };
        Ok(untried.map(plan).collect())
    }

    fn write(&self, source: &ProposerContext<'_>, _: &Brief<'_>, plan: &Plan) -> Result<Draft> {
        let patch =
            self.0.iter().find(|patch| patch.name == plan.name).context("the patch is no longer supplied")?;
        let applied = patch.applied.as_ref().map_err(|fault| anyhow!("{fault}; {MEND}"))?;
        let tree = source
            .repo
            .replayed(&patch.base, applied, source.tree)?
            .context("conflicts with an earlier win")?;
        let why = wording::plain_why(&patch.paths);
        Ok(Draft::Edit(Edit { tree, title: patch.title.clone(), why, safety: Safety::Risky }))
    }
}

/// Reads git's format and plain `diff -u`, also when an editor has changed the line endings.
fn apply(diff: &[u8], files: &Files) -> Result<Patch> {
    let unix: Vec<u8> = diff
        .split_inclusive(|byte| *byte == b'\n')
        .flat_map(|line| [line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line), b"\n"])
        .flatten()
        .copied()
        .collect();
    let saved_on_windows = diff
        .split_inclusive(|byte| *byte == b'\n')
        .find(|line| line.starts_with(b"+++ "))
        .is_some_and(|line| line.ends_with(b"\r\n"));
    if saved_on_windows {
        apply_exactly(&unix, files)
    } else {
        apply_exactly(diff, files).or_else(|fault| apply_exactly(&unix, files).map_err(|_| fault))
    }
}

fn apply_exactly(diff: &[u8], files: &Files) -> Result<Patch> {
    let from_git = diff.split(|byte| *byte == b'\n').any(|line| line.starts_with(b"diff --git "));
    let mut patch = Patch::new();
    for file in
        PatchSet::parse_bytes(diff, if from_git { ParseOptions::gitdiff() } else { ParseOptions::unidiff() })
    {
        apply_file(&file.map_err(|error| anyhow!("it is not a unified diff ({error})"))?, files, &mut patch)?;
    }
    Ok(patch)
}

fn apply_file(file: &FilePatch<'_, [u8]>, files: &Files, patch: &mut Patch) -> Result<()> {
    let named = |path: &[u8]| String::from_utf8_lossy(path).trim_start_matches("./").to_owned();
    let current = |path: &str| patch.get(path).cloned().unwrap_or_else(|| files.content(path));
    // `a/src/x.py`, `pkg-1.0/src/x.py` or just `src/x.py`.
    let found = |path: &[u8]| {
        let path = named(path);
        let inner = path.split_once('/').map(|(_, inner)| inner.to_owned());
        inner.into_iter().chain([path]).find(|path| current(path).is_some())
    };
    let existing = |path: &[u8]| found(path).with_context(|| format!("there is no file {}", named(path)));
    let (from, to) = match file.operation() {
        FileOperation::Create(path) => (None, Some(named(path.strip_prefix(b"b/").unwrap_or(path)))),
        FileOperation::Delete(path) => (Some(existing(path)?), None),
        FileOperation::Modify { original, modified } => {
            let path = found(modified).map_or_else(|| existing(original), Ok)?;
            (Some(path.clone()), Some(path))
        }
        FileOperation::Rename { from, to } | FileOperation::Copy { from, to } => {
            (Some(named(from)), Some(named(to)))
        }
    };
    let name = to.clone().or(from.clone()).unwrap_or_default();
    let before = match &from {
        Some(path) => current(path).with_context(|| format!("there is no file {path}"))?,
        None if current(&name).is_some() => bail!("{name} exists already"),
        None => FileContent::plain(""),
    };
    let hunks = file.patch().as_text().with_context(|| format!("{name} is a binary file"))?;
    let bytes = diffy::apply_bytes(&before.bytes, hunks)
        .map_err(|error| anyhow!("{name} does not hold the lines that it changes ({error})"))?;
    let mode = match file.new_mode() {
        Some(patch_set::FileMode::Regular) => FileMode::Plain,
        Some(patch_set::FileMode::Executable) => FileMode::Executable,
        Some(patch_set::FileMode::Symlink) => FileMode::Symlink,
        Some(_) => bail!("{name} is a submodule"),
        None => before.mode,
    };
    patch.extend(from.filter(|_| !file.operation().is_copy()).map(|path| (path, None)));
    patch.extend(to.map(|path| (path, Some(FileContent { mode, bytes }))));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_is_told_whether_there_is_a_benchmark() {
        let (name, title, base) = ("a.patch".to_owned(), String::new(), TreeId(String::new()));
        let patch = SuppliedPatch { name, title, paths: Vec::new(), applied: Ok(base.clone()), base };
        let reason =
            |benchmarks: &[Benchmark]| Patches(vec![patch.clone()]).left_out(&[], benchmarks).remove(0).2;
        assert!(reason(&[]).contains("there is no benchmark"));
        assert!(reason(&[Benchmark::new("parse", "true")]).contains("no benchmark had its turn"));
    }
}
