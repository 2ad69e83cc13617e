//! The one parser, for the audit, the gates, coverage and profiles.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use ast_grep_language::{LanguageExt, SupportLang};
use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use crate::domain::Language;

/// Error recovery on text that is not code can take minutes.
const TIMEOUT: Duration = Duration::from_secs(20);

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

/// The tree may hold error nodes. `None` when the parser gave up.
pub fn parse(language: Language, text: &str) -> Option<Tree> {
    thread_local!(static PARSER: RefCell<Parser> = RefCell::new(Parser::new()));
    let started = Instant::now();
    let mut watch = |state: &ParseState| match state.has_error() && started.elapsed() > TIMEOUT {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    };
    PARSER.with_borrow_mut(|parser| {
        parser.set_language(&grammar(language).get_ts_language()).ok()?;
        parser.reset();
        let mut read = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
        parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut watch)))
    })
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

pub(super) fn first_line(node: Node<'_>) -> u32 {
    node.start_position().row as u32 + 1
}

pub(super) fn last_line(node: Node<'_>) -> u32 {
    node.end_position().row as u32 + 1
}
