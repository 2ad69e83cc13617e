//! Words for what a pattern matches, to name it by.

use super::chars::CharSet;
use super::term::{GroupKind, ParsedRegex, RegexTerm, TermKind};

const MAX_WORDS: usize = 3;

/// The widest first. A set is named for the first of which it holds all.
const CLASSES: &[(&str, &str)] = &[
    ("word", "gqGQ07_"),
    ("alphanumeric", "gq07"),
    ("letter", "gqGQ"),
    ("hex", "af07"),
    ("upper", "GQ"),
    ("lower", "gq"),
    ("digit", "17"),
    ("space", " "),
    ("newline", "\n"),
    ("tab", "\t"),
    ("dash", "-"),
    ("underscore", "_"),
    ("dot", "."),
    ("comma", ","),
    ("colon", ":"),
    ("semicolon", ";"),
    ("slash", "/"),
    ("backslash", "\\"),
    ("quote", "\""),
    ("apostrophe", "'"),
    ("percent", "%"),
    ("hash", "#"),
    ("equals", "="),
    ("ampersand", "&"),
    ("plus", "+"),
    ("star", "*"),
    ("angle", "<"),
    ("brace", "{"),
    ("bracket", "["),
    ("paren", "("),
];

fn class_name(set: &CharSet) -> Option<String> {
    let is_negated = set.contains('\u{1}');
    let (name, _) =
        CLASSES.iter().find(|(_, members)| members.chars().all(|it| set.contains(it) != is_negated))?;
    // `.` lacks only the line feed.
    (!is_negated || *name != "newline").then(|| format!("{}{name}", if is_negated { "non " } else { "" }))
}

impl ParsedRegex {
    /// Such as `trailing id` for `_id$`. Empty if nothing in it has a name.
    pub fn description(&self) -> String {
        let looks = |term: &RegexTerm| {
            matches!(term.kind, TermKind::Group(GroupKind::Ahead { .. } | GroupKind::Behind { .. }, _))
        };
        let all = self.root.all();
        let is_consumed =
            |term: &&&RegexTerm| !all.iter().any(|it| looks(it) && it.span.contains(&term.span.start));
        let (mut spelled, mut classes, mut end) = (String::new(), Vec::new(), 0);
        for (term, set) in all.iter().filter(is_consumed).filter_map(|term| Some((term, term.char_set()?))) {
            match &self.source[term.span.clone()] {
                letter if letter.chars().all(|it| it.is_ascii_alphabetic()) => {
                    spelled += if term.span.start == end { "" } else { " " };
                    spelled += letter;
                    end = term.span.end;
                }
                _ => classes.extend(class_name(set)),
            }
        }
        classes.dedup();
        let mut words: Vec<&str> = spelled.split_whitespace().filter(|it| it.len() > 1).collect();
        if words.is_empty() {
            words.extend(classes.iter().map(String::as_str).chain(spelled.split_whitespace()));
        }
        words.truncate(MAX_WORDS);
        let starts = all.iter().any(|it| matches!(it.kind, TermKind::Start(_)));
        let ends = all.iter().any(|it| matches!(it.kind, TermKind::End(_) | TermKind::EndOfLastLine));
        if starts != ends && !words.is_empty() {
            words.insert(0, if starts { "leading" } else { "trailing" });
        }
        words.join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_a_pattern_for_what_it_matches() {
        for (source, words) in [
            (r"_key$", "trailing key"),
            (r"^\s+", "leading space"),
            (r"([a-z])([A-Z])", "lower upper"),
            (r"[^\w]+", "non word"),
            (r"^(?:yes|no)$", "yes no"),
            (r"(?<!\d).*", ""),
        ] {
            assert_eq!(ParsedRegex::parse(source, "", true).unwrap().description(), words);
        }
    }
}
