//! What a probe is asked about a part of a line.

use serde::Serialize;

/// A part of a line that need not run when the line does.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct WatchedExpression {
    pub path: String,
    /// A line from 1, and a byte in it from 0.
    pub start: [u32; 2],
    pub end: [u32; 2],
    /// The dotted name that a call starts with, which may be mocked. Empty for code that may be skipped.
    pub callee: String,
    /// Whether that name is no parameter or local variable.
    pub is_global: bool,
}
