//! Writes the look-up that replaces a search of a Python list. A list takes items that a set refuses, so
//! unless the code shows that all are hashable, the others still go to the list.

use super::access;
use super::file::{CodeRewrite, SlowFile, holds, replace};
use super::lookups::{self, Asked, SearchedList};
use crate::audit::is_like;
use crate::domain::Replacement;
use crate::languages::syntax::{Node, NodeExt};

/// Hashable, and equal only to each other among the built-in types.
const SCALARS: &str = "(str, int, float)";

pub fn rewrite<'t>(file: &SlowFile<'t>, node: &Node<'t>) -> Option<CodeRewrite> {
    let searched = file.is_python().then(|| SearchedList::at(file, node))??;
    let search = &searched.search;
    let (list, item) = (search.list.code(), search.item.code());
    let starts_hashable =
        searched.empty.is_some() || file.holds_scalars(&search.list) || file.is(&search.list, &["str"]);
    let all_hashable = starts_hashable && searched.appends.iter().all(|(_, added)| file.is_scalar(added));
    let item_hashable = file.is_scalar(&search.item) || file.is(&search.list, &["str"]);
    if let Some(edits) = (all_hashable && item_hashable).then(|| as_set(file, &searched)).flatten() {
        return Some(searched.rewrite("set", "", edits));
    }
    let caveat = " Items that may not be hashable are still searched for in the list.";
    if let Some(edits) = (!all_hashable).then(|| first_sightings(file, &searched)).flatten() {
        return Some(searched.rewrite("set", caveat, edits));
    }
    let is_certain = all_hashable && item_hashable;
    let was_scalar =
        file.recorded_type(node, list).is_some_and(|it| is_like(it, r"\[((str|int|float|bool)\|?)+\]$"));
    (is_certain || (was_scalar && (item_hashable || access::is_plain(&search.item)))).then_some(())?;
    let item_test = format!("isinstance({item}, {SCALARS})");
    // Bytes and tuples are known to be hashable, but a table of scalars lacks them.
    let is_covered = is_certain || file.is(&search.item, &["str", "int"]) && item_hashable;
    (is_covered || access::is_plain(&search.item)).then_some(())?;
    let each = file.new_name(node, &["item", "entry", "member"], "item")?;
    let only_scalars = |value: &str, line: String| match all_hashable {
        true => vec![line],
        false => vec![format!("if isinstance({value}, {SCALARS}):"), format!("\t{line}")],
    };
    let filtered = format!("{each} for {each} in {list} if isinstance({each}, {SCALARS})");
    let mut edits = Vec::new();

    let (kind, name, built) = match search.asks {
        Asked::Whether { .. } => {
            let name = searched.name(file, "set")?;
            let value = match searched.empty {
                Some(_) => "set()".into(),
                None if starts_hashable => format!("set({list})"),
                None => format!("{{{filtered}}}"),
            };
            let place =
                if is_covered { name.clone() } else { format!("({name} if {item_test} else {list})") };
            edits.push(replace(search.list.range(), place));
            ("set", name.clone(), vec![format!("{name} = {value}")])
        }
        Asked::Position if access::is_plain(&search.item) => {
            let (name, at) =
                (searched.name(file, "index")?, file.new_name(node, &["index", "position"], "index")?);
            let mut built = vec![format!("{name} = {{}}")];
            if searched.empty.is_none() {
                built.push(format!("for {at}, {each} in enumerate({list}):"));
                built.extend(
                    only_scalars(&each, format!("{name}.setdefault({each}, {at})"))
                        .iter()
                        .map(|it| format!("\t{it}")),
                );
            }
            let is_present = is_covered && file.drawn_from(&search.item).is_some_and(|it| it.code() == list);
            let test = if is_covered { String::new() } else { format!("{item_test} and ") };
            // For a missing item the list raises its own error.
            let answer = format!("{name}[{item}] if {test}{item} in {name} else {}", node.code());
            edits.push(replace(
                node.range(),
                if is_present { format!("{name}[{item}]") } else { enclosed(node, answer) },
            ));
            ("dictionary", name, built)
        }
        Asked::Count => {
            let name = searched.name(file, "counts")?;
            let counter = file.spell(node, "collections.Counter", &mut edits)?;
            let answer = format!("{name}[{item}]");
            let guarded = enclosed(node, format!("{answer} if {item_test} else {}", node.code()));
            edits.push(replace(node.range(), if is_covered { answer } else { guarded }));
            let counted = if searched.empty.is_some() {
                ""
            } else if starts_hashable {
                list
            } else {
                &filtered
            };
            ("counter", name.clone(), vec![format!("{name} = {counter}({counted})")])
        }
        _ => return None,
    };
    (!file.names.is_bound("set") && !file.names.is_bound("str") && !file.names.is_bound("int"))
        .then_some(())?;
    edits.extend(file.before(&searched.repetition.anchor, &built)?);
    for (statement, added) in &searched.appends {
        let added = added.code();
        let keep = match search.asks {
            Asked::Position => format!("{name}.setdefault({added}, len({list}) - 1)"),
            Asked::Count => format!("{name}[{added}] += 1"),
            _ => format!("{name}.add({added})"),
        };
        edits.extend(file.after(statement, &only_scalars(added, keep))?);
    }
    Some(searched.rewrite(kind, if is_certain { "" } else { caveat }, edits))
}

fn enclosed(node: &Node<'_>, expression: String) -> String {
    let is_whole = node.parent().is_some_and(|it| {
        is_like(
            it.kind_name(),
            "^(argument_list|assignment|return_statement|lambda|pair|list_comprehension)$",
        )
    });
    if is_whole { expression } else { format!("({expression})") }
}

/// A list that is only asked what it holds becomes a set itself.
fn as_set<'t>(file: &SlowFile<'t>, searched: &SearchedList<'t>) -> Option<Vec<Replacement>> {
    let (list, empty) = (&searched.search.list, searched.empty.as_ref()?);
    (empty.parent()?.field("type").is_none() && !file.names.is_bound("set")).then_some(())?;
    let mut edits = vec![replace(empty.range(), "set()")];
    for used in file.occurrences(&file.owner(list)?, list).iter().skip(1) {
        if searched.appends.iter().any(|(statement, _)| statement.range().start == used.range().start) {
            edits.push(replace(used.parent()?.field("attribute")?.range(), "add"));
        } else {
            lookups::list_search(file, &used.parent()?)
                .filter(|it| it.list.range() == used.range() && file.is_scalar(&it.item))?;
        }
    }
    Some(edits)
}

/// `if item not in found: found.append(item)`, and other shapes after which the item is in the list either way.
fn first_sightings<'t>(file: &SlowFile<'t>, searched: &SearchedList<'t>) -> Option<Vec<Replacement>> {
    let (search, [(append, added)]) = (&searched.search, &searched.appends[..]) else { return None };
    let Asked::Whether { negated, .. } = search.asks else { return None };
    let test = search.whole.parent().filter(|it| it.kind_name() == "if_statement")?;
    let when_new = match (negated, test.field("alternative")) {
        (true, _) => test.field("consequence"),
        (false, Some(otherwise)) => otherwise.field("body"),
        (false, None) => test.parent(),
    }?;
    let (list, item) = (search.list.code(), search.item.code());
    let since = if holds(&test, &when_new) { when_new.range().start } else { test.range().end };
    let between = file.text.get(since..append.range().start)?;
    let is_rebound = test.parent()?.dfs().any(|it| {
        access::is_target(&it)
            && it.range().start > test.range().start
            && search.item.dfs().any(|part| part.code() == it.code())
    });
    let scope = &searched.repetition.scope;
    let catches = scope.dfs().any(|it| matches!(it.kind_name(), "try_statement" | "with_statement"));
    (append.parent()?.range() == when_new.range() && added.code() == item && searched.empty.is_some())
        .then_some(())?;
    (!is_like(between, r"\b(continue|break|return)\b")
        && !is_rebound
        && !catches
        && !file.names.is_bound("set"))
    .then_some(())?;

    let seen = searched.name(file, "set")?;
    let (flag, operator) = if negated { ("is new", "not in") } else { ("is known", "in") };
    let flag = file.new_name(&test, &[flag], "flag")?;
    let lines = [
        "try:".to_owned(),
        format!("\t{flag} = {item} {operator} {seen}"),
        format!("\t{seen}.add({item})"),
        "except TypeError:  # Not hashable.".to_owned(),
        format!("\t{flag} = {item} {operator} {list}"),
    ];
    let declared = file.before(&searched.repetition.anchor, &[format!("{seen} = set()")])?;
    Some([declared, file.before(&test, &lines)?, vec![replace(search.whole.range(), flag)]].concat())
}
