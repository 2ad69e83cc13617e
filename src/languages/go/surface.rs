//! The exported names of a Go file.

use crate::languages::syntax::surface::{PublicNames, SymbolShape};
use crate::languages::syntax::{self, Node, NodeExt};

pub fn read(surface: &mut PublicNames, block: &Node<'_>) {
    let exported = |name: &str| name.starts_with(char::is_uppercase);
    for node in block.parts() {
        match node.kind_name() {
            "function_declaration" | "method_declaration" => {
                let receiver = node.field("receiver").and_then(|list| list.parts().pop());
                let owner = receiver.and_then(|receiver| syntax::words(receiver.code_of("type")).next());
                let lists = [node.field("parameters"), node.field("result")];
                let types = lists.into_iter().flatten().flat_map(|list| match list.kind_name() {
                    "parameter_list" => list.parts().iter().flat_map(go_types).collect(),
                    _ => vec![list],
                });
                if exported(node.code_of("name")) && owner.is_none_or(exported) {
                    let name = owner.into_iter().chain([node.code_of("name")]).collect::<Vec<_>>().join("::");
                    let types: Vec<String> = types.map(|it| syntax::tokens(&it).concat()).collect();
                    surface.add("", &name, SymbolShape::Typed(types.join(",")));
                    if owner.is_none() {
                        surface.define(&name, &name);
                    }
                }
            }
            "type_declaration" | "const_declaration" | "var_declaration" | "var_spec_list" => {
                read(surface, &node)
            }
            "type_spec" | "type_alias" | "const_spec" | "var_spec" => {
                let names = node.field_children("name").map(|name| name.code()).filter(|name| exported(name));
                for name in names {
                    surface.add("", name, SymbolShape::Unknown);
                    surface.define(name, name);
                }
            }
            _ => {}
        }
    }
}

/// `a, b int` is two parameters.
fn go_types<'t>(parameter: &Node<'t>) -> Vec<Node<'t>> {
    let names = parameter.field_children("name").count().max(1);
    parameter.field("type").map(|written| vec![written; names]).unwrap_or_default()
}
