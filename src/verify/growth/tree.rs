//! A built tree and a recording's driver, as something to time source on.

use std::time::Instant;

use anyhow::Result;

use super::timer::{Process, Timer};
use crate::execute::BuiltTree;
use crate::execute::calls::{self, Recording, Timing};
use crate::git::Files;
use crate::languages::javascript::notation::JavaScriptNotation;
use crate::languages::python::notation::PythonNotation;
use crate::languages::{Language, Notation};
use crate::project::Project;
use crate::sandbox::jobs;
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
