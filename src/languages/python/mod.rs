//! Python.

mod commands;
mod imports;
mod linters;
pub mod names;
mod probe;
mod requirements;
mod suite;
mod toolchain;

use ast_grep_language::SupportLang;

use super::Stack;
use super::syntax::Grammar;

pub struct Python;

pub const GRAMMAR: Grammar =
    Grammar { parser: SupportLang::Python, stack: Stack::Python, endings: &["py", "pyi"] };
