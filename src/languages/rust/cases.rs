//! How tests write their cases.

use crate::languages::syntax::cases::{CaseWords, holder};

pub const WORDS: CaseWords = CaseWords {
    lists: &["array_expression"],
    wrappers: &["reference_expression"],
    bindings: &[["let_declaration", "pattern"]],
    loop_over: |value| holder(value, "for_expression", "value"),
    assertions: &["assert"],
    ..CaseWords::NONE
};
