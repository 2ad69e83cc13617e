//! Comments and attributes that tell a linter to look away. alma honours other linters' as well as its own.

use std::ops::Range;

use super::rule::Rule;
use crate::domain::Dimension;
use crate::languages::syntax;

/// Each may be followed by the names of rules. Without any, it silences all.
const MARKERS: [&str; 16] = [
    "alma: ignore-file",
    "alma: ignore",
    "ast-grep-ignore",
    "noqa",
    "nosec",
    "nosemgrep",
    "nolint",
    "lint:ignore",
    "pylint: disable",
    "eslint-disable-next-line",
    "eslint-disable-line",
    "eslint-disable",
    "biome-ignore",
    "gitleaks:allow",
    "[allow(",
    "[expect(",
];

/// Whether a line of code holds a suppression.
pub fn is_suppression(line: &str) -> bool {
    directives(line).next().is_some()
}

/// Each marker in the line's comment, with the text after it.
fn directives(line: &str) -> impl Iterator<Item = (&'static str, String)> {
    let opening = ["#", "//", "/*"].iter().filter_map(|opener| line.find(opener)).min();
    let comment = opening.map(|at| line[at..].to_ascii_lowercase()).unwrap_or_default();
    let mut seen = Vec::new();
    MARKERS.into_iter().filter_map(move |marker| {
        let at = comment.find(marker).filter(|at| !seen.contains(at))?;
        seen.push(at);
        let rest = &comment[at + marker.len()..];
        let in_word = !marker.ends_with('(') && rest.starts_with(char::is_alphanumeric);
        (!in_word).then(|| (marker, rest.to_owned()))
    })
}

fn is_bandit_id(name: &str) -> bool {
    name.strip_prefix('b').is_some_and(|number| number.parse::<u16>().is_ok())
}

fn silences(line: &str, rule: &Rule) -> bool {
    directives(line).any(|(marker, rest)| {
        let listed = rest.split(['#', '*']).next().unwrap_or_default().split(" -").next().unwrap_or_default();
        let mut names =
            listed.split(|c: char| !c.is_alphanumeric() && !"/_-".contains(c)).filter(|it| !it.is_empty());
        let is_rule = |name: &str| {
            rule.id.eq_ignore_ascii_case(name)
                || rule.spec.aka.iter().any(|aka| aka.eq_ignore_ascii_case(name))
        };
        match marker {
            "nosec" if names.clone().any(is_bandit_id) => names.any(is_rule),
            "nosec" | "nosemgrep" | "gitleaks:allow" => rule.spec.dimension == Dimension::Security,
            "noqa" | "nolint" if !rest.starts_with(':') => true,
            _ => names.clone().next().is_none() || names.any(is_rule),
        }
    })
}

/// Whether the rule is silenced on the lines of a range, in the comments and attributes just above them,
/// or for the whole file.
pub fn is_suppressed(text: &str, range: Range<usize>, rule: &Rule) -> bool {
    let lines = syntax::lines_around(text, range);
    let for_file = |line: &&str| {
        ["alma: ignore-file", "ruff: noqa", "flake8: noqa", "#![allow("]
            .iter()
            .any(|marker| line.contains(marker))
    };
    let before = &text[..lines.start];
    // These hold from where they stand until they are undone.
    let in_force = |(off, on): (&str, &str)| {
        let since = &before[before.rfind(on).unwrap_or(0)..];
        since.match_indices(off).any(|(at, _)| {
            let line = since[syntax::lines_around(since, at..at)].trim();
            line.starts_with(['#', '/']) && silences(line, rule)
        })
    };
    [("eslint-disable ", "eslint-enable"), ("pylint: disable", "pylint: enable")].into_iter().any(in_force)
        || text[lines.clone()].lines().take(12).any(|line| silences(line, rule))
        || is_suppressed_above(text, lines.start, rule)
        || before.lines().take(60).filter(for_file).any(|line| silences(line, rule))
}

pub fn is_suppressed_above(text: &str, at: usize, rule: &Rule) -> bool {
    let above = text[..syntax::lines_around(text, at..at).start].lines().rev().map(str::trim_start);
    let mut remarks =
        above.take_while(|line| ["#", "//", "/*"].iter().any(|it| line.starts_with(it))).take(8);
    remarks.any(|line| silences(line, rule))
}
