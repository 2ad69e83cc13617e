//! Finds what is wrong in a repository without running any of it.

mod auditor;
mod checks;
mod fix;
mod names;
mod role;
mod rule;
mod scan;
mod secrets;
mod selection;
mod site;
mod source;
mod standard;
mod suppression;
pub mod syntax;
mod versions;

#[cfg(test)]
mod cases;

pub use auditor::{Auditor, Report};
pub use fix::fixed;
pub use role::Role;
pub use secrets::{holds_secret, without_secrets};
pub use selection::Selection;
pub use source::Source;
pub use suppression::is_suppression;
