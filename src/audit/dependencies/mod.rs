//! The packages that a project depends on.

pub mod manifests;
pub mod osv;
