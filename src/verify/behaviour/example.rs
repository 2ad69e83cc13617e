//! Writes a confirmed difference as code that a person can paste, with both results.

use std::collections::BTreeSet;

use super::changes::{ChangeKind, ChangedCode};
use super::compare::ComparedPart;
use super::confirm::ConfirmedDifference;
use crate::domain::{self, Difference};
use crate::execute::calls::{Call, CallOutcome, CallReply, CallSource};

pub fn difference(found: &ConfirmedDifference, changes: &ChangedCode, intended: bool) -> Option<Difference> {
    let ConfirmedDifference { suspect, replies } = found;
    let ((before, after), earlier) = replies.split_last()?;
    let shown = |reply: &CallReply| reply.shown.clone().unwrap_or_default();
    let (old, new) = (shown(before), shown(after));

    let mut setup: Vec<String> = Vec::new();
    let mut add = |lines: &[String]| {
        for line in lines {
            let is_import = line.contains("import ") || line.contains("require(");
            setup.extend((!is_import || !setup.contains(line)).then(|| line.clone()));
        }
    };
    for CallSource { setup, call, .. } in earlier.iter().map(|(before, _)| shown(before)) {
        add(&setup);
        add(&[call]);
    }
    add(&old.setup);

    let mismatch = &suspect.mismatch;
    let parts = || (mismatch.before.clone(), mismatch.after.clone());
    // Two objects may print alike, and differ within.
    let either =
        |old: &str, new: &str| if old == new { None } else { Some((old.to_owned(), new.to_owned())) };
    let (aspect, part, texts) = match mismatch.aspect {
        ComparedPart::Ending => {
            (domain::DifferenceKind::Ending, String::new(), (old.result.clone(), mismatch.after.clone()))
        }
        ComparedPart::Printed => (domain::DifferenceKind::Printed, String::new(), parts()),
        ComparedPart::Callbacks => (domain::DifferenceKind::Callbacks, String::new(), parts()),
        ComparedPart::State(index) => {
            (domain::DifferenceKind::State, holder(suspect.call(), index) + &mismatch.path, parts())
        }
        ComparedPart::Result | ComparedPart::Again => {
            let (aspect, whole) = if mismatch.aspect == ComparedPart::Result {
                (domain::DifferenceKind::Result, either(&old.result, &new.result))
            } else {
                add(&[format!("result = {}", old.call)]);
                add(if new.disturb.is_empty() { &old.disturb } else { &new.disturb });
                (domain::DifferenceKind::Sharing, either(&old.again, &new.again))
            };
            match whole.filter(|(old, new)| mismatch.path.is_empty() || old.len().max(new.len()) < 100) {
                Some(texts) => (aspect, String::new(), texts),
                None => (aspect, mismatch.path.clone(), parts()),
            }
        }
    };
    let raises =
        |reply: &CallReply| matches!(reply.outcome(), CallOutcome::Raised(_) | CallOutcome::Misused(_));
    let raised = [before, after]
        .map(|it| matches!(mismatch.aspect, ComparedPart::Result | ComparedPart::Ending) && raises(it));
    let (function, path, line) = place(found, changes)?;
    Some(Difference {
        function,
        path,
        line,
        setup,
        call: old.call,
        aspect,
        part,
        before: texts.0,
        after: texts.1,
        raised_before: raised[0],
        raises_now: raised[1],
        recorded: suspect.is_recorded,
        intended,
    })
}

fn holder(call: &Call, index: usize) -> String {
    let Some(index) = index.checked_sub(usize::from(call.receiver.is_some())) else { return "self".into() };
    match index.checked_sub(call.args.len()).and_then(|index| call.named.get(index)) {
        Some((name, _)) => name.clone(),
        None => format!("arguments[{index}]"),
    }
}

/// The changed code that the calls ran, and a changed line of it that they ran if there is one.
fn place(found: &ConfirmedDifference, changes: &ChangedCode) -> Option<(String, String, u32)> {
    let replies = || found.replies.iter().flat_map(|(before, after)| [before, after]);
    let entered: BTreeSet<usize> = replies().flat_map(|reply| reply.entered.clone()).collect();
    let branches = found.replies.iter().flat_map(|(_, after)| &after.branches);
    let ran: BTreeSet<(&str, u32)> = branches
        .filter_map(|(span, line, _)| Some((changes.after.get(*span)?.file.as_str(), *line)))
        .collect();
    let places = changes.subjects.iter().flat_map(|it| it.lines.iter().map(move |line| (it, *line)));
    let (subject, line) = places.min_by_key(|(subject, line)| {
        let has_run = ran.contains(&(subject.path.as_str(), *line));
        (subject.spans.is_disjoint(&entered), !has_run, subject.role != ChangeKind::Function)
    })?;
    Some((subject.name.clone(), subject.path.clone(), line))
}
