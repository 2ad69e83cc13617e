//! Slips in Python's string literals.

use crate::audit::rule_match::RuleMatch;
use crate::languages::syntax::{self, Node, NodeExt};

/// Two words that are longer together were probably split to fit a line.
const MAX_JOINED: usize = 48;
const MIN_NEIGHBOURS: usize = 4;

/// A literal with no prefix, blank or escape: a name, a keyword or an operator.
fn is_word(node: &Node<'_>) -> bool {
    let word = syntax::unquoted(node.code());
    node.kind_name() == "string"
        && node.code().starts_with(['"', '\''])
        && !word.is_empty()
        && !word.contains(|c: char| c.is_whitespace() || c == '\\')
}

/// Whether two words stand side by side in a list of single words. Sets `$JOINED`.
pub fn joins_words(found: &mut RuleMatch<'_, '_>) -> Option<()> {
    let (pair, items) = (found.node.parts(), found.node.parent()?.parts());
    let words: Vec<&str> = items.iter().filter(|item| is_word(item)).map(|item| item.code()).collect();
    let longest = words.iter().map(|word| word.len()).max()?;
    let joined: String = pair.iter().map(|part| syntax::unquoted(part.code())).collect();
    // The other items show what the list is made of.
    let is_list_of_words = words.len() >= MIN_NEIGHBOURS && words.len() * 10 >= (items.len() - 1) * 9;
    let fits = |part: &Node<'_>| is_word(part) && part.code().len() <= longest;
    (is_list_of_words && pair.len() == 2 && pair.iter().all(fits) && joined.len() <= MAX_JOINED)
        .then(|| found.set("JOINED", joined))
}

pub fn part_words(found: &mut RuleMatch<'_, '_>) -> Option<()> {
    found.insert(found.node.parts().first()?.range().end, ",");
    Some(())
}

/// The offset of each backslash in a string that is not raw, and whether it starts an escape sequence.
fn backslashes(string: &Node<'_>) -> Vec<(usize, bool)> {
    let is_bytes = string.code().starts_with(['b', 'B']);
    let mut found = Vec::new();
    for content in string.parts().iter().filter(|part| part.kind_name() == "string_content") {
        let mut characters = content.code().char_indices();
        while let Some((at, _)) = characters.find(|(_, character)| *character == '\\') {
            let is_escape = characters.next().is_some_and(|(_, next)| {
                "\r\n\\'\"abfnrtvx01234567".contains(next) || (!is_bytes && "NuU".contains(next))
            });
            found.push((content.range().start + at, is_escape));
        }
    }
    found
}

/// Sets `$ESCAPE` to the first backslash that starts no escape sequence, with what follows it.
pub fn stray_backslash(found: &mut RuleMatch<'_, '_>) -> Option<()> {
    let (at, _) = backslashes(&found.node).into_iter().find(|(_, is_escape)| !is_escape)?;
    found.set("ESCAPE", found.text[at..].chars().take(2).collect::<String>());
    Some(())
}

/// Makes the string raw where that keeps its value, and otherwise doubles each stray backslash.
pub fn keep_backslashes(found: &mut RuleMatch<'_, '_>) -> Option<()> {
    let (all, code) = (backslashes(&found.node), found.node.code());
    if all.iter().all(|(_, is_escape)| !is_escape) && !code.starts_with(['u', 'U']) {
        found.insert(found.node.range().start + code.find(['"', '\''])?, "r");
    } else {
        all.into_iter().filter(|(_, is_escape)| !is_escape).for_each(|(at, _)| found.insert(at, "\\"));
    }
    Some(())
}
