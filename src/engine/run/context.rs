//! A run at work, and what it lends to its tournaments.

use std::time::Instant;

use anyhow::Result;

use crate::audit::{AuditSource, Auditor};
use crate::domain::Cancel;
use crate::engine::{Host, Request, RunOptions};
use crate::learn::Advisor;
use crate::sandbox::Sandbox;
use crate::tournament::{Journal, LazyVerifier, RunContext};
use crate::verify::Verifier;
use crate::{project, propose};

/// The rest of the time is kept for the final proof.
pub const SHARE_FOR_ROUNDS: f64 = 0.85;

/// What it was asked to do is in `intent`, which outranks `request` after a resume.
pub struct Run<'a> {
    pub host: &'a Host,
    pub request: &'a Request,
    pub intent: RunOptions,
    pub journal: Journal,
    pub advisor: Advisor,
    /// Requested by the entry point, or by `alma stop`.
    pub cancel: Cancel,
}

impl Run<'_> {
    /// Lends what tournaments need. Every checkout is gone when this returns.
    pub fn in_context<T>(
        &self,
        source: &AuditSource,
        work: impl FnOnce(&RunContext<'_>) -> Result<T>,
    ) -> Result<T> {
        let Self { host, request, intent, journal, advisor, cancel } = self;
        let (repo, base, config) = (&request.repo, &intent.base, &intent.config);
        let deadline = Instant::now() + config.budget.time().mul_f64(SHARE_FOR_ROUNDS);
        let files = &repo.files(&repo.tree_of(base)?)?;
        let project = &project::detect(files, config);
        let auditor = &Auditor::new(config, source)?
            .cached(&host.home, &request.policy.repository)
            .until(cancel)
            .importing(&intent.sarif, source)?;
        let model = propose::model::connect(&intent.for_proposers())?;
        let proposers = &propose::open(&intent.for_proposers(), project, files, model.as_ref())?;
        let sandbox = (host.home.clone(), request.policy.clone(), cancel.clone());
        let subject = (repo.clone(), base.clone(), project.clone(), config.clone());
        let verifier = &LazyVerifier::new(move || {
            let ((home, policy, cancel), (repo, base, project, config)) = (sandbox.clone(), subject.clone());
            Verifier::open(Sandbox::start(&home, policy, cancel)?, repo, base, project, &config)
        });
        let settled = &request.settled.at(repo, base)?;
        work(&RunContext {
            home: &host.home,
            repo,
            base,
            project,
            config,
            auditor,
            verifier,
            proposers,
            model: model.as_deref(),
            ideas: &intent.ideas,
            settled,
            journal,
            advisor,
            cancel,
            deadline,
        })
    }
}
