//! Where a change means to behave in a new way. A goal of speed or clarity never does.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::config::Metric;
use crate::domain::{Finding, TreeId, path};
use crate::execute::calls::Span;
use crate::verify::behaviour::ChangedCode;
use crate::verify::bug_fix::BugFix;
use crate::verify::change::ChangedTree;
use crate::verify::options::{Authorship, VerifyOptions};

/// Of the watched ones.
pub fn spans(
    change: &ChangedTree<'_>,
    options: &VerifyOptions,
    changed: &ChangedCode,
) -> Result<BTreeSet<usize>> {
    let (base, all) = (change.base, 0..changed.before.len());
    let mut intended = BTreeSet::new();
    if let Some(benchmark) = options.benchmark(&base.config.benchmarks)? {
        // A score with no results beside it, such as an accuracy, is won by changing the results.
        if benchmark.metric == Metric::Output && !base.benchmarks.is_compared(benchmark) {
            return Ok(all.collect());
        }
        for constant in &benchmark.tune {
            let file = path::join(&benchmark.project, &constant.path);
            let tuned = changed.subjects.iter().filter(|it| it.path == file && it.name == constant.name);
            intended.extend(tuned.flat_map(|subject| &subject.spans));
        }
    }

    // A safe fix claims to keep behaviour, and a model has to show its intent with a test.
    let fixing = match options.origin {
        Authorship::Safe => None,
        Authorship::Model => options.exempt.as_ref(),
        Authorship::Advised | Authorship::Person | Authorship::Risky => Some(&change.tree),
    };
    let fixed =
        fixing.filter(|_| options.allows_bug_fix()).map(|tree| fixed_faults(change, tree)).transpose()?;
    let holds = |span: &Span, line: &u32| (span.first..=span.last).contains(line);
    let is_fixed =
        |span: &Span| fixed.iter().flatten().any(|it| it.path == span.file && holds(span, &it.line));

    let files = changed.after.iter().map(|span| span.file.clone());
    let tested = BugFix::of(change, options)?.reached(change, files)?;
    let is_tested =
        |span: &Span| tested.get(&span.file).is_some_and(|it| it.ran.iter().any(|line| holds(span, line)));
    intended.extend(all.filter(|at| is_fixed(&changed.before[*at]) || is_tested(&changed.after[*at])));
    Ok(intended)
}

fn fixed_faults(change: &ChangedTree<'_>, tree: &TreeId) -> Result<Vec<Finding>> {
    let audits = &change.base.audits;
    let (old, new) = (audits.of(&change.base.runner.tree)?, audits.of(tree)?);
    // An edit of its line gives a finding a new fingerprint, so they are counted as well.
    let count = |all: &[Finding], of: &Finding| {
        all.iter().filter(|it| it.rule == of.rule && it.path == of.path).count()
    };
    let is_fixed = |it: &&Finding| {
        count(&new.findings, it) < count(&old.findings, it)
            && new.findings.iter().all(|other| other.fingerprint != it.fingerprint || other.path != it.path)
    };
    Ok(old.findings.iter().filter(|it| it.dimension.is_about_faults()).filter(is_fixed).cloned().collect())
}
