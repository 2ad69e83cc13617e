//! The proposers' stored names, and what the rest of alma may know of each.

use super::worded_enum;

/// Who writes a proposer's patches, which sets what they cost and how far they are trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PatchWriter {
    /// Free, and the same input gives the same patch.
    Tool,
    Person,
    /// Spends a model's tokens.
    Model,
}

macro_rules! proposer_kinds {
    ($($kind:ident: $writer:ident, $credit:literal;)+) => {
        worded_enum! {
            pub enum ProposerKind { $($kind),+ }
        }

        impl ProposerKind {
            pub fn writer(self) -> PatchWriter {
                match self { $(Self::$kind => PatchWriter::$writer),+ }
            }

            /// Completes a pull request's "Written by".
            pub fn credit(self) -> &'static str {
                match self { $(Self::$kind => $credit),+ }
            }
        }
    };
}

proposer_kinds! {
    Rules: Tool, "alma's rules";
    Fixers: Tool, "the repository's own linter";
    Tuner: Tool, "alma's tuner";
    Patch: Person, "whoever supplied the patch";
    Model: Model, "a model";
    Agent: Model, "a coding agent";
}

impl ProposerKind {
    pub fn is_paid(self) -> bool {
        self.writer() == PatchWriter::Model
    }
}
