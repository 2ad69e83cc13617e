//! How tests write their cases.

use crate::languages::syntax::cases::{CaseWords, holder};

pub const WORDS: CaseWords = CaseWords {
    lists: &["composite_literal"],
    wrappers: &["expression_list"],
    bindings: &[["short_var_declaration", "left"], ["var_spec", "name"]],
    loop_over: |value| holder(value, "range_clause", "right")?.parent(),
    assertions: &["t.Run", "t.Error", "t.Fatal", "assert.", "require."],
    ..CaseWords::NONE
};
