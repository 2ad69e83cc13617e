//! `sealed`: the change leaves its own yardstick alone. It may add tests.

mod growth;
mod inline;
mod shadow;
mod tamper;

use super::{TreeDiff, unless};
use crate::domain::{FileChange, FileMode, GateResult, path, text};
use crate::languages;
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
            None => match code::texts(file) {
                Ok(texts) => settings(&file.path, &texts)
                    .or_else(|| inline::fault(&file.path, &texts))
                    .or_else(|| tamper::fault(change, &file.path, &texts)),
                Err(fault) => may_run(file).then_some(fault),
            },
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

/// Anything but prose and binary data may be a script or a manifest.
fn may_run(file: &FileChange) -> bool {
    let is_binary = file.after.as_ref().or(file.before.as_ref()).is_some_and(|it| it.bytes.contains(&0));
    languages::Language::of(&file.path).is_some() || !(is_binary || code::is_prose(&file.path))
}

fn touched(file: &FileChange, seal: Seal) -> Option<String> {
    let verb = match (&file.before, &file.after) {
        (None, _) if matches!(seal, Seal::Test | Seal::Benchmark) => return None,
        (None, _) => "adds",
        (_, None) => "deletes or renames",
        (Some(before), Some(after)) => {
            let grows = seal == Seal::Test
                && before.mode == after.mode
                && code::texts(file).is_ok_and(|texts| growth::only_adds_tests(&file.path, &texts));
            if grows {
                return None;
            }
            "edits"
        }
    };
    Some(format!("it {verb} {}, {seal}", file.path))
}

/// In a manifest, only the keys that steer tests and benchmarks are sealed.
fn settings(path: &str, texts: &[String; 2]) -> Option<String> {
    let [before, after] = texts.each_ref().map(|source| languages::test_settings(path, source));
    let changed = before.keys().chain(after.keys()).find(|key| before.get(*key) != after.get(*key))?;
    Some(format!("it changes `{changed}` in {path}, which decides how tests run"))
}

fn link(change: &TreeDiff<'_>, file: &FileChange) -> Option<String> {
    let link = file.after.as_ref().filter(|after| after.mode == FileMode::Symlink)?;
    let (verifier, written) = (change.verifier, String::from_utf8_lossy(&link.bytes));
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
