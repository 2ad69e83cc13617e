//! The public names of a Python module.

use std::collections::BTreeSet;

use crate::languages::syntax::surface::{Parameter, PublicNames, SymbolShape};
use crate::languages::syntax::{self, Node, NodeExt};

pub fn read(surface: &mut PublicNames, block: &Node<'_>, owner: &str, is_package: bool) {
    let mut listed = None;
    for node in block.parts() {
        let node = node.field("definition").unwrap_or(node);
        if node.kind_name().ends_with("_definition") && owner.is_empty() {
            surface.define(node.code_of("name"), node.code_of("name"));
        }
        match node.kind_name() {
            "function_definition" => {
                surface.is_open |= owner.is_empty() && node.code_of("name") == "__getattr__";
                surface.add(owner, node.code_of("name"), python_call(&node));
            }
            "class_definition" if owner.is_empty() => {
                surface.add(owner, node.code_of("name"), SymbolShape::Owner);
                node.field("body").inspect(|body| read(surface, body, node.code_of("name"), false));
            }
            "expression_statement" => {
                for assignment in node.parts().iter().filter(|part| part.kind_name() == "assignment") {
                    let left = assignment.code_of("left");
                    if left == "__all__" {
                        listed = Some(BTreeSet::from_iter(syntax::words(assignment.code_of("right"))));
                    } else if !left.contains(['.', '[']) {
                        syntax::words(left).for_each(|name| surface.add(owner, name, SymbolShape::Unknown));
                    }
                }
            }
            "import_statement" | "import_from_statement" => {
                surface.is_open |= node.parts().iter().any(|part| part.kind_name() == "wildcard_import");
                let passes_on = is_package && node.code_of("module_name").starts_with('.');
                for name in node.field_children("name").filter_map(|name| syntax::words(name.code()).last()) {
                    surface
                        .hidden
                        .extend((!passes_on && !surface.names.contains_key(name)).then(|| name.to_owned()));
                    surface.add(owner, name, SymbolShape::Unknown);
                }
            }
            "if_statement" if node.code_of("condition").contains("__name__") => {}
            "if_statement" | "try_statement" | "block" | "else_clause" | "elif_clause" | "except_clause" => {
                read(surface, &node, owner, is_package);
            }
            _ => {}
        }
    }
    if let Some(listed) = listed {
        surface.hidden =
            surface.names.keys().filter(|name| !listed.contains(name.as_str())).cloned().collect();
    }
}

fn python_call(function: &Node<'_>) -> SymbolShape {
    let (mut parameters, mut by_name_only) = (Vec::new(), false);
    for node in function.field("parameters").map(|list| list.parts()).unwrap_or_default() {
        let stars = &node.code()[..node.code().len() - node.code().trim_start_matches('*').len()];
        if let Some(word) = syntax::words(node.code()).next() {
            let name = if stars.is_empty() { word } else { stars }.to_owned();
            let optional = !stars.is_empty() || node.kind_name().ends_with("default_parameter");
            parameters.push(Parameter { name, optional, by_name_only: by_name_only || !stars.is_empty() });
        }
        by_name_only |= !stars.is_empty();
    }
    SymbolShape::Call { is_async: function.code().starts_with("async"), parameters }
}
