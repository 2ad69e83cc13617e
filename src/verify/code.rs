//! Source as the gates compare it: without comments or layout.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use crate::domain::{FileChange, FileContent, SourceText};
use crate::languages::Language;
use crate::languages::syntax::{self, NodeExt, Tree};

/// A file that a gate must read and cannot. It fails that gate.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(String);

impl Unreadable {
    pub fn new(path: &str, why: impl fmt::Display) -> Self {
        Self(format!("{path} cannot be checked, since {why}"))
    }
}

/// A changed file before and after; empty where it is missing.
pub fn texts(change: &FileChange) -> Result<[String; 2], Unreadable> {
    let read = |side: &Option<FileContent>| {
        let source = SourceText::decode(side.as_ref().map_or(&[], |file| &file.bytes));
        source.map(String::from).map_err(|error| Unreadable::new(&change.path, error))
    };
    Ok([read(&change.before)?, read(&change.after)?])
}

/// An image or an archive, which is not meant to be read as text.
pub fn is_binary_data(file: &FileChange) -> bool {
    let mut sides = file.before.iter().chain(&file.after);
    Language::of(&file.path).is_none() && sides.all(|side| side.bytes.contains(&0))
}

/// `None` for what is not source, or is nested too deeply to be walked.
pub fn parse(path: &str, source: &str) -> Option<Tree> {
    syntax::parse(Language::of(path)?, source).filter(|tree| syntax::outline(tree).is_some())
}

pub fn lines<'a>(source: &'a str, range: &Range<u32>) -> impl Iterator<Item = &'a str> + use<'a> {
    source.split('\n').skip(range.start as usize - 1).take(range.len())
}

/// Whether only comments and layout changed, in a language whose tools obey neither. A compiler may.
pub fn has_same_syntax(change: &FileChange) -> bool {
    let shape = |source: String| {
        let tree = parse(&change.path, &source)?;
        let nodes = Vec::from_iter(syntax::outline(&tree)?.iter().map(|it| (it.kind.to_owned(), it.depth)));
        let shebang = source.lines().next().filter(|line| line.starts_with("#!"));
        let tokens =
            Vec::from_iter(shebang.into_iter().chain(syntax::tokens(&tree.root())).map(str::to_owned));
        Some((nodes, tokens))
    };
    Language::of(&change.path).is_some_and(|language| !language.stack().tools().is_compiled)
        && change.before.is_some()
        && change.after.is_some()
        && matches!(texts(change).map(|it| it.map(shape)), Ok([Some(old), Some(new)]) if old == new)
}

/// Each line with its comments and docstrings blanked out. What is not source is left whole.
pub fn bare(path: &str, source: &str) -> String {
    let Some(tree) = parse(path, source) else { return source.to_owned() };
    let blank = |gap: &str| gap.chars().map(|c| if c.is_whitespace() { c } else { ' ' }).collect::<String>();
    let (mut bare, mut done) = (String::with_capacity(source.len()), 0);
    for leaf in syntax::leaves(&tree.root()) {
        bare += &blank(source.get(done..leaf.range().start).unwrap_or_default());
        // Inside a token, such as a string, a blank is no layout.
        bare += &leaf.code().replace(' ', "␣").replace('\t', "⇥");
        done = leaf.range().end.max(done);
    }
    bare + &blank(source.get(done..).unwrap_or_default())
}

/// Some lines, without the blanks that mean nothing.
pub fn squeezed<'a>(lines: impl Iterator<Item = &'a str>, path: &str) -> String {
    let indents = Language::of(path).is_none_or(|language| language.vocabulary().is_indented);
    let squeeze = |line: &str| {
        let indent = if indents { &line[..line.len() - line.trim_start().len()] } else { "" };
        indent.to_owned() + &line.split_whitespace().collect::<String>()
    };
    lines.filter(|line| !line.trim().is_empty()).map(squeeze).collect()
}

pub fn words(source: &str) -> BTreeSet<&str> {
    syntax::words(source).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blanks_are_layout_only_between_tokens() {
        let compared = |source: &str| squeezed(bare("a.py", source).lines(), "a.py");
        assert_eq!(compared("x = f( ' ' )  # joins"), compared("x=f(' ')"));
        assert_ne!(compared("x = f(' ')"), compared("x = f('')"));
    }

    #[test]
    fn only_comments_and_layout_leave_the_syntax_as_it_was() {
        let is_same = |path: &str, before: &str, after: &str| {
            let [before, after] = [before, after].map(|text| Some(FileContent::plain(text)));
            has_same_syntax(&FileChange { path: path.into(), before, after, hunks: Vec::new() })
        };
        assert!(is_same("a.py", "if a:\n  f(1)\n", "# Why.\r\nif a:\r\n    f( 1 )  # So.\r\n"));
        assert!(is_same("a.js", "f(1);", "/** Why. */\nf(\n  1\n);\n"));
        assert!(!is_same("a.py", "if a:\n  f()\n  g()\n", "if a:\n  f()\ng()\n"));
        assert!(!is_same("a.py", "#!/bin/python\nf()\n", "#!/bin/pypy\nf()\n"));
        assert!(!is_same("a.py", "f('a b')", "f('a  b')"));
        assert!(!is_same("a.js", "function f() { return 1 }", "function f() { return\n1 }"));
        assert!(!is_same("a.go", "package a\nfunc f() {}", "package a\n//go:noinline\nfunc f() {}"));
    }
}
