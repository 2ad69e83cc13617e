//! The audit of each tree, under the base's rules.

use std::sync::Arc;

use anyhow::Result;

use crate::audit::{AuditReport, Auditor, Selection, Source};
use crate::config::Config;
use crate::domain::{Cancel, CommitId, Dimension, TreeId};
use crate::execute::Memo;
use crate::git::Repo;
use crate::sandbox::Sandbox;

pub struct Audits {
    pub auditor: Auditor,
    repo: Repo,
    commit: CommitId,
    cancel: Cancel,
    reports: Memo<TreeId, Arc<AuditReport>>,
}

impl Audits {
    pub fn new(sandbox: &Sandbox, repo: &Repo, commit: &CommitId, config: &Config) -> Result<Self> {
        // Whatever the goal, a patch must not bring in a hole or a bug.
        let mut config = config.clone();
        if !config.dimensions.is_empty() {
            config.dimensions.extend([Dimension::Security, Dimension::Reliability]);
        }
        let auditor = Auditor::new(&config, &Source::at(repo, commit)?)?
            .cached(sandbox.home(), &sandbox.policy().repository)
            .until(sandbox.cancel());
        let cancel = sandbox.cancel().clone();
        Ok(Self { auditor, repo: repo.clone(), commit: commit.clone(), cancel, reports: Memo::default() })
    }

    pub fn source(&self, tree: &TreeId) -> Result<Source> {
        Ok(Source::tree(&self.repo, &self.commit, self.repo.files(tree)?))
    }

    pub fn of(&self, tree: &TreeId) -> Result<Arc<AuditReport>> {
        self.reports.get(tree.clone(), || {
            let source = self.source(tree)?;
            let report = self.auditor.audit(&source, &Selection::resolve(&source, None)?);
            // An audit that was cut short has lost findings.
            self.cancel.check()?;
            Ok(Arc::new(report))
        })
    }
}
