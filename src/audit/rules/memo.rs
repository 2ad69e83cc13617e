//! What is worked out once for a file, however many matches ask. Asking each time takes quadratic time.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ops::Range;

use crate::languages::syntax::{self, Node, NodeExt};

pub struct FileMemo<'t> {
    root: Node<'t>,
    index: OnceCell<TokenIndex<'t>>,
    answers: RefCell<HashMap<(usize, String), usize>>,
}

/// Each list is in the order of the file.
#[derive(Default)]
struct TokenIndex<'t> {
    identifiers: HashMap<&'t str, Vec<Node<'t>>>,
    /// With Python's docstrings.
    comments: Vec<Node<'t>>,
    functions: Vec<Node<'t>>,
}

impl<'t> FileMemo<'t> {
    pub fn new(root: Node<'t>) -> Self {
        Self { root, index: OnceCell::new(), answers: RefCell::default() }
    }

    /// The answer to a question about a node.
    pub fn count(&self, node: &Node<'t>, question: &str, work: impl FnOnce() -> usize) -> usize {
        let key = (node.node_id(), question.to_owned());
        let known = self.answers.borrow().get(&key).copied();
        let answer = known.unwrap_or_else(work);
        self.answers.borrow_mut().insert(key, answer);
        answer
    }

    pub fn holds(&self, node: &Node<'t>, question: &str, work: impl FnOnce() -> bool) -> bool {
        self.count(node, question, || work().into()) > 0
    }

    /// The mentions of a word that may name a variable: no member's name, and no keyword argument's.
    pub fn identifiers(&self, word: &str, range: Range<usize>) -> &[Node<'t>] {
        within(self.index().identifiers.get(word).map_or(&[], Vec::as_slice), range)
    }

    pub fn comments(&self, range: Range<usize>) -> &[Node<'t>] {
        within(&self.index().comments, range)
    }

    pub fn functions(&self, range: Range<usize>) -> &[Node<'t>] {
        within(&self.index().functions, range)
    }

    fn index(&self) -> &TokenIndex<'t> {
        self.index.get_or_init(|| {
            let (mut index, mut label) = (TokenIndex::default(), Vec::new());
            for node in self.root.dfs() {
                match node.kind_name() {
                    "attribute" => label.extend(node.field("attribute").map(|it| it.node_id())),
                    "keyword_argument" | "scoped_identifier" | "qualified_type" => {
                        label.extend(node.field("name").map(|it| it.node_id()));
                    }
                    "expression_statement" => {
                        index.comments.extend(node.child(0).filter(|it| it.kind_name() == "string"));
                    }
                    kind if syntax::is_function(kind) && node.is_named() => index.functions.push(node),
                    kind if kind.ends_with("comment") => index.comments.push(node),
                    _ if label.pop_if(|id| *id == node.node_id()).is_some() => {}
                    "property_identifier" | "field_identifier" => {}
                    kind if kind.contains("identifier") && node.is_leaf() => {
                        index.identifiers.entry(node.code()).or_default().push(node);
                    }
                    _ => {}
                }
            }
            index
        })
    }
}

fn within<'a, 't>(nodes: &'a [Node<'t>], range: Range<usize>) -> &'a [Node<'t>] {
    let [start, end] = [range.start, range.end].map(|at| nodes.partition_point(|it| it.range().start < at));
    &nodes[start..end.max(start)]
}
