//! One project of a monorepo, as the config declares it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::budget::ProjectBudget;
use super::{Benchmark, Config, Globs, Limits, Service};
use crate::domain::{Dimension, Severity};

/// Its commands run in its folder, and its patterns are relative to that.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProjectConfig {
    /// Its folder, from the root of the repository.
    pub path: String,
    /// The folders of the projects that it uses, beside those that its manifest names.
    #[serde(default)]
    pub depends_on: Vec<String>,
    pub setup: Option<String>,
    pub build: Option<String>,
    pub test: Option<String>,
    pub prepare: Option<String>,
    #[serde(default)]
    pub benchmarks: Vec<Benchmark>,
    #[serde(default)]
    pub sealed: Globs,
    #[serde(default)]
    pub ignore: Globs,
    pub dimensions: Option<Vec<Dimension>>,
    pub fix_threshold: Option<Severity>,
    pub budget: Option<ProjectBudget>,
    pub limits: Option<Limits>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    #[serde(default)]
    pub services: Vec<Service>,
}

/// A folder as git names it: no `./`, and empty for the root.
pub(super) fn tidy(folder: &str) -> String {
    let parts = folder.trim().split(['/', '\\']).filter(|part| !matches!(*part, "" | "."));
    parts.collect::<Vec<_>>().join("/")
}

impl Config {
    /// Moves the projects' benchmarks and patterns into the repository's own lists, so that there is one of each.
    pub(super) fn gather_projects(&mut self) -> Result<(), String> {
        for project in &mut self.projects {
            project.path = tidy(&project.path);
            project.depends_on = project.depends_on.iter().map(|folder| tidy(folder)).collect();
            self.sealed = self.sealed.with(&project.path, &std::mem::take(&mut project.sealed))?;
            self.ignore = self.ignore.with(&project.path, &std::mem::take(&mut project.ignore))?;
            for benchmark in std::mem::take(&mut project.benchmarks) {
                let scope = if benchmark.scope.is_empty() {
                    Globs::try_from(vec!["**".to_owned()])?
                } else {
                    benchmark.scope
                };
                let scope = Globs::default().with(&project.path, &scope)?;
                self.benchmarks.push(Benchmark { scope, project: project.path.clone(), ..benchmark });
            }
        }
        Ok(())
    }

    /// The settings for the project in a folder. It inherits all but the commands and benchmarks.
    pub fn of_project(&self, folder: &str) -> Self {
        let mut config = Self { projects: Vec::new(), ..self.clone() };
        config.benchmarks.retain(|benchmark| benchmark.project == folder);
        if !folder.is_empty() {
            (config.setup, config.build, config.test, config.prepare) = (None, None, None, None);
        }
        let Some(own) = self.projects.iter().find(|project| project.path == folder).cloned() else {
            return config;
        };
        config.env.extend(own.env);
        config.services.extend(own.services);
        Self {
            setup: own.setup.or(config.setup),
            build: own.build.or(config.build),
            test: own.test.or(config.test),
            prepare: own.prepare.or(config.prepare),
            dimensions: own.dimensions.unwrap_or(config.dimensions),
            fix_threshold: own.fix_threshold.unwrap_or(config.fix_threshold),
            budget: own.budget.map(|own| config.budget.narrowed(&own)).unwrap_or(config.budget),
            limits: own.limits.unwrap_or(config.limits),
            ..config
        }
    }
}
