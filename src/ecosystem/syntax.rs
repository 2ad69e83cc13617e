//! Turns the lines that a tracer saw into statements that ran.

use std::collections::{BTreeMap, BTreeSet};

use ast_grep_language::{LanguageExt, SupportLang};
use tree_sitter::{Node, Parser, Tree};

use super::FileCoverage;
use crate::domain::Language;

const FUNCTIONS: [&str; 10] = [
    "function_definition",
    "function_declaration",
    "function_expression",
    "function_item",
    "generator_function",
    "generator_function_declaration",
    "arrow_function",
    "method_definition",
    "method_declaration",
    "func_literal",
];

/// Source that compiles to nothing.
const INERT: [&str; 11] = [
    "comment",
    "hash_bang_line",
    "global_statement",
    "nonlocal_statement",
    "interface_declaration",
    "type_alias_declaration",
    "ambient_declaration",
    "function_signature",
    "method_signature",
    "abstract_method_signature",
    "line_continuation",
];

pub fn grammar(language: Language) -> SupportLang {
    match language {
        Language::Python => SupportLang::Python,
        Language::JavaScript => SupportLang::JavaScript,
        Language::TypeScript => SupportLang::TypeScript,
        Language::Tsx => SupportLang::Tsx,
        Language::Rust => SupportLang::Rust,
        Language::Go => SupportLang::Go,
    }
}

fn parse(language: Language, source: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&grammar(language).get_ts_language()).ok()?;
    parser.parse(source, None)
}

fn first_line(node: Node<'_>) -> u32 {
    node.start_position().row as u32 + 1
}

fn last_line(node: Node<'_>) -> u32 {
    node.end_position().row as u32 + 1
}

fn is_inert(node: Node<'_>, language: Language) -> bool {
    let only_child = |kind: &str| {
        node.named_child_count() == 1 && node.named_child(0).is_some_and(|child| child.kind() == kind)
    };
    let docstring = node.kind() == "expression_statement" && only_child("string");
    // A compiler drops or moves imports, so their lines say nothing.
    let import = language != Language::Python && node.kind() == "import_statement";
    INERT.contains(&node.kind()) || docstring || import
}

fn is_statement(node: Node<'_>) -> bool {
    let kind = node.kind();
    ["_statement", "_declaration", "_definition"].iter().any(|ending| kind.ends_with(ending))
        || ["elif_clause", "except_clause", "case_clause", "catch_clause", "switch_case"].contains(&kind)
}

/// `traced` holds some line of each statement that ran.
pub fn cover(language: Language, source: &str, traced: &BTreeSet<u32>) -> Option<FileCoverage> {
    let tree = parse(language, source)?;
    let mut statements = BTreeMap::<usize, BTreeSet<u32>>::new();
    let mut uncalled = BTreeSet::new();
    let mut pending = vec![(tree.root_node(), tree.root_node().id())];
    while let Some((node, outer)) = pending.pop() {
        if is_inert(node, language) {
            continue;
        }
        let statement = if is_statement(node) { node.id() } else { outer };
        if node.child_count() == 0 || node.kind() == "string" {
            let word = node.kind().starts_with(char::is_alphabetic);
            if word && !["else", "finally", "export", "default"].contains(&node.kind()) {
                statements.entry(statement).or_default().extend(first_line(node)..=last_line(node));
            }
            continue;
        }
        uncalled.extend(header_if_uncalled(node, language, traced));
        pending.extend(node.children(&mut node.walk()).map(|child| (child, statement)));
    }
    let mut file = FileCoverage::default();
    for lines in statements.into_values() {
        if !lines.is_disjoint(traced) {
            file.ran.extend(lines.difference(&uncalled));
        }
        file.executable.extend(lines);
    }
    Some(file)
}

/// Defining a function runs its header, which shows nothing about a function that nobody calls.
fn header_if_uncalled(node: Node<'_>, language: Language, traced: &BTreeSet<u32>) -> Vec<u32> {
    let body = node.child_by_field_name("body").filter(|_| FUNCTIONS.contains(&node.kind()));
    let Some(body) = body.filter(|body| ["block", "statement_block"].contains(&body.kind())) else {
        return Vec::new();
    };
    let statements: Vec<Node<'_>> =
        body.named_children(&mut body.walk()).filter(|child| !is_inert(*child, language)).collect();
    let (Some(first), Some(last)) = (statements.first(), statements.last()) else { return Vec::new() };
    if traced.range(first_line(*first)..=last_line(*last)).next().is_some() {
        return Vec::new();
    }
    let decorated = node.parent().filter(|parent| parent.kind() == "decorated_definition");
    (first_line(decorated.unwrap_or(node))..first_line(*first)).collect()
}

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
    let span = |name: String, node: Node<'_>| Function {
        name,
        first_line: first_line(node),
        last_line: Some(last_line(node)),
    };
    let mut found = vec![Function { first_line: 1, ..span("(top level)".into(), tree.root_node()) }];
    let mut pending = vec![(tree.root_node(), None)];
    while let Some((node, owner)) = pending.pop() {
        let field = |node: Node<'_>, names: &[&str]| {
            names.iter().find_map(|name| source.get(node.child_by_field_name(name)?.byte_range()))
        };
        let mut inner = owner;
        if ["class_definition", "class_declaration", "class", "impl_item"].contains(&node.kind()) {
            inner = field(node, &["name", "type"]);
        } else if FUNCTIONS.contains(&node.kind()) {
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
