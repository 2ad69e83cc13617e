//! A built tree and a recording's driver, as something to time source on.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use tracing::info;

use super::timer::{Process, Timer};
use crate::execute::calls::{self, RecordRequest, Recording, Timing};
use crate::execute::{BuiltTree, RunRequest};
use crate::git::Files;
use crate::languages::javascript::notation::JavaScriptNotation;
use crate::languages::python::notation::PythonNotation;
use crate::languages::{Language, Notation};
use crate::project::Project;
use crate::sandbox::{Isolation, jobs};
use crate::verify::baseline::base::Base;

#[derive(Clone, Copy)]
pub struct TimedTree<'a> {
    pub base: &'a Base,
    pub built: &'a BuiltTree,
    pub files: &'a Files,
    pub project: &'a Project,
    pub recording: &'a Recording,
}

/// The files in which a finding may lie, as far as their names tell.
pub fn product_files<'a>(base: &'a Base, files: &'a Files) -> impl Iterator<Item = &'a str> {
    files.paths().filter(|path| calls::is_recordable(path, "") && !base.seals.has(path))
}

/// The calls that the base's tests make, with nothing watched. Recorded once, under the limit of whoever asks first.
pub fn base_recordings(base: &Base, project: &Project, limit: Duration) -> Result<Arc<Vec<Recording>>> {
    base.once(format!("{:?}", project.test), || {
        let runner = &base.runner;
        let read = |path: &str| Some((path.to_owned(), runner.files.text(path)?));
        let sources = product_files(base, &runner.files).filter_map(read);
        let sources = Vec::from_iter(sources.filter(|(path, text)| calls::is_recordable(path, text)));
        if sources.is_empty() || runner.sandbox.policy().isolation == Isolation::None {
            return Ok(Vec::new());
        }
        info!("Recording the tests' calls");
        let tests = RunRequest::tests(project).seed(runner.seed).within(Some(limit));
        let hooks = calls::hooks(sources.iter().map(|(path, text)| (path.as_str(), text.as_str())));
        let request = RecordRequest {
            files: sources.iter().map(|(path, _)| path.clone()).collect(),
            watch: Vec::new(),
        };
        let mut recordings = calls::record(runner, base.built(), project, &[tests], &hooks, &request)?;
        recordings.retain(|recording| !recording.calls.is_empty());
        Ok(recordings)
    })
}

impl TimedTree<'_> {
    pub fn with_timer<T>(&self, deadline: Instant, work: impl FnOnce(Timer<'_>) -> Result<T>) -> Result<T> {
        let Self { base, built, files, project, recording } = *self;
        let product: Vec<&str> = product_files(base, files).collect();
        let serve = |requests: &[Timing<'_>], process, deadline| {
            let batch =
                calls::TimingBatch { requests, files: &product, alone: process == Process::Fresh, deadline };
            calls::time(&base.runner, built, project, &recording.driver, &batch)
        };
        let language = calls::timer_language(&recording.driver);
        let notation: &dyn Notation =
            if language == Language::Python { &PythonNotation } else { &JavaScriptNotation };
        work(Timer { serve: &serve, language, notation, jobs: jobs(), deadline })
    }
}
