//! What the code itself shows of a value's type, beyond what the audit infers.

use super::access;
use super::file::SlowFile;
use crate::audit::is_like;
use crate::languages::syntax::names::{Binding, Meaning};
use crate::languages::syntax::{self, Node, NodeExt};

const TEXT_METHODS: &str = "^(lower|upper|casefold|title|[lr]?strip|startswith|endswith|splitlines|isdigit|isalpha|\
    toLowerCase|toUpperCase|trim|startsWith|endsWith|charAt|charCodeAt|substring|substr|split|replace)$";
const ARRAY_METHODS: &str = "^(push|pop|shift|unshift|splice|map|filter|some|every|find|reduce|sort|join)$";
const DEPTH: u8 = 4;

impl<'t> SlowFile<'t> {
    fn is_receiver_of(&self, value: &Node<'t>, methods: &str) -> bool {
        let scope = self.owner(value).or_else(|| value.function()).unwrap_or(self.root.clone());
        let mut calls = self.occurrences(&scope, value).into_iter().filter_map(|it| access::call_on(&it));
        calls.any(|(_, method, _)| is_like(method, methods))
    }

    /// The collection that a loop's variable runs over.
    pub fn drawn_from(&self, variable: &Node<'t>) -> Option<Node<'t>> {
        let [Binding { name, .. }] = self.names.of_variable(variable) else { return None };
        let clause = name.ancestors().take(2).find(|it| it.kind_name().starts_with("for_"))?;
        let (target, source) = (clause.field("left")?, clause.field("right")?);
        match (&target.parts()[..], syntax::arguments(&source).first()) {
            ([], _) => Some(source),
            ([_, item], Some(counted))
                if item.range() == name.range() && self.calls(&source, "^enumerate$") =>
            {
                Some(counted.clone())
            }
            _ => None,
        }
    }

    /// Whether a value can only be text or an integer, whoever calls.
    pub fn is_scalar(&self, value: &Node<'t>) -> bool {
        self.scalar(value, DEPTH)
    }

    pub fn holds_scalars(&self, list: &Node<'t>) -> bool {
        self.scalars(list, DEPTH)
    }

    fn scalar(&self, value: &Node<'t>, depth: u8) -> bool {
        let Some(depth) = depth.checked_sub(1) else { return false };
        let (known, assigned) = (self.names.type_of(value), self.names.value(value));
        matches!(known.as_deref(), Some("str" | "bytes" | "int"))
            || access::method_call(&assigned)
                .is_some_and(|(_, method, _)| is_like(method, "^(lower|upper|casefold|[lr]?strip)$"))
            || (assigned.kind_name() == "tuple" && assigned.parts().iter().all(|it| self.scalar(it, depth)))
            || (access::is_variable(value) && self.is_receiver_of(value, TEXT_METHODS))
            || (access::is_variable(value)
                && self.drawn_from(value).is_some_and(|it| self.scalars(&it, depth)))
    }

    fn scalars(&self, list: &Node<'t>, depth: u8) -> bool {
        let value = self.names.value(list);
        if let ([Binding { meaning: Meaning::Parameter(Some(annotation)), .. }], true) =
            (self.names.of_variable(list), access::is_variable(list))
        {
            return is_like(annotation.code(), r"^(str|[\w.]+\[(str|int|bytes|Hashable)(, \.\.\.)?\])$");
        }
        let is_grown = access::is_variable(list) && self.is_receiver_of(list, "^(append|extend|insert)$");
        !is_grown
            && (self.names.type_of(list).as_deref() == Some("str")
                || self.calls(&value, r"^(range|re\.(findall|split))$")
                || access::method_call(&value)
                    .is_some_and(|(_, method, _)| is_like(method, "^(r?split|splitlines|findall)$"))
                || (value.kind_name() == "list_comprehension"
                    && value.field("body").is_some_and(|it| self.scalar(&it, depth))))
    }

    /// Whether a JavaScript value is an array. Strings have `indexOf`, `includes`, `slice` and `concat` too.
    pub fn is_array(&self, value: &Node<'t>) -> bool {
        self.array(value, DEPTH)
    }

    fn array(&self, value: &Node<'t>, depth: u8) -> bool {
        let Some(depth) = depth.checked_sub(1) else { return false };
        if let Some(known) = self.type_of(value) {
            return known == "list";
        } else if let Some(callee) = syntax::callee(value) {
            let function = self.names.of_variable(&callee).first().and_then(|it| it.name.parent());
            let mut results =
                function.iter().flat_map(Node::dfs).filter(|it| it.kind_name() == "return_statement");
            let makes_array = |(receiver, method, _)| match method {
                "slice" | "concat" => self.array(&receiver, depth),
                _ => matches!(method, "map" | "filter"),
            };
            return access::method_call(value).is_some_and(makes_array)
                || results.any(|it| it.parts().first().is_some_and(|result| self.array(result, depth)));
        } else if self.is_receiver_of(value, TEXT_METHODS) {
            return false;
        }
        let first = self.names.of_variable(value).first().filter(|_| access::is_variable(value));
        self.is_receiver_of(value, ARRAY_METHODS)
            || first.is_some_and(
                |it| matches!(&it.meaning, Meaning::Value(assigned) if self.array(assigned, depth)),
            )
            || self.is_given_an_array(value, depth).unwrap_or_default()
    }

    /// For a parameter: by a call in the file, or by a measured call that had no string to give.
    fn is_given_an_array(&self, parameter: &Node<'t>, depth: u8) -> Option<bool> {
        let first = self
            .names
            .of_variable(parameter)
            .first()
            .filter(|it| matches!(it.meaning, Meaning::Parameter(_)))?;
        let function = first.name.function()?;
        let parameters = function.field("parameters")?.parts();
        let place = parameters.iter().position(|it| it.range().start == first.name.range().start)?;
        let name = function.field("name").or_else(|| function.parent()?.field("name"));
        let calls =
            name.iter().flat_map(|name| self.occurrences(&self.root, name)).filter_map(|it| it.parent());
        let by_call = calls
            .filter_map(|call| syntax::arguments(&call).into_iter().nth(place))
            .any(|it| self.array(&it, depth));
        let is_callback = function.parent().is_some_and(|it| it.kind_name() == "arguments");
        let measured = self.recorded_type(parameter, "arguments").and_then(|it| it.split(';').nth(place));
        Some(by_call || (!is_callback && measured.is_some_and(|it| it.starts_with("list"))))
    }
}
