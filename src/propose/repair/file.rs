//! A file with slow code: what is known of its values, and how its maintainers write.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use crate::audit::{FileMemo, RuleMatch, context};
use crate::domain::Replacement;
use crate::languages::Language;
use crate::languages::syntax::names::NameResolver;
use crate::languages::syntax::{self, Node, NodeExt};
use crate::languages::toolchain::manifest::Version;

/// The repository's files of one language, without its tests.
pub struct RepairSources<'a> {
    pub paths: Vec<&'a str>,
    pub text: &'a dyn Fn(&str) -> Option<String>,
    pub oldest: &'a dyn Fn(Language, &str) -> Version,
}

pub struct SlowFile<'t> {
    pub path: &'t str,
    pub text: &'t str,
    pub language: Language,
    pub root: Node<'t>,
    pub names: NameResolver<'t>,
    pub oldest: Version,
    /// The types that variables had while the code was slow, by a line of their function.
    pub recorded: Vec<(u32, &'t BTreeMap<String, String>)>,
    /// What each new name stands for, so that two rewrites share a name only if they share its value.
    given: RefCell<HashMap<(usize, String), String>>,
}

/// One change that stands alone.
#[derive(Debug, Clone)]
pub struct CodeRewrite {
    pub family: &'static str,
    pub title: String,
    pub why: String,
    pub edits: Vec<Replacement>,
}

impl RepairSources<'_> {
    pub fn with_file<T>(
        &self,
        path: &str,
        recorded: Vec<(u32, &BTreeMap<String, String>)>,
        work: impl FnOnce(&SlowFile<'_>) -> T,
    ) -> Option<T> {
        let (language, text) = (Language::of(path)?, (self.text)(path)?);
        let tree = syntax::parse(language, &text).filter(syntax::is_sound)?;
        let (root, names) = (tree.root(), NameResolver::of(language, &syntax::outline(&tree)?));
        let (oldest, given) = ((self.oldest)(language, path), RefCell::default());
        Some(work(&SlowFile { path, text: &text, language, root, names, oldest, recorded, given }))
    }

    /// The other files in which a word occurs.
    pub fn mentioning(&self, word: &str, except: &str) -> Vec<&str> {
        let mentions = |path: &&str| (self.text)(path).is_some_and(|text| syntax::mentions(&text, word) > 0);
        self.paths.iter().copied().filter(|path| *path != except).filter(mentions).collect()
    }
}

pub fn replace(range: Range<usize>, text: impl Into<String>) -> Replacement {
    Replacement { start: range.start, end: range.end, text: text.into() }
}

pub fn holds(outer: &Node<'_>, inner: &Node<'_>) -> bool {
    outer.range().start <= inner.range().start && inner.range().end <= outer.range().end
}

pub fn lines_of(node: &Node<'_>) -> std::ops::RangeInclusive<u32> {
    syntax::first_line(node.get_inner_node())..=syntax::last_line(node.get_inner_node())
}

/// The outermost function around a node, other than one that wraps a whole module.
pub fn outermost_function<'t>(node: &Node<'t>) -> Option<Node<'t>> {
    let is_unnamed = |it: &Node<'t>| {
        it.parent().is_some_and(|it| matches!(it.kind_name(), "arguments" | "parenthesized_expression"))
    };
    let functions: Vec<_> = node.ancestors().filter(|it| syntax::is_function(it.kind_name())).collect();
    let named = functions.iter().rfind(|it| !is_unnamed(it));
    named.or(functions.last()).cloned()
}

/// What a title calls the code at a node: that function, or the variable that holds it.
pub fn outermost_name<'t>(node: &Node<'t>) -> Option<&'t str> {
    let function = outermost_function(node)?;
    let holder = || ["name", "key", "left"].iter().find_map(|field| function.parent()?.field(field));
    syntax::words(function.field("name").or_else(holder)?.code()).last().filter(|it| *it != "exports")
}

/// The last word of a variable or an attribute, to build a new name on.
pub fn stem<'t>(node: &Node<'t>) -> &'t str {
    syntax::words(node.code())
        .filter(|it| !it.starts_with(char::is_numeric))
        .last()
        .unwrap_or("items")
        .trim_matches('_')
}

impl<'t> SlowFile<'t> {
    pub fn is_python(&self) -> bool {
        self.language == Language::Python
    }

    /// Whether JavaScript is written with what came in 2015.
    pub fn is_modern(&self) -> bool {
        self.root
            .dfs()
            .any(|it| matches!(it.kind_name(), "lexical_declaration" | "arrow_function" | "class_body"))
    }

    pub fn has_sets(&self) -> bool {
        self.is_python() || self.oldest >= Version(4, 0)
    }

    /// What ends a statement.
    pub fn end(&self) -> &'static str {
        let statements = self
            .root
            .dfs()
            .filter(|it| matches!(it.kind_name(), "expression_statement" | "return_statement"));
        let lead: i32 = statements.map(|it| if it.code().ends_with(';') { 1 } else { -1 }).sum();
        if lead > 0 { ";" } else { "" }
    }

    /// A statement that gives a new variable its value.
    pub fn declaration(&self, name: &str, value: &str, is_constant: bool) -> String {
        let keyword = match () {
            () if self.is_python() => "",
            () if !self.is_modern() => "var ",
            () if is_constant => "const ",
            () => "let ",
        };
        format!("{keyword}{name} = {value}{}", self.end())
    }

    /// A JavaScript loop over an array's items.
    pub fn for_each(&self, array: &str, parameters: &str, body: &[String]) -> Vec<String> {
        let (open, close) = match self.is_modern() {
            true if !parameters.contains(',') => {
                (format!("for (const {parameters} of {array}) {{"), "}".into())
            }
            true => (format!("{array}.forEach(({parameters}) => {{"), format!("}}){}", self.end())),
            false => (format!("{array}.forEach(function ({parameters}) {{"), format!("}}){}", self.end())),
        };
        [open].into_iter().chain(body.iter().map(|line| format!("\t{line}"))).chain([close]).collect()
    }

    /// The first free name, in the language's case. `meaning` tells apart values that want the same one.
    pub fn new_name(&self, near: &Node<'t>, choices: &[&str], meaning: &str) -> Option<String> {
        let around = outermost_function(near).unwrap_or(self.root.clone());
        let is_camel = !self.is_python();
        let cased = |choice: &&str| match choice.split_once(' ') {
            Some(_) if is_camel => {
                let mut words = choice.split(' ');
                let first = words.next().unwrap_or_default().to_owned();
                words.fold(first, |name, word| {
                    let mut letters = word.chars();
                    name + &String::from_iter(letters.next().map(|it| it.to_ascii_uppercase()))
                        + letters.as_str()
                })
            }
            _ => choice.to_lowercase().replace(' ', "_"),
        };
        choices.iter().map(cased).find(|name| {
            let is_used = around
                .dfs()
                .any(|it| it.is_leaf() && it.code() == name && it.kind_name().contains("identifier"));
            let mut given = self.given.borrow_mut();
            !is_used
                && given.entry((around.range().start, name.clone())).or_insert(meaning.to_owned()) == meaning
        })
    }

    /// Lines, each after a line break, at a depth. A tab at the start of one is a further level.
    pub fn lines(&self, indent: &str, lines: &[String]) -> String {
        let step = context::indent_step(self.text, &self.root);
        let indented = |line: &String| {
            let code = line.trim_start_matches('\t');
            format!("\n{indent}{}{code}", step.repeat(line.len() - code.len()))
        };
        lines.iter().map(indented).collect()
    }

    /// Puts lines before a statement and its comment, or before the expression that is an arrow function's body.
    pub fn before(&self, node: &Node<'t>, lines: &[String]) -> Option<Vec<Replacement>> {
        let (indent, Range { start, end }) =
            (syntax::indentation(self.text, node.range().start), node.range());
        if node.parent()?.kind_name() == "arrow_function" {
            (!node.code().contains('\n') && !context::starts_line(self.text, node)).then_some(())?;
            let body: Vec<String> =
                lines.iter().chain(&["return ".into()]).map(|line| format!("\t{line}")).collect();
            let close = format!("{}\n{indent}}}", self.end());
            return Some(vec![
                replace(start..start, format!("{{{}", self.lines(indent, &body))),
                replace(end..end, close),
            ]);
        }
        context::starts_line(self.text, node).then_some(())?;
        let mut at = syntax::lines_around(self.text, start..start).start;
        for above in self.text[..at].split_inclusive('\n').rev() {
            let is_comment = |it: Node<'t>| {
                it.kind_name() == "comment" && it.range().start == at - above.trim_start().len()
            };
            if !node.parent()?.parent().unwrap_or(self.root.clone()).dfs().any(is_comment) {
                break;
            }
            at -= above.len();
        }
        Some(vec![replace(at..at, format!("{}\n", &self.lines(indent, lines)[1..]))])
    }

    /// Puts lines after a statement, in the same block. One that stands without braces gets them.
    pub fn after(&self, statement: &Node<'t>, lines: &[String]) -> Option<Vec<Replacement>> {
        let (indent, range) = (syntax::indentation(self.text, statement.range().start), statement.range());
        let rest = self.text[range.end..].lines().next().unwrap_or_default();
        let is_last_on_line = rest.trim().is_empty() || rest.trim_start().starts_with(['#', '/']);
        let (starts_line, end) = (context::starts_line(self.text, statement), range.end + rest.len());
        if context::statement(statement)?.range() == range {
            return (starts_line && is_last_on_line)
                .then(|| vec![replace(end..end, self.lines(indent, lines))]);
        }
        let head = statement.prev().filter(|it| it.kind_name() != "comment")?;
        let indent = syntax::indentation(self.text, head.range().start);
        let inside: Vec<String> = lines.iter().map(|line| format!("\t{line}")).collect();
        Some(vec![
            replace(head.range().end..range.start, format!(" {{{}", self.lines(indent, &["\t".into()]))),
            replace(range.end..range.end, format!("{}\n{indent}}}", self.lines(indent, &inside))),
        ])
    }

    /// Puts lines in the place of a statement.
    pub fn instead_of(&self, statement: &Node<'t>, lines: &[String]) -> Option<Replacement> {
        let indent = syntax::indentation(self.text, statement.range().start);
        let stands_alone = context::statement(statement)?.range() == statement.range()
            && context::starts_line(self.text, statement);
        (lines.len() == 1 || stands_alone)
            .then(|| replace(statement.range(), self.lines(indent, lines).trim_start()))
    }

    /// A way to write a dotted path here. Any import that it needs is added to `edits`.
    pub fn spell(&self, node: &Node<'t>, path: &str, edits: &mut Vec<Replacement>) -> Option<String> {
        let memo = FileMemo::new(self.root.clone());
        let mut place = RuleMatch::new(self.language, &self.names, &memo, node.clone().into());
        let spelling = place.spell(path)?;
        edits.extend(place.finish().unwrap_or_default());
        Some(spelling)
    }

    /// The edits in the file's line endings. `None` if they would lose a comment.
    pub fn finished(&self, edits: &[Replacement]) -> Option<Vec<Replacement>> {
        let memo = FileMemo::new(self.root.clone());
        let mut place = RuleMatch::new(self.language, &self.names, &memo, self.root.clone().into());
        edits.iter().for_each(|edit| place.replace(edit.start..edit.end, &edit.text));
        place.finish()
    }

    /// Such as `list[str]`.
    pub fn recorded_type(&self, node: &Node<'t>, name: &str) -> Option<&'t str> {
        let around = lines_of(&outermost_function(node)?);
        let frames = self.recorded.iter().filter(|(line, _)| around.contains(line));
        frames.into_iter().find_map(|(_, types)| types.get(name)).map(String::as_str)
    }

    /// `list`, `str` and so on, from the code or else from the recording.
    pub fn type_of(&self, node: &Node<'t>) -> Option<String> {
        let recorded = || self.recorded_type(node, node.code())?.split('[').next().map(str::to_owned);
        let is_basic =
            |it: &String| matches!(&**it, "str" | "bytes" | "int" | "list" | "tuple" | "dict" | "set");
        self.names.type_of(node).filter(is_basic).or_else(recorded)
    }

    pub fn is(&self, node: &Node<'t>, types: &[&str]) -> bool {
        self.type_of(node).is_some_and(|it| types.contains(&it.as_str()))
    }
}
