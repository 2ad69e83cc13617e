//! What an ES or a CommonJS module exports.

use std::collections::BTreeMap;

use crate::languages::syntax::surface::{Parameter, PublicNames, SymbolShape};
use crate::languages::syntax::{self, Node, NodeExt};

pub fn read<'t>(surface: &mut PublicNames, root: &Node<'t>) {
    let statements = root.parts();
    let mut declared: BTreeMap<&str, Node<'t>> = BTreeMap::new();
    for statement in &statements {
        declared.extend(declarations(&statement.field("declaration").unwrap_or_else(|| statement.clone())));
    }
    for statement in statements.iter().filter(|it| it.kind_name() == "export_statement") {
        let is_default = statement.children().any(|child| child.kind_name() == "default");
        for (name, _) in statement.field("declaration").iter().flat_map(declarations) {
            surface.define(name, if is_default { "default" } else { name });
        }
    }
    let mut export = |name: &str, value: &Node<'t>| {
        let value = declared.get(value.code()).unwrap_or(value);
        let members = value.field("body").filter(|body| body.kind_name() == "class_body");
        surface.add("", name, if members.is_some() { SymbolShape::Owner } else { javascript_call(value) });
        for method in
            members.iter().flat_map(NodeExt::parts).filter(|member| member.kind_name() == "method_definition")
        {
            if !method.code().starts_with("private ") {
                surface.add(name, method.code_of("name"), javascript_call(&method));
            }
        }
    };
    let mut is_open = false;
    for statement in &statements {
        if statement.kind_name() == "export_statement" {
            let is_default = statement.children().any(|child| child.kind_name() == "default");
            is_open |= statement.children().any(|child| child.kind_name() == "*");
            match statement.field("declaration").or_else(|| statement.field("value")) {
                Some(value) if is_default => export("default", &value),
                Some(declaration) => {
                    declarations(&declaration).iter().for_each(|(name, value)| export(name, value))
                }
                None => {
                    for specifier in statement
                        .parts()
                        .iter()
                        .filter(|part| part.kind_name() == "export_clause")
                        .flat_map(NodeExt::parts)
                    {
                        let shown = syntax::words(specifier.code()).last().unwrap_or_default();
                        specifier.field("name").inspect(|local| export(shown, local));
                    }
                }
            }
        }
        for assignment in statement.parts().iter().filter(|part| part.kind_name() == "assignment_expression")
        {
            let (left, Some(right)) = (assignment.code_of("left"), assignment.field("right")) else {
                continue;
            };
            match left.strip_prefix("module.").unwrap_or(left).strip_prefix("exports") {
                Some("") if right.kind_name() == "object" => {
                    for entry in right.parts() {
                        is_open |= entry.kind_name() == "spread_element";
                        let key = entry
                            .field("key")
                            .or_else(|| entry.field("name"))
                            .unwrap_or_else(|| entry.clone());
                        export(key.code().trim_matches(['"', '\'']), &entry.field("value").unwrap_or(entry));
                    }
                }
                Some("") => {
                    is_open |= right.kind_name() == "call_expression";
                    export("default", &right);
                }
                Some(member) if member.starts_with('.') => export(&member[1..], &right),
                _ => {}
            }
        }
    }
    surface.is_open = is_open;
}

/// Each name that a statement declares, with its value.
fn declarations<'t>(statement: &Node<'t>) -> Vec<(&'t str, Node<'t>)> {
    let named = |node: Node<'t>| Some((node.field("name")?.code(), node.field("value").unwrap_or(node)));
    match statement.kind_name() {
        "lexical_declaration" | "variable_declaration" => {
            statement.parts().into_iter().filter_map(named).collect()
        }
        _ => named(statement.clone()).into_iter().collect(),
    }
}

fn javascript_call(function: &Node<'_>) -> SymbolShape {
    let listed = function.field("parameters").map(|list| list.parts());
    let Some(nodes) = listed.or_else(|| Some(vec![function.field("parameter")?])) else {
        return SymbolShape::Unknown;
    };
    let parameter = |node: &Node<'_>| Parameter {
        name: String::new(),
        optional: matches!(node.kind_name(), "assignment_pattern" | "optional_parameter")
            || node.code().starts_with("...")
            || node.field("value").is_some(),
        by_name_only: false,
    };
    SymbolShape::Call {
        is_async: function.children().any(|child| child.kind_name() == "async"),
        parameters: nodes.iter().map(parameter).collect(),
    }
}
