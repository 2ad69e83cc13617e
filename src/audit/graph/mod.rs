//! The project's modules, the imports between them, and what their shape shows.

pub mod facts;
pub mod modules;
pub mod resolver;
pub mod structure;
