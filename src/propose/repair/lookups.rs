//! A list that is searched on every pass: the search becomes a look-up in a set or a map.

use super::access::{self, Mention};
use super::file::{CodeRewrite, SlowFile, holds, stem};
use super::repetition::Repetition;
use crate::audit::{context, is_like, usage};
use crate::domain::Replacement;
use crate::languages::syntax::{self, Node, NodeExt};

pub struct ListSearch<'t> {
    pub whole: Node<'t>,
    pub list: Node<'t>,
    pub item: Node<'t>,
    pub asks: Asked<'t>,
}

pub enum Asked<'t> {
    /// JavaScript's `indexOf` compares strictly, and so never finds `NaN`.
    Whether {
        negated: bool,
        is_strict: bool,
    },
    Position,
    Count,
    /// `list.method((parameter) => key === item)`
    ByKey {
        method: &'t str,
        parameter: Node<'t>,
        key: Node<'t>,
    },
}

pub fn list_search<'t>(file: &SlowFile<'t>, node: &Node<'t>) -> Option<ListSearch<'t>> {
    let whole = node.clone();
    if node.kind_name() == "comparison_operator" {
        let [item, list] = <[Node<'t>; 2]>::try_from(node.parts()).ok()?;
        let operator = file.text[item.range().end..list.range().start].trim();
        let asks = Asked::Whether { negated: operator != "in", is_strict: false };
        return operator.ends_with("in").then_some(ListSearch { whole, list, item, asks });
    }
    let (list, method, arguments) = access::method_call(node)?;
    let [item] =
        <[Node<'t>; 1]>::try_from(arguments).ok().filter(|[it]| !is_like(it.kind_name(), "splat|spread"))?;
    let asks = match (method, file.is_python()) {
        ("index", true) => Asked::Position,
        ("count", true) => Asked::Count,
        ("includes", false) => Asked::Whether { negated: false, is_strict: false },
        ("indexOf", false) => match position_test(node) {
            Some((whole, negated)) => {
                return Some(ListSearch {
                    whole,
                    list,
                    item,
                    asks: Asked::Whether { negated, is_strict: true },
                });
            }
            None => Asked::Position,
        },
        ("filter" | "find" | "some", false) => {
            let (parameter, key, item) = key_comparison(&item)?;
            return Some(ListSearch { whole, list, item, asks: Asked::ByKey { method, parameter, key } });
        }
        _ => return None,
    };
    Some(ListSearch { whole, list, item, asks })
}

/// The expression that asks of `indexOf` only whether it found something, and whether that is true if it did not.
pub fn position_test<'t>(call: &Node<'t>) -> Option<(Node<'t>, bool)> {
    let outer = call.parent()?;
    let negated = match (outer.code_of("operator"), outer.code_of("right")) {
        ("~", _) if access::is_condition(&outer) => false,
        (">=", "0") | (">" | "!==" | "!=", "-1") => false,
        ("<", "0") | ("===" | "==", "-1") => true,
        _ => return None,
    };
    Some((outer, negated))
}

/// The one expression that a callback returns.
pub fn returned<'t>(callback: &Node<'t>) -> Option<Node<'t>> {
    let body = callback.field("body").filter(|_| !callback.code().starts_with("async"))?;
    let value = match &body.parts()[..] {
        [only] if body.kind_name() == "statement_block" && only.kind_name() == "return_statement" => {
            only.parts().pop()?
        }
        _ => (body.kind_name() != "statement_block").then_some(body)?,
    };
    Some(access::unparenthesized(&value))
}

fn key_comparison<'t>(callback: &Node<'t>) -> Option<(Node<'t>, Node<'t>, Node<'t>)> {
    let parameters = usage::parameters(callback);
    let [parameter] = &parameters[..] else { return None };
    let parameter = parameter.field("pattern").unwrap_or(parameter.clone());
    let test = returned(callback).filter(|it| it.code_of("operator") == "===")?;
    let (left, right) = (test.field("left")?, test.field("right")?);
    let is_key =
        |it: &Node<'t>| it.dfs().filter(access::is_variable).map(|name| name.code()).eq([parameter.code()]);
    let (key, item) = if is_key(&left) { (left, right) } else { (right, left) };
    let is_apart =
        syntax::mentions(item.code(), parameter.code()) + syntax::mentions(item.code(), "this") == 0;
    (is_key(&key) && is_apart && access::is_plain(&key) && access::is_plain(&item))
        .then_some((parameter, key, item))
}

/// A list, how the code treats it while it is searched, and the statements that append to it meanwhile.
pub struct SearchedList<'t> {
    pub search: ListSearch<'t>,
    pub repetition: Repetition<'t>,
    /// Each with the item that it adds.
    pub appends: Vec<(Node<'t>, Node<'t>)>,
    /// The `[]` that it still is at the anchor.
    pub empty: Option<Node<'t>>,
}

impl<'t> SearchedList<'t> {
    pub fn at(file: &SlowFile<'t>, node: &Node<'t>) -> Option<Self> {
        let search = list_search(file, node)?;
        let list = &search.list;
        let is_list = if file.is_python() { file.is(list, &["list", "tuple"]) } else { file.is_array(list) };
        let counts_letters = file.is(list, &["str"])
            && file.drawn_from(&search.item).is_some_and(|it| it.code() == list.code());
        ((is_list || (counts_letters && file.is_python())) && file.has_sets()).then_some(())?;
        let (repetition, appends) = file.repetitions(node).into_iter().find_map(|repetition| {
            let appends = if file.is_stable(list, &repetition) {
                Vec::new()
            } else {
                appends(file, list, &repetition)?
            };
            Some((repetition, appends))
        })?;
        let value = file.names.value(list);
        let is_written_out =
            matches!(value.kind_name(), "list" | "tuple" | "array") && !is_like(value.code(), r"\*|\.\.\.");
        (!is_written_out
            || !appends.is_empty()
            || file.occurrences(&file.root, list).iter().any(|it| file.mention(it) == Mention::Changed))
        .then_some(())?;
        let earlier = file.owner(list).map(|owner| file.occurrences(&owner, list)).unwrap_or_default();
        let is_untouched = earlier.get(1).is_some_and(|it| holds(&repetition.scope, it));
        let is_beside = context::statement(&value)?.parent()?.range() == repetition.anchor.parent()?.range();
        let empty = (value.code() == "[]" && is_untouched && is_beside).then_some(value);
        Some(Self { search, repetition, appends, empty })
    }

    /// A name for what is looked into instead, such as `names set`.
    pub fn name(&self, file: &SlowFile<'t>, noun: &str) -> Option<String> {
        let (list, at) = (&self.search.list, self.repetition.anchor.range().start);
        let named = format!("{} {noun}", stem(list));
        let choices = [named.as_str(), "seen"];
        let choices = if noun == "set" && !self.appends.is_empty() {
            [choices[1], choices[0]]
        } else {
            [choices[0]; 2]
        };
        file.new_name(list, &choices, &format!("{noun} of {} at {at}", list.code()))
    }

    pub fn rewrite(&self, kind: &str, caveat: &str, edits: Vec<Replacement>) -> CodeRewrite {
        let list = self.search.list.code();
        let kept = if self.appends.is_empty() { "built once" } else { "kept up to date" };
        CodeRewrite {
            family: "indexed-lookup",
            title: format!("look up items of `{list}` in a {kind}"),
            why: format!(
                "`{list}` was searched from its start on every pass. A {kind} that is {kept} answers instead.{caveat}"
            ),
            edits,
        }
    }
}

/// `None` unless the function owns the list, and appending is all that changes it.
fn appends<'t>(
    file: &SlowFile<'t>,
    list: &Node<'t>,
    repetition: &Repetition<'t>,
) -> Option<Vec<(Node<'t>, Node<'t>)>> {
    let scope = &repetition.scope;
    (file.is_owned(list, scope) && file.is_bound_before(list, repetition)).then_some(())?;
    let changes = file.occurrences(scope, list).into_iter().filter(|it| !file.mention(it).only_reads());
    let appended = |used: Node<'t>| {
        let (call, "append" | "push", arguments) = access::call_on(&used)? else { return None };
        let [item] = <[Node<'t>; 1]>::try_from(arguments).ok()?;
        let statement = call.parent().filter(|it| it.kind_name() == "expression_statement")?;
        let is_late = statement.range().start >= repetition.anchor.range().start
            || used.function().is_some_and(|it| holds(scope, &it));
        (is_late && access::is_plain(&item) && file.occurrences(&item, list).is_empty())
            .then_some((statement, item))
    };
    let found: Vec<_> =
        changes.filter(|it| file.mention(it) != Mention::Bound).map(appended).collect::<Option<_>>()?;
    (!found.is_empty()).then_some(found)
}
