//! JavaScript fixes that reshape statements.

use super::{context, flow};
use crate::audit::site::Site;
use crate::audit::syntax::{self, Node, Syntax};

/// Whether sharing this regular expression between calls cannot show, though it may carry `lastIndex`.
pub fn stateless_regex(node: &Node<'_>) -> Option<()> {
    let flags = node.field("flags").or_else(|| syntax::arguments(node).into_iter().nth(1));
    let written = flags.as_ref().map_or("", |it| it.code());
    let known = flags.as_ref().is_none_or(|it| matches!(it.sort(), "regex_flags" | "string"));
    let resets = || {
        let call = node.parent().filter(|list| list.sort() == "arguments")?.parent()?;
        Some(matches!(syntax::member(&syntax::callee(&call)?)?.1, "replace" | "match" | "split" | "search"))
    };
    (known && !written.contains('y') && (!written.contains('g') || resets() == Some(true))).then_some(())
}

/// Rewrites `list.forEach(item => { ... })` as a counted loop.
pub fn indexed_loop(site: &mut Site<'_, '_>) -> Option<()> {
    let (list, visitor, statement) = (site.var("LIST")?, site.var("VISITOR")?, site.node.parent()?);
    let body = visitor.field("body").filter(|body| body.sort() == "statement_block")?;
    let parameters = visitor
        .field("parameters")
        .map_or_else(|| visitor.field("parameter").into_iter().collect(), |it| it.parts());
    let (item, first) = (parameters.first()?.code(), body.parts().into_iter().next()?);
    let bound = flow::is_like(visitor.code(), r"\b(return|this|arguments|var|await|async|yield)\b");
    let plain =
        parameters.len() == 1 && syntax::words(item).eq([item]) && syntax::mentions(list.code(), item) == 0;
    (statement.sort() == "expression_statement"
        && plain
        && !bound
        && context::starts_line(site.text, &first))
    .then_some(())?;
    (syntax::mentions(site.text, "const") + syntax::mentions(site.text, "let") > 0).then_some(())?;
    let depth = site.node.ancestors().filter(|it| it.code_of("function").ends_with(".forEach")).count();
    let index = context::unused_name(&site.node, ["i", "j", "k", "n", "at"].get(depth..)?)?;
    let (list, end) = (list.code(), if statement.code().ends_with(';') { ";" } else { "" });
    let indent = syntax::indentation(site.text, first.range().start);
    let keyword = if site.names.bindings(item, first.range().start).len() > 1 { "let" } else { "const" };
    site.replace(
        statement.range().start..body.range().start + 1,
        format!("for (let {index} = 0; {index} < {list}.length; {index}++) {{\n{indent}{keyword} {item} = {list}[{index}]{end}"),
    );
    site.replace(body.range().end..statement.range().end, "");
    Some(())
}

/// Sets `$ERROR` to the caught error, which the new one does not carry.
pub fn pass_cause(site: &mut Site<'_, '_>) -> Option<()> {
    let handler = site.node.local_ancestors().into_iter().find(|outer| outer.sort() == "catch_clause")?;
    let error = handler.field("parameter").filter(|it| it.sort() == "identifier")?.code();
    site.set("ERROR", error);
    (syntax::mentions(site.node.code(), "stack") == 0).then_some(())
}
