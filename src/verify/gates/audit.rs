//! `audit`: the change adds no finding, and hides none.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::gate::{Gate, GateInput, GateOutcome, Stage};
use crate::audit;
use crate::domain::{FileChange, Finding, path};
use crate::languages::{FileRole, Language, syntax};
use crate::verify::change::Change;
use crate::verify::code;

const ID: &str = "audit";

pub struct Audit;

impl Gate for Audit {
    fn id(&self) -> &'static str {
        ID
    }

    fn stage(&self) -> Stage {
        Stage::Read
    }

    fn is_advisory(&self) -> bool {
        true
    }

    fn check(&self, change: &Change<'_>, _: &GateInput<'_>) -> Result<GateOutcome> {
        let audits = &change.base.audits;
        let (old, new) = (audits.of(&change.base.runner.tree)?, audits.of(&change.tree)?);
        let [before, after] =
            &[old.comparable_with(&new), new.comparable_with(&old)].map(|it| it.cloned().collect::<Vec<_>>());
        let describe =
            |finding: &Finding| format!("it adds {} at {}:{}", finding.rule, finding.path, finding.line);
        let mut faults: Vec<String> = added(before, after).into_iter().map(describe).collect();
        for file in change.changes.iter().filter(|file| Language::of(&file.path).is_some()) {
            let held = before.iter().any(|finding| finding.path == file.path);
            let texts = code::texts(file)?;
            faults.extend(
                silences(change, file, &texts).or_else(|| held.then(|| hides(change, file, &texts[0]))?),
            );
        }
        Ok(GateOutcome::of_faults(ID, &faults, "it adds no finding"))
    }
}

/// A finding can move to another file, or get a new fingerprint from an edit of its line, so each that
/// went makes up for one of its rule that came.
fn added<'a>(before: &[Finding], after: &'a [Finding]) -> Vec<&'a Finding> {
    let place = |finding: &Finding| (finding.fingerprint.clone(), finding.path.clone());
    let [had, has] = [before, after].map(|findings| findings.iter().map(place).collect::<BTreeSet<_>>());
    let mut gone = BTreeMap::<&str, usize>::new();
    for finding in before.iter().filter(|finding| !has.contains(&place(finding))) {
        *gone.entry(&finding.rule).or_default() += 1;
    }
    let is_new = |finding: &&Finding| match gone.get_mut(finding.rule.as_str()).filter(|left| **left > 0) {
        Some(left) => {
            *left -= 1;
            false
        }
        None => true,
    };
    after.iter().filter(|finding| !had.contains(&place(finding))).filter(is_new).collect()
}

fn silences(change: &Change<'_>, file: &FileChange, [before, after]: &[String; 2]) -> Option<String> {
    let count = |source: &str| source.lines().filter(|line| audit::is_suppression(line)).count();
    let in_all = |side: usize| {
        change.changes.iter().flat_map(code::texts).map(|texts| count(&texts[side])).sum::<usize>()
    };

    // Code that moves between files takes its comments along.
    if count(after) <= count(before) || change.base.seals.has(&file.path) || in_all(1) <= in_all(0) {
        return None;
    }
    let mut added =
        file.hunks.iter().flat_map(|hunk| hunk.added.clone().zip(code::lines(after, &hunk.added)));
    let (line, _) = added.find(|(_, line)| audit::is_suppression(line))?;
    Some(format!("it silences a finding with a comment at {}:{line}", file.path))
}

/// A file with findings loses them all if the audit no longer reads it.
fn hides(change: &Change<'_>, file: &FileChange, before: &str) -> Option<String> {
    let is_unread = |file: &FileChange| {
        let Ok([_, source]) = code::texts(file) else { return true };
        let parses = code::parse(&file.path, &source).is_some_and(|tree| syntax::is_sound(&tree));
        Language::of(&file.path).is_some()
            && (FileRole::of(&file.path, &source) != FileRole::Product || !parses)
    };
    let was_product = FileRole::of(&file.path, before) == FileRole::Product;
    let moved_out = || {
        change.changes.iter().any(|other| {
            other.before.is_none() && path::name(&other.path) == path::name(&file.path) && is_unread(other)
        })
    };
    let hidden = was_product && if file.after.is_some() { is_unread(file) } else { moved_out() };
    hidden.then(|| format!("it hides the findings of {} from the audit", file.path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_of_a_finding_is_new_and_a_move_is_not() {
        let found =
            |path| audit::Auditor::default().findings_in(path, "def f():\n    return open('a').read()\n");
        assert_eq!(added(&found("a.py"), &found("b.py")).len(), 0);
        assert_eq!(added(&found("a.py"), &[found("a.py"), found("b.py")].concat())[0].path, "b.py");
    }
}
