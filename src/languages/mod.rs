//! All that alma knows of each language, a folder each. Nothing here runs anything.

pub mod folder;
pub mod formats;
pub mod go;
pub mod javascript;
mod language;
pub mod manifest;
pub mod paths;
pub mod python;
pub mod role;
pub mod rust;
pub mod stack;
pub mod syntax;

pub use language::Language;
pub use manifest::{dependencies, document, install_scripts, test_settings};
pub use paths::{is_benchmark_path, is_setup_input, is_test_config, is_test_path};
pub use role::FileRole;
pub use stack::Stack;
