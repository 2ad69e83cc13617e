//! The linters that a project has set up for itself, and that can fix what they find.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Project;
use crate::domain::path::{join, tails, within};
use crate::domain::text::quote;
use crate::domain::{Dimension, Finding, Severity, text};
use crate::git::Files;
use crate::languages::folder::Folder;
use crate::languages::is_test_path;
use crate::languages::rust::warnings;
use crate::sandbox::{Finished, Step};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Fixer {
    Ruff,
    Eslint,
    Clippy,
    /// For a crate that has not set Clippy up. Its findings carry their fixes.
    Rustc,
}

pub const WITH_NODE_TOOLS: &str = "PATH=node_modules/.bin:$ALMA_REPO/node_modules/.bin:$PATH";
const CLIPPY_FIX: &str = "cargo clippy --quiet --fix --allow-dirty --allow-staged --allow-no-vcs";

pub fn has_settings(folder: Folder<'_>, starts: &[&str]) -> bool {
    folder.paths().any(|path| !path.contains('/') && starts.iter().any(|start| path.starts_with(start)))
}

/// Asked to build again what it has built, Cargo only repeats the warnings.
fn test_build(project: &Project) -> Option<&str> {
    project.build.as_ref()?.split(" && ").find(|command| command.starts_with("cargo test --no-run"))
}

impl Fixer {
    /// Those of a repository's root and of each of its projects.
    pub fn all<'p>(root: &'p Project, files: &Files) -> Vec<(&'p Project, Self)> {
        let projects = if root.members.is_empty() { std::slice::from_ref(root) } else { &root.members };
        let each =
            |project: &'p Project| Self::of(project, files).into_iter().map(move |fixer| (project, fixer));
        projects.iter().flat_map(each).collect()
    }

    fn of(project: &Project, files: &Files) -> Vec<Self> {
        let folder = Folder { path: &project.folder, ..Folder::root(files) };
        let checks = |name: &str| project.checks.iter().any(|check| check.name == name);
        let eslint = has_settings(folder, &[".eslintrc", "eslint.config."])
            || folder.document("package.json")["eslintConfig"].is_object();
        // A crate of the 2015 edition may still promise a compiler that lacks the newer syntax.
        let edition = &folder.document("Cargo.toml")["package"]["edition"];
        let rustc =
            !checks("clippy") && test_build(project).is_some() && !edition.is_null() && edition != "2015";
        let each = [
            (Self::Ruff, checks("ruff")),
            (Self::Eslint, eslint),
            (Self::Clippy, checks("clippy")),
            (Self::Rustc, rustc),
        ];
        each.into_iter().filter(|(_, is_set_up)| *is_set_up).map(|(fixer, _)| fixer).collect()
    }

    /// The linter's own name for a finding's rule, if the finding is this linter's.
    pub fn code_of(self, finding: &Finding) -> Option<&str> {
        finding.rule.strip_prefix(&format!("{self}/"))
    }

    pub fn report_step(self, project: &Project) -> Step {
        project.bare_step(&match self {
            Self::Ruff => "ruff check --no-fix --no-cache --output-format json".into(),
            Self::Eslint => format!("{WITH_NODE_TOOLS} eslint --format json ."),
            Self::Clippy => "cargo clippy --quiet --message-format json".into(),
            Self::Rustc => format!("{} --message-format json", test_build(project).unwrap_or_default()),
        })
    }

    /// Makes only the fixes that the linter itself calls safe. Clippy cannot be kept to some paths.
    pub fn fix_step(self, project: &Project, paths: &[&str]) -> Option<Step> {
        let paths: Vec<String> = paths
            .iter()
            .filter_map(|path| Some(quote(&format!("./{}", within(&project.folder, path)?))))
            .collect();
        Some(project.bare_step(&match self {
            Self::Rustc => return None,
            Self::Ruff => format!("ruff check --fix --no-unsafe-fixes --no-cache {}", paths.join(" ")),
            Self::Eslint => format!("{WITH_NODE_TOOLS} eslint --fix {}", paths.join(" ")),
            Self::Clippy => format!("{CLIPPY_FIX} --lib --bins || {CLIPPY_FIX} --bins"),
        }))
    }

    /// What a report step found that the linter can fix. `None` when it gave no report.
    pub fn read(self, finished: &Finished, project: &Project, files: &Files) -> Option<Vec<Finding>> {
        let documents = serde_json::Deserializer::from_slice(&finished.stdout).into_iter::<Value>();
        let documents: Vec<Value> = documents.map_while(Result::ok).collect();
        let listed = || documents.first()?.as_array();
        let each = |list: &'_ Value| list.as_array().cloned().unwrap_or_default();
        let reported: Vec<[Value; 4]> = match self {
            Self::Ruff => {
                let safe = listed()?.iter().filter(|it| it["fix"]["applicability"] == "safe");
                safe.map(|it| {
                    [&it["filename"], &it["location"]["row"], &it["code"], &it["message"]].map(Value::clone)
                })
                .collect()
            }
            Self::Eslint => {
                let messages = listed()?
                    .iter()
                    .flat_map(|file| each(&file["messages"]).into_iter().map(move |it| (file, it)));
                let fixable = messages.filter(|(_, it)| it["fix"].is_object());
                fixable
                    .map(|(file, it)| {
                        [&file["filePath"], &it["line"], &it["ruleId"], &it["message"]].map(Value::clone)
                    })
                    .collect()
            }
            Self::Clippy => {
                documents.first()?;
                let is_sure = |help: &Value| {
                    each(&help["spans"])
                        .iter()
                        .any(|it| it["suggestion_applicability"] == "MachineApplicable")
                };
                let sure = documents
                    .iter()
                    .map(|it| &it["message"])
                    .filter(|it| each(&it["children"]).iter().any(is_sure));
                sure.map(compiler_row).collect()
            }
            Self::Rustc => {
                finished.succeeded().then_some(())?;
                let fixable = |message: &Value| {
                    let finding = self.finding(&compiler_row(message), project, files)?;
                    let fix = warnings::fix(message, &files.content(&finding.path)?.bytes)?;
                    (!is_test_path(&finding.path)).then_some(Finding { fix: Some(fix), ..finding })
                };
                return Some(documents.iter().filter_map(|it| fixable(&it["message"])).collect());
            }
        };
        Some(reported.iter().filter_map(|row| self.finding(row, project, files)).collect())
    }

    fn finding(
        self,
        [file, line, code, message]: &[Value; 4],
        project: &Project,
        files: &Files,
    ) -> Option<Finding> {
        let (file, line) = (file.as_str()?, u32::try_from(line.as_u64()?).ok()?.max(1));
        let endings = tails(file).map(str::to_owned);
        let path = [join(&project.folder, file), file.to_owned()]
            .into_iter()
            .chain(endings)
            .find(|path| files.has(path))?;
        let code = code.as_str()?.trim_start_matches("clippy::").replace(|c: char| !c.is_ascii_graphic(), "");
        let (rule, message) =
            (text::clip(&format!("{self}/{code}"), 120), text::clip(message.as_str()?.lines().next()?, 300));
        let written =
            files.text(&path)?.lines().nth(line as usize - 1)?.split_whitespace().collect::<String>();
        Some(Finding {
            fingerprint: text::fingerprint([&rule, &message, &written]),
            rule,
            dimension: Dimension::Maintainability,
            // The project asked for this rule itself.
            severity: Severity::Medium,
            path,
            line,
            message,
            fixable: true,
            fix: None,
        })
    }
}

fn compiler_row(message: &Value) -> [Value; 4] {
    let span = &message["spans"][0];
    [&span["file_name"], &span["line_start"], &message["code"]["code"], &message["message"]].map(Value::clone)
}
