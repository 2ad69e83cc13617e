//! Work on a whole collection that gives the same on every pass, and so is done once before the first.

use super::access::{self, Mention};
use super::file::{CodeRewrite, SlowFile, holds, replace, stem};
use super::lookups::returned;
use super::lookups_javascript::is_only_read;
use super::repetition::Repetition;
use crate::audit::{context, is_like};
use crate::languages::syntax::{self, Node, NodeExt};
use crate::languages::toolchain::manifest::Version;

/// Functions and methods that depend on their arguments alone, with what to call their result.
const FUNCTIONS: &str = r"^(set|frozenset|list|tuple|sorted|sum|min|max|len|collections\.Counter|Set|Array\.from|Object\.(keys|values|entries)|Math\.(min|max))$";
const METHODS: &str = "^(lower|upper|casefold|[lr]?strip|split|splitlines|join|keys|values|toLowerCase|toUpperCase|trim|map|filter|reduce)$";
/// Those whose result nothing can change.
const SCALAR_RESULTS: &str =
    "^(frozenset|tuple|sum|min|max|len|lower|upper|casefold|[lr]?strip|join|toLowerCase|toUpperCase|trim)$";
/// Those that raise no error, whatever the collection holds.
const TOTAL: &str = "^(list|tuple|len|lower|upper|casefold|[lr]?strip|split|splitlines|keys|values|entries|Set|from|toLowerCase|toUpperCase|trim)$";

fn operation<'t>(node: &Node<'t>) -> &'t str {
    syntax::callee(node).and_then(|it| syntax::words(it.code()).last()).unwrap_or_default()
}

/// The variables and attributes that an expression reads. `None` if it does more than read and compute.
fn inputs<'t>(file: &SlowFile<'t>, whole: &Node<'t>, node: &Node<'t>) -> Option<Vec<Node<'t>>> {
    let parts = match node.kind_name() {
        _ if file.calls(node, FUNCTIONS) => syntax::arguments(node),
        "call" | "call_expression" => {
            let (receiver, method, arguments) = access::method_call(node)?;
            is_like(method, METHODS).then(|| [vec![receiver], arguments].concat())?
        }
        "arrow_function" => vec![returned(node)?],
        _ if access::root_of(node).is_some() => {
            let is_own =
                file.names.of_variable(&access::root_of(node)?).iter().any(|it| holds(whole, &it.name));
            return Some(Vec::from_iter((!is_own).then(|| node.clone())));
        }
        "string" if node.parts().iter().all(|it| it.kind_name() != "interpolation") => Vec::new(),
        kind if is_like(
            kind,
            "^(integer|number|float|(list|set)_comprehension|generator_expression|for_in_clause|binary_(operator|expression)|subscript.*|array|spread_element|parenthesized_expression)$",
        ) =>
        {
            node.parts()
        }
        _ => return None,
    };
    Some(parts.iter().map(|part| inputs(file, whole, part)).collect::<Option<Vec<_>>>()?.concat())
}

fn is_work<'t>(file: &SlowFile<'t>, node: &Node<'t>) -> bool {
    let is_view = matches!(operation(node), "keys" | "values") && !file.calls(node, FUNCTIONS);
    let is_cheap = operation(node) == "len" && syntax::arguments(node).iter().all(access::is_plain);
    (syntax::callee(node).is_some() && !is_view && !is_cheap) || node.kind_name().ends_with("_comprehension")
}

/// Whether the first pass, if there is one, is sure to evaluate it.
fn is_unconditional(node: &Node<'_>, repetition: &Repetition<'_>) -> bool {
    let mut inner = node.clone();
    for outer in node.ancestors().take_while(|it| holds(&repetition.anchor, it)) {
        let is_first = outer.parts().first().is_some_and(|it| it.range() == inner.range());
        let may_skip = match outer.kind_name() {
            "if_statement" | "boolean_operator" | "ternary_expression" => !is_first,
            "binary_expression" => !is_first && matches!(outer.code_of("operator"), "&&" | "||" | "??"),
            "block" | "statement_block" => {
                inner.prev_all().any(|it| is_like(it.code(), r"\b(continue|break|return)\b"))
            }
            kind if syntax::is_comprehension(kind) => outer.parts().iter().any(|it| {
                it.kind_name() == "if_clause" && (is_first || it.range().end <= inner.range().start)
            }),
            kind => is_like(kind, "^(try|with|switch|match|conditional)_"),
        };
        if may_skip {
            return false;
        }
        inner = outer;
    }
    holds(&repetition.anchor, node)
}

pub fn rewrite<'t>(file: &SlowFile<'t>, node: &Node<'t>) -> Option<CodeRewrite> {
    (is_work(file, node) && !node.code().contains('\n')).then_some(())?;
    let read = inputs(file, node, node)?;
    let first = read.first()?;
    // An iterator gives its items only once.
    let kinds = ["list", "tuple", "str", "bytes", "dict", "set", "int"];
    let can_be_read_again = |it: &Node<'t>| match file.is_python() {
        true => file.is(it, &kinds),
        false => !is_like(node.code(), r"Set\(|from\(|\.\.\.") || file.is_array(it),
    };
    let is_scalar =
        is_like(operation(node), SCALAR_RESULTS) && (file.is_python() || !node.code().contains("=>"));
    let is_sum = operation(node) == "reduce"
        && syntax::arguments(node).last().is_some_and(|it| it.kind_name() == "number");
    let is_list_sum = operation(node) == "sum" && syntax::arguments(node).len() > 1;
    (read.iter().all(can_be_read_again)
        && ((is_scalar && !is_list_sum) || is_sum || is_only_read(file, node)))
    .then_some(())?;
    // Entries are new arrays too, and so are the results of a callback or a comprehension that splits.
    let nests = node
        .dfs()
        .skip(1)
        .any(|it| operation(&it) == "split" || it.kind_name() == "array" && it.parts().len() > 1);
    let looks_inside =
        node.dfs().any(|it| it.kind_name() == "arrow_function" || syntax::is_comprehension(it.kind_name()));
    (!(nests && looks_inside)).then_some(())?;
    let is_total =
        !looks_inside && node.dfs().all(|it| syntax::callee(&it).is_none() || is_like(operation(&it), TOTAL));
    // In JavaScript any parameter may have been left out.
    let cannot_fail = |it: &Repetition<'t>| {
        is_total && (file.is_python() || read.iter().all(|value| file.is_owned(value, &it.scope)))
    };
    let repetition = file.repetitions(node).into_iter().find(|repetition| {
        let sets_part = |it: Node<'t>| {
            access::is_target(&it)
                && syntax::member(&it).is_some_and(|(_, name)| syntax::mentions(node.code(), name) > 0)
        };
        let items_stay = || {
            read.iter().all(|it| file.is_left_alone(it, &repetition.scope))
                && !repetition.scope.dfs().any(sets_part)
        };
        read.iter().all(|it| file.is_stable(it, repetition))
            && (cannot_fail(repetition) || is_unconditional(node, repetition))
            && (!looks_inside || items_stay())
    })?;

    let mut value = node.code().to_owned();
    let extremes = node.dfs().filter(|it| file.calls(it, "^(min|max)$")).count();
    let runs_over_input =
        repetition.node.dfs().find_map(|it| it.field("right").filter(|_| it.kind_name().starts_with("for_")));
    if extremes > 0 {
        // They raise an error for an empty list, over which the loop makes no pass.
        let is_same = runs_over_input.is_some_and(|it| {
            it.code() == first.code() || it.code() == format!("enumerate({})", first.code())
        });
        let is_direct = file.calls(node, "^(min|max)$") && value.ends_with(&format!("({})", first.code()));
        (extremes == 1 && is_direct && is_same && file.oldest >= Version(3, 4)).then_some(())?;
        value.insert_str(value.len() - 1, ", default=0");
    }
    (!file.is_python() || !node.dfs().any(|it| it.code_of("operator").contains(['/', '%']))).then_some(())?;

    let statement = context::statement(node)?;
    let moved = access::assignment(&statement).filter(|(variable, assigned)| {
        let is_inside = |owner: Node<'t>| {
            file.occurrences(&owner, variable)
                .iter()
                .all(|it| holds(&repetition.scope, it) && it.range().start >= variable.range().start)
        };
        let is_unique = repetition.anchor.function().is_some_and(|function| {
            function
                .dfs()
                .filter(|it| access::is_variable(it) && it.code() == variable.code())
                .all(|it| statement.parent().is_some_and(|block| holds(&block, &it)))
        });
        assigned.range() == node.range()
            && file.names.of_variable(variable).len() == 1
            && file.mention(variable) == Mention::Bound
            && file.owner(variable).is_some_and(is_inside)
            && is_unique
    });
    let whole_lines = syntax::lines_around(file.text, statement.range());
    let edits = if moved.is_some()
        && file.text[whole_lines.clone()].trim() == statement.code()
        && statement.parent()?.parts().len() > 1
    {
        [
            file.before(&repetition.anchor, &[statement.code().replace(node.code(), &value)])?,
            vec![replace(whole_lines, "")],
        ]
        .concat()
    } else {
        let name = file.new_name(
            node,
            &[&name_for(node, stem(first))],
            &format!("{value} at {}", repetition.anchor.range().start),
        )?;
        [
            file.before(&repetition.anchor, &[file.declaration(&name, &value, true)])?,
            vec![replace(node.range(), name)],
        ]
        .concat()
    };
    Some(CodeRewrite {
        family: "loop-invariant",
        title: format!("compute `{}` once", node.code()),
        why: format!(
            "`{}` was computed again on every pass, though nothing in the loop changes what it reads.",
            node.code()
        ),
        edits,
    })
}

fn name_for(node: &Node<'_>, input: &str) -> String {
    match operation(node) {
        "set" | "frozenset" | "Set" => format!("{input} set"),
        "sum" | "reduce" => format!("{input} total"),
        "len" => format!("{input} count"),
        "Counter" => format!("{input} counts"),
        "split" => format!("{input} parts"),
        "splitlines" => format!("{input} lines"),
        "lower" | "casefold" | "toLowerCase" => format!("lower {input}"),
        "upper" | "toUpperCase" => format!("upper {input}"),
        "strip" | "lstrip" | "rstrip" | "trim" => format!("trimmed {input}"),
        "join" => format!("joined {input}"),
        "sorted" => format!("sorted {input}"),
        "filter" => format!("selected {input}"),
        noun @ ("min" | "max" | "keys" | "values" | "entries" | "tuple") => format!("{input} {noun}"),
        "list" | "from" => format!("{input} list"),
        _ => match node
            .dfs()
            .filter(|it| syntax::callee(it).is_none())
            .filter_map(|it| syntax::member(&it))
            .last()
        {
            Some((_, attribute)) if !is_like(attribute, METHODS) => format!("all {attribute}s"),
            _ => format!("{input} values"),
        },
    }
}
