//! Chat and embedding clients. Only the operator's environment configures them, never a repository.

mod chat;
mod embeddings;
mod endpoint;
mod transport;
mod wire;

pub use chat::{ChatRequest, Model};
pub use embeddings::Embedder;
pub use endpoint::Endpoint;
pub use wire::{ModelApi, Turn};

use crate::config::variable::text as variable;
