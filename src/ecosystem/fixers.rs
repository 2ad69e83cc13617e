//! The linters that can fix what they find, and the formatters, that a project has set up for itself.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Project;
use super::folder::{Folder, join, quote, within};
use crate::domain::{Dimension, Finding, Language, Severity, text};
use crate::workspace::{Files, Finished, Step};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Fixer {
    Ruff,
    Eslint,
    Clippy,
}

const WITH_NODE_TOOLS: &str = "PATH=node_modules/.bin:$ALMA_REPO/node_modules/.bin:$PATH";
const CLIPPY_FIX: &str = "cargo clippy --quiet --fix --allow-dirty --allow-staged --allow-no-vcs";

fn has_settings(folder: Folder<'_>, starts: &[&str]) -> bool {
    folder.paths().any(|path| !path.contains('/') && starts.iter().any(|start| path.starts_with(start)))
}

impl Fixer {
    /// Those of a repository's root and of each of its projects.
    pub fn all<'p>(root: &'p Project, files: &Files) -> Vec<(&'p Project, Self)> {
        let members = root.members.iter().filter(|member| member.folder != root.folder);
        let each =
            |project: &'p Project| Self::of(project, files).into_iter().map(move |fixer| (project, fixer));
        [root].into_iter().chain(members).flat_map(each).collect()
    }

    fn of(project: &Project, files: &Files) -> Vec<Self> {
        let folder = Folder { path: &project.folder, ..Folder::root(files) };
        let checks = |name: &str| project.checks.iter().any(|check| check.name == name);
        let eslint = has_settings(folder, &[".eslintrc", "eslint.config."])
            || folder.document("package.json")["eslintConfig"].is_object();
        let each = [(Self::Ruff, checks("ruff")), (Self::Eslint, eslint), (Self::Clippy, checks("clippy"))];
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
        })
    }

    /// Makes only the fixes that the linter itself calls safe. Clippy cannot be kept to some paths.
    pub fn fix_step(self, project: &Project, paths: &[&str]) -> Step {
        let paths: Vec<String> = paths
            .iter()
            .filter_map(|path| Some(quote(&format!("./{}", within(&project.folder, path)?))))
            .collect();
        project.bare_step(&match self {
            Self::Ruff => format!("ruff check --fix --no-unsafe-fixes --no-cache {}", paths.join(" ")),
            Self::Eslint => format!("{WITH_NODE_TOOLS} eslint --fix {}", paths.join(" ")),
            Self::Clippy => format!("{CLIPPY_FIX} --lib --bins || {CLIPPY_FIX} --bins"),
        })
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
                let row = |it: &Value| {
                    [
                        &it["spans"][0]["file_name"],
                        &it["spans"][0]["line_start"],
                        &it["code"]["code"],
                        &it["message"],
                    ]
                    .map(Value::clone)
                };
                sure.map(row).collect()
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
        let endings = file.match_indices('/').map(|(at, _)| file[at + 1..].to_owned());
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

/// A step that formats `content` as the project would format the file at `path`, and prints the result.
pub fn format_step(project: &Project, files: &Files, path: &str, content: &[u8]) -> Option<Step> {
    let (folder, name) =
        (Folder { path: &project.folder, ..Folder::root(files) }, quote(within(&project.folder, path)?));
    let command = match Language::of(path)? {
        Language::Python => {
            let (tools, hooks) =
                (&folder.document("pyproject.toml")["tool"], folder.text(".pre-commit-config.yaml"));
            let ruff_file = folder.text("ruff.toml") + &folder.text(".ruff.toml");
            if tools["ruff"]["format"].is_object()
                || hooks.contains("ruff-format")
                || ruff_file.contains("[format]")
            {
                format!("ruff format --no-cache --stdin-filename={name}")
            } else {
                (tools["black"].is_object() || hooks.contains("id: black"))
                    .then(|| format!("black --quiet --stdin-filename={name} -"))?
            }
        }
        Language::Rust => {
            let edition =
                folder.document("Cargo.toml")["package"]["edition"].as_str().unwrap_or("2021").to_owned();
            format!("rustfmt --edition {}", quote(&edition))
        }
        Language::Go => "gofmt".into(),
        _ => {
            let is_set_up = has_settings(folder, &[".prettierrc", "prettier.config."])
                || !folder.document("package.json")["prettier"].is_null();
            is_set_up.then(|| format!("{WITH_NODE_TOOLS} prettier --stdin-filepath={name}"))?
        }
    };
    let mut step = project.bare_step(&format!("{command} < \"$ALMA_IN/unformatted\""));
    step.inputs.insert("unformatted".into(), content.to_vec());
    Some(step)
}
