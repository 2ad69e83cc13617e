//! alma improves a repository and proposes only what it can prove.
//!
//! The product is the `alma` command. This library exposes only its entry point.

mod action;
mod app;
mod audit;
mod bot;
mod cli;
mod config;
mod domain;
mod ecosystem;
mod engine;
mod github;
mod learn;
mod mcp;
mod model;
mod proof;
mod propose;
mod report;
mod runtime;
mod store;
mod tournament;
mod workspace;

pub use cli::main;
