//! The audit of each tree, under the base's rules.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;

use crate::audit::{AuditReport, AuditSource, Auditor, FileSelection};
use crate::config::Config;
use crate::domain::{Cancel, CommitId, Dimension, Finding, TreeId};
use crate::execute::Memo;
use crate::git::Repo;
use crate::sandbox::Sandbox;

pub struct AuditsByTree {
    pub auditor: Auditor,
    repo: Repo,
    commit: CommitId,
    cancel: Cancel,
    reports: Memo<TreeId, Arc<AuditReport>>,
}

impl AuditsByTree {
    pub fn new(sandbox: &Sandbox, repo: &Repo, commit: &CommitId, config: &Config) -> Result<Self> {
        // Whatever the goal, a patch must not bring in a hole or a bug.
        let mut config = config.clone();
        if !config.dimensions.is_empty() {
            config.dimensions.extend([Dimension::Security, Dimension::Reliability]);
        }
        let auditor = Auditor::new(&config, &AuditSource::at(repo, commit)?)?
            .cached(sandbox.home(), &sandbox.policy().repository)
            .until(sandbox.cancel());
        let cancel = sandbox.cancel().clone();
        Ok(Self { auditor, repo: repo.clone(), commit: commit.clone(), cancel, reports: Memo::default() })
    }

    pub fn source(&self, tree: &TreeId) -> Result<AuditSource> {
        Ok(AuditSource::tree(&self.repo, &self.commit, self.repo.files(tree)?))
    }

    pub fn of(&self, tree: &TreeId) -> Result<Arc<AuditReport>> {
        self.reports.get(tree.clone(), || {
            let source = self.source(tree)?;
            let report = self.auditor.audit(&source, &FileSelection::resolve(&source, None)?);
            // An audit that was cut short has lost findings.
            self.cancel.check()?;
            Ok(Arc::new(report))
        })
    }
}

/// A finding can move to another file, or get a new fingerprint from an edit of its line, so each that
/// went makes up for one of its rule that came.
pub fn added<'a>(before: &[Finding], after: &'a [Finding]) -> Vec<&'a Finding> {
    let place = |finding: &Finding| (finding.fingerprint.clone(), finding.path.clone());
    let [had, has] = [before, after].map(|findings| findings.iter().map(place).collect::<BTreeSet<_>>());
    let mut gone = BTreeMap::<&str, usize>::new();
    for finding in before.iter().filter(|finding| !has.contains(&place(finding))) {
        *gone.entry(&finding.rule).or_default() += 1;
    }
    let is_new = |finding: &&Finding| match gone.get_mut(finding.rule.as_str()).filter(|left| **left > 0) {
        Some(left) => {
            *left -= 1;
            false
        }
        None => true,
    };
    after.iter().filter(|finding| !had.contains(&place(finding))).filter(is_new).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_of_a_finding_is_new_and_a_move_is_not() {
        let found = |path| Auditor::default().findings_in(path, "def f():\n    return open('a').read()\n");
        assert_eq!(added(&found("a.py"), &found("b.py")).len(), 0);
        assert_eq!(added(&found("a.py"), &[found("a.py"), found("b.py")].concat())[0].path, "b.py");
    }
}
