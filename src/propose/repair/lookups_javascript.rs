//! Writes the look-up that replaces a search of a JavaScript array.

use super::access;
use super::file::{CodeRewrite, SlowFile, replace, stem};
use super::lookups::{Asked, SearchedList};
use crate::audit::is_like;
use crate::languages::Language;
use crate::languages::syntax::{self, Node, NodeExt};

pub fn rewrite<'t>(file: &SlowFile<'t>, node: &Node<'t>) -> Option<CodeRewrite> {
    let searched = (!file.is_python()).then(|| SearchedList::at(file, node))??;
    let (search, end) = (&searched.search, file.end());
    let (list, item) = (search.list.code(), search.item.code());
    // Sets and maps find `NaN`, and `===` does not.
    let is_text = file.is_scalar(&search.item) && !file.is(&search.item, &["int"]);
    let minds_nan = !matches!(search.asks, Asked::Whether { is_strict: false, .. }) && !is_text;
    let is_typed = file.language != Language::JavaScript;

    let (kind, name, mut built, answer) = match &search.asks {
        Asked::Whether { negated, .. } => {
            let name = searched.name(file, "set")?;
            let value =
                if searched.empty.is_some() { "new Set()".into() } else { format!("new Set({list})") };
            let answer = format!("{}{name}.has({item})", if *negated { "!" } else { "" });
            ("set", name.clone(), vec![file.declaration(&name, &value, true)], answer)
        }
        Asked::Position if access::is_plain(&search.item) => {
            let name = searched.name(file, "index")?;
            let (each, at) = (
                file.new_name(node, &["item", "entry"], "item")?,
                file.new_name(node, &["index", "position"], "index")?,
            );
            let mut built = vec![file.declaration(&name, "new Map()", true)];
            if searched.empty.is_none() {
                let keep = format!("if (!{name}.has({each})) {name}.set({each}, {at}){end}");
                built.extend(file.for_each(list, &format!("{each}, {at}"), &[keep]));
            }
            let answer = format!("{name}.has({item}) ? {name}.get({item}) : -1");
            ("map", name, built, enclosed(node, answer))
        }
        Asked::ByKey { method, parameter, key } if searched.appends.is_empty() => {
            let scope = &searched.repetition.scope;
            let sets_key = |it: Node<'t>| {
                access::is_target(&it)
                    && syntax::member(&it).is_some_and(|(_, name)| syntax::mentions(key.code(), name) > 0)
            };
            (file.is_left_alone(&search.list, scope) && !scope.dfs().any(sets_key)).then_some(())?;
            let by = if syntax::member(key).is_some() { stem(key) } else { stem(&search.item) };
            let meaning =
                format!("{method} {} in {list} at {}", key.code(), searched.repetition.anchor.range().start);
            let name = file.new_name(node, &[&format!("{} by {by}", stem(&search.list))], &meaning)?;
            let (each, key) = (parameter.code(), key.code());
            (syntax::mentions(list, each) == 0).then_some(())?;
            let first = if *method == "filter" { "[]" } else { each };
            let mut keep = vec![format!("if (!{name}.has({key})) {name}.set({key}, {first}){end}")];
            keep.extend((*method == "filter").then(|| format!("{name}.get({key}).push({each}){end}")));
            let map = if is_typed && access::is_variable(&search.list) {
                format!(
                    "new Map<unknown, (typeof {list})[number]{}>()",
                    if *method == "filter" { "[]" } else { "" }
                )
            } else {
                "new Map()".into()
            };
            if is_typed {
                keep.iter_mut().for_each(|line| *line = line.replace(").push(", ")!.push("));
            }
            let built =
                [vec![file.declaration(&name, &map, true)], file.for_each(list, each, &keep)].concat();
            let answer = match *method {
                "some" => format!("{name}.has({item})"),
                "find" => format!("{name}.get({item})"),
                _ if is_only_read(file, node) => enclosed(node, format!("{name}.get({item}) || []")),
                _ => format!("Array.from({name}.get({item}) || [])"),
            };
            ("map", name, built, answer)
        }
        _ => return None,
    };
    if minds_nan && searched.empty.is_none() {
        built.push(format!(
            "{name}.delete(NaN{}){end} // As with ===, NaN equals nothing.",
            if is_typed { " as never" } else { "" }
        ));
    }
    let mut edits = file.before(&searched.repetition.anchor, &built)?;
    for (statement, added) in &searched.appends {
        let added = added.code();
        let (mut conditions, mut keep) = (
            Vec::from_iter(minds_nan.then(|| format!("!Number.isNaN({added})"))),
            format!("{name}.add({added}){end}"),
        );
        if kind == "map" {
            conditions.push(format!("!{name}.has({added})"));
            keep = format!("{name}.set({added}, {list}.length - 1){end}");
        }
        let line =
            if conditions.is_empty() { keep } else { format!("if ({}) {keep}", conditions.join(" && ")) };
        edits.extend(file.after(statement, &[line])?);
    }
    edits.push(replace(search.whole.range(), answer));
    Some(searched.rewrite(kind, "", edits))
}

/// In brackets, unless it is a whole argument or value.
fn enclosed(node: &Node<'_>, expression: String) -> String {
    let is_whole = node.parent().is_some_and(|it| {
        is_like(
            it.kind_name(),
            "^(arguments|variable_declarator|assignment_expression|return_statement|arrow_function|pair)$",
        )
    });
    if is_whole { expression } else { format!("({expression})") }
}

/// Whether one array can serve every pass in the place of a new one.
pub fn is_only_read<'t>(file: &SlowFile<'t>, value: &Node<'t>) -> bool {
    let reads = |it: &Node<'t>| {
        !matches!(file.mention(it), access::Mention::Returned) && file.mention(it).only_reads()
    };
    let holder = value.parent().and_then(|it| it.parent()).and_then(|it| access::assignment(&it));
    match holder.and_then(|(variable, _)| Some((file.owner(&variable)?, variable))) {
        Some((owner, variable)) => {
            file.occurrences(&owner, &variable).iter().all(|it| it.range() == variable.range() || reads(it))
        }
        None => reads(value),
    }
}
