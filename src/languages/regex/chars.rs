//! The characters that one position of a pattern accepts.

use std::ops::RangeInclusive;

#[derive(Debug, Clone)]
pub enum SetMember {
    Range(RangeInclusive<char>),
    /// A class such as `\d`, and whether it is negated.
    Class(fn(char) -> bool, bool),
}

#[derive(Debug, Clone)]
pub struct CharSet {
    members: Vec<SetMember>,
    negated: bool,
    ignores_case: bool,
    /// A bit for each ASCII character.
    ascii: u128,
}

impl CharSet {
    pub(super) fn new(members: Vec<SetMember>, negated: bool, ignores_case: bool) -> Self {
        let mut ascii = 0u128;
        for member in &members {
            ascii |= match member {
                SetMember::Range(range) => {
                    let from = |code: u32| u128::MAX.checked_shl(code).unwrap_or(0);
                    from(*range.start() as u32) & !from(*range.end() as u32 + 1)
                }
                SetMember::Class(holds, not) => {
                    (0..128u8).filter(|code| holds(*code as char) != *not).map(|code| 1u128 << code).sum()
                }
            };
        }
        if ignores_case {
            let capitals = ((1u128 << 26) - 1) << b'A';
            ascii |= (ascii & capitals) << 32 | (ascii >> 32 & capitals);
        }
        Self { members, negated, ignores_case, ascii: if negated { !ascii } else { ascii } }
    }

    pub fn contains(&self, character: char) -> bool {
        if character.is_ascii() {
            return self.ascii >> character as u32 & 1 == 1;
        }
        let has = |character: char| {
            self.members.iter().any(|member| match member {
                SetMember::Range(range) => range.contains(&character),
                SetMember::Class(holds, not) => holds(character) != *not,
            })
        };
        let in_other_case = || character.to_lowercase().chain(character.to_uppercase()).any(has);
        (has(character) || (self.ignores_case && in_other_case())) != self.negated
    }

    /// The characters beyond ASCII at which its ranges begin and end.
    pub(super) fn borders(&self) -> impl Iterator<Item = char> {
        let codes = self.members.iter().flat_map(|member| match member {
            SetMember::Range(range) => vec![*range.start() as u32, *range.end() as u32 + 1],
            SetMember::Class(..) => Vec::new(),
        });
        codes.filter(|code| *code > 127).filter_map(char::from_u32)
    }
}

/// What `\d`, `\w` or `\s` stands for. Python's are Unicode's unless the pattern asks for ASCII.
pub(super) fn class(letter: char, is_python: bool, is_ascii: bool) -> Option<fn(char) -> bool> {
    Some(match (letter.to_ascii_lowercase(), is_python && !is_ascii) {
        ('d', true) => char::is_numeric,
        ('d', false) => |it| it.is_ascii_digit(),
        ('w', true) => |it| it.is_alphanumeric() || it == '_',
        ('w', false) => |it| it.is_ascii_alphanumeric() || it == '_',
        ('s', true) => |it| it.is_whitespace() || ('\x1c'..='\x1f').contains(&it),
        ('s', false) if is_python => |it| it.is_ascii_whitespace() || it == '\x0b',
        ('s', false) => |it| (it.is_whitespace() && it != '\u{85}') || it == '\u{feff}',
        _ => return None,
    })
}

pub(super) fn line_break(is_python: bool) -> fn(char) -> bool {
    if is_python { |it| it == '\n' } else { |it| matches!(it, '\n' | '\r' | '\u{2028}' | '\u{2029}') }
}
