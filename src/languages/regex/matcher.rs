//! Runs a pattern as a backtracking engine with no shortcuts would, and counts its steps.

use std::ops::Range;

use super::chars::CharSet;
use super::term::{Greed, GroupKind, ParsedRegex, RegexTerm, Repeat, TermKind, longest};

/// Keeps the recursion well inside a thread's stack.
const MAX_DEPTH: usize = 400;

/// Where a call looks for matches.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum MatchScope {
    Start,
    Whole,
    First,
    All,
}

impl MatchScope {
    /// For a method of Python's patterns, or of JavaScript's patterns and strings.
    pub fn of(method: &str, regex: &ParsedRegex) -> Self {
        match method {
            "match" if regex.is_python => Self::Start,
            "fullmatch" => Self::Whole,
            "search" => Self::First,
            "split" => Self::All,
            _ if regex.flags.contains('y') => Self::Start,
            _ if regex.is_python || regex.flags.contains('g') => Self::All,
            _ => Self::First,
        }
    }
}

/// The characters that each group matched. The first is the whole match.
pub type Captures = Vec<Option<Range<usize>>>;

impl ParsedRegex {
    /// The matches from a position on. Takes its steps out of `fuel`; `None` when that runs out.
    pub fn run(
        &self,
        text: &[char],
        from: usize,
        scan: MatchScope,
        fuel: &mut usize,
    ) -> Option<Vec<Captures>> {
        let groups = vec![None; self.groups + 1];
        let mut machine = Backtracker { text, is_python: self.is_python, groups, fuel: *fuel, depth: 0 };
        let (mut found, mut at, mut was_empty) = (Vec::new(), from, false);
        while at <= text.len() && machine.fuel > 0 {
            let mut end = at;
            let matched = machine.term(&self.root, at, &mut |_, reached| {
                end = reached;
                (scan != MatchScope::Whole || reached == text.len()) && !(was_empty && reached == at)
            });
            if matched {
                found.push(std::mem::replace(&mut machine.groups, vec![None; self.groups + 1]));
            }
            if matches!(scan, MatchScope::Start | MatchScope::Whole) || (matched && scan == MatchScope::First)
            {
                break;
            }
            // After an empty match Python looks for a longer one in the same place.
            was_empty = matched && end == at && self.is_python;
            at = if matched && (end > at || was_empty) { end } else { at + 1 };
        }
        *fuel = machine.fuel;
        (*fuel > 0).then_some(found)
    }
}

struct Backtracker<'a> {
    text: &'a [char],
    is_python: bool,
    groups: Captures,
    fuel: usize,
    depth: usize,
}

/// Matches the rest of the pattern from a position.
type Continuation<'c, 'a> = &'c mut dyn FnMut(&mut Backtracker<'a>, usize) -> bool;

impl<'a> Backtracker<'a> {
    fn step(&mut self) -> bool {
        self.fuel = if self.depth > MAX_DEPTH { 0 } else { self.fuel.saturating_sub(1) };
        self.fuel > 0
    }

    fn holds(&self, set: &CharSet, at: usize) -> bool {
        at < self.text.len() && set.contains(self.text[at])
    }

    fn sequence(&mut self, mut terms: &[RegexTerm], mut at: usize, next: Continuation<'_, 'a>) -> bool {
        while let [RegexTerm { kind: TermKind::Char(set), .. }, rest @ ..] = terms {
            if !self.step() || !self.holds(set, at) {
                return false;
            }
            (terms, at) = (rest, at + 1);
        }
        match terms {
            [] => next(self, at),
            [first, rest @ ..] => self.term(first, at, &mut |this, at| this.sequence(rest, at, next)),
        }
    }

    fn choice(&mut self, branches: &[Vec<RegexTerm>], at: usize, next: Continuation<'_, 'a>) -> bool {
        branches.iter().any(|branch| self.sequence(branch, at, next))
    }

    fn term(&mut self, term: &RegexTerm, at: usize, next: Continuation<'_, 'a>) -> bool {
        if !self.step() {
            return false;
        }
        let (before, length) = (at.wrapping_sub(1), self.text.len());
        self.depth += 1;
        let matched = match &term.kind {
            TermKind::Char(set) => self.holds(set, at) && next(self, at + 1),
            TermKind::Group(kind, branches) => self.group(*kind, branches, at, next),
            TermKind::Repeat(repeat) => match repeat.inner.char_set() {
                Some(set) => self.run_of(set, repeat, at, next),
                None if repeat.greed == Greed::Possessive => {
                    self.once(&mut |this, stop| this.repeat(repeat, 0, at, stop), next)
                }
                None => self.repeat(repeat, 0, at, next),
            },
            TermKind::Start(lines) => {
                (at == 0 || lines.as_ref().is_some_and(|it| self.holds(it, before))) && next(self, at)
            }
            TermKind::End(lines) => {
                (at == length || lines.as_ref().is_some_and(|it| self.holds(it, at))) && next(self, at)
            }
            TermKind::EndOfLastLine => matches!(self.text[at..], [] | ['\n']) && next(self, at),
            TermKind::WordBoundary(word, negated) => {
                (self.holds(word, before) != self.holds(word, at)) != *negated && next(self, at)
            }
            TermKind::Backreference(number) => match self.groups[*number].clone() {
                Some(it) => self.text[at..].starts_with(&self.text[it.clone()]) && next(self, at + it.len()),
                None => !self.is_python && next(self, at),
            },
        };
        self.depth -= 1;
        matched
    }

    /// Goes on from the first way in which `attempt` matches, and tries no other.
    fn once(
        &mut self,
        attempt: &mut dyn FnMut(&mut Self, Continuation<'_, 'a>) -> bool,
        next: Continuation<'_, 'a>,
    ) -> bool {
        let (saved, mut end) = (self.groups.clone(), 0);
        let matched = attempt(self, &mut |_, reached| {
            end = reached;
            true
        }) && next(self, end);
        if !matched {
            self.groups = saved;
        }
        matched
    }

    fn group(
        &mut self,
        kind: GroupKind,
        branches: &[Vec<RegexTerm>],
        at: usize,
        next: Continuation<'_, 'a>,
    ) -> bool {
        match kind {
            GroupKind::Plain => self.choice(branches, at, next),
            GroupKind::Capture(number) => self.choice(branches, at, &mut |this, end| {
                let saved = this.groups[number].replace(at..end);
                next(this, end) || {
                    this.groups[number] = saved;
                    false
                }
            }),
            GroupKind::Atomic => self.once(&mut |this, stop| this.choice(branches, at, stop), next),
            GroupKind::Ahead { negated } | GroupKind::Behind { negated } => {
                let is_ahead = matches!(kind, GroupKind::Ahead { .. });
                let first = if is_ahead { at } else { at.saturating_sub(longest(branches).unwrap_or(at)) };
                let mut looks = |this: &mut Self, stop: Continuation<'_, 'a>| {
                    let mut ends = |_: &mut Self, end| is_ahead || end == at;
                    (first..=at).any(|start| this.choice(branches, start, &mut ends)) != negated
                        && stop(this, at)
                };
                self.once(&mut looks, next)
            }
        }
    }

    fn run_of(&mut self, set: &CharSet, repeat: &Repeat, at: usize, next: Continuation<'_, 'a>) -> bool {
        let mut count = 0;
        loop {
            if repeat.greed == Greed::Lazy && count >= repeat.min && next(self, at + count) {
                return true;
            }
            if repeat.max == Some(count) || !self.step() || !self.holds(set, at + count) {
                break;
            }
            count += 1;
        }
        match repeat.greed {
            Greed::Lazy => false,
            Greed::Possessive => count >= repeat.min && next(self, at + count),
            Greed::Greedy => (repeat.min..=count).rev().any(|count| next(self, at + count)),
        }
    }

    fn repeat(&mut self, repeat: &Repeat, done: usize, at: usize, next: Continuation<'_, 'a>) -> bool {
        let (may_stop, is_lazy) = (done >= repeat.min, repeat.greed == Greed::Lazy);
        if may_stop && is_lazy && next(self, at) {
            return true;
        }
        let again = repeat.max != Some(done)
            && self.term(&repeat.inner, at, &mut |this, end| match end == at && may_stop {
                // An empty pass ends the repeat in Python, and fails in JavaScript.
                true => this.is_python && next(this, end),
                false => this.repeat(repeat, done + 1, end, next),
            });
        again || (may_stop && !is_lazy && next(self, at))
    }
}
