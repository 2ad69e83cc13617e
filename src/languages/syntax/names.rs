//! What the names in one file stand for: imports, aliases, shadowing and evident types.

use std::collections::HashMap;
use std::ops::Range;

use super::{Branch, Node, NodeExt};
use crate::languages::go::names as go;
use crate::languages::javascript::names as javascript;
use crate::languages::python::names as python;
use crate::languages::rust::names as rust;
use crate::languages::{Language, syntax};

/// How many aliases or assignments are followed before giving up.
const FUEL: u8 = 6;

pub struct Names<'t> {
    language: Language,
    /// In order of their start. The first is the file.
    scopes: Vec<Scope>,
    bindings: HashMap<(usize, &'t str), Vec<Binding<'t>>>,
    pub imports: Vec<Imported<'t>>,
    /// A wildcard import may have bound any name.
    pub wildcard: bool,
}

struct Scope {
    range: Range<usize>,
    parent: usize,
    /// A Python class body, whose names its methods do not see.
    class: bool,
}

pub struct Binding<'t> {
    pub name: Node<'t>,
    pub meaning: Meaning<'t>,
    pub is_global: bool,
}

#[derive(Clone)]
pub enum Meaning<'t> {
    /// The dotted path of what was imported.
    Import(String),
    Value(Node<'t>),
    /// With its annotation, if any.
    Parameter(Option<Node<'t>>),
    /// Changed in place, as by `+=`.
    Update,
    Unknown,
}

/// One module, or one name from a module, that the file imports.
pub struct Imported<'t> {
    pub module: String,
    pub name: Option<&'t str>,
    pub statement: Node<'t>,
}

impl<'t> Names<'t> {
    pub fn of(language: Language, outline: &[Branch<'t>]) -> Self {
        let file = Scope { range: 0..usize::MAX, parent: 0, class: false };
        let mut names = Self {
            language,
            scopes: vec![file],
            bindings: HashMap::new(),
            imports: Vec::new(),
            wildcard: false,
        };
        let visit = match language {
            Language::Python => python::visit,
            Language::JavaScript | Language::TypeScript | Language::Tsx => javascript::visit,
            Language::Rust => rust::visit,
            Language::Go => go::visit,
        };
        for branch in outline {
            visit(&mut names, branch.kind, &branch.node);
        }
        names
    }

    pub(in crate::languages) fn open(&mut self, range: Range<usize>, class: bool) {
        let parent = self.scope_at(range.start);
        self.scopes.push(Scope { range, parent, class });
    }

    fn scope_at(&self, at: usize) -> usize {
        let mut index = self.scopes.partition_point(|scope| scope.range.start <= at) - 1;
        while !self.scopes[index].range.contains(&at) {
            index = self.scopes[index].parent;
        }
        index
    }

    pub(in crate::languages) fn bind(&mut self, name: &Node<'t>, meaning: Meaning<'t>) {
        self.bind_in(self.scope_at(name.range().start), name.code(), name, meaning);
    }

    pub(in crate::languages) fn bind_in(
        &mut self,
        scope: usize,
        word: &'t str,
        name: &Node<'t>,
        meaning: Meaning<'t>,
    ) {
        let binding = Binding { name: name.clone(), meaning, is_global: scope == 0 };
        self.bindings.entry((scope, word)).or_default().push(binding);
    }

    /// Binds every name in a destructuring pattern.
    pub(in crate::languages) fn bind_pattern(&mut self, pattern: &Node<'t>, meaning: Meaning<'t>) {
        if pattern.kind_name() == "identifier" {
            return self.bind(pattern, meaning);
        }
        let each = if matches!(meaning, Meaning::Parameter(_)) {
            Meaning::Parameter(None)
        } else {
            Meaning::Unknown
        };
        let mut pending = vec![pattern.clone()];
        while let Some(part) = pending.pop() {
            match part.kind_name() {
                "identifier" | "shorthand_property_identifier_pattern" | "shorthand_field_identifier" => {
                    self.bind(&part, each.clone());
                }
                "attribute" | "subscript" | "member_expression" | "scoped_identifier" => {}
                "assignment_pattern" | "object_assignment_pattern" => pending.extend(part.field("left")),
                "tuple_struct_pattern" => pending.extend(part.parts().into_iter().skip(1)),
                _ => pending.extend(part.parts()),
            }
        }
    }

    /// Records an assignment to a name that was declared elsewhere.
    pub(in crate::languages) fn rebind(&mut self, name: &Node<'t>, meaning: Meaning<'t>) {
        if name.kind_name() == "identifier" {
            let scope = self.find(name.code(), name.range().start).unwrap_or(0);
            self.bind_in(scope, name.code(), name, meaning);
        }
    }

    pub(in crate::languages) fn find(&self, word: &'t str, at: usize) -> Option<usize> {
        let innermost = self.scope_at(at);
        let mut index = innermost;
        loop {
            let visible = index == innermost || !self.scopes[index].class;
            if visible && self.bindings.contains_key(&(index, word)) {
                return Some(index);
            }
            if index == 0 {
                return None;
            }
            index = self.scopes[index].parent;
        }
    }

    /// Every binding of the variable that a word means at an offset. Empty for a builtin.
    pub fn bindings(&self, word: &'t str, at: usize) -> &[Binding<'t>] {
        self.find(word, at).and_then(|scope| self.bindings.get(&(scope, word))).map_or(&[], Vec::as_slice)
    }

    pub fn of_variable(&self, name: &Node<'t>) -> &[Binding<'t>] {
        self.bindings(name.code(), name.range().start)
    }

    /// The value of a variable that is assigned once; any other expression is its own value.
    pub fn value(&self, node: &Node<'t>) -> Node<'t> {
        match (node.kind_name(), self.of_variable(node)) {
            ("identifier", [Binding { meaning: Meaning::Value(value), .. }]) => value.clone(),
            _ => node.clone(),
        }
    }

    /// The dotted path that an expression refers to, through imports and aliases: `yaml.load`.
    pub fn qualified(&self, node: &Node<'t>) -> Option<String> {
        self.resolve(node, FUEL)
    }

    pub(in crate::languages) fn resolve(&self, node: &Node<'t>, fuel: u8) -> Option<String> {
        let fuel = fuel.checked_sub(1)?;
        if let Some((object, name)) = syntax::member(node) {
            return self.resolve(&object, fuel).map(|path| path + "." + name);
        }
        match node.kind_name() {
            "identifier" | "package_identifier" | "type_identifier" => match self.of_variable(node) {
                [] => (!self.wildcard).then(|| node.code().to_owned()),
                bindings => agreed(bindings.iter().map(|binding| match &binding.meaning {
                    Meaning::Import(path) => Some(path.clone()),
                    Meaning::Value(value) => self.resolve(value, fuel),
                    _ => None,
                })),
            },
            "generic_function" => self.resolve(&node.field("function")?, fuel),
            "call_expression" => javascript::required(node),
            _ => None,
        }
    }

    /// The type of an expression where the file leaves no doubt: `str`, `list`, `int`, or for the result
    /// of any other call the path of what was called, such as `re.compile`.
    pub fn type_of(&self, node: &Node<'t>) -> Option<String> {
        self.infer(node, FUEL)
    }

    pub(in crate::languages) fn infer(&self, node: &Node<'t>, fuel: u8) -> Option<String> {
        let fuel = fuel.checked_sub(1)?;
        if node.kind_name() == "identifier" {
            let bindings = self.of_variable(node);
            // Each binding may lead to as many more.
            let fuel = if bindings.len() > 4 { fuel.min(1) } else { fuel };
            let assigned = bindings.iter().filter(|binding| !matches!(binding.meaning, Meaning::Update));
            return agreed(assigned.map(|binding| match &binding.meaning {
                Meaning::Value(value) => self.infer(value, fuel),
                Meaning::Parameter(Some(annotation)) => annotated(annotation.code()).map(str::to_owned),
                _ => None,
            }));
        }
        if node.kind_name() == "parenthesized_expression" {
            return self.infer(node.parts().first()?, fuel);
        }
        let evident = match self.language {
            Language::Python => python::evident_type(self, node, fuel),
            Language::Rust => rust::evident_type(node),
            Language::Go => go::evident_type(node),
            _ => javascript::evident_type(self, node, fuel),
        };
        evident.or_else(|| self.resolve(&syntax::callee(node)?, fuel))
    }

    /// How the code at an offset can refer to a dotted path, through an import that it already has.
    pub fn spelling(&self, path: &str, at: usize) -> Option<String> {
        let reaches = |word: &'t str| match self.bindings(word, at) {
            [Binding { meaning: Meaning::Import(imported), name, .. }, ..] if name.range().start < at => {
                let rest = path.strip_prefix(imported.as_str())?;
                (rest.is_empty() || rest.starts_with('.')).then(|| format!("{word}{rest}"))
            }
            _ => None,
        };
        let imported = self.bindings.iter().filter(|(_, all)| matches!(all[0].meaning, Meaning::Import(_)));
        imported.filter_map(|((_, word), _)| reaches(word)).min_by_key(|word| (word.len(), word.clone()))
    }

    /// Whether a word is bound anywhere in the file.
    pub fn is_bound(&self, word: &str) -> bool {
        self.bindings.keys().any(|(_, bound)| *bound == word)
    }
}

fn agreed(mut answers: impl Iterator<Item = Option<String>>) -> Option<String> {
    let first = answers.next()??;
    answers.all(|other| other.as_ref() == Some(&first)).then_some(first)
}

fn annotated(annotation: &str) -> Option<&'static str> {
    let written = annotation.trim_start_matches([':', ' ', '&']);
    if written.contains('|') {
        return None;
    }
    if written.ends_with("[]") || written.starts_with("[]") {
        return Some("list");
    }
    match written.split(['[', '<']).next()? {
        "str" | "string" | "String" => Some("str"),
        "int" => Some("int"),
        "bytes" => Some("bytes"),
        "list" | "List" | "Array" | "Vec" => Some("list"),
        "dict" | "Dict" => Some("dict"),
        "set" | "Set" => Some("set"),
        _ => None,
    }
}
