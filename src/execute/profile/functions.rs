//! A file's functions and their lines, which a profile is told in.

use tree_sitter::Node;

use crate::languages::Language;
use crate::languages::syntax::{first_line, is_function, last_line, parse};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Function {
    pub name: String,
    pub first_line: u32,
    pub last_line: Option<u32>,
}

impl Function {
    pub fn holds(&self, line: u32) -> bool {
        self.first_line <= line && self.last_line.is_some_and(|last| line <= last)
    }
}

/// The file's top level and its named functions. A nameless function is part of the one around it.
pub fn functions(language: Language, source: &str) -> Option<Vec<Function>> {
    let tree = parse(language, source)?;
    let root = tree.root().get_inner_node();
    let span = |name: String, node: Node<'_>| Function {
        name,
        first_line: first_line(node),
        last_line: Some(last_line(node)),
    };
    let mut found = vec![Function { first_line: 1, ..span("(top level)".into(), root) }];
    let mut pending = vec![(root, None)];
    while let Some((node, owner)) = pending.pop() {
        let field = |node: Node<'_>, names: &[&str]| {
            names.iter().find_map(|name| source.get(node.child_by_field_name(name)?.byte_range()))
        };
        let mut inner = owner;
        if language.vocabulary().classes.contains(&node.kind()) {
            inner = field(node, &["name", "type"]);
        } else if is_function(node.kind()) {
            let assigned = || field(node.parent()?, &["name", "key", "left", "property"]);
            if let Some(name) = field(node, &["name"]).or_else(assigned) {
                found.push(span(owner.map_or(name.to_owned(), |owner| format!("{owner}.{name}")), node));
            }
            inner = None;
        }
        pending.extend(node.named_children(&mut node.walk()).map(|child| (child, inner)));
    }
    Some(found)
}
