//! A list or a string that loses its front on every pass, so that all the rest is moved or copied.

use super::access::{self, Mention};
use super::file::{CodeRewrite, SlowFile, holds, replace, stem};
use super::pattern;
use super::rebuilt::leaves_outer_loop;
use crate::audit::usage::is_field;
use crate::audit::{context, is_like};
use crate::domain::Replacement;
use crate::languages::syntax::names::Meaning;
use crate::languages::syntax::{self, Node, NodeExt};

/// Python's `queue.pop(0)`.
pub fn deque<'t>(file: &SlowFile<'t>, call: &Node<'t>) -> Option<CodeRewrite> {
    let (queue, "pop", _) =
        access::method_call(call).filter(|_| file.is_python() && call.code().ends_with("(0)"))?
    else {
        return None;
    };
    let owner = file.owner(&queue)?;
    (file.is_owned(&queue, &owner) && file.is(&queue, &["list"]) && !file.repetitions(call).is_empty())
        .then_some(())?;
    let mut edits = Vec::new();
    let deque = file.spell(call, "collections.deque", &mut edits)?;
    for used in file.occurrences(&owner, &queue) {
        let outer = used.parent()?;
        if let Some((call, method, arguments)) = access::call_on(&used) {
            let rest = outer.field("attribute")?.range().start..call.range().end;
            match (method, &arguments[..]) {
                ("pop", [index]) if index.code() == "0" => edits.push(replace(rest, "popleft()")),
                ("insert", [index, item]) if index.code() == "0" => {
                    edits.push(replace(rest.start..item.range().start, "appendleft("))
                }
                ("pop", []) | ("append", _) => {}
                ("extend", [more]) if syntax::mentions(more.code(), queue.code()) == 0 => {}
                _ => return None,
            }
        } else if outer.kind_name() == "assignment"
            && outer.field("type").is_none()
            && access::is_target(&used)
        {
            let value = outer.field("right")?;
            let copied = if file.calls(&value, "^list$") {
                syntax::arguments(&value).pop()
            } else {
                Some(value.clone())
            };
            let items = copied.as_ref().map(NodeExt::code).filter(|it| *it != "[]").unwrap_or_default();
            edits.push(replace(value.range(), format!("{deque}({items})")));
        } else {
            let is_end = outer.kind_name() == "subscript" && matches!(outer.code_of("subscript"), "0" | "-1");
            (access::is_condition(&used) || is_end || is_length(file, &used).is_some()).then_some(())?;
        }
    }
    let name = queue.code();
    Some(CodeRewrite {
        family: "take-from-front",
        title: format!("keep `{name}` in a deque"),
        why: format!(
            "`{name}.pop(0)` moved every other item of the list. A deque gives up its first item in constant time."
        ),
        edits,
    })
}

/// The `len(value)` or `value.length` around a node.
fn is_length<'t>(file: &SlowFile<'t>, value: &Node<'t>) -> Option<Node<'t>> {
    let outer = value.parent()?;
    match outer.code_of("property") {
        "length" => (!access::is_target(&outer)).then_some(outer),
        _ => outer.parent().filter(|call| outer.kind_name() == "argument_list" && file.calls(call, "^len$")),
    }
}

/// The expression around a node that asks whether it has any items, or more than some, and that number.
fn has_more_than<'t>(file: &SlowFile<'t>, value: &Node<'t>) -> Option<(Node<'t>, u32)> {
    let Some(length) = is_length(file, value) else {
        return (file.is_python() && access::is_condition(value)).then(|| (value.clone(), 0));
    };
    let outer = length.parent()?;
    let comparison: Vec<&str> =
        outer.code().strip_prefix(length.code()).unwrap_or_default().split_whitespace().collect();
    match comparison[..] {
        _ if access::is_condition(&length) => Some((length, 0)),
        ["!==" | "!=", "0"] => Some((outer, 0)),
        [">", count] => Some((outer, count.parse().ok()?)),
        [">=", count] => Some((outer, count.parse::<u32>().ok()?.checked_sub(1)?)),
        _ => None,
    }
}

fn remains<'t>(file: &SlowFile<'t>, used: &Node<'t>, position: &str) -> Option<Replacement> {
    let (test, count) = has_more_than(file, used)?;
    let length =
        if file.is_python() { format!("len({})", used.code()) } else { format!("{}.length", used.code()) };
    let written = if count == 0 {
        format!("{position} < {length}")
    } else {
        format!("{position} + {count} < {length}")
    };
    let is_negated = test.parent()?.kind_name() == "unary_expression";
    Some(replace(test.range(), if is_negated { format!("({written})") } else { written }))
}

/// JavaScript's `queue.shift()`, once on each pass of `while (queue.length)`.
pub fn head_index<'t>(file: &SlowFile<'t>, call: &Node<'t>) -> Option<CodeRewrite> {
    let (queue, "shift", _) = access::method_call(call)? else { return None };
    let scope = context::enclosing_loop(call).filter(|it| it.kind_name() == "while_statement")?;
    let (owner, name) = (file.owner(&queue)?, queue.code());
    (file.is_owned(&queue, &owner) && file.is_array(&queue) && file.names.of_variable(&queue).len() == 1)
        .then_some(())?;
    let uses = file.occurrences(&owner, &queue);
    let condition = access::unparenthesized(&scope.field("condition")?);
    uses.iter()
        .find(|it| has_more_than(file, it).is_some_and(|(test, _)| test.range() == condition.range()))?;
    let head = file.new_name(call, &["head", &format!("{} head", stem(&queue))], name)?;
    let declaration = context::statement(uses.first()?)?;
    let mut edits = file.after(&declaration, &[file.declaration(&head, "0", false)])?;
    for used in uses.iter().skip(1) {
        match access::call_on(used) {
            Some((other, "shift", _)) if other.range() == call.range() => {
                edits.push(replace(call.range(), format!("{name}[{head}++]")))
            }
            Some((other, "push", _)) if other.parent()?.kind_name() == "expression_statement" => {}
            _ => edits.push(remains(file, used, &head)?),
        }
    }
    Some(CodeRewrite {
        family: "take-from-front",
        title: format!("read `{name}` by index instead of shifting it"),
        why: format!(
            "In a long array, `{name}.shift()` moved every other item. An index now marks the front, and items that were read stay in the array until the function returns."
        ),
        edits,
    })
}

/// The start and the end of `value[a:b]` or `value.slice(a, b)`, with that expression.
pub fn slice<'t>(value: &Node<'t>) -> Option<(Node<'t>, Option<Node<'t>>, Option<Node<'t>>)> {
    if let Some((call, "slice", bounds)) = access::call_on(value) {
        return Some((call, bounds.first().filter(|it| it.code() != "0").cloned(), bounds.get(1).cloned()));
    }
    let outer = value.parent().filter(|it| is_field(it, "value", value) && !access::is_target(it))?;
    let bounds = outer.field("subscript").filter(|it| it.kind_name() == "slice")?;
    let colons: Vec<usize> =
        bounds.children().filter(|it| it.code() == ":").map(|it| it.range().start).collect();
    let [colon] = colons[..] else { return None };
    let side = |is_start: bool| bounds.parts().into_iter().find(|it| (it.range().start < colon) == is_start);
    Some((outer, side(true), side(false)))
}

struct Cursor<'a, 't> {
    file: &'a SlowFile<'t>,
    scope: Node<'t>,
    rest: Node<'t>,
    position: String,
}

/// `rest = rest[n:]`.
pub fn cursor<'t>(file: &SlowFile<'t>, statement: &Node<'t>) -> Option<CodeRewrite> {
    let (rest, value) = access::assignment(statement)?;
    let (owner, name) = (file.owner(&rest)?, rest.code());
    slice(file.occurrences(&value, &rest).first()?).filter(|(whole, ..)| whole.range() == value.range())?;
    let scope = context::enclosing_loop(statement).filter(|it| it.kind_name() == "while_statement")?;
    let is_text = file.is(&rest, &["str", "bytes", "tuple"]);
    let is_list = if file.is_python() { file.is(&rest, &["list"]) } else { file.is_array(&rest) };
    // The copy was safe from changes to the list that it was made of.
    (is_text || (is_list && (file.is_owned(&rest, &scope) || file.is_left_alone(&rest, &scope))))
        .then_some(())?;
    let uses = file.occurrences(&owner, &rest);
    let is_direct = |it: &Node<'t>| it.function().is_some_and(|function| function.range() == owner.range());
    (uses.iter().all(is_direct) && !leaves_outer_loop(&scope) && !file.is_guarded(&scope)).then_some(())?;
    let position = file.new_name(statement, &["pos", "position", "offset"], name)?;
    let cursor = Cursor { file, scope: scope.clone(), rest, position };

    let mut edits = file.before(&scope, &[file.declaration(&cursor.position, "0", false)])?;
    for used in uses.iter().filter(|it| holds(&scope, it)) {
        edits.extend(cursor.moved(used, is_text)?);
    }
    let runs_again = context::enclosing_loop(&scope).is_some_and(|it| it.range() != scope.range());
    if runs_again || uses.iter().any(|it| it.range().start >= scope.range().end) {
        // A list that no pass sliced would stop being the caller's own.
        (is_text || file.is_owned(&cursor.rest, &scope)).then_some(())?;
        edits.extend(file.after(&scope, &[format!("{name} = {}{}", cursor.tail(), file.end())])?);
    }
    Some(CodeRewrite {
        family: "sliced-tail",
        title: format!("move through `{name}` by position"),
        why: format!(
            "Each pass copied all that was left of `{name}`. A position now marks where that starts."
        ),
        edits,
    })
}

impl<'t> Cursor<'_, 't> {
    fn tail(&self) -> String {
        let (name, position) = (self.rest.code(), &self.position);
        if self.file.is_python() {
            format!("{name}[{position}:]")
        } else {
            format!("{name}.slice({position})")
        }
    }

    /// A count that cannot be negative, added to the position.
    fn offset(&self, count: &Node<'t>) -> Option<String> {
        let is_length = self.file.calls(count, "^len$") || count.code_of("property") == "length";
        let value = self.file.names.value(count);
        let is_number = value.code().parse::<u32>().is_ok();
        (is_number || (is_length && self.file.occurrences(count, &self.rest).is_empty())).then_some(())?;
        Some(if count.code() == "0" {
            self.position.clone()
        } else {
            format!("{} + {}", self.position, count.code())
        })
    }

    /// Whether a variable holds nothing but the matches of patterns that were given the position.
    fn is_match(&self, variable: &Node<'t>) -> bool {
        let bindings = self.file.names.of_variable(variable);
        let is_ours = |value: &Node<'t>| {
            let matches_rest = |(_, method, given): (_, _, Vec<Node<'t>>)| {
                method == "match" && given.len() == 1 && given[0].code() == self.rest.code()
            };
            holds(&self.scope, value) && access::method_call(value).is_some_and(matches_rest)
        };
        !bindings.is_empty()
            && bindings.iter().all(|it| matches!(&it.meaning, Meaning::Value(value) if is_ours(value)))
    }

    /// The edits that make one use of the rest count from the position.
    fn moved(&self, used: &Node<'t>, is_text: bool) -> Option<Vec<Replacement>> {
        let (file, position, outer) = (self.file, &self.position, used.parent()?);
        let statement = context::statement(used)?;
        let advance = access::assignment(&statement).filter(|(target, _)| target.code() == used.code());
        if let Some((target, value)) = advance {
            let (whole, Some(start), None) = slice(file.occurrences(&value, used).first()?)? else {
                return None;
            };
            (whole.range() == value.range() && statement.kind_name() == "expression_statement")
                .then_some(())?;
            let operator = match access::method_call(&start) {
                Some((found, "end", given)) if given.is_empty() && self.is_match(&found) => "=",
                _ => self.offset(&start).map(|_| "+=")?,
            };
            let written = format!("{position} {operator} {}{}", start.code(), file.end());
            return Some(Vec::from_iter(
                (target.range() == used.range()).then(|| replace(statement.range(), written)),
            ));
        }
        let edit = if let Some(edit) = remains(file, used, position) {
            edit
        } else if let Some((whole, start, Some(end))) = slice(used) {
            let (from, to) =
                (start.map_or(Some(position.clone()), |it| self.offset(&it))?, self.offset(&end)?);
            replace(
                used.range().end..whole.range().end,
                if file.is_python() { format!("[{from}:{to}]") } else { format!(".slice({from}, {to})") },
            )
        } else if access::is_subscript(&outer)
            && file.mention(used) == Mention::Read
            && outer.range().start == used.range().start
        {
            let index = outer.parts().pop()?;
            replace(index.range(), self.offset(&index)?)
        } else if let Some((_, "startswith", [prefix])) =
            access::call_on(used).as_ref().map(|(call, method, given)| (call, *method, &given[..]))
        {
            replace(prefix.range().end..prefix.range().end, format!(", {position}"))
        } else if let Some((regex, "match", _)) =
            outer.parent().and_then(|it| access::method_call(&it)).filter(|_| is_text && file.is_python())
        {
            let (found, _) = access::assignment(&statement).filter(|(found, _)| self.is_match(found))?;
            let is_placeless = |it: &Node<'t>| {
                let is_advance = context::statement(it)
                    .and_then(|it| access::assignment(&it))
                    .is_some_and(|(target, _)| target.code() == used.code());
                let part = it.parent().map_or("", |outer| {
                    if access::is_subscript(&outer) { "group" } else { outer.code_of("attribute") }
                });
                matches!(file.mention(it), Mention::Bound | Mention::Tested)
                    || is_like(part, "^(group|groups|groupdict|lastgroup|lastindex)$")
                    || (is_advance && part == "end")
            };
            (pattern::looks_only_ahead(file, &regex)
                && file.occurrences(&file.owner(&found)?, &found).iter().all(is_placeless))
            .then_some(())?;
            // The match must be from this pass's position.
            let advances = self
                .scope
                .dfs()
                .filter_map(|it| access::assignment(&it))
                .filter(|(target, _)| target.code() == used.code());
            (advances.count() == 1 && statement.parent()?.range() == self.scope.field("body")?.range())
                .then_some(())?;
            replace(used.range().end..used.range().end, format!(", {position}"))
        } else {
            // One last copy costs little.
            (is_text && is_like(statement.kind_name(), "^(raise|throw|return)_"))
                .then(|| replace(used.range(), self.tail()))?
        };
        Some(vec![edit])
    }
}
