//! JavaScript fixes that reshape statements.

use super::{context, flow};
use crate::audit::rule_match::RuleMatch;
use crate::languages::syntax::{self, Node, NodeExt};

/// Whether sharing this regular expression between calls cannot show, though it may carry `lastIndex`.
pub fn stateless_regex(node: &Node<'_>) -> Option<()> {
    let flags = node.field("flags").or_else(|| syntax::arguments(node).into_iter().nth(1));
    let written = flags.as_ref().map_or("", |it| it.code());
    let known = flags.as_ref().is_none_or(|it| matches!(it.kind_name(), "regex_flags" | "string"));
    let resets = || {
        let call = node.parent().filter(|list| list.kind_name() == "arguments")?.parent()?;
        Some(matches!(syntax::member(&syntax::callee(&call)?)?.1, "replace" | "match" | "split" | "search"))
    };
    (known && !written.contains('y') && (!written.contains('g') || resets() == Some(true))).then_some(())
}

/// Rewrites `list.forEach(item => { ... })` as a counted loop.
pub fn indexed_loop(found: &mut RuleMatch<'_, '_>) -> Option<()> {
    let (list, visitor, statement) = (found.var("LIST")?, found.var("VISITOR")?, found.node.parent()?);
    let body = visitor.field("body").filter(|body| body.kind_name() == "statement_block")?;
    let parameters = visitor
        .field("parameters")
        .map_or_else(|| visitor.field("parameter").into_iter().collect(), |it| it.parts());
    let (item, first) = (parameters.first()?.code(), body.parts().into_iter().next()?);
    let bound = flow::is_like(visitor.code(), r"\b(return|this|arguments|var|await|async|yield)\b");
    let plain =
        parameters.len() == 1 && syntax::words(item).eq([item]) && syntax::mentions(list.code(), item) == 0;
    (statement.kind_name() == "expression_statement"
        && plain
        && !bound
        && context::starts_line(found.text, &first))
    .then_some(())?;
    (syntax::mentions(found.text, "const") + syntax::mentions(found.text, "let") > 0).then_some(())?;
    let depth = found.node.ancestors().filter(|it| it.code_of("function").ends_with(".forEach")).count();
    let index = context::unused_name(&found.node, ["i", "j", "k", "n", "at"].get(depth..)?)?;
    let (list, end) = (list.code(), if statement.code().ends_with(';') { ";" } else { "" });
    let indent = syntax::indentation(found.text, first.range().start);
    let keyword = if found.names.bindings(item, first.range().start).len() > 1 { "let" } else { "const" };
    found.replace(
        statement.range().start..body.range().start + 1,
        format!("for (let {index} = 0; {index} < {list}.length; {index}++) {{\n{indent}{keyword} {item} = {list}[{index}]{end}"),
    );
    found.replace(body.range().end..statement.range().end, "");
    Some(())
}

/// Sets `$ERROR` to the caught error, which the new one does not carry.
pub fn pass_cause(found: &mut RuleMatch<'_, '_>) -> Option<()> {
    let handler =
        found.node.local_ancestors().into_iter().find(|outer| outer.kind_name() == "catch_clause")?;
    let error = handler.field("parameter").filter(|it| it.kind_name() == "identifier")?.code();
    found.set("ERROR", error);
    (syntax::mentions(found.node.code(), "stack") == 0).then_some(())
}
