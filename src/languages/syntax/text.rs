//! Searches in source that need no tree.

use std::ops::Range;

/// The text between a string literal's quotes.
pub fn unquoted(literal: &str) -> &str {
    literal.trim_start_matches(char::is_alphabetic).trim_matches(['"', '\'', '`', '#'])
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

pub fn mentions(text: &str, word: &str) -> usize {
    let inside = |c: char| c.is_alphanumeric() || c == '_';
    let whole = |at: usize| !text[..at].ends_with(inside) && !text[at + word.len()..].starts_with(inside);
    text.match_indices(word).filter(|(at, _)| whole(*at)).count()
}

/// The whole lines that a range touches, with the last one's ending.
pub fn lines_around(text: &str, range: Range<usize>) -> Range<usize> {
    let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
    start..text[range.end..].find('\n').map_or(text.len(), |at| range.end + at + 1)
}

/// The blanks that open the line at an offset.
pub fn indentation(text: &str, at: usize) -> &str {
    let line = &text[lines_around(text, at..at)];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Whether a text has a package's name, or a path into that package, in quotes.
pub fn quotes_package(text: &str, name: &str) -> bool {
    let is_quoted = |at: usize| {
        text[..at].ends_with(['"', '\'']) && text[at + name.len()..].starts_with(['"', '\'', '/'])
    };
    text.match_indices(name).any(|(at, _)| is_quoted(at))
}
