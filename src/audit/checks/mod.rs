//! Conditions and fixes that a pattern cannot express. A rule names them under `checks`.

mod context;
mod flow;
mod hoisting;
mod javascript;
mod python;
mod python_loops;
mod python_strings;

pub use flow::{is_constant, is_like};

use super::site::Site;

/// `Some` when the check passes. It is written `name`, `name VAR` or `name VAR argument`, and `not`
/// before it turns it round.
pub fn run(check: &str, site: &mut Site<'_, '_>) -> Option<()> {
    if let Some(opposite) = check.strip_prefix("not ") {
        return run(opposite, site).is_none().then_some(());
    }
    let mut written = check.splitn(3, ' ');
    let (name, node) = (written.next()?, site.var(written.next().unwrap_or("MATCH"))?);
    let argument = written.next().unwrap_or_default();
    match name {
        "in-loop" => context::enclosing_loop(&node).map(drop),
        "in-function" => context::in_function(&node),
        "in-async" => context::in_async(&node),
        "inside" => context::inside(site, &node),
        "outlives-pass" => context::outlives_pass(site, &node),
        "varies-by-pass" => context::varies_by_pass(site, &node),
        "like" => flow::like(site, &node, argument),
        "function-like" => flow::function_like(&node, argument),
        "file-like" => flow::is_like(site.text, argument).then_some(()),
        "constant" => flow::is_constant(site.names, &node).then_some(()),
        "interpolated" => flow::interpolated(site, &node),
        "tainted" => flow::tainted(site, &node),
        "never-escapes" => flow::never_escapes(site, &node),
        "hoistable" => hoisting::is_hoistable(site, &node).then_some(()),
        "hoist" => hoisting::expression(site, &node, argument),
        "read-only-table" => hoisting::read_only_table(site),
        "hoist-table" => hoisting::table(site),
        "compile-regex" => hoisting::python_regex(site),
        "cache-regex" => hoisting::javascript_regex_cache(site),
        "hoist-import" => hoisting::python_import(site),
        "literal-members" => python::literal_members(&node),
        "with-file" => python::with_file(site),
        "chain-cause" => python::chain_cause(site),
        "fresh-default" => python::fresh_default(site),
        "passes" => python::passes(site, &node),
        "f-string" => python::f_string(site),
        "by-value" => python::by_value(site),
        "joins-words" => python_strings::joins_words(site),
        "part-words" => python_strings::part_words(site),
        "stray-backslash" => python_strings::stray_backslash(site),
        "keep-backslashes" => python_strings::keep_backslashes(site),
        "comprehension" => python_loops::comprehension(site),
        "unroll-any" => python_loops::unroll_any(site),
        "bind-before-loop" => python_loops::bind_before_loop(site),
        "indexed-loop" => javascript::indexed_loop(site),
        "stateless-regex" => javascript::stateless_regex(&node),
        "pass-cause" => javascript::pass_cause(site),
        "wrap-verb" => context::wrap_verb(site, &node),
        _ => unreachable!("no check is named `{name}`"),
    }
}
