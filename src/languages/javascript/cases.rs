//! How tests write their cases.

use crate::languages::syntax::cases::{CaseWords, declares_tests, holder};
use crate::languages::syntax::{Node, NodeExt};

pub const WORDS: CaseWords = CaseWords {
    lists: &["array"],
    wrappers: &["parenthesized_expression", "as_expression", "satisfies_expression"],
    bindings: &[["variable_declarator", "name"]],
    is_parameters: |value| {
        let call = value.parent().and_then(|list| holder(&list, "call_expression", "arguments"));
        call.is_some_and(|call| [".each", ".for"].iter().any(|end| call.code_of("function").ends_with(end)))
    },
    loop_over: |value| {
        let each =
            holder(value, "member_expression", "object").filter(|it| it.code_of("property") == "forEach");
        each.and_then(|each| each.parent()).or_else(|| holder(value, "for_in_statement", "right"))
    },
    assertions: &["assert", "expect(", "t.is", "t.equal", "t.deepEqual", "t.ok", "t.true", "t.throws"],
    declarers: &["test", "it", "describe", "suite", "context", "specify"],
};

/// Whether a call declares tests: by itself, by those that it is given, or as a helper in this file.
pub fn declares(call: &Node<'_>) -> bool {
    let name = call.code_of("function").split('(').next().unwrap_or_default().trim_end_matches(".each");
    let is_hook = ["before", "after", "setup", "teardown"].iter().any(|hook| name.starts_with(hook));
    let is_helper = |node: Node<'_>| {
        ["function_declaration", "variable_declarator"].contains(&node.kind_name())
            && node.code_of("name") == name
            && declares_tests(&node)
    };
    let has_helper = || call.ancestors().last().is_some_and(|file| file.dfs().any(is_helper));
    WORDS.declarers.contains(&name)
        || (!is_hook && !name.contains('.') && (declares_tests(call) || has_helper()))
}
