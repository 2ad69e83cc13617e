//! The characters that patterns can tell apart, and strings that they match.

use std::collections::BTreeSet;

use super::chars::CharSet;
use super::term::{GroupKind, ParsedRegex, RegexTerm, TermKind};

/// The first of each class stands for it, so the most readable come first. Beyond ASCII: letters, a digit,
/// and those that only some dialects take for blanks or line ends.
const READABLE: &str = "ax1A !\n.-_/,";
const BEYOND_ASCII: &str = "éÉ中٣§\u{a0}\u{85}\u{2028}\u{2029}\u{feff}";
const MAX_LENGTH: usize = 200;

impl ParsedRegex {
    /// One character of each class that it, or `other`, treats in its own way.
    pub fn alphabet(&self, other: Option<&Self>) -> Vec<char> {
        let terms: Vec<&RegexTerm> = [self].into_iter().chain(other).flat_map(|it| it.root.all()).collect();
        let sets: Vec<&CharSet> = terms
            .iter()
            .filter_map(|term| match &term.kind {
                TermKind::Char(set) | TermKind::WordBoundary(set, _) => Some(set),
                TermKind::Start(lines) | TermKind::End(lines) => lines.as_ref(),
                _ => None,
            })
            .collect();
        let minds_line_feed = terms.iter().any(|term| matches!(term.kind, TermKind::EndOfLastLine));
        let candidates = READABLE.chars().chain('!'..='~').chain('\0'..='\x7f').chain(BEYOND_ASCII.chars());
        let mut seen = BTreeSet::new();
        let is_new = |it: &char| {
            let held: Vec<bool> = sets.iter().map(|set| set.contains(*it)).collect();
            seen.insert((held, minds_line_feed && *it == '\n'))
        };
        let is_possible = |it: &char| !self.flags.contains('b') || it.is_ascii();
        candidates
            .chain(sets.iter().flat_map(|set| set.borders()))
            .filter(is_possible)
            .filter(is_new)
            .collect()
    }
}

impl RegexTerm {
    /// Adds a string that it matches, look-arounds aside. `choose(n)` picks one of `n` ways; 0 is the shortest.
    pub fn sample(&self, alphabet: &[char], choose: &mut dyn FnMut(usize) -> usize, text: &mut Vec<char>) {
        match &self.kind {
            TermKind::Char(set) => {
                let held: Vec<char> = alphabet.iter().copied().filter(|it| set.contains(*it)).collect();
                text.extend(held.get(choose(held.len().max(1))));
            }
            TermKind::Group(GroupKind::Ahead { .. } | GroupKind::Behind { .. }, _) => {}
            TermKind::Group(_, branches) => {
                branches[choose(branches.len())].iter().for_each(|term| term.sample(alphabet, choose, text));
            }
            TermKind::Repeat(repeat) => {
                let extra = repeat.max.map_or(3, |max| max - repeat.min).min(MAX_LENGTH);
                for _ in 0..repeat.min.saturating_add(choose(extra + 1)).min(MAX_LENGTH) {
                    let before = text.len();
                    repeat.inner.sample(alphabet, choose, text);
                    if text.len() == before || text.len() > MAX_LENGTH {
                        break;
                    }
                }
            }
            _ => {}
        }
    }

    /// The sample that takes the same way at every choice, or the last where there are fewer.
    pub(super) fn example(&self, alphabet: &[char], way: usize) -> String {
        let mut text = Vec::new();
        self.sample(alphabet, &mut |ways| way.min(ways - 1), &mut text);
        text.into_iter().collect()
    }
}
