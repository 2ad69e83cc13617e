//! Keeps alma's pull requests truthful as people and CI act on them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::history::PastPull;
use super::marker::{self, CloseReason, Marker};
use super::{BaseBranch, Bot, PullHistory, reply};
use crate::domain::CommitId;
use crate::github::GitHub;
use crate::report::markdown;
use crate::store::PullState;

const DECLINED: &str = "alma will not propose this again. If it was closed by mistake, reopen it. \
    To stop this kind of change everywhere, comment `/improve ban`.";

/// Closes a pull request on a person's word, which counts as their refusal.
pub(super) fn decline(github: &GitHub, number: i64) -> Result<String> {
    let history = PullHistory::read(github)?;
    let Some(entry) = history.entry(number).filter(|entry| !entry.issue.is_merged()) else {
        return Ok("Name a proposal from the dashboard, as `/improve ignore ID`, or say this on one of alma's pull requests.".into());
    };
    close(github, entry, &[])?;
    Ok(DECLINED.into())
}

/// Declines a pull request and bans its rules, or the one that `words` begin with.
pub(super) fn ban(github: &GitHub, number: i64, words: &str) -> Result<String> {
    let history = PullHistory::read(github)?;
    let unmerged = history.entry(number).filter(|entry| !entry.issue.is_merged());
    let Some((entry, plan)) = unmerged.and_then(|entry| Some((entry, entry.marker.plan()?))) else {
        return Ok("That command works on an unmerged pull request of alma's. You can also list a rule under `audit.disable` in the config.".into());
    };
    let mut rules: Vec<&str> =
        plan.listed().into_iter().flat_map(|change| change.family.split(", ")).collect();
    rules.sort_unstable();
    rules.dedup();
    let list =
        |rules: &[&str]| rules.iter().map(|rule| markdown::escape(rule)).collect::<Vec<_>>().join(", ");
    let first =
        words.split_whitespace().next().unwrap_or_default().trim_matches(['`', ',', '.', ':']).to_lowercase();
    let is_named = |rule: &&str| {
        let rule = rule.to_lowercase();
        rule == first || rule.ends_with(&format!("/{first}"))
    };
    if rules.iter().any(is_named) {
        rules.retain(is_named);
    } else if first.contains(['/', '-']) {
        return Ok(format!(
            "Nothing is banned: that is none of this pull request's rules, which are {}.",
            list(&rules)
        ));
    }
    close(github, entry, &rules)?;
    Ok(format!("Banned in this repository: {}. To take that back, reopen this pull request.", list(&rules)))
}

fn close(github: &GitHub, entry: &PastPull, rules: &[&str]) -> Result<()> {
    let earlier = entry.marker.banned.iter().flatten().filter(|_| !entry.issue.is_open());
    let banned: BTreeSet<String> =
        earlier.cloned().chain(rules.iter().map(|rule| (*rule).to_owned())).collect();
    let marker = Marker {
        ending: Some(CloseReason::Ignored),
        banned: Some(Vec::from_iter(banned)),
        ..entry.marker.clone()
    };
    github.close_pull(entry.issue.number, &marker.stamp(&entry.issue.body))
}

/// Answers a closing, a reopening or a new head.
pub fn follow(github: &GitHub, history: &PullHistory, number: i64) -> Result<()> {
    let Some(entry) = history.entry(number) else { return Ok(()) };
    if entry.state == PullState::Refused && entry.marker.ending.is_none() {
        return reply::say_once(github, number, "declined", DECLINED).map(drop);
    }
    let Some(pull) = github.pull(number)?.filter(|pull| pull.is_open()) else { return Ok(()) };
    let Some(marker) = Marker::read(&pull.body) else { return Ok(()) };
    let head = &pull.head.sha;
    let body = match marker::notice(&pull.body) {
        Some(_) if marker.owns(head) => marker::with_notice(&pull.body, None),
        Some(notice) if notice.contains(&head.0) => pull.body.clone(),
        None if marker.owns(head) => pull.body.clone(),
        _ => {
            let stale = format!(
                "**The table below is stale:** it did not measure {head}. Comment `/improve verify` to prove this head."
            );
            marker::with_notice(&pull.body, Some(&stale))
        }
    };
    if body != pull.body || marker.ending.is_some() {
        github.edit_pull(
            number,
            None,
            &Marker { ending: None, banned: Some(Vec::new()), ..marker }.stamp(&body),
        )?;
    }
    Ok(())
}

/// The repository's own CI failed on a branch of alma's.
pub fn own_up(github: &GitHub, branch: &str, commit: &CommitId, check: &str) -> Result<()> {
    let Some(pull) = github.open_pull_from(branch)?.filter(|pull| pull.head.sha == *commit) else {
        return Ok(());
    };
    if !github.is_alma(pull.user.as_ref()) || Marker::read(&pull.body).is_none() {
        return Ok(());
    }
    let drafted = pull.draft || github.make_draft(&pull)?;
    let state = if drafted { "so this is now a draft" } else { "so do not merge this as it is" };
    let words = format!(
        "This repository's check \"{}\" failed on {}, {state}.",
        markdown::escape(check),
        commit.short()
    );
    reply::say_once(github, pull.number, &format!("checks-{commit}"), &words).map(drop)
}

impl Bot<'_> {
    /// Marks each merged pull request that the base's recent history reverts, so that it counts as declined.
    pub fn notice_reverts(&self, base: &BaseBranch) -> Result<()> {
        let mut reverts = self.repo.authored(&base.commit, 500)?;
        reverts.retain(|(_, message)| message.to_lowercase().contains("revert"));
        let history = self.history()?;
        for entry in history.proposals.iter().filter(|entry| entry.state == PullState::Merged) {
            let opened_at = entry.issue.created_at.timestamp();
            let mut later = reverts.iter().filter(|(at, _)| *at >= opened_at).peekable();
            if later.peek().is_none() {
                continue;
            }
            let merge = self.github.pull(entry.issue.number)?.and_then(|pull| pull.merge_commit_sha);
            let names = names(entry, merge, &self.github.repository.full_name);
            let (number, title) = (entry.issue.number, &entry.issue.title);
            let is_meant = |(at, message): &(i64, String)| {
                begins_a_line(message, &names)
                    || (reverts_by_title_alone(message, title)
                        && last_merged(&history, title, *at) == Some(number))
            };
            if later.any(is_meant) {
                let marker = Marker { ending: Some(CloseReason::Reverted), ..entry.marker.clone() };
                self.github.edit_pull(number, None, &marker.stamp(&entry.issue.body))?;
            }
        }
        Ok(())
    }
}

/// How git and GitHub begin a line of a revert of this pull request, however it was merged.
fn names(entry: &PastPull, merge: Option<CommitId>, repository: &str) -> Vec<String> {
    let changes = entry.marker.plan().map(|plan| plan.changes).unwrap_or_default();
    let commits = changes.iter().map(|change| change.commit.clone()).chain(merge);
    let (number, title) = (entry.issue.number, &entry.issue.title);
    let phrases = [format!("Reverts {repository}#{number}"), format!("Revert \"{title} (#{number})\"")];
    commits.map(|commit| format!("This reverts commit {commit}")).chain(phrases).collect()
}

/// Titles repeat, so one counts only where no commit or number says which is meant.
fn reverts_by_title_alone(message: &str, title: &str) -> bool {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?im)^\s*(this reverts commit [0-9a-f]{7}|reverts \S*#\d)").expect("a valid pattern")
    });
    begins_a_line(message, &[format!("Revert \"{title}\"")]) && !NAMED.is_match(message)
}

/// The pull request of that title that was merged last by then.
fn last_merged(history: &PullHistory, title: &str, by: i64) -> Option<i64> {
    let issues = history.proposals.iter().map(|entry| &entry.issue);
    let merged = issues.filter(|issue| {
        issue.is_merged() && issue.title == title && issue.closed_at.is_some_and(|at| at.timestamp() <= by)
    });
    merged.max_by_key(|issue| issue.closed_at).map(|issue| issue.number)
}

fn begins_a_line(message: &str, names: &[String]) -> bool {
    let is_whole = |rest: &str| !rest.starts_with(|c: char| c.is_ascii_alphanumeric());
    let message = message.to_lowercase();
    message.lines().any(|line| {
        names.iter().any(|name| line.trim().strip_prefix(&name.to_lowercase()).is_some_and(is_whole))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_counts_only_when_nothing_else_is_named() {
        let counts = |rest: &str| reverts_by_title_alone(&format!("Revert \"Use a set\"{rest}"), "Use a set");
        assert!(counts("") && counts(" (#9)\n\nIt broke the build."));
        assert!(!counts("\n\nThis reverts commit 3f2a1c9.") && !counts("\n\nReverts alice/shop#4"));
    }
}
