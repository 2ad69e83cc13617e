//! The one way to build a tree and run a command on it.

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use smart_default::SmartDefault;
use tracing::info;

use super::failure::StepFailure;
use super::kept_results::KeptResults;
use super::memo::Memo;
use super::request::{RunRequest, Seed, wrapped};
use super::result::RunResult;
use super::unstable_ids::UnstableIds;
use crate::domain::{CommitId, Patch, TreeId, text};
use crate::git::{Files, Repo};
use crate::languages;
use crate::languages::formats::results::TestRun;
use crate::project::{self, Project};
use crate::sandbox::{Checkout, Sandbox, SetupRequest, Step, StepOutput};

/// Runs a command, then lists the files that it wrote. File times move in ticks, hence the pause.
const NOTE_WRITES: &str = r#": >"$ALMA_OUT/stamp"; sleep 0.01
sh "$1"; status=$?
cd "$ALMA_REPO" && find . "$HOME" -name .git -prune -o ! -type d -cnewer "$ALMA_OUT/stamp" -print >"$ALMA_OUT/written" 2>/dev/null
exit $status"#;

/// Unpinned dependencies move on, so a setup is trusted for only so long.
const UNLOCKED_LIFETIME: Duration = Duration::from_secs(24 * 3600);
const LOCKED_LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum SetupMode {
    /// The tree is laid over the base's built checkout, so its build is incremental.
    Shared,
    Own,
}

/// A tree on disk, ready to run. It is deleted when dropped.
pub struct BuiltTree {
    pub tree: TreeId,
    /// How it was made. Two with the same key give the same results.
    key: String,
    checkout: Mutex<Checkout>,
    written: Mutex<BTreeSet<String>>,
}

impl BuiltTree {
    fn new(tree: &TreeId, made: &str, checkout: Checkout) -> Self {
        let key = format!("{made} {tree}");
        Self { tree: tree.clone(), key, checkout: Mutex::new(checkout), written: Mutex::default() }
    }

    pub fn checkout(&self) -> Checkout {
        self.checkout.lock().clone()
    }

    /// What its build and [`Runner::run_keeping`] wrote: from the checkout's root, or absolute in the home folder.
    pub fn written(&self) -> BTreeSet<String> {
        self.written.lock().clone()
    }

    /// So that these count as new if they are written again.
    pub fn note_deleted(&self, paths: &[String]) {
        let mut written = self.written.lock();
        paths.iter().for_each(|path| _ = written.remove(path));
    }
}

#[derive(Debug, Clone, Copy, SmartDefault)]
pub struct RunnerOptions {
    /// Whether a setup that an earlier run kept will do for the base.
    #[default(true)]
    pub reuse_setup: bool,
    /// Whether its results on the same commit will do too.
    pub recall_results: bool,
    /// These lower the config's limit, for setups and builds and for every other command.
    #[default(u64::MAX)]
    pub max_build_seconds: u64,
    #[default(u64::MAX)]
    pub max_run_seconds: u64,
}

/// Holds the base, set up and built. May be used from several threads at once.
pub struct Runner {
    pub sandbox: Sandbox,
    pub repo: Repo,
    pub commit: CommitId,
    pub tree: TreeId,
    pub files: Files,
    pub project: Project,
    /// The base after setup alone.
    pub installed: BuiltTree,
    /// The base, built. Other trees are laid over it.
    pub root: BuiltTree,
    /// For warm-ups and tests. No sample is taken on it.
    pub seed: Seed,
    options: RunnerOptions,
    kept: Option<KeptResults>,
    unstable_ids: Mutex<UnstableIds>,
    builds: Memo<(TreeId, SetupMode), Result<Weak<BuiltTree>, StepFailure>>,
    runs: Memo<String, Arc<RunResult>>,
}

impl Runner {
    /// It is ready after [`Runner::build_base`].
    pub(super) fn set_up(
        sandbox: &Sandbox,
        repo: &Repo,
        commit: &CommitId,
        project: Project,
        options: RunnerOptions,
    ) -> Result<Result<Self, StepFailure>> {
        let tree = repo.tree_of(commit)?;
        let installed = match install(sandbox, repo, commit, &tree, &project, options)? {
            Ok(installed) => installed,
            Err(failure) => return Ok(Err(failure)),
        };
        let kept = KeptResults::of(sandbox, &installed, commit)?;
        Ok(Ok(Self {
            root: BuiltTree::new(&tree, "root", installed.derive(&Patch::new())?),
            installed: BuiltTree::new(&tree, "installed", installed),
            files: repo.files(&tree)?,
            sandbox: sandbox.clone(),
            repo: repo.clone(),
            commit: commit.clone(),
            seed: kept.as_ref().map_or_else(Seed::draw, KeptResults::seed),
            kept,
            project: Project { build: None, ..project },
            unstable_ids: Mutex::default(),
            builds: Memo::default(),
            runs: Memo::default(),
            tree,
            options,
        }))
    }

    /// Takes on a project with the same setup, and builds it unless it has the same build too.
    pub(super) fn build_base(&mut self, project: Project) -> Result<Result<(), StepFailure>> {
        let earlier = std::mem::replace(&mut self.project, project);
        if earlier.build == self.project.build {
            return Ok(Ok(()));
        }
        (self.builds, self.runs) = Default::default();
        let installed = self.installed.checkout();
        let Some(step) = self.project.build_step() else {
            self.root = BuiltTree::new(&self.tree, "root", installed.derive(&Patch::new())?);
            return Ok(Ok(()));
        };
        let kept = installed.with_kept_build(&self.repo, &step, self.project.builds_incrementally())?;
        self.root =
            BuiltTree { written: kept.rewritten.into(), ..BuiltTree::new(&self.tree, "root", kept.checkout) };
        if kept.is_finished {
            return Ok(Ok(()));
        }
        let compiled = self.compile(&self.root, &self.project)?;
        if compiled.is_ok() {
            let rewritten = self.root.written().into_iter().filter(|path| self.files.has(path)).collect();
            self.root.checkout.get_mut().keep_build(&step, rewritten)?;
        }
        Ok(compiled)
    }

    /// The same base, set up anew.
    pub fn reopen(&self) -> Result<Self> {
        let options = RunnerOptions { reuse_setup: false, ..self.options };
        let on_base = |failure: StepFailure| failure.problem("on the base");
        let mut runner =
            Self::set_up(&self.sandbox, &self.repo, &self.commit, self.project.clone(), options)?
                .map_err(on_base)?;
        runner.build_base(self.project.clone())?.map_err(on_base)?;
        Ok(runner)
    }

    /// From two runs of the base. Every result that is asked for later has ids that stay the same.
    pub fn learn_unstable_ids(&self, runs: [&TestRun; 2]) {
        self.unstable_ids.lock().learn(runs);
    }

    /// Builds the projects that the tree's changes reach. Nothing is built again while the result is held.
    pub fn build(&self, tree: &TreeId, setup: SetupMode) -> Result<Result<Arc<BuiltTree>, StepFailure>> {
        self.builds.while_held((tree.clone(), setup), || match setup {
            SetupMode::Shared => self.build_on_base(tree),
            SetupMode::Own => self.build_afresh(tree),
        })
    }

    fn build_on_base(&self, tree: &TreeId) -> Result<Result<BuiltTree, StepFailure>> {
        let patch = self.repo.patch_between(&self.tree, tree)?;
        let built = BuiltTree::new(tree, "shared", self.root.checkout().derive(&patch)?);
        if patch.is_empty() {
            return Ok(Ok(built));
        }
        Ok(self.compile(&built, &self.project.affected_by(patch.keys().map(String::as_str)))?.map(|()| built))
    }

    fn build_afresh(&self, tree: &TreeId) -> Result<Result<BuiltTree, StepFailure>> {
        let built = match install(&self.sandbox, &self.repo, &self.commit, tree, &self.project, self.options)?
        {
            Ok(installed) => BuiltTree::new(tree, "own", installed.derive(&Patch::new())?),
            Err(failure) => return Ok(Err(failure)),
        };

        let compiled = self.compile(&built, &self.project)?;
        built.checkout.lock().deepen_past(&self.root.checkout())?;
        Ok(compiled.map(|()| built))
    }

    /// A copy with the patch written into it, and not built again.
    pub fn patched(&self, built: &BuiltTree, patch: &Patch) -> Result<BuiltTree> {
        let tree = self.repo.patched(&built.tree, patch)?;
        Ok(BuiltTree::new(&tree, &built.key, built.checkout().derive(patch)?))
    }

    /// Runs a project's build, if it has one.
    pub fn compile(&self, built: &BuiltTree, project: &Project) -> Result<Result<(), StepFailure>> {
        let Some(step) = project.build_step() else { return Ok(Ok(())) };
        info!("Building: {}", step.command);
        let finished = self.keep(built, capped(Seed::FIXED.set_in(step), self.options.max_build_seconds))?;
        if finished.succeeded() {
            return Ok(Ok(()));
        }
        let unmet = self.unmet_pin()?;
        let help = (unmet.as_deref().or(project::build_help(&self.files, project)))
            .unwrap_or("correct `build` in .github/alma.yml, or pass --build");
        Ok(Err(StepFailure::new(format!("the build {}", finished.cause()), finished, help)))
    }

    /// Throws away what the command writes. The same request on the same tree is run only once.
    pub fn run(&self, built: &BuiltTree, request: &RunRequest<'_>) -> Result<Arc<RunResult>> {
        let step = request.step();
        let words = format!("{:?}", (&step.command, &step.folder, &step.env, step.limits.seconds));
        let inputs = step.inputs.iter().flat_map(|(name, content)| [name.as_bytes(), content]);
        let key = text::fingerprint(inputs.chain([words.as_bytes(), built.key.as_bytes()]));
        let ran = self.runs.get(key.clone(), || {
            let is_lasting = built.key == format!("shared {}", self.tree) && request.is_lasting(self.seed);
            let kept = self.kept.as_ref().filter(|_| is_lasting);
            let key =
                text::fingerprint([key, format!("{:?}", (&self.project.build, &self.project.services))]);
            if let Some(recalled) =
                kept.filter(|_| self.options.recall_results).and_then(|it| it.recall(&key))
            {
                return Ok(Arc::new(recalled));
            }
            let ran = RunResult::read(self.sample(built, &step)?, request, &self.repo.files(&built.tree)?);
            tracing::debug!("{} reported", text::count(ran.tests.tests.len(), "test"));
            kept.inspect(|it| it.keep(&key, &ran));
            Ok(Arc::new(ran))
        })?;
        let numbered = self.unstable_ids.lock().numbered(&ran.tests);
        Ok(numbered.map(|tests| Arc::new(RunResult { tests, ..RunResult::clone(&ran) })).unwrap_or(ran))
    }

    /// For when what an earlier run of alma saw on the base no longer holds.
    pub fn forget_results(&self) {
        self.kept.iter().for_each(KeptResults::forget);
    }

    /// Like [`Runner::run`], but made anew each time and returned whole.
    pub fn sample(&self, built: &BuiltTree, step: &Step) -> Result<StepOutput> {
        built.checkout().sample(&capped(step.clone(), self.options.max_run_seconds))
    }

    /// Keeps what the command writes, for every later run on this tree.
    pub fn run_keeping(&self, built: &BuiltTree, step: Step) -> Result<StepOutput> {
        self.keep(built, capped(step, self.options.max_run_seconds))
    }

    fn keep(&self, built: &BuiltTree, step: Step) -> Result<StepOutput> {
        let mut checkout = built.checkout.lock();

        let finished = checkout.run(&wrapped(step, "note-writes", NOTE_WRITES))?;
        let written = text::output(finished.reports.get("written").map_or(&[], Vec::as_slice));
        let paths = written.lines().map(|path| path.strip_prefix("./").unwrap_or(path).to_owned());
        built.written.lock().extend(paths);
        Ok(finished)
    }

    /// "Python 3.11.9, Node 20.1.0".
    pub fn toolchain(&self) -> Result<Option<String>> {
        Ok(project::read_toolchain(&self.sample(&self.root, &self.project.toolchain_step())?))
    }

    /// What to do if setup went on with an older toolchain than the project asks for.
    pub fn unmet_pin(&self) -> Result<Option<String>> {
        if self.project.pins.is_empty() {
            return Ok(None);
        }
        let toolchain = self.toolchain()?.unwrap_or_default();
        Ok(self.project.pins.iter().find_map(|pin| pin.unmet_by(&toolchain)))
    }
}

fn capped(mut step: Step, seconds: u64) -> Step {
    step.limits.seconds = step.limits.seconds.min(seconds);
    step
}

fn install(
    sandbox: &Sandbox,
    repo: &Repo,
    base: &CommitId,
    tree: &TreeId,
    project: &Project,
    options: RunnerOptions,
) -> Result<Result<Checkout, StepFailure>> {
    let is_locked = repo.files(tree)?.paths().any(languages::is_lockfile);
    let request = SetupRequest {
        base,
        tree,
        step: project.setup_step().map(|step| capped(Seed::FIXED.set_in(step), options.max_build_seconds)),
        announcement: match (repo.tree_of(base)? == *tree, &project.setup) {
            (true, Some(setup)) => format!("Setting up the base: {setup}"),
            (true, None) => "Choosing the toolchain".into(),
            (false, _) => "Setting up the change afresh, since the base's setup would hide it".into(),
        },
        lifetime: options.reuse_setup.then_some(if is_locked { LOCKED_LIFETIME } else { UNLOCKED_LIFETIME }),
        is_manifest: languages::is_setup_input,
        // Setup may run a script from there.
        is_prose: |path| languages::is_prose(path) && !path.starts_with(".github/"),
    };
    let prepared = sandbox.prepare(repo, &request)?;
    Ok(prepared.map_err(|finished| {
        let help = if project::is_missing_toolchain(&finished) {
            "install that version where alma runs, or change the file that asks for it"
        } else {
            "fix the cause above, or set `setup` in .github/alma.yml, or pass --setup"
        };
        StepFailure::new(format!("setup {}", finished.cause()), finished, help)
    }))
}
