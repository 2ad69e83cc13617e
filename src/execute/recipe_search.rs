//! Finds the commands that work on the base, by trying each project's recipes in order, and remembers them.
//! They come from the base alone, so a change cannot choose how it is tested.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use tracing::info;

use super::failure::StepFailure;
use super::request::RunRequest;
use super::result::RunResult;
use super::runner::{Runner, RunnerOptions, SetupMode};
use crate::config::Config;
use crate::domain::{CommitId, Problem, path, text};
use crate::git::{Files, Repo};
use crate::languages::formats::causes::lacks_address;
use crate::languages::formats::results::{TestRun, TestStatus};
use crate::languages::is_setup_input;
use crate::project::{self, Project, Recipe};
use crate::sandbox::{Caching, Sandbox, Termination};

/// For each project.
const MAX_TRIES: usize = 10;
/// A better recipe may have failed only by chance, or on a commit that has since been fixed.
const REMEMBERED_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

/// How far a recipe came, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Progress {
    SetupFailed,
    BuildFailed,
    Tested { is_fit: bool, passed: usize, any: bool },
}

struct RecipeSearch<'a> {
    project: &'a Project,
    /// Where the recipe that worked is kept. Other recipes or other manifests have another file.
    memory: PathBuf,
    current: Result<Recipe, Problem>,
    is_remembered: bool,
    is_settled: bool,
    tried: Vec<(Recipe, Progress)>,
    /// Of the recipe that came furthest without reaching the tests.
    failure: Option<Problem>,
}

impl<'a> RecipeSearch<'a> {
    fn begin(project: &'a Project, sandbox: &Sandbox, files: &Files) -> Result<Self> {
        let inputs = files
            .paths_under(&project.folder)
            .filter(|it| is_setup_input(it) && path::folder(it) == project.folder);
        let key = text::fingerprint(
            inputs.filter_map(|it| files.id(it)).chain([format!("{} {:?}", project.folder, project.recipes)]),
        );
        let memory = sandbox.home().part(&sandbox.policy().repository, "recipes")?.join(key);
        let remembered = recall(&memory);
        let (is_remembered, current) =
            (remembered.is_some(), Ok(remembered.unwrap_or_else(|| project.recipe())));
        Ok(Self {
            project,
            memory,
            current,
            is_remembered,
            is_settled: false,
            tried: Vec::new(),
            failure: None,
        })
    }

    /// Moves on to `next`, or else to the first recipe that may do better. With none left, the best one stays.
    fn advance(&mut self, progress: Progress, why: &str, next: Option<Recipe>, is_last: bool) {
        let Ok(recipe) = self.current.clone() else { return };
        self.tried.push((recipe, progress));
        let is_new = |next: &Recipe| {
            !is_last && self.tried.len() < MAX_TRIES && self.tried.iter().all(|it| it.0 != *next)
        };
        let usual = self.project.recipes.iter().filter(|option| {
            self.tried.iter().all(|(earlier, progress)| {
                let is_same = [earlier.setup == option.recipe.setup, earlier.build == option.recipe.build];
                let is_needless = |is_spare: bool, step: usize| is_spare && !is_same[step];
                match progress {
                    Progress::SetupFailed => !is_same[0],
                    Progress::BuildFailed => is_same != [true; 2] && !is_needless(option.has_spare_setup, 0),
                    Progress::Tested { .. } => {
                        !is_needless(option.has_spare_setup, 0) && !is_needless(option.has_spare_build, 1)
                    }
                }
            })
        });
        self.is_remembered = false;
        if let Some(next) = next.into_iter().chain(usual.map(|option| option.recipe.clone())).find(is_new) {
            info!("{why}; trying another way");
            self.current = Ok(next);
            return;
        }
        let best = self.tried.iter().rev().max_by_key(|(_, progress)| *progress);
        self.is_settled = true;
        self.current = match (best, &self.failure) {
            // Leaving a failed build out helps only if tests then pass.
            (Some((_, Progress::Tested { passed: 0, .. })), Some(problem))
                if self.has_only_failed_builds() =>
            {
                Err(problem.clone())
            }
            (Some((recipe, Progress::Tested { .. })), _) => Ok(recipe.clone()),
            (_, problem) => Err(problem.clone().unwrap_or_else(|| Problem::work(why))),
        };
    }

    fn has_only_failed_builds(&self) -> bool {
        let usual =
            self.tried.iter().filter(|it| it.1 != Progress::SetupFailed && it.0.build == self.project.build);
        usual.map(|it| it.1).max() == Some(Progress::BuildFailed)
    }

    fn failed(&mut self, progress: Progress, failure: &StepFailure) {
        let folder = &self.project.folder;
        let place = if folder.is_empty() {
            "on the base".into()
        } else {
            format!("in the project `{folder}` on the base")
        };
        if self.failure.is_none() || self.tried.iter().all(|it| it.1 < progress) {
            self.failure = Some(failure.problem(&place));
        }
        // What worked before has now failed, so it must not be chosen again.
        self.tried.retain(|it| self.current.as_ref().ok() != Some(&it.0));
        let is_needless = progress == Progress::BuildFailed && self.project.test.is_none();
        let is_last = self.is_settled || is_needless || project::is_missing_toolchain(&failure.finished);
        self.advance(progress, &format!("{}: {}", failure.detail, failure.finished.tail(1)), None, is_last);
    }

    /// Returns whether the tests are fit to prove a change.
    fn tested(
        &mut self,
        runner: &Runner,
        config: &Config,
        RunResult { tests, finished, .. }: &RunResult,
    ) -> bool {
        let (passed, has_ended) =
            (tests.with(TestStatus::Passed).count(), matches!(finished.ending, Termination::Exited(_)));
        let is_fit = has_ended && config.proof.tolerates(tests.failing(), passed);
        let progress = Progress::Tested { is_fit, passed, any: !tests.tests.is_empty() };
        if is_fit && self.is_remembered {
            self.advance(progress, "", None, true);
            return true;
        }
        // A file that cannot be loaded is one failure, and hides any number of tests.
        let is_file = |id: &str| id.ends_with("::(file)") || runner.files.has(id);
        let absent = tests.without_service();
        // A sample of variables may hold the address, and some tests need no more than that.
        let may_pass =
            |id: &str| lacks_address(&tests.tests[id].message) || (is_file(id) && !absent.contains_key(id));
        let is_whole = !tests.with(TestStatus::Failed).any(may_pass);
        let (next, why) = self.fuller(runner, config, tests, is_fit).unzip();
        let why = why.unwrap_or_else(|| match tests.commonest(TestStatus::Failed) {
            Some(cause) => format!(
                "{} of {} tests fail, most often with: {cause}",
                tests.failing() + absent.len(),
                tests.tests.len()
            ),
            None => format!("No test passes, and the command {}", finished.cause()),
        });
        let is_good = is_fit && is_whole && next.is_none();
        // Another command would wait as long.
        self.advance(progress, &why, next, is_good || !has_ended);
        is_fit
    }

    /// A recipe that may run tests which this one did not, and why.
    fn fuller(
        &self,
        runner: &Runner,
        config: &Config,
        tests: &TestRun,
        is_fit: bool,
    ) -> Option<(Recipe, String)> {
        let member = runner.project.projects().iter().find(|it| it.folder == self.project.folder)?;
        if let Some(completed) = member.completed(&runner.files, config, tests) {
            return Some((completed, "Some tests miss a package that the project lists".into()));
        }
        // One job of a workflow may run only a part of the suite.
        let wider = self.other_test().filter(|_| is_fit)?;
        let missed = member.files_left_out(&runner.files, tests);
        (!missed.is_empty()).then(|| (wider, format!("The command leaves out {}", text::some_of(&missed, 3))))
    }

    /// The current recipe with a test command that has not been tried.
    fn other_test(&self) -> Option<Recipe> {
        let current = self.current.as_ref().ok()?;
        let is_new = |test: &&Option<String>| {
            **test != current.test && self.tried.iter().all(|(recipe, _)| recipe.test != **test)
        };
        let test = self.project.recipes.iter().map(|it| &it.recipe.test).find(is_new)?.clone();
        Some(Recipe { test, ..current.clone() })
    }

    fn conclude(&self, caching: Caching) {
        let best = self.tried.iter().max_by_key(|(_, progress)| *progress);
        let (Ok(recipe), Some((_, Progress::Tested { is_fit: true, passed, .. }))) = (&self.current, best)
        else {
            return;
        };
        let place = Some(&self.project.folder).filter(|it| !it.is_empty()).map(|it| format!(" in {it}"));
        // The last command that was announced may have done no better.
        let is_earlier = self.tried.last().is_some_and(|(last, _)| last.test != recipe.test);
        let command = recipe.test.as_ref().filter(|_| is_earlier).map(|it| format!(" with `{it}`"));
        info!(
            "On the base, {} pass{}{}{}",
            text::count(*passed, "test"),
            if *passed == 1 { "es" } else { "" },
            place.unwrap_or_default(),
            command.unwrap_or_default()
        );
        let written = serde_json::json!(recipe).to_string();
        if caching == Caching::Lasting
            && !fs::read(&self.memory).is_ok_and(|old| old == written.as_bytes())
            && let Err(error) = fs::write(&self.memory, written)
        {
            tracing::debug!("cannot remember the commands that worked: {error}");
        }
    }
}

/// The recipe that a file holds. An old one is deleted, so that it is written anew if it still does best.
fn recall(memory: &Path) -> Option<Recipe> {
    let age = memory.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
    if age > REMEMBERED_FOR {
        drop(fs::remove_file(memory));
        return None;
    }
    serde_json::from_slice(&fs::read(memory).ok()?).ok()
}

/// The base, set up and built with the recipes that do best, and whether any project's tests are fit to prove
/// a change. In a monorepo, `changed` narrows the search to the projects that these paths reach.
pub fn open(
    sandbox: &Sandbox,
    repo: &Repo,
    commit: &CommitId,
    config: &Config,
    options: RunnerOptions,
    changed: Option<&[&str]>,
) -> Result<(Runner, bool)> {
    let files = repo.files_at(commit)?;
    files.check_projects(config)?;
    let detected = project::detect(&files, config);
    let begin =
        |project| RecipeSearch::begin(project, sandbox, &files).map(|it| (it.project.folder.as_str(), it));
    let mut searches = detected.projects().iter().map(begin).collect::<Result<BTreeMap<_, _>>>()?;
    let reached = changed.map(|paths| detected.affected(paths));
    let is_reached = |folder: &str| reached.as_ref().is_none_or(|it| it.contains(folder));
    let shares_setup = detected.members.iter().any(|member| member.setup.is_none());
    let (mut runners, mut is_fit) = (BTreeMap::<Option<String>, Runner>::new(), false);
    loop {
        let is_needed =
            |folder: &str| (folder.is_empty() && shares_setup) || (changed.is_some() && is_reached(folder));
        let is_hopeless =
            searches.values().all(|it| it.current.as_ref().map_or(true, |it| it.test.is_none()));
        for (folder, search) in &searches {
            if let (Err(problem), true) = (&search.current, is_hopeless || is_needed(folder)) {
                return Err(problem.clone().into());
            }
        }
        let project = detected.clone().following(|folder| searches[folder].current.clone());
        let key = project.setup_step().map(|step| step.command);
        let set_up = match runners.remove(&key) {
            Some(runner) => Ok(runner),
            None => Runner::set_up(sandbox, repo, commit, project.clone(), options)?,
        };
        let mut fail = |progress, failure: StepFailure| {
            for (folder, finished) in project.failures(&failure.finished) {
                let failure = StepFailure::new(failure.detail.clone(), finished, &failure.help);
                match searches.get_mut(folder).filter(|search| search.current.is_ok()) {
                    Some(search) => search.failed(progress, &failure),
                    None => return Err(failure.problem("on the base")),
                }
            }
            Ok(())
        };
        let runner = match set_up {
            Ok(runner) => runners.entry(key.clone()).or_insert(runner),
            Err(failure) => {
                fail(Progress::SetupFailed, failure)?;
                continue;
            }
        };
        if let Err(failure) = runner.build_base(project.clone())? {
            fail(Progress::BuildFailed, failure)?;
            continue;
        }
        let mut is_final = true;
        for (folder, search) in
            searches.iter_mut().filter(|(folder, it)| is_reached(folder) && !it.is_settled)
        {
            let (member, tried) = (project.only(folder), search.current.clone().ok());
            // With nothing to choose, a member's tests can wait for a change that reaches it.
            let is_known = search.is_remembered || search.project.recipes.len() == 1;
            let can_wait = is_known && !project.members.is_empty() && (is_fit || changed.is_some());
            let Some(command) = member.test.as_ref().filter(|_| !can_wait) else { continue };
            info!("Testing the base: {command}");
            let built =
                runner.build(&runner.tree, SetupMode::Shared)?.map_err(|it| it.problem("on the base"))?;
            is_fit |= search.tested(
                runner,
                config,
                &*runner.run(&built, &RunRequest::tests(&member).seed(runner.seed))?,
            );
            is_final &= search.is_settled && search.current.clone().ok() == tried;
        }
        if is_final && let Some(runner) = runners.remove(&key) {
            searches.values().for_each(|search| search.conclude(sandbox.policy().caching));
            for problem in project.members.iter().filter_map(|member| member.broken.as_ref()) {
                tracing::warn!("{problem}\nNo change that reaches that project can be proved.");
            }
            return Ok((runner, is_fit));
        }
    }
}

#[test]
fn a_recipe_is_remembered_for_a_week() {
    let folder = tempfile::tempdir().unwrap();
    let memory = folder.path().join("recipe");
    for (days, expected) in [(6, Some("make test")), (8, None)] {
        fs::write(&memory, r#"{"test": "make test"}"#).unwrap();
        let written = std::time::SystemTime::now() - Duration::from_secs(days * 24 * 3600);
        fs::File::open(&memory).unwrap().set_modified(written).unwrap();
        assert_eq!(recall(&memory).and_then(|recipe| recipe.test).as_deref(), expected);
        assert_eq!(memory.exists(), expected.is_some());
    }
}
