//! `behaviour`: the tests' calls to the changed code, and variations of them, do what they did on the base.

mod intent;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use tracing::info;

use super::gate::{Gate, GateInput, GateOutcome, GateStage};
use super::installed;
use crate::domain::{BehaviourReport, Difference, GateResult, GateStatus, Objective, Patch, secrets, text};
use crate::execute::calls::{self, CallBatch, Driver, RecordRequest, Recording};
use crate::languages::upgrade::Lockfile;
use crate::languages::{FileRole, Language, Stack};
use crate::sandbox::Isolation;
use crate::verify::baseline::reaching::ReachedCode;
use crate::verify::baseline::trusted_tests::TimeLimit;
use crate::verify::behaviour::{ChangedCode, Intent, SourcePair, TreeSide, compare_trees, watch_users};
use crate::verify::change::ChangedTree;
use crate::verify::code;

pub const ID: &str = "behaviour";

pub const GATE: Gate = Gate { is_advisory: true, ..Gate::new(ID, GateStage::Run, check) };

fn check(change: &ChangedTree<'_>, GateInput { options, .. }: &GateInput<'_>) -> Result<GateOutcome> {
    let product = change.once(|| ProductCode::of(change))?;
    if product.changed.subjects.is_empty() && product.without_driver.is_empty() {
        return Ok(GateResult::idle(ID, "no function or constant is changed").into());
    }
    let uncompared = || BehaviourReport::uncompared(product.changed.names());
    let (mut found, why) = if product.changed.subjects.is_empty() {
        (uncompared(), "only Python, JavaScript and TypeScript can be compared")
    } else if change.base.runner.sandbox.policy().isolation == Isolation::None {
        (uncompared(), "a varied call is only safe in the sandbox")
    } else {
        let mut intended = intent::of(change, options, &product.changed)?;
        intended.spans.extend(product.upgraded.clone());
        intended.keeps_recorded.extend(product.upgraded.clone());
        if options.defers_warnings && intended.allows_all(&product.changed) && change.baseline()?.is_slow() {
            return Ok(
                GateResult::idle(ID, "its differences are meant, so only the final proof lists them").into()
            );
        }
        let reproducer = match &options.objective {
            Some(Objective::Growth { growth, .. }) => growth.reproducer.call(),
            _ => "",
        };
        let key = format!("{} {intended:?} {reproducer}", change.tree);
        let found = change.base.once(key, || compare(change, &product, &intended, reproducer))?;
        (BehaviourReport::clone(&found), "no call of the tests that reaches it could be repeated")
    };
    found.not_compared.extend(product.without_driver.iter().cloned());
    Ok(GateOutcome { behaviour: Some(found.clone()), ..outcome(&found, why) })
}

struct ProductCode {
    /// The base's source files, in the languages that changed.
    files: Vec<String>,
    edited: Vec<String>,
    /// For the base and for the change.
    hooks: [Patch; 2],
    changed: ChangedCode,
    /// Changed files whose calls cannot be recorded.
    without_driver: Vec<String>,
    /// The spans that are watched for an upgraded package. A fixed release means to differ on unusual input.
    upgraded: Range<usize>,
}

impl ProductCode {
    fn of(change: &ChangedTree<'_>) -> Result<Self> {
        let is_open = |path: &str| Language::of(path).is_some() && !change.base.seals.has(path);
        let (mut sources, mut without_driver) = (Vec::new(), Vec::new());
        for file in change.changes.iter().filter(|file| is_open(&file.path)) {
            let (path, [before, after]) = (file.path.clone(), code::texts(file)?);
            let has_driver = Stack::of(&path).is_some_and(|stack| stack.toolchain().records_calls());
            let bare = |source| code::squeezed(code::bare(&path, source).lines(), &path);
            // Decided by the base's text, so that no comment can take a file out of the comparison.
            if calls::is_recordable(&path, &before) {
                sources.push(SourcePair { path, before, after });
            } else if !has_driver
                && FileRole::of(&path, &before) == FileRole::Product
                && bare(&before) != bare(&after)
            {
                without_driver.push(path);
            }
        }

        let packages = installed::upgraded(change)?;
        let locked = packages.iter().filter_map(|(path, _)| Lockfile::at(path)).map(|it| Some(it.stack));
        let stacks: BTreeSet<_> = sources.iter().map(|file| Stack::of(&file.path)).chain(locked).collect();
        let edited: Vec<String> = sources.iter().map(|file| file.path.clone()).collect();
        let touched: BTreeSet<&str> = change.changes.iter().map(|file| file.path.as_str()).collect();
        let others = change.files.paths().filter(|path| is_open(path) && !touched.contains(path));
        for path in others.filter(|path| stacks.contains(&Stack::of(path)) && calls::is_recordable(path, ""))
        {
            let Some(text) = change.files.text(path).filter(|text| calls::is_recordable(path, text)) else {
                continue;
            };
            sources.push(SourcePair { path: path.to_owned(), before: text.clone(), after: text });
        }
        let mut changed = ChangedCode::of(&sources);
        let start = changed.before.len();
        for (path, it) in &packages {
            match Lockfile::at(path).is_some_and(|it| it.stack.toolchain().records_calls()) {
                true => watch_users(&mut changed, &sources, path, &it.package),
                false => without_driver.push(it.package.clone()),
            }
        }
        let upgraded = start..changed.before.len();
        sources.retain(|_| !changed.subjects.is_empty());
        let old = || sources.iter().filter(|it| !it.before.is_empty()).map(|it| (&*it.path, &*it.before));
        let before = calls::hooks(old());
        let mut after = before.clone();
        after.retain(|path, _| !touched.contains(path.as_str()));
        let new = sources.iter().take(edited.len()).filter(|it| !it.after.is_empty());
        after.extend(calls::hooks(new.map(|it| (&*it.path, &*it.after))));
        let files = old().map(|(path, _)| path.to_owned()).collect();
        Ok(Self { files, edited, hooks: [before, after], changed, without_driver, upgraded })
    }
}

/// Of the base's tests, with the changed code watched. None, where nothing can be compared.
pub fn recordings(change: &ChangedTree<'_>) -> Result<Arc<Vec<Recording>>> {
    let (base, project, runner) = (change.base, &change.project, &change.base.runner);
    let product = change.once(|| ProductCode::of(change))?;
    let ProductCode { files, hooks, changed, .. } = &*product;
    if changed.subjects.is_empty() || runner.sandbox.policy().isolation == Isolation::None {
        return Ok(Arc::default());
    }
    let request = RecordRequest { files: files.clone(), watch: changed.before.clone() };
    // Rivals for one goal often change the same functions.
    base.once(format!("{:?} {request:?}", project.test), || {
        info!("Recording the tests' calls");
        let baseline = change.baseline()?;
        let parts = ReachedCode::of_spans(base, &baseline, &changed.before, true).for_recording();
        let parts =
            Vec::from_iter(parts.into_iter().map(|it| baseline.request(TimeLimit::Candidate).selecting(it)));
        calls::record(runner, base.built(), project, &parts, &hooks[0], &request)
    })
}

fn compare(
    change: &ChangedTree<'_>,
    product: &ProductCode,
    intended: &Intent,
    reproducer: &str,
) -> Result<BehaviourReport> {
    let (started, base, project) = (Instant::now(), change.base, &change.project);
    let (runner, ProductCode { hooks, edited, changed, .. }) = (&base.runner, product);
    let recordings = recordings(change)?;
    let recording_seconds = started.elapsed().as_secs_f64();

    info!("Comparing calls on both trees");
    let (old, new) = (runner.patched(base.built(), &hooks[0])?, runner.patched(change.built()?, &hooks[1])?);
    let serve = |side, driver: &Driver, batch: &CallBatch<'_>| match side {
        TreeSide::Base => calls::serve(runner, &old, project, driver, (&changed.before, edited), batch),
        TreeSide::Change => calls::serve(runner, &new, project, driver, (&changed.after, edited), batch),
    };
    // Taken from the tree, so that whoever repeats a proof makes the same calls.
    let seed = u32::from_str_radix(&text::fingerprint([&change.tree.0])[..7], 16)?;
    let mut found = compare_trees(changed, &recordings, intended, reproducer, seed, &serve)?;
    found.differences.iter_mut().for_each(mask);
    Ok(BehaviourReport { seconds: started.elapsed().as_secs_f64(), recording_seconds, ..found })
}

fn mask(difference: &mut Difference) {
    const MAX_LINES: usize = 60;

    let Difference { setup, call, part, before, after, .. } = difference;
    if setup.len() > MAX_LINES {
        setup.splice(MAX_LINES / 2..setup.len() - MAX_LINES / 2, ["…".to_owned()]);
    }
    for text in setup.iter_mut().chain([call, part, before, after]) {
        *text = text::clip(&text::printable(&secrets::masked_source(text)), 2000);
    }
}

/// `why` says why nothing was compared, should that be so.
fn outcome(found: &BehaviourReport, why: &str) -> GateOutcome {
    let names: Vec<String> = found.not_compared.iter().map(|name| format!("`{name}`")).collect();
    let uncompared = format!("the behaviour of {}", text::some_of(&names, 4));
    let mut outcome = if let Some(wrong) = found.differences.iter().find(|it| !it.intended) {
        GateOutcome::failed(ID, wrong.sentence(), wrong.code())
    } else if !found.differences.is_empty() {
        let sentences: Vec<String> = found.differences.iter().map(Difference::sentence).collect();
        GateOutcome::new(
            ID,
            GateStatus::Warned,
            format!("it changes behaviour, as it sets out to: {}", sentences.join("; ")),
        )
    } else if found.calls + found.variations > 0 {
        GateOutcome::new(ID, GateStatus::Passed, found.extent())
    } else if names.is_empty() {
        return GateResult::idle(ID, "it only adds code that no old code calls").into();
    } else {
        return GateOutcome::new(ID, GateStatus::Skipped, format!("{uncompared}, since {why}"));
    };
    if outcome.failed_gate().is_none() {
        outcome.notes.extend((!names.is_empty()).then_some(uncompared));
        let unstable = text::count(found.unstable, "call");
        outcome
            .notes
            .extend((found.unstable > 0).then(|| format!("{unstable} whose outcome varies by itself")));
    }
    outcome
}
