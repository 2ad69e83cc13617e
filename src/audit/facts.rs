//! What the repository-wide analyses need to know of one file, small enough to cache.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::rule;
use super::scan::SourceFile;
use super::suppression;
use crate::languages::syntax::{self, Branch, Node, NodeExt};
use crate::languages::{FileRole, Language};

/// A shorter function is not worth sharing.
const MIN_COPY: u32 = 15;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Facts {
    pub lines: u32,
    pub imports: Vec<Import>,
    /// Outside tests. A function inside another counts on its own.
    pub functions: Vec<FunctionFacts>,
    pub exports: Vec<String>,
    /// Hashes of the words by which this file may use what another defines.
    pub words: BTreeSet<u32>,
    /// Crates that a Rust file names in a path.
    pub roots: BTreeSet<String>,
    pub has_tests: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Import {
    pub module: String,
    pub name: Option<String>,
    pub line: u32,
    pub time: ImportTime,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ImportTime {
    Load,
    /// In a function, or under a condition or a `try`.
    Later,
    /// For the type checker alone.
    Never,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FunctionFacts {
    pub name: String,
    pub line: u32,
    pub lines: u32,
    pub cyclomatic: u32,
    pub nesting: u32,
    /// The same for bodies with the same words. Only for those long enough to matter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lack: Option<MissingFeature>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum MissingFeature {
    /// It is public, and has none.
    Docs,
    /// It is private, and its own file never names it.
    Callers,
}

/// FNV-1a, which unlike the standard hasher is the same in every build.
pub fn hash<'a>(words: impl IntoIterator<Item = &'a str>) -> u64 {
    let bytes = words.into_iter().flat_map(|word| word.bytes().chain([0]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |sum, byte| (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

impl FunctionFacts {
    /// From 0, for a function within all three bounds, to 1.
    pub fn tangle(&self) -> f64 {
        let past = |value: u32, fine: f64, worst: f64| (f64::from(value) - fine) / (worst - fine);
        let worst = past(self.cyclomatic, 10.0, 50.0).max(past(self.lines, 80.0, 400.0)).max(past(
            self.nesting,
            4.0,
            10.0,
        ));
        worst.clamp(0.0, 1.0)
    }
}

impl Facts {
    pub fn of(unit: &SourceFile<'_>, role: FileRole) -> Self {
        let is_shared = |word: &&str| match unit.language {
            _ if role == FileRole::Test => true,
            Language::Python => word.starts_with('_'),
            language => language == Language::Go,
        };
        let strings =
            unit.outline.iter().filter(|branch| branch.kind == "string" && unit.language == Language::Python);
        let dotted = strings.map(|branch| syntax::unquoted(branch.node.code())).filter(|it| is_dotted(it));
        let words = syntax::words(unit.text)
            .filter(is_shared)
            .chain(dotted)
            .map(|word| hash([word]) as u32)
            .collect();
        let paths = unit.text.match_indices("::").filter(|_| unit.language == Language::Rust);
        let roots = paths
            .filter_map(|(at, _)| unit.text[..at].rsplit(|c: char| !c.is_alphanumeric() && c != '_').next());
        let top = unit.outline.iter().filter(|branch| branch.depth == 1 && role == FileRole::Product);
        Self {
            lines: unit.text.lines().count() as u32,
            imports: imports(unit),
            functions: if role == FileRole::Product { functions(unit) } else { Vec::new() },
            exports: top
                .filter_map(|branch| exported(unit.language, &branch.node))
                .map(str::to_owned)
                .collect(),
            words,
            roots: roots.collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect(),
            has_tests: unit.has_tests() || unit.text.contains(">>> "),
        }
    }

    /// The share of the functions' lines that are easy to follow.
    pub fn clarity(&self) -> f64 {
        let lines: u32 = self.functions.iter().map(|function| function.lines).sum();
        let tangled: f64 = self.functions.iter().map(|it| it.tangle() * f64::from(it.lines)).sum();
        1.0 - tangled / f64::from(lines.max(1))
    }
}

/// Such as `package.module`, by which Python can load a module that nothing imports.
fn is_dotted(text: &str) -> bool {
    text.contains('.') && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte))
}

fn imports(unit: &SourceFile<'_>) -> Vec<Import> {
    let values = matches!(unit.language, Language::TypeScript | Language::Tsx).then(|| value_names(unit));
    // TypeScript drops an import whose names are used only as types.
    let is_erased = |statement: &Node<'_>| {
        let clause = statement.parts().into_iter().find(|part| part.kind_name() == "import_clause");
        let unused = |(clause, values): (Node<'_>, &BTreeSet<&str>)| {
            !syntax::words(clause.code()).any(|it| values.contains(it))
        };
        unit.path.ends_with(".d.ts") || clause.zip(values.as_ref()).is_some_and(unused)
    };
    let time = |statement: &Node<'_>| {
        if unit.language == Language::Go || unit.language == Language::Rust {
            return if unit.is_test(statement) { ImportTime::Never } else { ImportTime::Load };
        }
        let outers: Vec<_> = statement.ancestors().collect();
        let is_guard = |it: &Node<'_>| {
            syntax::is_function(it.kind_name()) || matches!(it.kind_name(), "if_statement" | "try_statement")
        };
        if is_erased(statement)
            || ["import type", "export type"].iter().any(|it| statement.code().starts_with(it))
            || outers.iter().any(|it| {
                it.kind_name() == "if_statement" && it.code_of("condition").ends_with("TYPE_CHECKING")
            })
        {
            ImportTime::Never
        } else if outers.iter().any(is_guard) || statement.code().starts_with("import(") {
            ImportTime::Later
        } else {
            ImportTime::Load
        }
    };
    let each = unit.names.imports.iter().map(|import| Import {
        module: import.module.clone(),
        name: import.name.map(str::to_owned),
        line: import.statement.start_pos().line() as u32 + 1,
        time: time(&import.statement),
    });
    each.collect()
}

fn value_names<'t>(unit: &SourceFile<'t>) -> BTreeSet<&'t str> {
    let holders = unit
        .outline
        .iter()
        .filter(|branch| !branch.kind.contains("import") && branch.kind != "nested_type_identifier");
    let names = holders.flat_map(|branch| branch.node.parts());
    names
        .filter(|it| matches!(it.kind_name(), "identifier" | "shorthand_property_identifier"))
        .map(|it| it.code())
        .collect()
}

/// The public name that a top-level definition makes.
fn exported<'t>(language: Language, node: &Node<'t>) -> Option<&'t str> {
    let inner = node.field("definition").or_else(|| node.field("declaration")).unwrap_or(node.clone());
    let name = inner.field("name").or_else(|| inner.parts().first()?.field("name"))?.code();
    let is_public = match language {
        Language::Python => node.kind_name().ends_with("_definition") && !name.starts_with('_'),
        Language::Rust => node.code().starts_with("pub "),
        Language::Go => node.kind_name() != "method_declaration" && name.starts_with(char::is_uppercase),
        _ => node.kind_name() == "export_statement",
    };
    is_public.then_some(name)
}

fn is_nesting(kind: &str) -> bool {
    syntax::is_loop(kind)
        || matches!(
            kind,
            "if_statement" | "if_expression" | "match_expression" | "match_statement" | "select_statement"
        )
        || kind.ends_with("switch_statement")
}

fn is_decision(branch: &Branch<'_>) -> bool {
    match branch.kind {
        "if_statement" | "if_expression" | "elif_clause" | "if_clause" | "for_in_clause"
        | "except_clause" => true,
        "catch_clause" | "conditional_expression" | "ternary_expression" | "boolean_operator" => true,
        // A table of cases is read one row at a time, so it counts once.
        "binary_expression" => branch.node.child(1).is_some_and(|it| matches!(it.code(), "&&" | "||" | "??")),
        kind => is_nesting(kind),
    }
}

fn functions(unit: &SourceFile<'_>) -> Vec<FunctionFacts> {
    let mut found: Vec<FunctionFacts> = Vec::new();
    // The functions and blocks around the current node: depth in the tree, function, nesting.
    let mut open: Vec<(u16, usize, u32)> = Vec::new();
    for branch in &unit.outline {
        open.truncate(open.partition_point(|(depth, ..)| *depth < branch.depth));
        if syntax::is_function(branch.kind) && !unit.is_test(&branch.node) {
            let function = function(unit, branch);
            if let Some((_, outer, _)) = open.last() {
                found[*outer].lines = found[*outer].lines.saturating_sub(function.lines - 1).max(1);
            }
            open.push((branch.depth, found.len(), 0));
            found.push(function);
        } else if let Some(&(_, index, nesting)) = open.last().filter(|_| is_decision(branch)) {
            found[index].cyclomatic += 1;
            let before = unit.text[..branch.node.range().start].trim_end_matches(' ');
            if is_nesting(branch.kind) && !before.ends_with("else") {
                found[index].nesting = found[index].nesting.max(nesting + 1);
                open.push((branch.depth, index, nesting + 1));
            }
        }
    }
    found
}

fn function<'t>(unit: &SourceFile<'t>, branch: &Branch<'t>) -> FunctionFacts {
    let (node, name) = (&branch.node, branch.node.code_of("name"));
    let docstring = node
        .field("body")
        .and_then(|body| body.child(0))
        .filter(|first| first.code().starts_with(['"', '\'']) || first.code().starts_with("r\""));
    let span = |it: &Node<'_>| (it.end_pos().line() - it.start_pos().line()) as u32 + 1;
    let lines = span(node).saturating_sub(docstring.as_ref().map_or(0, span)).max(1);
    let start =
        docstring.as_ref().map(|it| it.range().end).or_else(|| Some(node.field("body")?.range().start));
    let body = start.filter(|_| lines >= MIN_COPY).map(|start| &unit.text[start..node.range().end]);
    let lack =
        (branch.depth <= 2 && !name.is_empty()).then(|| lack(unit, branch, docstring.is_some())).flatten();
    FunctionFacts {
        name: name.to_owned(),
        line: node.start_pos().line() as u32 + 1,
        lines,
        cyclomatic: 1,
        nesting: 0,
        body: body
            .filter(|body| body.lines().count() as u32 >= MIN_COPY)
            .map(|body| hash(body.split_whitespace())),
        lack,
    }
}

fn lack<'t>(unit: &SourceFile<'t>, branch: &Branch<'t>, has_docstring: bool) -> Option<MissingFeature> {
    // rustc itself reports what is unused, and alone knows whether a `pub` item is seen from outside.
    (unit.language != Language::Rust).then_some(())?;
    let (node, name) = (&branch.node, branch.node.code_of("name"));
    let top = if branch.depth == 1 {
        node.clone()
    } else {
        node.parent().filter(|it| it.kind_name() == "export_statement")?
    };
    let above = unit.text[..top.range().start].lines().next_back().map(str::trim);
    if exported(unit.language, &top).is_some() {
        let remarked = above.is_some_and(|line| line.starts_with(['/', '#']) || line.ends_with("*/"));
        return (!has_docstring && !remarked).then_some(MissingFeature::Docs);
    }
    let can_tell = match unit.language {
        Language::Python => !name.starts_with("__") && !unit.text.contains("globals()"),
        Language::Go => {
            branch.kind == "function_declaration"
                && !matches!(name, "main" | "init" | "_")
                && !above?.starts_with("//go:")
        }
        _ => branch.kind == "function_declaration" && !unit.names.imports.is_empty(),
    };
    let rule = rule::built_in("any/dead-code")?;
    let unused = can_tell && syntax::mentions(unit.text, name) == 1;
    (unused && !suppression::is_suppressed(unit.text, node.range().start..node.range().start, rule))
        .then_some(MissingFeature::Callers)
}
