//! Code that runs many times, and the values that stay the same while it does.

use super::access::{self, CALLBACK_METHODS, CHANGING_METHODS, Mention};
use super::file::{SlowFile, holds};
use crate::audit::usage::is_field;
use crate::audit::{context, is_like};
use crate::languages::syntax::names::Meaning;
use crate::languages::syntax::{self, Node, NodeExt};

const CHANGING_FUNCTIONS: &str =
    r"^(setattr|delattr|(heapq|bisect|Reflect)\.\w+|random\.shuffle|Object\.(assign|define\w+))$";

/// A loop, a comprehension, a call that takes a callback, or the function around a local one.
#[derive(Clone)]
pub struct Repetition<'t> {
    pub node: Node<'t>,
    /// What is worked out once goes before this.
    pub anchor: Node<'t>,
    /// All the code that can run between the anchor's start and the last pass.
    pub scope: Node<'t>,
}

fn around<'t>(node: &Node<'t>) -> Option<Repetition<'t>> {
    let body = node.function()?.field("body")?;
    let statement = context::statement(node).filter(|it| holds(&body, it));
    let anchor = statement.or((body.parent()?.kind_name() == "arrow_function").then_some(body))?;
    Some(Repetition { node: node.clone(), anchor: anchor.clone(), scope: anchor })
}

impl<'t> SlowFile<'t> {
    /// What repeats a node, from the outside in.
    pub fn repetitions(&self, node: &Node<'t>) -> Vec<Repetition<'t>> {
        let (mut found, mut inner) = (Vec::new(), node.clone());
        loop {
            let next = match context::enclosing_loop(&inner).filter(|it| it.range() != inner.range()) {
                Some(outer) => around(&outer),
                None => inner.function().and_then(|it| self.taker(&it).or_else(|| self.callers(&it))),
            };
            let Some(next) = next else { return found };
            inner = next.node.clone();
            found.insert(0, next);
        }
    }

    /// The call that runs a callback for each item, before it returns.
    fn taker(&self, callback: &Node<'t>) -> Option<Repetition<'t>> {
        let call = callback.ancestors().take(3).find(|it| syntax::callee(it).is_some())?;
        let method = access::method_call(&call).map_or("", |(_, method, _)| method);
        let is_eager =
            method == "sort" || is_like(method, CALLBACK_METHODS) || self.calls(&call, "^(sorted|min|max)$");
        let is_argument = syntax::arguments(&call).iter().any(|it| it.range().end == callback.range().end);
        (is_eager && is_argument).then(|| around(&call))?
    }

    /// For a local function that is only ever called, by itself or by the function that defines it.
    fn callers(&self, local: &Node<'t>) -> Option<Repetition<'t>> {
        let definition = context::statement(local)?;
        let name = local.field("name").or_else(|| local.parent()?.field("name"))?;
        let owner = local.function()?;
        let body = owner
            .field("body")
            .filter(|body| definition.parent().is_some_and(|it| it.range() == body.range()))?;
        let mut uses = self.occurrences(&body, &name);
        uses.retain(|it| it.range() != name.range());
        let is_called = |it: &Node<'t>| it.parent().is_some_and(|call| is_field(&call, "function", it));
        let is_direct = |it: &Node<'t>| {
            let mut between = it.ancestors().take_while(|outer| outer.range() != owner.range());
            holds(local, it)
                || between
                    .all(|outer| !syntax::is_function(outer.kind_name()) || self.taker(&outer).is_some())
        };
        (local.kind_name() != "method_definition" && uses.iter().all(|it| is_called(it) && is_direct(it)))
            .then_some(())?;
        let first = uses.iter().find(|it| !holds(local, it))?;
        let anchor = body.parts().into_iter().find(|it| holds(it, first))?;
        Some(Repetition { node: body.clone(), anchor, scope: body })
    }

    /// Whether other code can run in the middle of it.
    pub fn pauses(&self, scope: &Node<'t>) -> bool {
        let lazy = r"^(map|filter|zip|enumerate|iter|itertools\..*)$";
        scope.dfs().any(|it| match it.kind_name() {
            "generator_expression" => {
                let taker = it.ancestors().take(2).find(|outer| outer.kind_name() == "call");
                taker.is_none_or(|call| self.calls(&call, lazy))
            }
            kind => matches!(kind, "yield" | "await" | "async"),
        })
    }

    /// Whether a variable has its value whenever the anchor is reached, and keeps it.
    pub fn is_bound_before(&self, variable: &Node<'t>, repetition: &Repetition<'t>) -> bool {
        let (bindings, anchor) = (self.names.of_variable(variable), &repetition.anchor);
        let is_outside = |name: &Node<'t>| {
            let is_result =
                access::assignment(anchor).is_some_and(|(target, _)| target.range() == name.range());
            let is_early = name.range().end <= anchor.range().start
                && name.function().is_some_and(|it| holds(&it, anchor));
            is_early || !holds(&repetition.scope, name) || (is_result && self.is_python())
        };
        let is_certain = |name: &Node<'t>| {
            let block = name
                .ancestors()
                .find(|it| is_like(it.kind_name(), "block$|module|program|^for_|function|lambda|method"));
            name.range().end <= anchor.range().start && block.is_some_and(|it| holds(&it, anchor))
        };
        let may_be_none = |name: &Node<'t>| {
            let is_optional = |it: Node<'t>| is_like(it.code(), r"\b(None|Optional|null|undefined)\b|^\w+\?");
            let declaration =
                name.parent().filter(|it| is_like(it.kind_name(), "parameter$|^assignment_pattern$"));
            bindings.len() == 1 && declaration.is_some_and(is_optional)
        };
        bindings.iter().all(|it| is_outside(&it.name) && !may_be_none(&it.name))
            && (bindings.iter().all(|it| it.is_global) || bindings.iter().any(|it| is_certain(&it.name)))
    }

    /// Whether a variable or an attribute, and what it contains, is the same on every pass.
    pub fn is_stable(&self, value: &Node<'t>, repetition: &Repetition<'t>) -> bool {
        let (Some(root), scope) = (access::root_of(value), &repetition.scope) else { return false };
        let mut uses = self.occurrences(scope, value);
        uses.retain(|it| self.mention(it) != Mention::Bound || !access::is_variable(it));
        // A test may be what keeps a missing value from being used.
        if !self.is_bound_before(&root, repetition)
            || uses.iter().any(|it| self.mention(it) == Mention::Tested)
        {
            return false;
        }
        let is_local = self.owner(value).is_some_and(|owner| {
            let is_here = |it: &Node<'t>| it.function().is_some_and(|function| holds(&function, scope));
            self.occurrences(&owner, value).iter().all(|it| is_here(it) || self.mention(it).only_reads())
        });
        if is_local && self.is(value, &["str", "bytes", "int"]) {
            return true;
        }
        let is_constant = || {
            let uses = self.occurrences(&self.root, value);
            uses.iter().all(|it| it.function().is_none() || self.mention(it).only_reads())
        };
        uses.iter().all(|it| self.mention(it).only_reads())
            && (is_local || !access::is_variable(value) || is_constant())
            && (self.is_owned(value, scope) || self.is_left_alone(value, scope))
    }

    /// Whether nothing in `scope` can change a value that other names may hold too.
    pub fn is_left_alone(&self, value: &Node<'t>, scope: &Node<'t>) -> bool {
        let is_apart = |other: &Node<'t>| {
            let differs = self.type_of(other).zip(self.type_of(value)).is_some_and(|(one, two)| one != two);
            differs || self.is_owned(other, scope) || self.is(other, &["str", "bytes", "int"])
        };
        let is_parameter = |name: &Node<'t>| {
            access::is_variable(name)
                && self.names.of_variable(name).iter().any(|it| matches!(it.meaning, Meaning::Parameter(_)))
        };
        let is_holder =
            |it: &Node<'t>| value.code().strip_prefix(it.code()).is_some_and(|rest| rest.starts_with('.'));
        let may_change = |it: Node<'t>| {
            if self.calls(&it, CHANGING_FUNCTIONS) {
                return !syntax::arguments(&it)
                    .first()
                    .is_some_and(|first| is_apart(first) || self.is_fresh(first));
            } else if let Some((receiver, method, _)) = access::method_call(&it) {
                return is_holder(&receiver) || (is_like(method, CHANGING_METHODS) && !is_apart(&receiver));
            } else if let Some(callee) = syntax::callee(&it) {
                return is_parameter(&callee);
            } else if is_holder(&it) && (access::is_variable(&it) || syntax::member(&it).is_some()) {
                return it.parent().and_then(|outer| syntax::member(&outer)).is_none();
            }
            match syntax::member(&it) {
                _ if !access::is_target(&it) => false,
                Some((object, name)) => {
                    syntax::mentions(value.code(), name) > 0 || (name == "length" && !is_apart(&object))
                }
                None if access::is_subscript(&it) => it.child(0).is_some_and(|object| !is_apart(&object)),
                None => {
                    it.parent().is_some_and(|outer| outer.kind_name() == "augmented_assignment")
                        && is_parameter(&it)
                        && !is_apart(&it)
                }
            }
        };
        !self.pauses(scope) && !scope.dfs().any(may_change)
    }

    /// Whether an error in `scope` can be caught by code that then sees the function's variables.
    pub fn is_guarded(&self, scope: &Node<'t>) -> bool {
        scope.local_ancestors().iter().any(|it| matches!(it.kind_name(), "try_statement" | "with_statement"))
    }

    /// The outermost loop statement that repeats a node, and for which `fits` holds.
    pub fn loop_around(&self, node: &Node<'t>, fits: impl Fn(&Node<'t>) -> bool) -> Option<Node<'t>> {
        let is_statement =
            |it: &Node<'t>| context::statement(it).is_some_and(|statement| statement.range() == it.range());
        let loops = node.local_ancestors().into_iter().filter(|it| syntax::is_loop(it.kind_name()));
        loops.rev().filter(is_statement).find(fits)
    }
}
