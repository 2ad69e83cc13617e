//! JavaScript and TypeScript, on Node.

pub mod calls;
mod commands;
mod jest;
pub mod names;
mod probe;
mod scripts;
mod toolchain;

use ast_grep_language::SupportLang;

use super::Stack;
use super::syntax::Grammar;

pub struct JavaScript;

pub const GRAMMAR: Grammar =
    Grammar { parser: SupportLang::JavaScript, stack: Stack::Node, endings: &["js", "jsx", "mjs", "cjs"] };
pub const TYPESCRIPT: Grammar =
    Grammar { parser: SupportLang::TypeScript, stack: Stack::Node, endings: &["ts", "mts", "cts"] };
pub const TSX: Grammar = Grammar { parser: SupportLang::Tsx, stack: Stack::Node, endings: &["tsx"] };
