//! Reads a pattern, with the place of each part. No crate gives places for both dialects.

use super::chars::{self, CharSet, SetMember};
use super::term::{Greed, GroupKind, ParsedRegex, RegexTerm, Repeat, TermKind, longest};

const MAX_DEPTH: usize = 30;
const MAX_BYTES: usize = 8000;

impl ParsedRegex {
    /// `None` for a pattern that is invalid, or uses what is not understood here, such as `\p{L}`.
    pub fn parse(source: &str, flags: &str, is_python: bool) -> Option<Self> {
        let mut parser =
            RegexParser { source, at: 0, flags: flags.to_owned(), is_python, names: vec![None], depth: 0 };
        (source.len() <= MAX_BYTES && !flags.contains(['v', 'L'])).then_some(())?;
        if let Some(inline) = parser.inline_flags(')') {
            parser.flags += inline;
        }
        let start = parser.at;
        let branches = parser.branches()?;
        let root =
            RegexTerm { span: start..source.len(), kind: TermKind::Group(GroupKind::Capture(0), branches) };
        let (source, flags, groups) = (source.to_owned(), flags.to_owned(), parser.names.len() - 1);
        parser.rest().is_empty().then_some(Self { source, flags, is_python, root, groups })
    }
}

struct RegexParser<'s> {
    source: &'s str,
    at: usize,
    flags: String,
    is_python: bool,
    /// By the group's number.
    names: Vec<Option<&'s str>>,
    depth: usize,
}

impl<'s> RegexParser<'s> {
    fn rest(&self) -> &'s str {
        &self.source[self.at..]
    }

    fn take(&mut self, expected: &str) -> bool {
        let found = self.rest().starts_with(expected);
        self.at += if found { expected.len() } else { 0 };
        found
    }

    fn next(&mut self) -> Option<char> {
        let character = self.rest().chars().next()?;
        self.at += character.len_utf8();
        // Without `u`, JavaScript sees two characters in one beyond the basic plane.
        (self.is_python || self.has('u') || character.len_utf16() == 1).then_some(character)
    }

    fn until(&mut self, end: char) -> Option<&'s str> {
        let (taken, _) = self.rest().split_once(end)?;
        self.at += taken.len() + 1;
        Some(taken)
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn inline_flags(&mut self, end: char) -> Option<&'s str> {
        let (letters, _) = self.rest().strip_prefix("(?")?.split_once(end)?;
        (self.is_python && !letters.is_empty() && letters.chars().all(|it| "aimsux".contains(it))).then(
            || {
                self.at += letters.len() + 3;
                letters
            },
        )
    }

    fn skip_layout(&mut self) {
        while self.is_python && self.has('x') {
            self.at = self.source.len() - self.rest().trim_ascii_start().len();
            if !self.take("#") {
                break;
            }
            self.at += self.rest().find('\n').unwrap_or(self.rest().len());
        }
    }

    fn branches(&mut self) -> Option<Vec<Vec<RegexTerm>>> {
        let mut branches = vec![Vec::new()];
        loop {
            self.skip_layout();
            if self.rest().is_empty() || self.rest().starts_with(')') {
                return Some(branches);
            } else if self.take("|") {
                branches.push(Vec::new());
            } else {
                let term = self.term()?;
                branches.last_mut()?.push(term);
            }
        }
    }

    fn term(&mut self) -> Option<RegexTerm> {
        let start = self.at;
        let kind = self.atom()?;
        let inner = RegexTerm { span: start..self.at, kind };
        self.skip_layout();
        let Some((min, max)) = self.bounds() else { return Some(inner) };
        let greed = match () {
            () if self.take("?") => Greed::Lazy,
            () if self.is_python && self.take("+") => Greed::Possessive,
            () => Greed::Greedy,
        };
        let kind = TermKind::Repeat(Repeat { inner: Box::new(inner), min, max, greed });
        max.is_none_or(|max| min <= max).then_some(RegexTerm { span: start..self.at, kind })
    }

    fn bounds(&mut self) -> Option<(usize, Option<usize>)> {
        let (bounds, length) = match self.rest().chars().next()? {
            '*' => ((0, None), 1),
            '+' => ((1, None), 1),
            '?' => ((0, Some(1)), 1),
            '{' => {
                let (written, _) = self.rest()[1..].split_once('}')?;
                written.bytes().all(|it| it.is_ascii_digit() || it == b',').then_some(())?;
                let (low, high) = written.split_once(',').unwrap_or((written, written));
                let min = if low.is_empty() && self.is_python && !written.is_empty() { "0" } else { low };
                let max = if high.is_empty() { None } else { Some(high.parse().ok()?) };
                ((min.parse().ok()?, max), written.len() + 2)
            }
            _ => return None,
        };
        self.at += length;
        Some(bounds)
    }

    fn set(&self, member: SetMember) -> CharSet {
        CharSet::new(vec![member], false, self.has('i'))
    }

    fn atom(&mut self) -> Option<TermKind> {
        self.bounds().is_none().then_some(())?;
        if self.rest().starts_with('(') {
            return self.group();
        }
        let line_break = chars::line_break(self.is_python);
        let lines = self.has('m').then(|| self.set(SetMember::Class(line_break, false)));
        Some(match self.next()? {
            '^' => TermKind::Start(lines),
            '$' if self.is_python && lines.is_none() => TermKind::EndOfLastLine,
            '$' => TermKind::End(lines),
            '.' if self.has('s') => TermKind::Char(CharSet::new(Vec::new(), true, false)),
            '.' => TermKind::Char(self.set(SetMember::Class(line_break, true))),
            '[' => TermKind::Char(self.bracket()?),
            '\\' => self.escape()?,
            other => TermKind::Char(self.set(SetMember::Range(other..=other))),
        })
    }

    fn group(&mut self) -> Option<TermKind> {
        let outer_flags = self.flags.len();
        let kind = match () {
            () if self.take("(?:") => GroupKind::Plain,
            () if self.take("(?=") => GroupKind::Ahead { negated: false },
            () if self.take("(?!") => GroupKind::Ahead { negated: true },
            () if self.take("(?<=") => GroupKind::Behind { negated: false },
            () if self.take("(?<!") => GroupKind::Behind { negated: true },
            () if self.is_python && self.take("(?>") => GroupKind::Atomic,
            () if self.is_python && self.take("(?P=") => return self.named_reference(')'),
            () if self.take(if self.is_python { "(?P<" } else { "(?<" }) => {
                let name = self.until('>')?;
                self.names.push(Some(name));
                GroupKind::Capture(self.names.len() - 1)
            }
            () if self.rest().starts_with("(?") => {
                let inline = self.inline_flags(':')?;
                self.flags += inline;
                GroupKind::Plain
            }
            () => {
                self.at += 1;
                self.names.push(None);
                GroupKind::Capture(self.names.len() - 1)
            }
        };
        self.depth += 1;
        let branches = (self.depth <= MAX_DEPTH).then(|| self.branches())??;
        self.depth -= 1;
        self.flags.truncate(outer_flags);
        let is_bounded = !matches!(kind, GroupKind::Behind { .. }) || longest(&branches).is_some();
        (is_bounded && self.take(")")).then_some(TermKind::Group(kind, branches))
    }

    fn named_reference(&mut self, end: char) -> Option<TermKind> {
        let name = self.until(end)?;
        self.names.iter().position(|it| *it == Some(name)).map(TermKind::Backreference)
    }

    fn class(&self, letter: char) -> Option<SetMember> {
        let holds = chars::class(letter, self.is_python, self.has('a') || self.has('b'))?;
        Some(SetMember::Class(holds, letter.is_uppercase()))
    }

    fn escape(&mut self) -> Option<TermKind> {
        Some(match self.next()? {
            letter @ ('b' | 'B') => TermKind::WordBoundary(self.set(self.class('w')?), letter == 'B'),
            'A' if self.is_python => TermKind::Start(None),
            'Z' | 'z' if self.is_python => TermKind::End(None),
            'k' if !self.is_python && self.take("<") => self.named_reference('>')?,
            digit @ '1'..='9' => {
                let number = digit.to_digit(10)? as usize;
                let is_plain = !self.rest().starts_with(|it: char| it.is_ascii_digit());
                (is_plain && number < self.names.len()).then_some(TermKind::Backreference(number))?
            }
            other => {
                let member = self.escaped(other)?;
                TermKind::Char(self.set(member))
            }
        })
    }

    /// What a backslash makes of a character, inside brackets or out.
    fn escaped(&mut self, letter: char) -> Option<SetMember> {
        let character = match letter {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'f' => '\x0c',
            'v' => '\x0b',
            'b' => '\x08',
            'a' if self.is_python => '\x07',
            '0' => self.code(self.rest().bytes().take(2).take_while(u8::is_ascii_digit).count(), 8)?,
            'x' => self.code(2, 16)?,
            'u' => self.code(4, 16)?,
            'U' if self.is_python => self.code(8, 16)?,
            _ if letter.is_ascii_alphanumeric() => return self.class(letter),
            _ => letter,
        };
        Some(SetMember::Range(character..=character))
    }

    fn code(&mut self, digits: usize, radix: u32) -> Option<char> {
        let written = self.rest().get(..digits)?;
        self.at += digits;
        written
            .chars()
            .try_fold(0, |code, it| Some(code * radix + it.to_digit(radix)?))
            .and_then(char::from_u32)
    }

    fn member(&mut self) -> Option<SetMember> {
        match self.next()? {
            '\\' => self.next().and_then(|letter| self.escaped(letter)),
            other => Some(SetMember::Range(other..=other)),
        }
    }

    fn bracket(&mut self) -> Option<CharSet> {
        let (negated, mut members) = (self.take("^"), Vec::new());
        while (self.is_python && members.is_empty()) || !self.take("]") {
            let first = self.member()?;
            if self.rest().starts_with("-]") || !self.take("-") {
                members.push(first);
                continue;
            }
            match (first, self.member()?) {
                (SetMember::Range(low), SetMember::Range(high)) if low.start() <= high.start() => {
                    members.push(SetMember::Range(*low.start()..=*high.start()));
                }
                (SetMember::Range(_), SetMember::Range(_)) => return None,
                _ if self.is_python => return None,
                (first, last) => members.extend([first, SetMember::Range('-'..='-'), last]),
            }
        }
        Some(CharSet::new(members, negated, self.has('i')))
    }
}
