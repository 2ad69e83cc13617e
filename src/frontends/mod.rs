//! The entry points. Each builds an `engine::Request`, and shows the `Outcome` that comes back.

mod action;
mod app;
mod cli;
mod mcp;

pub use cli::main;
