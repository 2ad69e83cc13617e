//! Regular expressions as Python and JavaScript write and run them: by backtracking.

mod chars;
mod matcher;
mod parse;
mod samples;
mod slow;
mod term;
mod words;

pub use chars::CharSet;
pub use matcher::{Captures, MatchScope};
pub use slow::{SlowString, examples, slow_strings};
pub use term::{Greed, GroupKind, ParsedRegex, RegexTerm, Repeat, TermKind};
