//! A proposal's title, commit messages and body. A maintainer decides on them in thirty seconds.

use std::collections::BTreeSet;
use std::fmt::Write;

use regex::Regex;

use super::figures;
use super::markdown::{self, escape, plain};
use crate::domain::{
    Attempt, ChangeInfo, CommitId, Dimension, GateStatus, Goal, Growth, Measurement, Objective, Proof,
    Proposal, ProposerKind, ProvedCommit, regex, text,
};

const MAX_ATTEMPTS_SHOWN: usize = 20;
const MAX_PAIR_OF_TITLES: usize = 80;

fn conventional() -> &'static Regex {
    regex!(r"^(build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(\([^)]*\))?!?: ")
}

/// How a repository words its commit subjects.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CommitConvention {
    /// `perf: look up keywords in a set`
    Conventional,
    /// `Look up keywords in a set`
    Capitalized,
    /// `look up keywords in a set`
    Lowercase,
}

impl CommitConvention {
    pub fn of(subjects: &[String]) -> Self {
        let most = |holds: &dyn Fn(&str) -> bool| {
            subjects.iter().filter(|subject| holds(subject)).count() * 2 > subjects.len()
        };
        if most(&|subject| conventional().is_match(subject)) {
            Self::Conventional
        } else if subjects.len() >= 5 && most(&|subject| subject.starts_with(char::is_lowercase)) {
            Self::Lowercase
        } else {
            Self::Capitalized
        }
    }

    /// `kind` is Conventional Commits' word for the change.
    pub fn subject(self, kind: &str, phrase: &str) -> String {
        let phrase = text::clip(plain(&conventional().replace(phrase, "")).trim_end_matches('.'), 100);
        let (first, rest) = phrase.split_at(phrase.chars().next().map_or(0, char::len_utf8));
        // An acronym keeps its capitals.
        let lower =
            if rest.starts_with(char::is_uppercase) { phrase.clone() } else { first.to_lowercase() + rest };
        match self {
            Self::Conventional => format!("{kind}: {lower}"),
            Self::Capitalized => first.to_uppercase() + rest,
            Self::Lowercase => lower,
        }
    }
}

fn kind_of(goal: &Goal) -> &'static str {
    match goal.objective {
        Objective::Growth { .. }
        | Objective::Benchmark { .. }
        | Objective::Idea { .. }
        | Objective::Findings { dimension: Dimension::Performance, .. } => "perf",
        _ if goal.objective.fixes_faults() => "fix",
        Objective::Coverage { .. } => "test",
        Objective::Findings { .. } | Objective::Coupling { .. } | Objective::Clarity { .. } => "refactor",
    }
}

pub fn commit_message(convention: CommitConvention, goal: &Goal, title: &str, why: &str) -> String {
    let mut message = convention.subject(kind_of(goal), title) + "\n";
    let mut width = usize::MAX / 2;
    for word in plain(why).split(' ').filter(|word| !word.is_empty()) {
        width += word.chars().count() + 1;
        if width > 72 {
            width = word.chars().count();
            message.push('\n');
        } else {
            message.push(' ');
        }
        message.push_str(word);
    }
    message.trim_end().to_owned() + "\n"
}

/// What `prepare` wrote is part of the branch, but not of its description.
fn listed(proposal: &Proposal) -> Vec<&ChangeInfo> {
    proposal.changes.iter().map(|change| &change.info).filter(|change| !change.is_prepared()).collect()
}

pub fn title(convention: CommitConvention, proposal: &Proposal) -> String {
    let (goal, changes) = (&proposal.goal, &listed(proposal));
    let titles = Vec::from_iter(BTreeSet::from_iter(changes.iter().map(|change| change.title.as_str())));
    let own = match titles[..] {
        [only] => Some(only.to_owned()),
        [one, other] => Some(format!("{one}; {other}")).filter(|both| both.len() <= MAX_PAIR_OF_TITLES),
        _ => None,
    };
    let phrase = match (&goal.objective, own) {
        (_, Some(own)) => own,
        (Objective::Benchmark { name }, _) => {
            format!("make {} for {name}", text::count(changes.len(), "change"))
        }
        (Objective::Findings { dimension, .. }, _) => {
            let rows = proposal.proof.metrics.iter().filter(|metric| metric.unit == "findings");
            let fixed = rows.map(|metric| metric.before - metric.after);
            let fixed = fixed.reduce(f64::max).map_or(changes.len(), |most| changes.len().max(most as usize));
            format!("resolve {}", text::count(fixed, &format!("{dimension} finding")))
        }
        (objective, _) => objective.phrase(),
    };
    let subject = convention.subject(kind_of(goal), &phrase);
    match (&goal.objective, proposal.proof.metrics.first()) {
        (Objective::Benchmark { name }, Some(metric)) => {
            format!("{subject} ({} {})", plain(&text::clip(name, 60)), result(metric))
        }
        (Objective::Idea { .. }, Some(metric)) => format!("{subject} (the tests' calls {})", result(metric)),
        (Objective::Growth { .. }, _) => ended_growth(&proposal.proof)
            .map_or(subject.clone(), |row| format!("{subject} ({})", result(row))),
        _ => subject,
    }
}

/// The `growth` gate warns when other input is still slow. No other gate's warning bears on growth.
fn ended_growth(proof: &Proof) -> Option<&Measurement> {
    let remains = proof.gates.iter().any(|gate| gate.name == "growth" && gate.status == GateStatus::Warned);
    proof.metrics.iter().find(|metric| metric.unit == Growth::UNIT).filter(|_| !remains)
}

fn result(metric: &Measurement) -> String {
    let percent = figures::percent(metric.change);
    match metric.unit.as_str() {
        "s" if metric.change < 0.0 => format!("{percent}% faster"),
        "instructions" if metric.change < 0.0 => format!("runs {percent}% fewer instructions"),
        "bytes" if metric.change < 0.0 => format!("uses {percent}% less memory"),
        unit => [metric.before, metric.after].map(|value| figures::amount(value, unit)).join(" → "),
    }
}

/// What a maintainer must weigh before merging.
pub struct Caveats {
    /// What callers will notice, as sentences.
    pub behaviour_changes: BTreeSet<&'static str>,
    /// Each completes "This is a draft because".
    pub draft_reasons: Vec<&'static str>,
}

/// `flags` are what `alma verify` needs to repeat the proof, as separate words.
pub fn body(proposal: &Proposal, caveats: &Caveats, attempts: &[Attempt], flags: &[String]) -> String {
    let (proof, changes) = (&proposal.proof, &listed(proposal));
    let mut parts = vec![notice(&caveats.behaviour_changes), explanation(changes, &proposal.changes)];
    parts.extend([markdown::table(proof), markdown::checks(proof)]);
    parts.extend(caveats.draft_reasons.iter().map(|why| format!("This is a draft because {}.", escape(why))));
    if let Objective::Growth { growth, .. } = &proposal.goal.objective {
        parts.push(format!("See it for yourself:\n\n{}", markdown::block("", &growth.code)));
    }
    let machine = proof.toolchain.iter().chain([&proof.cpu]).filter(|part| !part.is_empty());
    let place: Vec<String> = machine.map(|part| escape(part)).collect();
    let place = if place.is_empty() { String::new() } else { format!(" Proved on {}.", place.join(", ")) };
    let repeat = repetition(&proposal.base, &proposal.head, flags);
    parts.push(format!("Written by {}.{place}\n\n{repeat}", authors(changes)));
    parts.push(others(attempts.iter().filter(|attempt| is_rival(attempt, &proposal.goal, changes))));
    parts.push("Close this and it will not be proposed again.".into());
    markdown::paragraphs(&parts) + "\n"
}

/// The command that repeats a proof.
pub fn repetition(base: &CommitId, head: &CommitId, flags: &[String]) -> String {
    // Double quotes are easier to read around code that has single ones, where no shell looks inside them.
    let quoted = |word: &String| match word.contains('\'') && !word.contains(['"', '$', '`', '\\', '!']) {
        true => format!(" \"{word}\""),
        false => format!(" {}", text::quote(word)),
    };
    let words: String = flags.iter().map(quoted).collect();
    let command = format!("alma verify {} {}{words}", base.short(), head.short());
    if command.contains(['`', '\n', '<']) {
        format!("Repeat it:\n\n{}", markdown::block("sh", &command))
    } else {
        format!("Repeat it: `{command}`")
    }
}

fn notice(changes: &BTreeSet<&str>) -> String {
    let lead = if changes.len() == 1 { " " } else { "\n- " };
    let listed: String = changes.iter().map(|change| format!("{lead}{}", escape(change))).collect();
    if listed.is_empty() { listed } else { format!("**What callers will notice:**{listed}") }
}

/// One change is a paragraph. Several are a numbered list, since `/improve drop N` counts them.
fn explanation(changes: &[&ChangeInfo], commits: &[ProvedCommit]) -> String {
    let sentence = |text: &str| escape(&text::clip(text, 900));
    let Some(first) = changes.first() else { return String::new() };
    if changes.len() == 1 {
        let place = places(first).map(|place| format!("{place}: ")).unwrap_or_default();
        return sentence(&format!("{place}{}", first.why));
    }
    let is_one_kind = changes.iter().all(|change| change.why == first.why && change.place.is_some());
    let mut list = if is_one_kind { sentence(&first.why) + "\n\n" } else { String::new() };
    for (index, change) in changes.iter().enumerate() {
        let is_new = changes[..index].iter().all(|earlier| earlier.why != change.why);
        let why = if is_new { change.why.as_str() } else { "" };
        let item = match places(change) {
            Some(place) if is_one_kind => place,
            Some(place) => format!("{place}: {}. {why}", change.title),
            None => format!("{}. {why}", CommitConvention::Capitalized.subject("", &change.title)),
        };
        let share =
            commits[index].share.as_ref().map(|it| format!(" **Its own gain: {}.**", escape(&result(it))));
        let _ = writeln!(list, "{}. {}{}", index + 1, sentence(&item), share.unwrap_or_default());
    }
    list
}

fn places(change: &ChangeInfo) -> Option<String> {
    let places: Vec<String> =
        change.place.iter().chain(&change.also).map(|place| format!("`{place}`")).collect();
    (!places.is_empty()).then(|| text::some_of(&places, 3))
}

fn authors(changes: &[&ChangeInfo]) -> String {
    let by_rules = changes.iter().filter(|change| change.proposer == ProposerKind::Rules);
    let rules: BTreeSet<_> =
        by_rules.flat_map(|change| change.families()).map(|rule| format!("`{rule}`")).collect();
    let author = |kind| match (kind, Vec::from_iter(&rules).as_slice()) {
        (ProposerKind::Rules, [only]) => format!("the rule {only}"),
        (ProposerKind::Rules, several) => format!("the rules {}", text::some_of(several, 4)),
        _ => kind.credit().into(),
    };
    let kinds: BTreeSet<ProposerKind> = changes.iter().map(|change| change.proposer).collect();
    escape(&kinds.into_iter().map(author).collect::<Vec<_>>().join(" and by "))
}

/// Another rule's fix for another finding of the same dimension did not compete with this change.
fn is_rival(attempt: &Attempt, goal: &Goal, changes: &[&ChangeInfo]) -> bool {
    let is_other_fix = matches!(goal.objective, Objective::Findings { .. })
        && attempt.proposer == ProposerKind::Rules
        && changes.iter().all(|it| it.proposer == ProposerKind::Rules && it.family != attempt.family);
    attempt.goal == goal.slug && !is_other_fix
}

fn others<'a>(attempts: impl Iterator<Item = &'a Attempt>) -> String {
    let others: Vec<&Attempt> = attempts.filter(|attempt| !attempt.has_won()).collect();
    let rows = others.iter().take(MAX_ATTEMPTS_SHOWN).map(|it| {
        let name = format!("{} ({})", text::clip(&it.name, 80), it.proposer);
        [name, it.outcome.to_string(), text::clip(&it.reason, 240)]
    });
    let (count, table) =
        (text::count(others.len(), "other attempt"), markdown::grid(["Attempt", "Outcome", "Why"], rows));
    if table.is_empty() {
        table
    } else {
        format!("<details><summary>{count}</summary>\n\n{table}\n</details>")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{GateResult, Verdict};

    #[test]
    fn claims_no_growth_while_other_input_is_still_slow() {
        let row = Measurement {
            name: "growth".into(),
            label: "growth".into(),
            unit: Growth::UNIT.into(),
            before: 2.0,
            after: 1.0,
            change: -0.5,
            interval: [-0.5; 2],
            samples: 2,
            verdict: Verdict::Improved,
        };
        let claims = |gate: &str, status| {
            let gates = vec![GateResult::new(gate, status, "")];
            ended_growth(&Proof { gates, metrics: vec![row.clone()], ..Proof::default() }).is_some()
        };
        assert!(claims("growth", GateStatus::Passed) && claims("tests", GateStatus::Warned));
        assert!(!claims("growth", GateStatus::Warned));
    }

    #[test]
    fn follows_the_repositorys_convention() {
        let subject = |history: &[&str], phrase| {
            CommitConvention::of(&history.iter().map(|s| s.to_string()).collect::<Vec<_>>())
                .subject("perf", phrase)
        };
        assert_eq!(subject(&["feat(api): a", "fix!: b", "Release 2"], "Use a set."), "perf: use a set");
        assert_eq!(subject(&["Add a", "docs: b"], "fix: use a set"), "Use a set");
        assert_eq!(subject(&["add a"; 5], "TLS by default"), "TLS by default");
    }
}
