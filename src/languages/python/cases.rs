//! How tests write their cases.

use crate::languages::syntax::cases::{CaseWords, holder};
use crate::languages::syntax::{self, Node, NodeExt};

pub const WORDS: CaseWords = CaseWords {
    lists: &["list", "tuple"],
    wrappers: &["parenthesized_expression"],
    bindings: &[["assignment", "left"]],
    is_parameters,
    loop_over: |value| holder(value, "for_statement", "right"),
    assertions: &["assert_statement", "assert", "self.assert"],
    declarers: &[],
};

fn is_parameters(value: &Node<'_>) -> bool {
    let keyword = holder(value, "keyword_argument", "value");
    let argument = keyword.as_ref().unwrap_or(value);
    let Some(call) = argument.ancestors().nth(1) else { return false };
    let position = syntax::arguments(&call).iter().position(|it| it.range() == argument.range());
    matches!(
        (call.code_of("function").rsplit('.').next(), position, keyword.map(|it| it.code_of("name"))),
        (Some("parametrize"), Some(1), None)
            | (Some("parametrize" | "fixture"), _, Some("argvalues" | "params" | "ids"))
            | (Some("expand"), Some(0), None)
    )
}
