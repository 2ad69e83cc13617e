//! Conditions and fixes that a pattern cannot express. A rule names them under `checks`.

mod context;
mod python;

use super::site::Site;

/// `Some` when the check passes. It is written `name` or `name VAR`, and `not` before it turns it round.
pub fn run(check: &str, site: &mut Site<'_, '_>) -> Option<()> {
    if let Some(opposite) = check.strip_prefix("not ") {
        return run(opposite, site).is_none().then_some(());
    }
    let (name, var) = check.split_once(' ').unwrap_or((check, "MATCH"));
    let node = site.var(var)?;
    match name {
        "in-loop" => context::enclosing_loop(&node).map(drop),
        "in-async" => context::in_async(&node),
        "constant" => context::is_constant(site.names, &node).then_some(()),
        "literal-members" => python::literal_members(&node),
        "inside" => context::inside(site, &node),
        "with-file" => python::with_file(site),
        "chain-cause" => python::chain_cause(site),
        "fresh-default" => python::fresh_default(site),
        _ => unreachable!("no check is named `{name}`"),
    }
}
