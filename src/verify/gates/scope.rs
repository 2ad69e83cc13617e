//! `scope`: the change stays where it was sent, and brings in nothing that the repository's CI should fear.

use std::collections::BTreeSet;

use anyhow::Result;

use super::gate::{Gate, GateInput, GateOutcome, GateStage};
use crate::audit;
use crate::config::Globs;
use crate::domain::{FileChange, FileMode, Problem, SourceText, path, text};
use crate::languages::syntax::CodeSignal;
use crate::languages::{self, Language};
use crate::project::ReviewScopes;
use crate::verify::change::ChangedTree;
use crate::verify::code;
use crate::verify::options::{Authorship, Purpose};

const ID: &str = "scope";

const WORKFLOWS: [&str; 8] = [
    ".github/workflows/",
    ".github/actions/",
    ".circleci/",
    ".buildkite/",
    ".gitlab-ci.yml",
    ".travis.yml",
    "azure-pipelines.yml",
    "Jenkinsfile",
];

pub fn is_workflow(path: &str) -> bool {
    WORKFLOWS.iter().any(|start| path.starts_with(start))
}

pub const GATE: Gate = Gate { is_advisory: true, ..Gate::new(ID, GateStage::Read, check) };

fn check(change: &ChangedTree<'_>, GateInput { options, .. }: &GateInput<'_>) -> Result<GateOutcome> {
    let (runner, config) = (&change.base.runner, &change.base.config);
    let allowed = Globs::try_from(options.scope.clone()).map_err(Problem::input)?;
    let mut faults = Vec::new();
    for file in &change.changes {
        let path = &file.path;
        let in_project = path::within(&runner.project.folder, path).is_some();
        let in_scope = if allowed.is_empty() { in_project } else { allowed.matches(path) };
        if is_workflow(path) {
            faults.push(format!("it touches the workflow {path}"));
        } else if options.prepared.contains(path) {
            // The repository's own command wrote it.
        } else if config.ignore.matches(path) {
            faults.push(format!("it touches {path}, which the config ignores"));
        } else if !in_scope && !languages::is_test_path(path) {
            faults.push(format!("{path} is outside the goal's files"));
        }
        faults.extend(binary_or_secret(file));
        if options.origin == Authorship::Model {
            faults.extend(new_powers(file));
        }
    }
    if options.purpose == Purpose::Propose && options.origin != Authorship::Person {
        let review_scopes = ReviewScopes::read(&runner.files, &runner.project);
        let paths =
            change.changes.iter().map(|file| &file.path).filter(|path| !options.prepared.contains(path));
        let touched: BTreeSet<String> = paths.map(|path| review_scopes.of(path).to_string()).collect();
        if touched.len() > 1 {
            faults.push(format!("it needs more than one review: {}", Vec::from_iter(touched).join("; ")));
        }
    }
    let hunks = change.changes.iter().flat_map(|file| &file.hunks);
    let (lines, most) =
        (hunks.map(|hunk| hunk.added.len() + hunk.removed.len()).sum::<usize>(), config.proof.max_lines);
    if options.origin == Authorship::Model && lines > most as usize {
        faults.push(format!("it adds and removes {lines} lines, and the limit is {most}"));
    }
    let passed = match options.origin {
        Authorship::Model => {
            "it adds no dependency, and no use of the network, processes or the environment".to_owned()
        }
        _ => format!("it changes {}, in scope", text::count(change.changes.len(), "file")),
    };
    Ok(GateOutcome::of_faults(ID, &faults, &passed))
}

fn binary_or_secret(file: &FileChange) -> Option<String> {
    let after = file.after.as_ref().filter(|after| after.mode != FileMode::Submodule)?;
    let is_wide_text = SourceText::decode(&after.bytes).is_ok_and(|decoded| !decoded.contains('\0'));
    if after.bytes.contains(&0) && !is_wide_text {
        return Some(format!("it adds the binary file {}", file.path));
    }
    // A secret is ASCII, so it is looked for among any bytes.
    let [before, after] =
        [file.before.as_ref().map_or(&[][..], |it| &it.bytes), &after.bytes].map(text::output);
    let added: Vec<&str> = file.hunks.iter().flat_map(|hunk| code::lines(&after, &hunk.added)).collect();
    let added: Vec<&str> = added.into_iter().filter(|line| !before.contains(line.trim())).collect();
    audit::holds_secret(&added.join("\n")).then(|| format!("it adds a secret to {}", file.path))
}

fn new_powers(file: &FileChange) -> Option<String> {
    let path = &file.path;
    if file.after.as_ref()?.mode == FileMode::Submodule || path::name(path) == ".gitmodules" {
        return Some(format!("it changes a submodule in {path}"));
    }
    let texts = match code::texts(file) {
        Ok(texts) => texts,
        Err(unreadable) => return Some(unreadable.to_string()),
    };
    let [had, has] = texts.each_ref().map(|source| languages::Manifest::read(path, source));
    // A new version from the same registry is no new dependency, but a new address is.
    let is_address =
        |source: &str| ["://", "git", "path", "file:", "npm:", "/"].iter().any(|sign| source.contains(sign));
    let is_new = |(name, source): &(&String, &String)| {
        had.dependencies.get(*name).is_none_or(|old| old != *source && is_address(source))
    };
    if let Some((name, _)) = has.dependencies.iter().find(is_new) {
        return Some(format!("it adds the dependency `{name}` to {path}"));
    }
    let (had, has) = (had.install_scripts, has.install_scripts);
    if let Some((key, _)) = has.iter().find(|(key, script)| had.get(*key) != Some(script)) {
        return Some(format!("it adds or changes the install script `{key}` in {path}"));
    }
    if path::name(path).to_ascii_lowercase().contains("lock") && languages::is_setup_input(path) {
        return Some(format!("it edits the lockfile {path}"));
    }
    if languages::is_prose(path) || (Language::of(path).is_none() && languages::is_setup_input(path)) {
        return None;
    }
    let [before, after] = texts.map(|source| code::bare(path, &source));
    let what = CodeSignal::POWERS.into_iter().find(|sign| sign.is_gained(&before, &after))?;
    Some(format!("it adds a use of {what} to {path}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::FileContent;

    fn gained(path: &str, before: &str, after: &str) -> String {
        let [before, after] = [before, after].map(|text| Some(FileContent::plain(text)));
        new_powers(&FileChange { path: path.into(), before, after, hunks: Vec::new() }).unwrap_or_default()
    }

    #[test]
    fn a_model_gains_no_new_powers() {
        for (path, after, fault) in [
            ("a.py", "from urllib.request import urlopen", "the network"),
            ("a.js", "const h = require('node:https');", "the network"),
            ("a.ts", "await fetch(url)", "the network"),
            ("a.py", "import subprocess", "other processes"),
            ("a.go", "package a\nimport \"os/exec\"", "other processes"),
            ("a.rs", "fn f() { std::env::var(\"A\"); }", "the environment"),
            ("a.py", "exec(text)", "made at run time"),
            ("package.json", r#"{"dependencies": {"fast": "1"}}"#, "dependency `fast`"),
            ("package.json", r#"{"scripts": {"postinstall": "x"}}"#, "install script"),
            ("build.rs", "fn main() {}", "install script"),
            ("Cargo.lock", "version = 4", "lockfile"),
        ] {
            assert!(gained(path, "", after).contains(fault), "{after}");
        }
    }

    #[test]
    fn old_uses_and_comments_are_no_new_powers() {
        assert_eq!(gained("a.py", "x = os.environ['A']", "y = os.environ['A']  # no subprocess"), "");
        assert_eq!(gained("a.js", "", "const m = pattern.exec(text); cache.fetch(key);"), "");
        assert_eq!(
            gained(
                "Cargo.toml",
                "[dependencies]\na = \"1\"",
                "[dependencies]\na = \"2\"\n[profile.release]\nlto = true"
            ),
            ""
        );
    }
}
