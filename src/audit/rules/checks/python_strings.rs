//! Slips in Python's string literals.

use crate::audit::rules::rule_match::RuleMatch;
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
    let (pair, list) = (found.node.parts(), found.node.parent()?);
    // The other items show what the list is made of.
    let longest = found.memo.count(&list, "longest word", || {
        let items = list.parts();
        let lengths: Vec<usize> =
            items.iter().filter(|item| is_word(item)).map(|item| item.code().len()).collect();
        let is_list_of_words = lengths.len() >= MIN_NEIGHBOURS && lengths.len() * 10 >= (items.len() - 1) * 9;
        lengths.into_iter().max().filter(|_| is_list_of_words).unwrap_or(0)
    });
    let joined: String = pair.iter().map(|part| syntax::unquoted(part.code())).collect();
    let fits = |part: &Node<'_>| is_word(part) && part.code().len() <= longest;
    (pair.len() == 2 && pair.iter().all(fits) && joined.len() <= MAX_JOINED)
        .then(|| found.set("JOINED", joined))
}

/// Puts in the comma, unless the file has a use for the joined word.
pub fn part_words(found: &mut RuleMatch<'_, '_>) -> Option<()> {
    let joined = found.expand("$JOINED")?;
    (!["'", "\""].iter().any(|quote| found.text.contains(&format!("{quote}{joined}{quote}"))))
        .then_some(())?;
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
    // The parser takes `\{` for text, where Python reads a replacement field whose backslashes are not ours.
    if code.starts_with(['f', 'F'])
        && code.split_once("\\{").is_some_and(|(_, rest)| rest.contains([':', '(', '[']))
    {
        return None;
    }
    // A format specification has escape sequences too.
    let strays = all.iter().filter(|(_, is_escape)| !is_escape).count();
    if strays == code.matches('\\').count() && !code.starts_with(['u', 'U']) {
        found.insert(found.node.range().start + code.find(['"', '\''])?, "r");
    } else {
        all.into_iter().filter(|(_, is_escape)| !is_escape).for_each(|(at, _)| found.insert(at, "\\"));
    }
    Some(())
}
