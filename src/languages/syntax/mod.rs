//! Syntax trees, within limits that hostile input cannot get past.

pub mod names;

use std::cell::RefCell;
use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use ast_grep_core::AstGrep;
use ast_grep_core::tree_sitter::StrDoc;
use ast_grep_language::{LanguageExt, SupportLang};
use tree_sitter::{ParseOptions, ParseState, Parser};

use super::{Language, Stack};

pub struct Grammar {
    pub parser: SupportLang,
    pub stack: Stack,
    /// Of its files, in lower case.
    pub endings: &'static [&'static str],
}

pub fn grammar(language: Language) -> SupportLang {
    language.grammar().parser
}

pub type Tree = AstGrep<StrDoc<SupportLang>>;
pub type Node<'t> = ast_grep_core::Node<'t, StrDoc<SupportLang>>;

const MAX_DEPTH: u16 = 500;
/// Error recovery on text that is not code can take minutes.
const TIMEOUT: Duration = Duration::from_secs(20);

/// The tree may hold error nodes; see [`is_sound`]. `None` when the parser gave up.
pub fn parse(language: Language, text: &str) -> Option<Tree> {
    thread_local!(static PARSER: RefCell<Parser> = RefCell::new(Parser::new()));
    let started = Instant::now();
    let mut watch = |state: &ParseState| match state.has_error() && started.elapsed() > TIMEOUT {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    };
    let tree = PARSER.with_borrow_mut(|parser| {
        parser.set_language(&grammar(language).get_ts_language()).ok()?;
        parser.reset();
        let mut read = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
        parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut watch)))
    })?;
    Some(Tree::doc(StrDoc { src: text.to_owned(), lang: grammar(language), tree }))
}

pub fn is_function(kind: &str) -> bool {
    matches!(
        kind,
        "function_definition"
            | "lambda"
            | "function_declaration"
            | "function_expression"
            | "generator_function"
            | "generator_function_declaration"
            | "arrow_function"
            | "method_definition"
            | "function_item"
            | "closure_expression"
            | "method_declaration"
            | "func_literal"
    )
}

/// Whether the whole text parsed.
pub fn is_sound(tree: &Tree) -> bool {
    !tree.root().get_inner_node().has_error()
}

/// A node that has children, with its kind already looked up.
pub struct Branch<'t> {
    pub node: Node<'t>,
    pub kind: &'t str,
    pub depth: u16,
}

/// Every named node that has children, parents first. One walk serves all analyses.
/// `None` when the tree is nested too deeply.
pub fn outline(tree: &Tree) -> Option<Vec<Branch<'_>>> {
    let mut cursor = tree.root().get_inner_node().walk();
    let (mut branches, mut depth) = (Vec::new(), 0);
    loop {
        let node = cursor.node();
        if node.child_count() > 0 && cursor.goto_first_child() {
            if node.is_named() {
                branches.push(Branch { node: tree.adopt(node), kind: node.kind(), depth });
            }
            depth += 1;
            if depth > MAX_DEPTH {
                return None;
            }
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return Some(branches);
            }
            depth -= 1;
        }
    }
}

/// A node's text and kind, borrowed for as long as the tree lives.
pub trait NodeExt<'t> {
    fn code(&self) -> &'t str;
    fn kind_name(&self) -> &'t str;
    /// The named children, without comments.
    fn parts(&self) -> Vec<Node<'t>>;
    /// The text of a field, or nothing.
    fn code_of(&self, field: &str) -> &'t str;
    /// The ancestors up to the function that holds the node, innermost first.
    fn local_ancestors(&self) -> Vec<Node<'t>>;
    fn function(&self) -> Option<Node<'t>>;
}

impl<'t> NodeExt<'t> for Node<'t> {
    fn code(&self) -> &'t str {
        self.get_doc().src.get(self.range()).unwrap_or_default()
    }

    fn kind_name(&self) -> &'t str {
        self.get_inner_node().kind()
    }

    fn parts(&self) -> Vec<Node<'t>> {
        self.named_children().filter(|child| !child.is_extra()).collect()
    }

    fn code_of(&self, field: &str) -> &'t str {
        self.field(field).map_or("", |child| child.code())
    }

    fn local_ancestors(&self) -> Vec<Node<'t>> {
        self.ancestors().take_while(|outer| !is_function(outer.kind_name())).collect()
    }

    fn function(&self) -> Option<Node<'t>> {
        self.ancestors().find(|outer| is_function(outer.kind_name()))
    }
}

pub fn is_loop(kind: &str) -> bool {
    matches!(
        kind,
        "for_statement"
            | "for_in_statement"
            | "while_statement"
            | "do_statement"
            | "for_expression"
            | "while_expression"
            | "loop_expression"
    )
}

pub fn is_comprehension(kind: &str) -> bool {
    matches!(
        kind,
        "list_comprehension" | "set_comprehension" | "dictionary_comprehension" | "generator_expression"
    )
}

/// The function that a call or a `new` expression invokes.
pub fn callee<'t>(call: &Node<'t>) -> Option<Node<'t>> {
    call.field("function").or_else(|| call.field("constructor"))
}

pub fn arguments<'t>(call: &Node<'t>) -> Vec<Node<'t>> {
    match call.field("arguments") {
        Some(only) if only.kind_name() == "generator_expression" => vec![only],
        list => list.map(|list| list.parts()).unwrap_or_default(),
    }
}

/// The object and the member's name in `a.b` or `a::b`.
pub fn member<'t>(node: &Node<'t>) -> Option<(Node<'t>, &'t str)> {
    let (object, name) = match node.kind_name() {
        "attribute" => ("object", "attribute"),
        "member_expression" => ("object", "property"),
        "selector_expression" => ("operand", "field"),
        "qualified_type" => ("package", "name"),
        "field_expression" => ("value", "field"),
        "scoped_identifier" | "scoped_type_identifier" => ("path", "name"),
        _ => return None,
    };
    Some((node.field(object)?, node.code_of(name)))
}

/// The text between a string literal's quotes.
pub fn unquoted(literal: &str) -> &str {
    literal.trim_start_matches(char::is_alphabetic).trim_matches(['"', '\'', '`', '#'])
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

pub fn mentions(text: &str, word: &str) -> usize {
    let inside = |c: char| c.is_alphanumeric() || c == '_';
    let whole = |at: usize| !text[..at].ends_with(inside) && !text[at + word.len()..].starts_with(inside);
    text.match_indices(word).filter(|(at, _)| whole(*at)).count()
}

/// The whole lines that a range touches, with the last one's ending.
pub fn lines_around(text: &str, range: Range<usize>) -> Range<usize> {
    let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
    start..text[range.end..].find('\n').map_or(text.len(), |at| range.end + at + 1)
}

/// The blanks that open the line at an offset.
pub fn indentation(text: &str, at: usize) -> &str {
    let line = &text[lines_around(text, at..at)];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

pub fn first_line(node: tree_sitter::Node<'_>) -> u32 {
    node.start_position().row as u32 + 1
}

pub fn last_line(node: tree_sitter::Node<'_>) -> u32 {
    node.end_position().row as u32 + 1
}

/// Whether a text has a package's name, or a path into that package, in quotes.
pub fn quotes_package(text: &str, name: &str) -> bool {
    let is_quoted = |at: usize| {
        text[..at].ends_with(['"', '\'']) && text[at + name.len()..].starts_with(['"', '\'', '/'])
    };
    text.match_indices(name).any(|(at, _)| is_quoted(at))
}

/// Where the tests within a source file are.
pub fn test_ranges(_: Language, outline: &[Branch<'_>]) -> Vec<Range<usize>> {
    let marks =
        outline.iter().filter(|it| it.kind == "attribute_item" && mentions(it.node.code(), "test") > 0);
    marks
        .filter_map(|it| Some(it.node.next_all().find(|next| next.kind_name() != "attribute_item")?.range()))
        .collect()
}
