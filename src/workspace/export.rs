//! Writes a tree to disk, with a `.git` of its own that holds that tree and nothing else.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use git2::build::CheckoutBuilder;
use git2::{
    DescribeFormatOptions, DescribeOptions, Oid, Repository, RepositoryInitOptions, TreeWalkMode,
    TreeWalkResult,
};

use super::Repo;
use super::repo::oid;
use crate::domain::{CommitId, Problem, TreeId};

const MOST_NESTED_SUBMODULES: usize = 8;

impl Repo {
    /// `tree` is the commit's own, or a patched form of it.
    pub(super) fn export(&self, commit: &CommitId, tree: &TreeId, to: &Path) -> Result<()> {
        // A handle of its own, so that a long export does not hold up other threads.
        let source = Repository::open(self.git().path())?;
        export(&source, oid(&commit.0)?, oid(&tree.0)?, to, 0).context("cannot check out the repository")
    }
}

fn export(source: &Repository, commit: Oid, tree: Oid, to: &Path, depth: usize) -> Result<()> {
    let copy = Repository::init_opts(
        to,
        RepositoryInitOptions::new().external_template(false).initial_head("main"),
    )?;
    copy.config()?.set_bool("core.autocrlf", false)?;
    copy_objects(source, &copy, commit, tree)?;
    // History stays out: it is large, and may hold what its owner has since deleted.
    fs::write(copy.path().join("shallow"), format!("{commit}\n"))?;
    copy.reference("refs/heads/main", commit, true, "")?;
    if let Some(tag) = nearest_tag(source, commit) {
        // Build tools take the package's version from it.
        copy.reference(&format!("refs/tags/{tag}"), commit, true, "")?;
    }
    let tree = copy.find_tree(tree)?;
    copy.checkout_tree(tree.as_object(), Some(CheckoutBuilder::new().force().recreate_missing(true)))?;

    let mut submodules = Vec::new();
    tree.walk(TreeWalkMode::PreOrder, |folder, entry| {
        if entry.kind() == Some(git2::ObjectType::Commit) && depth < MOST_NESTED_SUBMODULES {
            submodules.push((format!("{folder}{}", String::from_utf8_lossy(entry.name_bytes())), entry.id()));
        }
        TreeWalkResult::Ok
    })?;
    for (path, commit) in submodules {
        let Some(inner) = submodule(source, &copy, &path, commit) else {
            tracing::warn!(
                "the submodule {path} is left empty; `git submodule update --init --recursive` fetches it"
            );
            continue;
        };
        let folder = to.join(&path);
        if folder.canonicalize()? != to.canonicalize()?.join(&path) {
            return Err(Problem::input(format!("the submodule {path} lies behind a symlink")).into());
        }
        export(&inner, commit, inner.find_commit(commit)?.tree_id(), &folder, depth + 1)?;
    }
    Ok(())
}

fn copy_objects(source: &Repository, copy: &Repository, commit: Oid, tree: Oid) -> Result<()> {
    let mut pack = source.packbuilder()?;
    pack.insert_commit(commit)?;
    pack.insert_tree(tree)?;
    let objects = copy.odb()?;
    let mut writer = objects.packwriter()?;
    pack.foreach(|chunk| writer.write_all(chunk).is_ok())?;
    writer.commit()?;
    Ok(objects.refresh()?)
}

fn nearest_tag(source: &Repository, commit: Oid) -> Option<String> {
    let commit = source.find_object(commit, None).ok()?;
    let described = commit.describe(DescribeOptions::new().describe_tags()).ok()?;
    described.format(Some(DescribeFormatOptions::new().abbreviated_size(0))).ok()
}

/// The repository that holds a submodule's commit: where it is checked out, or under `modules/`.
fn submodule(source: &Repository, copy: &Repository, path: &str, commit: Oid) -> Option<Repository> {
    let declared = copy.find_submodule(path).ok();
    let name = declared
        .map_or_else(|| path.to_owned(), |module| String::from_utf8_lossy(module.name_bytes()).into_owned());
    let stored = super::is_inside_tree(&name).then(|| source.commondir().join("modules").join(name));
    [source.workdir().map(|root| root.join(path)), stored]
        .into_iter()
        .flatten()
        .filter_map(|place| Repository::open(place).ok())
        .find(|inner| inner.find_commit(commit).is_ok())
}
