//! alma improves a repository and proposes only what it can prove.
//!
//! The product is the `alma` command. This library exposes only its entry point.

mod audit;
mod bot;
mod config;
mod domain;
mod engine;
mod execute;
mod frontends;
mod git;
mod github;
mod languages;
mod learn;
mod llm;
mod project;
mod propose;
mod report;
mod runtime;
mod sandbox;
mod store;
mod tournament;
mod verify;

pub use frontends::main;
