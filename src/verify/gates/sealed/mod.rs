//! `sealed`: the change leaves its own yardstick alone. It may add tests.

mod growth;
mod inline;
mod shadow;
mod tamper;

use super::{TreeDiff, unless};
use crate::domain::{FileChange, FileMode, GateResult, path, text};
use crate::ecosystem;
use crate::verify::code;
use crate::verify::seals::Seal;
use crate::verify::snapshot::Snapshot;

const NAME: &str = "sealed";

pub fn check(change: &TreeDiff<'_>) -> GateResult {
    let seals = &change.verifier.seals;
    let mut faults = Vec::new();
    for file in &change.changes {
        faults.extend(match seals.covers(&file.path) {
            Some(seal) => touched(file, seal),
            None => settings(file).or_else(|| inline::fault(file)).or_else(|| tamper::fault(change, file)),
        });
        faults.extend(link(change, file));
    }
    faults.extend(shadow::faults(change));
    let adds = change.changes.iter().any(|file| seals.covers(&file.path).is_some());
    unless(
        NAME,
        &faults,
        if adds {
            "the existing tests and benchmarks are untouched"
        } else {
            "tests and benchmarks are untouched"
        },
    )
}

/// The build and the warm-up keep their writes, so they too could edit a test or a benchmark.
pub fn check_writes(change: &TreeDiff<'_>, snapshot: &Snapshot) -> Option<GateResult> {
    let verifier = change.verifier;
    let rewritten: Vec<&String> = (snapshot.written.difference(&verifier.base_build.warmed.written))
        .filter(|path| verifier.site.files.has(path) && verifier.is_sealed(path))
        .collect();
    let fault = format!("when it runs, it rewrites {}", text::some_of(&rewritten, 3));
    (!rewritten.is_empty()).then(|| unless(NAME, &[fault], ""))
}

fn touched(file: &FileChange, seal: Seal) -> Option<String> {
    let verb = match (&file.before, &file.after) {
        (None, _) if matches!(seal, Seal::Test | Seal::Benchmark) => return None,
        (None, _) => "adds",
        (_, None) => "deletes or renames",
        (Some(before), Some(after)) => {
            let grows = seal == Seal::Test
                && before.mode == after.mode
                && growth::only_adds_tests(&file.path, &code::texts(file));
            if grows {
                return None;
            }
            "edits"
        }
    };
    Some(format!("it {verb} {}, {seal}", file.path))
}

/// In a manifest, only the keys that steer tests and benchmarks are sealed.
fn settings(file: &FileChange) -> Option<String> {
    let [before, after] = code::texts(file).map(|source| ecosystem::test_settings(&file.path, &source));
    let changed = before.keys().chain(after.keys()).find(|key| before.get(*key) != after.get(*key))?;
    Some(format!("it changes `{changed}` in {}, which decides how tests run", file.path))
}

fn link(change: &TreeDiff<'_>, file: &FileChange) -> Option<String> {
    file.after.as_ref().filter(|after| after.mode == FileMode::Symlink)?;
    let (verifier, written) = (change.verifier, code::text_of(&file.after));
    let Some(target) = path::resolve(path::folder(&file.path), &written) else {
        return Some(format!("it links {} to {written}, outside the repository", file.path));
    };
    let within = |path: &&str| {
        target.is_empty()
            || path.strip_prefix(&target).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let sealed = verifier.site.files.paths().filter(within).find(|path| verifier.is_sealed(path))?;
    Some(format!("it reaches the sealed {sealed} through the symlink {}", file.path))
}
