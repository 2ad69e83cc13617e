//! Finds what is wrong in a repository without running any of it.

mod auditor;
mod checks;
mod cycles;
mod dependencies;
mod diagnosis;
mod facts;
mod fix;
mod generalize;
mod graph;
mod health;
mod imported;
mod moved;
mod osv;
mod own_rules;
mod record;
mod references;
mod resolver;
mod rule;
mod rule_match;
mod scan;

mod selection;
mod source;
mod structure;
mod suppression;
mod survey;
mod versions;
mod waves;

#[cfg(test)]
mod cases;

use crate::domain::secrets;
pub use auditor::{Auditor, clarity, fan_out};
#[cfg(test)]
pub use checks::equivalence;
pub use checks::memo::Memo;
pub use checks::{context, is_like, usage};
pub use cycles::{AuditComparison, RuntimeMetrics};
pub use fix::fixed;
pub use moved::{Moved, mended, moved_references};
pub use own_rules::FOLDER as OWN_RULES;
pub use rule::{behaviour_change, explain};
pub use rule_match::RuleMatch;
pub use secrets::{holds_secret, without_secrets};
pub use selection::Selection;
pub use source::Source;
pub use suppression::is_suppression;
pub use waves::AuditReport;
