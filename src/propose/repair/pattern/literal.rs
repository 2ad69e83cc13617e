//! The value of a pattern or a string in source code, and how to write a changed value in its place.

use std::ops::Range;

use similar::{Algorithm, DiffTag};

use crate::domain::Replacement;
use crate::languages::syntax::names::NameResolver;
use crate::languages::syntax::{self, Node, NodeExt};

const MAX_DEPTH: u8 = 12;

#[derive(Debug, Clone, Copy)]
struct Quoting {
    is_raw: bool,
    quote: char,
    /// A Python f-string.
    doubles_braces: bool,
}

/// A value's characters, each with its place in the file. One that other code shares has no place.
#[derive(Default)]
pub struct WrittenText(Vec<(char, Option<QuotedRange>)>);

type QuotedRange = (Range<usize>, Quoting);

impl WrittenText {
    /// Reads literals, joined or interpolated. `is_sole_use` says whether a constant serves this value alone.
    pub fn read<'t>(
        names: &NameResolver<'t>,
        node: &Node<'t>,
        is_python: bool,
        is_sole_use: &dyn Fn(&str) -> bool,
    ) -> Option<Self> {
        let mut reader = LiteralReader { names, is_python, is_sole_use, read: Self::default() };
        reader.expression(node, MAX_DEPTH)?;
        Some(reader.read)
    }

    pub fn value(&self) -> String {
        self.0.iter().map(|(character, _)| character).collect()
    }

    /// The edits that give it a new value. `None` if that needs a change to what other code shares.
    pub fn edits(&self, new: &str) -> Option<Vec<Replacement>> {
        let (old, new): (Vec<char>, Vec<char>) = (self.value().chars().collect(), new.chars().collect());
        let place = |index: usize| self.0.get(index).and_then(|(_, place)| place.clone());
        let mut edits = Vec::new();
        for change in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
            let (tag, removed, added) = change.as_tag_tuple();
            if tag == DiffTag::Equal {
                continue;
            }
            let after = place(removed.start.wrapping_sub(1)).map(|(range, quoting)| (range.end, quoting));
            let before = place(removed.start).map(|(range, quoting)| (range.start, quoting));
            let (at, quoting) = if removed.is_empty() { after.or(before) } else { before }?;
            let text: Option<String> = new[added].iter().map(|it| quoting.written(*it)).collect();
            // Python keeps the backslash in "\s", but would not before every other letter.
            let previous = self.0.get(removed.start.wrapping_sub(1));
            let is_bare =
                matches!(previous, Some(('\\', Some((range, it)))) if range.len() == 1 && !it.is_raw);
            edits.push(Replacement {
                start: at,
                end: at,
                text: [if is_bare { "\\" } else { "" }, &text?].concat(),
            });
            for index in removed {
                let (range, _) = place(index)?;
                edits.push(Replacement { start: range.start, end: range.end, text: String::new() });
            }
        }
        Some(edits)
    }
}

impl Quoting {
    fn written(self, character: char) -> Option<String> {
        Some(match character {
            '{' | '}' if self.doubles_braces => format!("{character}{character}"),
            _ if self.is_raw => (!character.is_control()).then(|| character.to_string())?,
            '\\' | '\n' | '\r' | '\t' => character.escape_default().to_string(),
            _ if character == self.quote => format!("\\{character}"),
            _ if character.is_control() => format!("\\x{:02x}", character as u32),
            _ => character.to_string(),
        })
    }
}

struct LiteralReader<'a, 't> {
    names: &'a NameResolver<'t>,
    is_python: bool,
    is_sole_use: &'a dyn Fn(&str) -> bool,
    read: WrittenText,
}

impl<'t> LiteralReader<'_, 't> {
    fn expression(&mut self, node: &Node<'t>, depth: u8) -> Option<()> {
        let depth = depth.checked_sub(1).filter(|_| self.read.0.len() < 10_000)?;
        match node.kind_name() {
            "regex" => {
                let quoting = Quoting { is_raw: true, quote: '/', doubles_braces: false };
                self.characters(node, node.field("pattern")?.range(), quoting)
            }
            "string" | "template_string" => self.string(node, depth),
            "binary_operator" | "binary_expression" if node.code_of("operator") != "+" => None,
            "binary_operator" | "binary_expression" | "concatenated_string" | "parenthesized_expression" => {
                node.parts().iter().try_for_each(|part| self.expression(part, depth))
            }
            "identifier" => {
                let (value, start) = (self.names.value(node), self.read.0.len());
                (value.range() != node.range() && value.kind_name() != "regex").then_some(())?;
                self.expression(&value, depth)?;
                if !(self.is_sole_use)(node.code()) {
                    self.read.0[start..].iter_mut().for_each(|(_, place)| *place = None);
                }
                Some(())
            }
            _ => None,
        }
    }

    fn string(&mut self, node: &Node<'t>, depth: u8) -> Option<()> {
        let (open, close) = (node.child(0)?, node.children().last()?);
        let prefix = open.code().to_ascii_lowercase();
        let quoting = Quoting {
            is_raw: prefix.contains('r'),
            quote: prefix.chars().last()?,
            doubles_braces: prefix.contains('f'),
        };
        let mut done = open.range().end;
        for hole in
            node.children().filter(|it| matches!(it.kind_name(), "interpolation" | "template_substitution"))
        {
            self.characters(node, done..hole.range().start, quoting)?;
            let [value] = &hole.parts()[..] else { return None };
            (syntax::words(hole.code()).count() == 1 && !hole.code().contains('=')).then_some(())?;
            self.expression(value, depth)?;
            done = hole.range().end;
        }
        self.characters(node, done..close.range().start, quoting)
    }

    fn characters(&mut self, node: &Node<'t>, range: Range<usize>, quoting: Quoting) -> Option<()> {
        let mut rest = node.code().get(range.start - node.range().start..range.end - node.range().start)?;
        while let Some(first) = rest.chars().next() {
            let (character, length) = match first {
                '\\' if !quoting.is_raw => self.escape(&rest[1..])?,
                '{' | '}' if quoting.doubles_braces => (first, 2),
                '\r' if rest.starts_with("\r\n") => ('\n', 2),
                _ => (first, first.len_utf8()),
            };
            let start = range.end - rest.len();
            self.read.0.push((character, Some((start..start + length, quoting))));
            rest = rest.get(length..)?;
        }
        Some(())
    }

    /// The character that a backslash and what follows it stand for, and their length.
    fn escape(&self, rest: &str) -> Option<(char, usize)> {
        let code = |digits: usize| {
            let code = u32::from_str_radix(rest.get(1..=digits)?, 16).ok()?;
            Some((char::from_u32(code)?, digits + 2))
        };
        Some(match rest.chars().next()? {
            'n' => ('\n', 2),
            'r' => ('\r', 2),
            't' => ('\t', 2),
            'f' => ('\x0c', 2),
            'v' => ('\x0b', 2),
            'x' => code(2)?,
            'u' => code(4)?,
            same @ ('\\' | '\'' | '"') => (same, 2),
            '0'..='9' | 'a' | 'b' | 'N' | 'U' | '\n' | '\r' => return None,
            _ if self.is_python => ('\\', 1),
            other => (other, 1 + other.len_utf8()),
        })
    }
}
