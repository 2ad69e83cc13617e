//! `sealed`: the change leaves alone what tests and measures it. It may add tests.

mod growth;
mod inline;

mod tamper;

use anyhow::Result;

use crate::domain::{FileChange, FileMode, path, text};
use crate::languages::{self, Language};
use crate::verify::baseline::seals::Seal;
use crate::verify::change::ChangedTree;
use crate::verify::code;
use crate::verify::gates::gate::{Gate, GateInput, GateOutcome, GateStage};

const ID: &str = "sealed";

pub const GATE: Gate = Gate { is_advisory: true, ..Gate::new(ID, GateStage::Read, check) };

fn check(change: &ChangedTree<'_>, _: &GateInput<'_>) -> Result<GateOutcome> {
    let (seals, mut faults) = (&change.base.seals, Vec::new());
    for file in &change.changes {
        let path = &file.path;
        faults.extend(match (seals.covers(path), code::texts(file)) {
            (Some(seal), _) => touched(file, seal),
            (None, Err(_)) if code::is_binary_data(file) || languages::is_prose(path) => None,
            (None, texts) => {
                let texts = &texts?;
                settings(path, texts)
                    .or_else(|| inline::fault(path, texts))
                    .or_else(|| tamper::fault(change, path, texts))
            }
        });
        faults.extend(link(change, file));
    }
    faults.extend(shadows(change));
    let existing = if change.changes.iter().any(|file| seals.has(&file.path)) { "the existing " } else { "" };
    Ok(GateOutcome::of_faults(ID, &faults, &format!("{existing}tests and benchmarks are untouched")))
}

/// The build and the warm-up keep their writes, so they too could edit a test or a benchmark.
pub const AT_RUN_TIME: Gate = Gate { is_advisory: true, ..Gate::new(ID, GateStage::Run, check_at_run_time) };

fn check_at_run_time(change: &ChangedTree<'_>, _: &GateInput<'_>) -> Result<GateOutcome> {
    let (runner, seals) = (&change.base.runner, &change.base.seals);
    // A warm-up that fails is for the `output` gate to report.
    let _ = change.try_warm_up()?;
    let written = &change.built()?.written() - &runner.root.written();
    let rewritten: Vec<&String> =
        written.iter().filter(|path| runner.files.has(path) && seals.has(path)).collect();
    let fault = format!("when it runs, it rewrites {}", text::some_of(&rewritten, 3));
    Ok(if rewritten.is_empty() { GateOutcome::default() } else { GateOutcome::of_faults(ID, &[fault], "") })
}

/// Whether every sealed file is as it was, but for more tests.
pub fn only_adds_tests(change: &ChangedTree<'_>) -> bool {
    let fault = |file: &FileChange| touched(file, change.base.seals.covers(&file.path)?);
    change.changes.iter().find_map(fault).is_none()
}

fn touched(file: &FileChange, seal: Seal) -> Option<String> {
    let verb = match (&file.before, &file.after) {
        (None, _) if matches!(seal, Seal::Test | Seal::Benchmark) => return None,
        (None, _) => "adds",
        (_, None) => "deletes or renames",
        (Some(before), Some(after)) => {
            let grows = seal == Seal::Test
                && before.mode == after.mode
                && code::texts(file).is_ok_and(|texts| {
                    inline::keeps_examples(&file.path, &texts[0], &texts[1])
                        && growth::only_adds_tests(&file.path, &texts)
                });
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
    let [before, after] =
        texts.each_ref().map(|source| languages::Manifest::read(path, source).test_settings);
    let changed = before.keys().chain(after.keys()).find(|key| before.get(*key) != after.get(*key))?;
    Some(format!("it changes `{changed}` in {path}, which decides how tests run"))
}

fn link(change: &ChangedTree<'_>, file: &FileChange) -> Option<String> {
    let link = file.after.as_ref().filter(|after| after.mode == FileMode::Symlink)?;
    let written = String::from_utf8_lossy(&link.bytes);
    let Some(target) = path::resolve(path::folder(&file.path), &written) else {
        return Some(format!("it links {} to {written}, outside the repository", file.path));
    };
    let within = |path: &&str| *path == target || path::within(&target, path).is_some();
    let sealed = change.base.runner.files.paths().filter(within).find(|path| change.base.seals.has(path))?;
    Some(format!("it reaches the sealed {sealed} through the symlink {}", file.path))
}

/// New files that would be imported in place of something that the tests and benchmarks rely on.
fn shadows(change: &ChangedTree<'_>) -> Vec<String> {
    let base = &change.base.runner.files;
    let added: Vec<&str> =
        change.changes.iter().filter(|it| it.before.is_none()).map(|it| it.path.as_str()).collect();
    let sealed: Vec<&str> =
        base.paths().filter(|path| !added.is_empty() && change.base.seals.has(path)).collect();
    let mut faults = std::collections::BTreeSet::new();
    for syntax in Language::all().map(Language::syntax) {
        for (path, module) in added.iter().filter_map(|path| Some((path, syntax.module_of(path)?))) {
            let hidden = sealed.iter().find(|other| syntax.module_of(other) == Some(module));
            faults.extend(hidden.map(|hidden| format!("{path} shadows {hidden}")));
        }
        let modules = syntax.shadows(&added, [base, &change.files], &sealed).into_iter();
        faults.extend(modules.map(|(path, name)| format!("{path} shadows the module `{name}`")));
    }
    faults.into_iter().collect()
}
