//! Carries out an order that needs the repository's code, and words the answer.

use anyhow::Result;

use super::command::HELP;
use super::{BaseBranch, Bot, Command, Consent, Held, Hold, Invocation, room, upkeep};
use crate::domain::{Dimension, Finding, Outcome, Problem, ProposerKind, RunStatus, text};
use crate::engine::{self, ProposalPlan, Request, Rework};
use crate::github::GitHub;
use crate::report::markdown;

#[derive(Default)]
pub struct Answer {
    /// Markdown for the status comment.
    pub words: String,
    pub outcome: Option<Outcome>,
    pub held: Vec<Held>,
}

impl From<String> for Answer {
    fn from(words: String) -> Self {
        Self { words, ..Self::default() }
    }
}

impl Invocation {
    /// Carries out an order that needs neither code nor a database. `None` for any other.
    pub fn obey_at_once(&self, github: &GitHub) -> Result<Option<String>> {
        Ok(match &self.command {
            Command::Help => Some(HELP.to_owned()),
            Command::Mistake(reply) => Some(reply.clone()),
            Command::Ignore { id: None, .. } => Some(upkeep::decline(github, self.issue)?),
            Command::Ban(words) => Some(upkeep::ban(github, self.issue, words)?),
            _ => None,
        })
    }
}

impl Bot<'_> {
    /// Carries out any order that needs no more than GitHub remembers.
    pub fn obey(&self, invocation: &Invocation) -> Result<Answer> {
        let base = || self.base()?.ok_or_else(no_commits);
        match &invocation.command {
            Command::Improve { dimensions, target } => {
                let asking = if dimensions.contains(&Dimension::Security) {
                    Consent::ForSecurity
                } else {
                    Consent::Asked
                };
                self.improve(&base()?, &invocation.id, asking, |request| {
                    narrow_to(request, dimensions, target)
                })
            }
            Command::Idea(idea) => {
                self.improve(&base()?, &invocation.id, Consent::Asked, |request| {
                    request.intent.ideas.push(idea.clone());
                    // The other proposers would answer with changes that have nothing to do with it.
                    request.intent.proposers = vec![ProposerKind::Model, ProposerKind::Agent];
                })
            }
            Command::Verify(head) => self.referee(&base()?, invocation, head.as_deref()).map(Answer::from),
            Command::Rebase => self.rework(&base()?, invocation, Rework::Rebase),
            Command::Drop(number) => self.rework(&base()?, invocation, Rework::Drop(*number)),
            Command::Revise(words) => self.rework(&base()?, invocation, Rework::Revise(words.clone())),
            _ => Ok(invocation
                .obey_at_once(self.github)?
                .unwrap_or_else(|| "That command needs alma's GitHub App.".into())
                .into()),
        }
    }

    /// Runs a cycle and publishes what it proves. `narrow` may change the request first.
    pub fn improve(
        &self,
        base: &BaseBranch,
        origin: &str,
        asking: Consent,
        narrow: impl FnOnce(&mut Request),
    ) -> Result<Answer> {
        let history = self.history()?;
        let mut request = self.request(base, &history, origin);
        match room(&history, &base.config, asking) {
            Ok(room) => request.most_proposals = request.most_proposals.min(room),
            Err(Hold::Full) if !asking.is_unasked() && history.opened_for(origin).next().is_none() => {
                let open = text::count(history.open().count(), "pull request");
                return Ok(format!(
                    "Not run: alma has {open} open here. Merge or close one, or raise `max_open_prs`."
                )
                .into());
            }
            Err(_) => {}
        }
        (self.narrow)(&mut request);
        narrow(&mut request);
        let outcome = engine::run(self.host, request)?;
        self.deliver(base, origin, asking, outcome)
    }

    /// Opens a proposal that was held, proving it again first if the base has moved.
    pub fn release(&self, origin: &str, held: &Held) -> Result<Answer> {
        let base = self.base()?.ok_or_else(no_commits)?;
        if self.repo.tree_of(&held.proposal.base).is_err() {
            return Ok("The commit that this was proved on is gone. Comment `/improve` to look again."
                .to_owned()
                .into());
        }
        let proposal = held.restore(&self.repo)?;
        if proposal.base != base.commit {
            let request = self.request(&base, &self.history()?, origin);
            let earlier =
                ProposalPlan { goal: proposal.goal, base: proposal.base, changes: proposal.changes };
            let outcome = engine::rework(self.host, request, &earlier, &Rework::Rebase)?;
            let mut answer = self.deliver(&base, origin, Consent::Approved, outcome)?;
            if let Some(outcome) =
                answer.outcome.as_ref().filter(|it| it.proposals.iter().any(|it| it.url.is_some()))
            {
                answer.words = with_notes(&answer.words, outcome);
            }
            return Ok(answer);
        }
        self.publisher(&base, origin, Consent::Approved).publish(&held.run, &mut [proposal])?;
        let opened = self.opened(origin)?;
        Ok(opened
            .unwrap_or_else(|| "Not opened: a pull request for this is open, or was declined.".into())
            .into())
    }

    fn deliver(
        &self,
        base: &BaseBranch,
        origin: &str,
        asking: Consent,
        mut outcome: Outcome,
    ) -> Result<Answer> {
        self.cancel.check()?;
        let held = self.publisher(base, origin, asking).publish(&outcome.id, &mut outcome.proposals)?;
        let mut paragraphs: Vec<String> = self.opened(origin)?.into_iter().collect();
        if paragraphs.is_empty() && held.is_empty() {
            let discreet = !self.github.repository.private && !asking.discloses();
            paragraphs
                .push(why_nothing(&outcome, discreet && outcome.findings.iter().any(Finding::is_secret)));
        }
        paragraphs.extend(held.iter().map(|held| {
            let what = match held.hold {
                Hold::Secret => "A fix is kept private".to_owned(),
                _ => format!("\"{}\" waits", markdown::escape(&held.proposal.title)),
            };
            format!("{what} ({}). To open it, comment `/improve approve {}`.", held.hold, held.id())
        }));
        Ok(Answer { words: paragraphs.join("\n\n"), outcome: Some(outcome), held })
    }

    /// Read back from GitHub, so that it also names what an earlier try opened.
    pub fn opened(&self, origin: &str) -> Result<Option<String>> {
        let history = self.history()?;
        let line = |entry: &super::history::PastPull| {
            format!("Opened #{}: {}", entry.issue.number, markdown::escape(&entry.issue.title))
        };
        let lines: Vec<String> = history.opened_for(origin).map(line).collect();
        Ok((!lines.is_empty()).then(|| lines.join("\n\n")))
    }
}

/// What a comment names takes the place of what is configured.
pub fn narrow_to(request: &mut Request, dimensions: &[Dimension], target: &Option<String>) {
    request.intent.target = target.clone().or(request.intent.target.take());
    if !dimensions.is_empty() {
        (request.intent.config.dimensions, request.intent.benchmarks_only) = (dimensions.to_vec(), false);
    }
}

pub fn no_commits() -> anyhow::Error {
    Problem::input("the repository has no commits").help("push your code, then ask again").into()
}

/// The notes may name findings, so they are left out when some of those are `secret`.
pub fn why_nothing(outcome: &Outcome, secret: bool) -> String {
    let verdict = match outcome.status {
        RunStatus::Stopped => "Stopped before anything was proved.",
        RunStatus::Failed => "The run failed, so nothing is proposed.",
        RunStatus::Proposed => "Nothing new to propose: what was found is open or declined already.",
        RunStatus::Nothing => "Nothing worth proposing.",
    };
    if secret {
        format!("{verdict} The details are on alma's private pages.")
    } else {
        with_notes(verdict, outcome)
    }
}

pub(super) fn with_notes(lead: &str, outcome: &Outcome) -> String {
    let notes =
        outcome.notes.iter().take(8).map(|note| format!("\n- {}", markdown::escape(&text::clip(note, 600))));
    format!("{lead}\n{}", notes.collect::<String>()).trim_end().to_owned()
}
