//! A list, an object or a string that is copied whole to add to it.

use super::access::{self, Mention};
use super::file::{CodeRewrite, SlowFile, holds, replace, stem};
use super::lookups::returned;
use crate::audit::context;
use crate::domain::Replacement;
use crate::languages::syntax::names::Meaning;
use crate::languages::syntax::{self, Node, NodeExt};
use crate::languages::toolchain::manifest::Version;

fn rebuilt(name: &str, title: String, instead: &str, edits: Vec<Replacement>) -> CodeRewrite {
    let why = format!("Each pass copied all of `{name}` to add to it. {instead}");
    CodeRewrite { family: "rebuilt-value", title, why, edits }
}

/// The statements that make of `name`, in place, what `value` makes of a copy.
fn additions<'t>(file: &SlowFile<'t>, name: &Node<'t>, value: &Node<'t>) -> Option<Vec<String>> {
    let (parts, all, end) = (value.parts(), name.code(), file.end());
    let is_spread = |it: &Node<'t>| it.kind_name().ends_with("splat") || it.kind_name() == "spread_element";
    let copies_first = parts
        .first()
        .is_some_and(|it| is_spread(it) && it.parts().first().is_some_and(|it| it.code() == all));
    let push_all = |items: &str| {
        let item = file.new_name(value, &["item", "entry", "element"], "item")?;
        Some(file.for_each(items, &item, &[format!("{all}.push({item}){end}")]))
    };
    let push_written = |items: &[Node<'t>]| match items {
        [only] if only.kind_name() == "spread_element" => {
            push_all(only.parts().first()?.code()).filter(|_| file.is_modern())
        }
        _ if items.is_empty() || items.iter().any(is_spread) => None,
        [only] if file.is_python() => Some(vec![format!("{all}.append({})", only.code())]),
        _ => {
            let written = &file.text[items[0].range().start..items[items.len() - 1].range().end];
            Some(vec![if file.is_python() {
                format!("{all}.extend([{written}])")
            } else {
                format!("{all}.push({written}){end}")
            }])
        }
    };
    match (value.kind_name(), &parts[..]) {
        ("list" | "array", [_, added @ ..]) if copies_first => push_written(added),
        ("binary_operator", [left, more]) if left.code() == all => {
            match (value.code_of("operator"), file.type_of(more)) {
                ("+", _) if more.kind_name() == "list" => push_written(&more.parts()),
                // Adding anything but a list raises an error, which `extend` would not.
                ("+", Some(kind)) if kind == "list" => Some(vec![format!("{all}.extend({})", more.code())]),
                ("|", Some(kind)) if kind == "dict" || kind == "set" => {
                    Some(vec![format!("{all}.update({})", more.code())])
                }
                _ => None,
            }
        }
        ("dictionary", [_, pair]) if copies_first && pair.kind_name() == "pair" => {
            access::is_plain(&pair.field("key")?)
                .then(|| vec![format!("{all}[{}] = {}", pair.code_of("key"), pair.code_of("value"))])
        }
        ("dictionary", [_, more]) if copies_first && is_spread(more) => more
            .parts()
            .pop()
            .filter(|it| file.is(it, &["dict"]))
            .map(|it| vec![format!("{all}.update({})", it.code())]),
        ("object", [_, pair]) if copies_first => {
            let (key, value) = computed_entry(pair)?;
            Some(vec![
                "// Assignment would take the key `__proto__` for the prototype.".into(),
                format!("Object.defineProperty({all}, {}, {{", key.code()),
                format!("\tvalue: {},", value.code()),
                "\twritable: true,".into(),
                "\tenumerable: true,".into(),
                "\tconfigurable: true".into(),
                format!("}}){end}"),
            ])
        }
        _ => match access::method_call(value)? {
            (receiver, "concat", added)
                if receiver.code() == all && added.len() == 1 && !is_spread(&added[0]) =>
            {
                match &added[0] {
                    written if written.kind_name() == "array" => push_written(&written.parts()),
                    // `concat` adds the items of an array, and anything else as it is.
                    more if file.names.type_of(more).as_deref() == Some("list") && access::is_plain(more) => {
                        push_all(more.code())
                    }
                    more => (file.is_modern() || !end.is_empty())
                        .then(|| push_all(&format!("[].concat({})", more.code())))?,
                }
            }
            _ => None,
        },
    }
}

fn computed_entry<'t>(pair: &Node<'t>) -> Option<(Node<'t>, Node<'t>)> {
    let key = pair.field("key").filter(|it| it.kind_name() == "computed_property_name")?;
    key.parts().pop().zip(pair.field("value"))
}

/// Whether nothing but `value` would notice that a container now changes in place.
fn goes_unseen<'t>(file: &SlowFile<'t>, name: &Node<'t>, scope: &Node<'t>, value: &Node<'t>) -> bool {
    let is_done = |it: &Node<'t>| {
        matches!(file.mention(it), Mention::Read | Mention::Tested | Mention::Bound | Mention::Returned)
    };
    let in_value = file.occurrences(value, name);
    let is_whole_operand = |it: &Node<'t>| {
        it.parent().is_some_and(|outer| !access::is_subscript(&outer) && syntax::member(&outer).is_none())
    };
    let is_closed_over = |it: &Node<'t>| {
        it.function().map(|function| function.range()) != name.function().map(|function| function.range())
    };
    file.occurrences(scope, name).iter().all(|it| is_done(it) && !is_closed_over(it))
        && !in_value.iter().skip(1).any(is_whole_operand)
}

/// `all = all + [item]` and its like, in a loop.
pub fn in_loop<'t>(file: &SlowFile<'t>, statement: &Node<'t>) -> Option<CodeRewrite> {
    let (name, value) =
        access::assignment(statement).filter(|_| statement.kind_name() == "expression_statement")?;
    let scope = file.repetitions(statement).into_iter().next()?.scope;
    let Meaning::Value(first) = &file.names.of_variable(&name).first()?.meaning else { return None };
    let kind = match (value.code_of("operator"), value.kind_name()) {
        ("|", _) => file.type_of(&value.field("right")?)?,
        (_, "dictionary" | "object") => "dict".into(),
        _ => "list".into(),
    };
    let is_of_kind =
        file.is(first, &[&kind]) || (kind == "list" && !file.is_python() && file.is_array(first));
    (is_of_kind && file.is_owned(&name, &scope)).then_some(())?;
    goes_unseen(file, &name, &scope, &value).then_some(())?;
    let mut edits = vec![file.instead_of(statement, &additions(file, &name, &value)?)?];
    if let [first, _] = file.names.of_variable(&name) {
        let declaration = context::statement(&first.name).filter(|it| it.parts().len() == 1)?;
        edits.extend(
            declaration.child(0).filter(|it| it.code() == "let").map(|it| replace(it.range(), "const")),
        );
    }
    let title = format!("add to `{}` in place", name.code());
    Some(rebuilt(name.code(), title, "Nothing else holds it, so it now grows in place.", edits))
}

/// `items.reduce((all, item) => [...all, item], [])` and its like.
pub fn in_reduce<'t>(file: &SlowFile<'t>, call: &Node<'t>) -> Option<CodeRewrite> {
    let (items, "reduce", arguments) = access::method_call(call)? else { return None };
    let [callback, start] = &arguments[..] else { return None };
    let (value, body, parameters) =
        (returned(callback)?, callback.field("body")?, callback.field("parameters")?.parts());
    let name =
        parameters.first().map(|it| it.field("pattern").unwrap_or(it.clone())).filter(access::is_variable)?;
    let empty = start.dfs().find(|it| it.kind_name() != "as_expression")?;
    (empty.code() == if value.kind_name() == "object" { "{}" } else { "[]" }).then_some(())?;
    (goes_unseen(file, &name, &body, &value) && !value.code().contains('\n')).then_some(())?;
    let lines = additions(file, &name, &value)?;
    let (all, title) =
        (name.code(), format!("build the result of `{}.reduce` without copying it", stem(&items)));

    let entry = value
        .parts()
        .pop()
        .and_then(|it| computed_entry(&it))
        .filter(|_| file.occurrences(&body, &name).len() == 1);
    if let Some((key, value)) =
        entry.filter(|_| file.oldest >= Version(12, 0) && callback.kind_name() == "arrow_function")
    {
        let rest: Vec<&str> = parameters[1..].iter().map(NodeExt::code).collect();
        let built = format!(
            "Object.fromEntries({}.map(({}) => [{}, {}]))",
            items.code(),
            rest.join(", "),
            key.code(),
            value.code()
        );
        let instead = "`Object.fromEntries` makes the same own properties, `__proto__` included.";
        return Some(rebuilt(all, title, instead, vec![replace(call.range(), built)]));
    }
    let inside: Vec<String> = lines
        .into_iter()
        .chain([format!("return {all}{}", file.end())])
        .map(|it| format!("\t{it}"))
        .collect();
    let indent = syntax::indentation(file.text, callback.range().start);
    let block = format!("{{{}\n{indent}}}", file.lines(indent, &inside));
    Some(rebuilt(
        all,
        title,
        "It starts as a new, empty value, so it now grows in place.",
        vec![replace(body.range(), block)],
    ))
}

/// The variable, the part that a statement adds to it, and whether that goes in front.
fn added_part<'t>(file: &SlowFile<'t>, statement: &Node<'t>) -> Option<(Node<'t>, &'t str, bool)> {
    let only = statement.parts().pop().filter(|_| statement.kind_name() == "expression_statement")?;
    if only.kind_name() == "augmented_assignment" && only.code_of("operator") == "+=" {
        return Some((only.field("left")?, only.code_of("right"), false));
    }
    let single = |list: &Node<'t>| {
        <[Node<'t>; 1]>::try_from(list.parts())
            .ok()
            .map(|[it]| it.code())
            .filter(|it| !it.starts_with(['*', '.']))
    };
    match access::method_call(&only) {
        Some((list, "unshift", _)) => return Some((list, single(&only.field("arguments")?)?, true)),
        Some((list, "insert", given)) if given.len() == 2 && given[0].code() == "0" => {
            return Some((list, given[1].code(), true));
        }
        _ => {}
    }
    let (name, value) = access::assignment(statement)?;
    if let ("array", [item, rest]) = (value.kind_name(), &value.parts()[..]) {
        let is_prepended =
            rest.code().strip_prefix("...") == Some(name.code()) && item.kind_name() != "spread_element";
        return is_prepended.then_some((name, item.code(), true));
    }
    let is_sum = |it: &Node<'t>| it.kind_name() == "binary_operator" && it.code_of("operator") == "+";
    let (left, right) = (value.field("left").filter(|_| is_sum(&value))?, value.field("right")?);
    if right.code() == name.code() {
        let part = if file.is(&name, &["list"]) {
            single(&left).filter(|_| left.kind_name() == "list")?
        } else {
            left.code()
        };
        return Some((name, part, true));
    }
    let first = std::iter::successors(Some(value.clone()), |it| it.field("left").filter(is_sum)).last()?;
    let rest = &file.text[first.field("right")?.range().start..value.range().end];
    (first.code_of("left") == name.code()).then_some((name, rest, false))
}

/// Text that is only added to, or a list that is only added to in front: the parts are collected, and put
/// together after the loop.
pub fn collected<'t>(file: &SlowFile<'t>, statement: &Node<'t>) -> Option<CodeRewrite> {
    let (name, _, in_front) = added_part(file, statement)?;
    let (all, owner) = (name.code(), file.owner(&name)?);
    let additions = |scope: &Node<'t>| {
        let mut statements: Vec<_> =
            file.occurrences(scope, &name).iter().map(context_statement).collect::<Option<_>>()?;
        statements.dedup_by_key(|it| it.range());
        let part = |it: Node<'t>| {
            let (target, part, side) = added_part(file, &it)?;
            (target.code() == all && side == in_front && syntax::mentions(part, all) == 0)
                .then_some((it, part))
        };
        statements.into_iter().map(part).collect::<Option<Vec<_>>>()
    };
    let scope =
        file.loop_around(statement, |it| additions(it).is_some()).filter(|it| !file.is_guarded(it))?;
    let is_direct = |it: &Node<'t>| it.function().is_some_and(|function| function.range() == owner.range());
    (file.occurrences(&owner, &name).iter().all(is_direct) && !leaves_outer_loop(&scope)).then_some(())?;
    let declared =
        file.occurrences(&owner, &name).into_iter().rfind(|it| it.range().end <= scope.range().start)?;
    let start =
        context::statement(&declared).filter(|it| it.parent().is_some_and(|block| holds(&block, &scope)));
    let is_beside =
        start.as_ref().and_then(Node::parent).map(|it| it.range()) == scope.parent().map(|it| it.range());
    let initial = start
        .and_then(|it| access::assignment(&it))
        .filter(|(target, _)| target.range() == declared.range() && is_beside);
    let initial = initial.map(|(_, value)| value.code());

    let (mut edits, end) = (Vec::new(), file.end());
    let (parts, instead) = if file.is_python() && file.is(&name, &["str", "bytes"]) {
        let parts = file.new_name(&name, &["parts", &format!("{} parts", stem(&name))], all)?;
        let is_empty = initial.is_some_and(|it| syntax::unquoted(it).is_empty() && it.ends_with(['"', '\'']));
        let quote =
            if file.text.matches('\'').count() > file.text.matches('"').count() { "''" } else { "\"\"" };
        let joined = if in_front { format!("reversed({parts})") } else { parts.clone() };
        if is_empty {
            edits.push(replace(context::statement(&declared)?.range(), format!("{parts} = []")));
        } else {
            edits.extend(file.before(&scope, &[format!("{parts} = [{all}]")])?);
        }
        let prefix = if file.is(&name, &["bytes"]) { "b" } else { "" };
        edits.extend(file.after(&scope, &[format!("{all} = {prefix}{quote}.join({joined})")])?);
        (parts, "The parts are now collected, and joined once.")
    } else {
        (in_front && initial == Some("[]") && file.is_owned(&name, &scope)).then_some(())?;
        edits.extend(file.after(&scope, &[format!("{all}.reverse(){end}")])?);
        (all.to_owned(), "Items now go to its end, and it is reversed once.")
    };
    let method = if file.is_python() { "append" } else { "push" };
    edits.extend(
        additions(&scope)?
            .iter()
            .map(|(it, part)| replace(it.range(), format!("{parts}.{method}({part}){end}"))),
    );
    Some(rebuilt(all, format!("put `{all}` together once"), instead, edits))
}

fn context_statement<'t>(node: &Node<'t>) -> Option<Node<'t>> {
    node.ancestors().find(|it| it.kind_name().ends_with("_statement"))
}

/// Whether a jump can pass over the line after a loop.
pub fn leaves_outer_loop(scope: &Node<'_>) -> bool {
    scope.field("alternative").is_some() || scope.dfs().any(|it| it.kind_name() == "statement_identifier")
}
