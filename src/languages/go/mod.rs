//! Go.

mod gotest;
pub mod names;
mod probe;
mod toolchain;

use ast_grep_language::SupportLang;

use super::Stack;
use super::syntax::Grammar;

pub struct Go;

pub const GRAMMAR: Grammar = Grammar { parser: SupportLang::Go, stack: Stack::Go, endings: &["go"] };
