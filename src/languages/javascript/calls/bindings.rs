//! The names that a module declares, as getters through which the driver reaches their values.

use std::collections::{BTreeMap, BTreeSet};

use tree_sitter::Node;

use super::nodes::{children, descendants, end, field, is_function, statements, text};

/// The variable that holds a default export with no name of its own.
pub const DEFAULT: &str = "$default";

/// The `Bindings` of `hooks.cjs` for a module, or for the body of a function that wraps one.
pub fn describe(block: Node<'_>, source: &str) -> String {
    let (mut exports, mut locals) = (BTreeMap::new(), BTreeMap::new());
    let mut commonjs = None;
    for statement in statements(block) {
        if statement.kind() != "export_statement" {
            locals.extend(declared(statement, source).into_iter().map(|name| (name, name)));
        } else if has_token(statement, "=") {
            commonjs = Some("module.exports");
        } else {
            exports.extend(exported(statement, source));
        }
    }
    let is_module = children(block).iter().any(|it| it.kind() == "export_statement");
    if block.kind() == "program" && !is_module && source.contains("exports") {
        commonjs = Some("module.exports");
    }
    let getter = |value: &str| format!("function(){{return {value}}}");
    let table = |names: BTreeMap<&str, &str>| {
        names.into_iter().map(|(key, name)| format!("{key}:{}", getter(name))).collect::<Vec<_>>().join(",")
    };
    let commonjs = commonjs.map(|value| format!(",commonjs:{}", getter(value))).unwrap_or_default();
    let private = serde_json::json!(private_members(block, source));
    format!("{{exports:{{{}}},locals:{{{}}},private:{private}{commonjs}}}", table(exports), table(locals))
}

fn has_token(node: Node<'_>, token: &str) -> bool {
    node.children(&mut node.walk()).any(|child| child.kind() == token)
}

/// The values that a statement declares, other than modules that it requires.
fn declared<'s>(statement: Node<'_>, source: &'s str) -> Vec<&'s str> {
    let declarations = match statement.kind() {
        "lexical_declaration" | "variable_declaration" => children(statement),
        "enum_declaration" if !has_token(statement, "const") => vec![statement],
        "class_declaration" | "abstract_class_declaration" => vec![statement],
        _ if is_function(statement) => vec![statement],
        _ => Vec::new(),
    };
    let is_required =
        |it: &Node<'_>| field(*it, "value").is_some_and(|value| text(value, source).starts_with("require("));
    let names = declarations.into_iter().filter(|it| !is_required(it)).filter_map(|it| field(it, "name"));
    names.filter(|name| name.kind().ends_with("identifier")).map(|name| text(name, source)).collect()
}

/// Each name that a statement exports, with the variable that holds it.
fn exported<'s>(statement: Node<'_>, source: &'s str) -> Vec<(&'s str, &'s str)> {
    if let Some(declaration) = field(statement, "declaration") {
        let is_default = has_token(statement, "default");
        let names = declared(declaration, source).into_iter();
        return names.map(|name| (if is_default { "default" } else { name }, name)).collect();
    }
    if let Some(value) = field(statement, "value") {
        let name = if value.kind() == "identifier" { Some(value) } else { field(value, "name") };
        return vec![("default", name.map_or(DEFAULT, |name| text(name, source)))];
    }
    if field(statement, "source").is_some() || has_token(statement, "type") {
        return Vec::new();
    }
    let specifiers =
        children(statement).into_iter().filter(|it| it.kind() == "export_clause").flat_map(children);
    let pair = |specifier| {
        let name = field(specifier, "name")?;
        Some((text(field(specifier, "alias").unwrap_or(name), source), text(name, source)))
    };
    specifiers.filter(|it| !has_token(*it, "type")).filter_map(pair).collect()
}

fn nameless_default(root: Node<'_>) -> Option<Node<'_>> {
    let exports = statements(root).filter(|it| it.kind() == "export_statement");
    let mut values = exports.filter_map(|it| field(it, "value"));
    values.find(|value| value.kind() != "identifier" && field(*value, "name").is_none())
}

/// The keyword after which a nameless function or class takes a name.
fn keyword(value: Node<'_>) -> Option<Node<'_>> {
    let tokens: Vec<_> = value.children(&mut value.walk()).collect();
    let declares = matches!(value.kind(), "function_expression" | "generator_function" | "class");
    tokens.into_iter().rfind(|it| declares && matches!(it.kind(), "function" | "*" | "class"))
}

/// The insertions that give a nameless default export the name [`DEFAULT`]: before and after all others.
pub fn name_default(root: Node<'_>) -> Option<[(usize, String); 2]> {
    let value = nameless_default(root)?;
    Some(match keyword(value) {
        Some(keyword) => [(end(keyword), " ".into()), (end(keyword), format!("{DEFAULT} "))],
        None => [(value.start_byte(), format!(" {DEFAULT}=(")), (end(value), format!(");var {DEFAULT}"))],
    })
}

/// Whether a function runs once to build the module: an immediately invoked one, or a UMD factory.
pub fn is_wrapper(function: Node<'_>, source: &str) -> bool {
    let is_factory_call = |call: Node<'_>| {
        field(call, "function")
            .is_some_and(|it| text(it, source) == "define" || is_function(callee(it, source)))
    };
    let mut node = function;
    while let Some(parent) = node.parent() {
        match parent.kind() {
            "parenthesized_expression" | "member_expression" => node = parent,
            "call_expression" => return callee(node, source) == function,
            "arguments" => return parent.parent().is_some_and(is_factory_call),
            _ => break,
        }
    }
    false
}

/// What a call calls, seen through brackets, `.call` and `.apply`.
fn callee<'t>(mut node: Node<'t>, source: &str) -> Node<'t> {
    loop {
        let forwards = field(node, "property").is_some_and(|it| matches!(text(it, source), "call" | "apply"));
        match children(node).first() {
            Some(inner) if forwards || node.kind() == "parenthesized_expression" => node = *inner,
            _ => return node,
        }
    }
}

/// The name that a function is declared with or assigned to, if it has one.
pub fn label<'s>(function: Node<'_>, source: &'s str) -> &'s str {
    let assigned = || {
        let target =
            ["name", "key", "left", "property"].iter().find_map(|it| field(function.parent()?, it))?;
        Some(field(target, "property").unwrap_or(target))
    };
    let name = field(function, "name").or_else(assigned);
    name.filter(|name| name.kind().ends_with("identifier")).map_or("", |name| text(name, source))
}

/// Whether TypeScript's `private` or `protected`, or a tag in its comment, keeps users from a declaration.
pub fn is_marked_private(declaration: Node<'_>, source: &str) -> bool {
    let is_container = |node: &Node<'_>| {
        matches!(node.kind(), "program" | "statement_block" | "class_body" | "object" | "arguments")
    };
    let mut around =
        std::iter::successors(Some(declaration), Node::parent).take_while(|it| !is_container(it));
    around.any(|node| {
        let comment =
            node.prev_sibling().filter(|it| it.kind() == "comment").map_or("", |it| text(it, source));
        is_hidden(node, source)
            || ["@private", "@internal", "@api private"].iter().any(|tag| comment.contains(tag))
    })
}

/// The fields and getters that are marked private. What they hold is not behaviour.
fn private_members<'s>(block: Node<'_>, source: &'s str) -> BTreeSet<&'s str> {
    let members = descendants(block, |_| block.kind() == "program")
        .filter_map(|node| Some((node, member(node, source)?)));
    members.filter(|(node, _)| is_marked_private(*node, source)).map(|(_, name)| text(name, source)).collect()
}

/// The name of the member that a node declares, or assigns to.
fn member<'t>(node: Node<'t>, source: &str) -> Option<Node<'t>> {
    match node.kind() {
        "public_field_definition" => field(node, "name"),
        "method_definition" if has_token(node, "get") => field(node, "name"),
        "field_definition" => field(node, "property"),
        "required_parameter" | "optional_parameter" if is_hidden(node, source) => field(node, "pattern"),
        "assignment_expression" => {
            let target = field(node, "left")?;
            field(target, "property")
                .filter(|_| field(target, "object").is_some_and(|it| it.kind() == "this"))
        }
        _ => None,
    }
}

fn is_hidden(node: Node<'_>, source: &str) -> bool {
    children(node).iter().any(|it| it.kind() == "accessibility_modifier" && text(*it, source) != "public")
}
