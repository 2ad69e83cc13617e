//! Conditions and fixes that a pattern cannot express. A rule names them under `checks`.

mod context;
mod flow;
mod hoisting;
mod javascript;
mod python;
mod python_loops;
mod python_strings;

pub use flow::{is_constant, is_like};

use super::rule_match::RuleMatch;

/// `Some` when the check passes. It is written `name`, `name VAR` or `name VAR argument`, and `not`
/// before it turns it round.
pub fn run(check: &str, found: &mut RuleMatch<'_, '_>) -> Option<()> {
    if let Some(opposite) = check.strip_prefix("not ") {
        return run(opposite, found).is_none().then_some(());
    }
    let mut written = check.splitn(3, ' ');
    let (name, node) = (written.next()?, found.var(written.next().unwrap_or("MATCH"))?);
    let argument = written.next().unwrap_or_default();
    match name {
        "in-loop" => context::enclosing_loop(&node).map(drop),
        "in-function" => context::in_function(&node),
        "in-async" => context::in_async(&node),
        "inside" => context::inside(found, &node),
        "outlives-pass" => context::outlives_pass(found, &node),
        "varies-by-pass" => context::varies_by_pass(found, &node),
        "like" => flow::like(found, &node, argument),
        "function-like" => flow::function_like(&node, argument),
        "file-like" => flow::is_like(found.text, argument).then_some(()),
        "constant" => flow::is_constant(found.names, &node).then_some(()),
        "interpolated" => flow::interpolated(found, &node),
        "tainted" => flow::tainted(found, &node),
        "never-escapes" => flow::never_escapes(found, &node),
        "hoistable" => hoisting::is_hoistable(found, &node).then_some(()),
        "hoist" => hoisting::expression(found, &node, argument),
        "read-only-table" => hoisting::read_only_table(found),
        "hoist-table" => hoisting::table(found),
        "compile-regex" => hoisting::python_regex(found),
        "cache-regex" => hoisting::javascript_regex_cache(found),
        "hoist-import" => hoisting::python_import(found),
        "literal-members" => python::literal_members(&node),
        "with-file" => python::with_file(found),
        "chain-cause" => python::chain_cause(found),
        "fresh-default" => python::fresh_default(found),
        "passes" => python::passes(found, &node),
        "f-string" => python::f_string(found),
        "by-value" => python::by_value(found),
        "joins-words" => python_strings::joins_words(found),
        "part-words" => python_strings::part_words(found),
        "stray-backslash" => python_strings::stray_backslash(found),
        "keep-backslashes" => python_strings::keep_backslashes(found),
        "comprehension" => python_loops::comprehension(found),
        "unroll-any" => python_loops::unroll_any(found),
        "bind-before-loop" => python_loops::bind_before_loop(found),
        "indexed-loop" => javascript::indexed_loop(found),
        "stateless-regex" => javascript::stateless_regex(&node),
        "pass-cause" => javascript::pass_cause(found),
        "wrap-verb" => context::wrap_verb(found, &node),
        _ => unreachable!("no check is named `{name}`"),
    }
}
