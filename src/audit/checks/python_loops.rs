//! Rewrites of Python's loops.

use super::context;
use crate::audit::rule_match::RuleMatch;
use crate::languages::syntax::names::Meaning;
use crate::languages::syntax::{self, Node, NodeExt};

const MAX_LINE: usize = 100;

/// Whether the function uses the words of `variables` only within `node`.
fn are_confined(variables: &str, node: &Node<'_>) -> bool {
    let around = node.function().map_or("", |function| function.code());
    syntax::words(variables).all(|word| syntax::mentions(around, word) == syntax::mentions(node.code(), word))
}

/// Rewrites `items = []` and the loop after it, which only appends to it.
pub fn comprehension(found: &mut RuleMatch<'_, '_>) -> Option<()> {
    let (each, start) = (found.node.clone(), found.node.prev()?);
    let name = start.code().strip_suffix(" = []").filter(|name| syntax::words(name).eq([*name]))?;
    let [mut step] = <[Node<'_>; 1]>::try_from(each.field("body")?.parts()).ok()?;
    let mut filter = String::new();
    if step.kind_name() == "if_statement" && step.field("alternative").is_none() {
        filter = format!(" if {}", bare(&step.field("condition")?)?);
        [step] = <[Node<'_>; 1]>::try_from(step.field("consequence")?.parts()).ok()?;
    }
    let call = step.child(0).filter(|call| call.code_of("function") == format!("{name}.append"))?;
    let [item] = <[Node<'_>; 1]>::try_from(syntax::arguments(&call)).ok()?;
    // A loop that reads its own list, or whose partial result a handler may see, must stay a loop.
    let reads_itself = syntax::mentions(each.code(), name) > 1;
    let guarded =
        each.local_ancestors().iter().any(|it| matches!(it.kind_name(), "try_statement" | "with_statement"));
    let shared = found
        .names
        .bindings(name, start.range().start)
        .iter()
        .any(|it| matches!(it.meaning, Meaning::Unknown));
    let captured = each
        .function()?
        .dfs()
        .skip(1)
        .any(|it| syntax::is_function(it.kind_name()) && syntax::mentions(it.code(), name) > 0);
    let scoped = ["yield", "await", "async", "super", "locals", "lambda"]
        .iter()
        .any(|it| syntax::mentions(each.code(), it) > 0);
    let odd = each.field("alternative").is_some()
        || each.code().contains(":=")
        || item.kind_name().contains("splat");
    let targets = each.code_of("left");
    let refused =
        reads_itself || guarded || shared || captured || scoped || odd || targets.contains(['.', '[']);
    (!refused && item.kind_name() != "generator_expression" && are_confined(targets, &each)).then_some(())?;
    let line =
        format!("{name} = [{} for {targets} in {}{filter}]", item.code(), bare(&each.field("right")?)?);
    let width = syntax::indentation(found.text, start.range().start).len() + line.len();
    (width <= MAX_LINE && !line.contains('\n')).then_some(())?;
    found.replace(start.range().start..each.range().end, line);
    Some(())
}

/// An expression that can stand in a comprehension's clause without brackets.
fn bare<'t>(node: &Node<'t>) -> Option<&'t str> {
    (!matches!(node.kind_name(), "conditional_expression" | "expression_list")).then(|| node.code())
}

/// `any(...)` or `all(...)` of a simple generator as the lines of a loop that runs `then` at the first hit.
fn as_loop<'t>(
    found: &RuleMatch<'_, 't>,
    call: &Node<'t>,
    builtin: &str,
    then: &str,
    indent: &str,
) -> Option<String> {
    (found.names.qualified(&call.field("function")?)? == builtin).then_some(())?;
    let generator = call.field("arguments").filter(|it| it.kind_name() == "generator_expression")?;
    let [test, clause] = <[Node<'_>; 2]>::try_from(generator.parts()).ok()?;
    let (targets, step) = (clause.code_of("left"), context::indent_step(found.text));
    // The generator's variable becomes the function's.
    let free = syntax::words(targets).all(|word| {
        found.names.bindings(word, call.range().start).is_empty() && syntax::mentions(then, word) == 0
    });
    (free && !call.code().contains('\n') && !clause.code().starts_with("async")).then_some(())?;
    let test = match (builtin, test.kind_name()) {
        ("any", _) => test.code().to_owned(),
        (_, "boolean_operator" | "conditional_expression") => format!("not ({})", test.code()),
        _ => format!("not {}", test.code()),
    };
    let source = clause.code_of("right");
    Some(format!("for {targets} in {source}:\n{indent}{step}if {test}:\n{indent}{step}{step}{then}"))
}

/// Rewrites `return any(...)`, or an `if` chain whose every branch returns, with plain loops.
pub fn unroll_any<'t>(found: &mut RuleMatch<'_, 't>) -> Option<()> {
    let statement = found.node.clone();
    context::starts_line(found.text, &statement).then_some(())?;
    let (indent, step) =
        (syntax::indentation(found.text, statement.range().start), context::indent_step(found.text));
    if statement.kind_name() == "return_statement" {
        let call = statement.parts().pop()?;
        let (builtin, hit, miss) =
            if call.code().starts_with("any") { ("any", "True", "False") } else { ("all", "False", "True") };
        let lines = as_loop(found, &call, builtin, &format!("return {hit}"), indent)?;
        found.replace(statement.range(), format!("{lines}\n{indent}return {miss}"));
        return Some(());
    }
    let (mut blocks, mut unrolled) = (Vec::new(), false);
    for branch in std::iter::once(statement.clone()).chain(statement.field_children("alternative")) {
        let [exit] =
            <[Node<'_>; 1]>::try_from(branch.field("consequence").or_else(|| branch.field("body"))?.parts())
                .ok()?;
        (matches!(exit.kind_name(), "return_statement" | "raise_statement") && !exit.code().contains('\n'))
            .then_some(())?;
        let Some(condition) = branch.field("condition") else {
            blocks.push(exit.code().to_owned());
            continue;
        };
        let guarded = || {
            let last = condition.field("right").filter(|_| condition.code_of("operator") == "and")?;
            let lines = as_loop(found, &last, "any", exit.code(), &format!("{indent}{step}"))?;
            Some(format!("if {}:\n{indent}{step}{lines}", condition.code_of("left")))
        };
        let lines = as_loop(found, &condition, "any", exit.code(), indent).or_else(guarded);
        unrolled |= lines.is_some();
        blocks.push(
            lines.unwrap_or_else(|| format!("if {}:\n{indent}{step}{}", condition.code(), exit.code())),
        );
    }
    unrolled.then(|| found.replace(statement.range(), blocks.join(&format!("\n{indent}"))))
}

/// Looks up a function of an imported module once, before the loop that calls it.
pub fn bind_before_loop(found: &mut RuleMatch<'_, '_>) -> Option<()> {
    let (callee, pass) = (found.var("CALLEE")?, context::enclosing_loop(&found.node)?);
    let root = callee.dfs().find(Node::is_leaf)?;
    let imported = matches!(found.names.of_variable(&root), [it] if matches!(it.meaning, Meaning::Import(_)));
    (imported && syntax::is_loop(pass.kind_name()) && context::starts_line(found.text, &pass))
        .then_some(())?;
    let name =
        callee.code().rsplit('.').take(2).collect::<Vec<_>>().into_iter().rev().collect::<Vec<_>>().join("_");
    context::unused_name(&found.node, &[&name])?;
    let indent = syntax::indentation(found.text, pass.range().start);
    found.insert(pass.range().start, format!("{name} = {}\n{indent}", callee.code()));
    found.replace(callee.range(), name);
    Some(())
}
