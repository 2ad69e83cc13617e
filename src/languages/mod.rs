//! All that alma knows of each language, a folder each, behind [`Syntax`] and [`Toolchain`]. Nothing here
//! runs anything. To add a language, write its folder, enable its grammar and add its variants below.

pub mod formats;
pub mod go;
pub mod javascript;
mod notation;
mod paths;
pub mod python;
pub mod regex;
pub mod rust;
pub mod syntax;
pub mod toolchain;
pub mod upgrade;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumCount, VariantArray};

use crate::domain::path;
use crate::sandbox::KnownTools;
pub use notation::Notation;
pub use paths::{
    FileRole, PathKind, is_benchmark_path, is_lockfile, is_package_file, is_product_source, is_prose,
    is_setup_input, is_test_config, is_test_path, is_tooling, is_vendored,
};
use syntax::{Grammar, Syntax, Vocabulary};
use toolchain::Toolchain;
pub use toolchain::manifest::Manifest;

/// A language with a grammar of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumCount, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Language {
    Python,
    JavaScript,
    TypeScript,
    Tsx,
    Rust,
    Go,
}

/// The languages that share a toolchain.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, VariantArray,
)]
#[serde(rename_all = "lowercase")]
pub enum Stack {
    Python,
    Node,
    Rust,
    Go,
}

impl Language {
    pub fn grammar(self) -> &'static Grammar {
        match self {
            Self::Python => &python::GRAMMAR,
            Self::JavaScript => &javascript::GRAMMAR,
            Self::TypeScript => &javascript::TYPESCRIPT,
            Self::Tsx => &javascript::TSX,
            Self::Rust => &rust::GRAMMAR,
            Self::Go => &go::GRAMMAR,
        }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    pub fn of(path: &str) -> Option<Self> {
        let ending = path::ending(path);
        Self::all().find(|language| language.grammar().endings.contains(&ending.as_str()))
    }

    /// By a name that a rule may give it.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|language| language.grammar().names.contains(&name))
    }

    pub fn stack(self) -> Stack {
        self.grammar().stack
    }

    pub fn syntax(self) -> &'static dyn Syntax {
        self.grammar().syntax
    }

    pub fn vocabulary(self) -> &'static Vocabulary {
        self.syntax().vocabulary()
    }
}

/// What a sandbox must know of every language.
pub fn known_tools() -> KnownTools {
    KnownTools(Stack::all().map(|stack| stack.tools().host).collect())
}

impl Stack {
    pub fn toolchain(self) -> &'static dyn Toolchain {
        match self {
            Self::Python => &python::Python,
            Self::Node => &javascript::JavaScript,
            Self::Rust => &rust::Rust,
            Self::Go => &go::Go,
        }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    pub fn of(path: &str) -> Option<Self> {
        Language::of(path).map(Language::stack)
    }

    pub fn tools(self) -> &'static toolchain::ToolchainInfo {
        self.toolchain().tools()
    }
}
