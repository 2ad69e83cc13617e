//! What the tests and the linters did on a base, kept for whoever next compares a change with it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::reach::TestReach;
use super::request::Seed;
use super::result::RunResult;
use crate::domain::{CommitId, text};
use crate::languages::formats::results::{TestRun, TestStatus};
use crate::sandbox::{Caching, Checkout, Sandbox, StepOutput, Termination, remove_tree};

/// Tests may depend on the date.
const LIFETIME: Duration = Duration::from_secs(24 * 3600);

pub struct KeptResults {
    /// Of one commit with one setup.
    folder: PathBuf,
    seed: Seed,
    caching: Caching,
}

#[derive(Serialize, Deserialize)]
struct KeptResult {
    ending: Termination,
    wall: Duration,
    tests: TestRun,
    reach: Arc<TestReach>,
}

impl KeptResults {
    /// `None` for a setup that no later run can meet.
    pub fn of(sandbox: &Sandbox, installed: &Checkout, commit: &CommitId) -> Result<Option<Self>> {
        let Some(setup) = installed.origin.id else { return Ok(None) };
        let name = text::fingerprint([setup.to_string(), commit.0.clone()]);
        let seed = Seed(u32::from_str_radix(&name[..7], 16)? + 1);
        let folder = sandbox.home().part(&sandbox.policy().repository, "results")?.join(name);
        Ok(Some(Self { folder, seed, caching: sandbox.policy().caching }))
    }

    /// Results can only be compared on one seed, so it is the same for as long as they are kept.
    pub fn seed(&self) -> Seed {
        self.seed
    }

    pub fn recall(&self, key: &str) -> Option<RunResult> {
        let file = Some(self.folder.join(key)).filter(|file| is_fresh(file))?;
        let KeptResult { ending, wall, tests, reach } = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
        let finished = StepOutput { ending, wall, ..StepOutput::default() };
        Some(RunResult { finished, tests, reach, is_recalled: true, ..RunResult::default() })
    }

    /// Only a run that went well, since the cause of a bad one may soon be gone.
    pub fn keep(&self, key: &str, RunResult { finished, tests, reach, .. }: &RunResult) {
        let is_mostly_green = matches!(finished.ending, Termination::Exited(_))
            && 10 * tests.with(TestStatus::Failed).count() < tests.with(TestStatus::Passed).count();
        if self.caching != Caching::Lasting || !(finished.succeeded() || is_mostly_green) {
            return;
        }
        let bases = self.folder.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
        bases.map(|it| it.path()).filter(|it| !is_fresh(it)).for_each(|old| remove_tree(&old));
        let (ending, wall) = (finished.ending.clone(), finished.wall);
        let kept = KeptResult { ending, wall, tests: tests.clone(), reach: Arc::clone(reach) };
        // Half a file is no JSON, and so is not recalled.
        let written = fs::create_dir_all(&self.folder)
            .and_then(|()| fs::write(self.folder.join(key), serde_json::to_vec(&kept)?));
        if let Err(error) = written {
            tracing::debug!("cannot keep a result on the base: {error}");
        }
    }

    pub fn forget(&self) {
        if self.caching == Caching::Lasting {
            remove_tree(&self.folder);
        }
    }
}

fn is_fresh(path: &Path) -> bool {
    path.metadata().and_then(|it| it.modified()).is_ok_and(|it| it.elapsed().unwrap_or_default() < LIFETIME)
}
