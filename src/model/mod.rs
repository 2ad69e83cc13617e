//! Chat and embedding clients. Only the operator's environment configures them, never a repository.

mod chat;
mod embeddings;
mod endpoint;
mod transport;
mod wire;

pub use chat::{Model, Question, Turn};
pub use embeddings::Embedder;
pub use endpoint::{Api, Endpoint};

/// Reads one of the operator's variables. An empty one counts as unset.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
