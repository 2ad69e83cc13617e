//! Small readers of a JavaScript or TypeScript syntax tree.

use tree_sitter::Node;

pub fn text<'s>(node: Node<'_>, source: &'s str) -> &'s str {
    &source[node.byte_range()]
}

pub fn field<'t>(node: Node<'t>, name: &str) -> Option<Node<'t>> {
    node.child_by_field_name(name)
}

pub fn is_function(node: Node<'_>) -> bool {
    node.is_named() && crate::languages::syntax::is_function(node.kind())
}

/// The named children, without comments.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    let is_code = |child: &Node<'_>| !matches!(child.kind(), "comment" | "html_comment" | "hash_bang_line");
    node.named_children(&mut node.walk()).filter(is_code).collect()
}

/// A block's statements after its directives, such as `"use strict"`.
pub fn statements(block: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    children(block).into_iter().skip_while(|statement| {
        statement.kind() == "expression_statement"
            && statement.named_child(0).is_some_and(|it| it.kind() == "string")
    })
}

/// The node and what lies below it, in source order. Only the nodes that `opens` accepts are looked into.
pub fn descendants<'t>(node: Node<'t>, opens: impl Fn(&Node<'t>) -> bool) -> impl Iterator<Item = Node<'t>> {
    let mut pending = vec![node];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        if opens(&node) {
            pending.extend(children(node).into_iter().rev());
        }
        Some(node)
    })
}

/// Where a node's last token ends. The grammar counts a comment before an implied semicolon as part of it.
pub fn end(mut node: Node<'_>) -> usize {
    let is_code = |child: &Node<'_>| child.kind() != "comment" && !child.byte_range().is_empty();
    while let Some(last) = node.children(&mut node.walk()).filter(is_code).last() {
        node = last;
    }
    node.end_byte()
}

/// How many places the parser had to skip or fill in.
pub fn errors(root: Node<'_>) -> usize {
    let is_error = |node: &Node<'_>| node.is_error() || node.is_missing();
    let within = |node: Node<'_>| node.children(&mut node.walk()).filter(is_error).count();
    descendants(root, Node::has_error).filter(Node::has_error).map(within).sum()
}
