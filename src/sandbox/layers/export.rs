//! Writes a tree to disk, with a `.git` of its own that holds that tree and nothing else.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};
use git2::build::CheckoutBuilder;
use git2::{
    DescribeFormatOptions, DescribeOptions, Oid, Repository, RepositoryInitOptions, TreeWalkMode,
    TreeWalkResult,
};

use super::parts::{UnfetchedPaths, copy_large_files};
use crate::domain::{CommitId, Problem, TreeId};
use crate::git::{Files, Repo, oid};
use crate::sandbox::remove_tree;

/// A few objects can describe a checkout of any size.
const MAX_GIGABYTES: usize = 8;
const MAX_NESTED_SUBMODULES: usize = 8;

impl Repo {
    /// `tree` is the commit's own, or a patched form of it.
    pub(super) fn export(&self, commit: &CommitId, tree: &TreeId, to: &Path) -> Result<UnfetchedPaths> {
        // A handle of its own, so that a long export does not hold up other threads.
        let source = Repository::open(self.git().path())?;
        export(&source, oid(&commit.0)?, oid(&tree.0)?, to, 0).context("cannot check out the repository")
    }

    /// Takes an export that no command has touched to another commit, writing only what differs.
    pub(super) fn move_export(&self, to: &CommitId, folder: &Path) -> Result<UnfetchedPaths> {
        let (source, copy) = (Repository::open(self.git().path())?, Repository::open(folder)?);
        let (commit, tree) = (oid(&to.0)?, oid(&self.tree_of(to)?.0)?);
        for entry in copy.index()?.iter().filter(|entry| entry.mode == u32::from(git2::FileMode::Commit)) {
            let path = String::from_utf8(entry.path)?;
            remove_tree(&folder.join(&path));
            fs::create_dir_all(folder.join(path))?;
        }
        for tag in copy.references_glob("refs/tags/*")? {
            tag?.delete()?;
        }
        copy_new_objects(&source, &copy, commit)?;
        fill(&source, &copy, commit, tree, folder, 0)
    }
}

/// Then `make` never takes a kept setup for older than its manifests. And uv, which looks at when their
/// metadata changed, builds a local package anew for each commit.
pub(super) fn backdate_manifests(layer: &Path, files: &Files, is_manifest: fn(&str) -> bool) -> Result<()> {
    // A zip file can hold no time before 1980.
    let year_2001 = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    let mut manifests = files.paths().filter(|path| is_manifest(path));
    Ok(manifests
        .try_for_each(|path| fs::File::open(layer.join("repo").join(path))?.set_modified(year_2001))?)
}

fn export(source: &Repository, commit: Oid, tree: Oid, to: &Path, depth: usize) -> Result<UnfetchedPaths> {
    let copy = Repository::init_opts(
        to,
        RepositoryInitOptions::new().external_template(false).initial_head("main"),
    )?;
    copy.config()?.set_bool("core.autocrlf", false)?;
    // Owners and inodes look different in the sandbox. git would open every file, and setup would depend on all.
    copy.config()?.set_str("core.checkStat", "minimal")?;
    copy.config()?.set_bool("core.trustctime", false)?;
    copy_objects(source, &copy, commit, tree)?;
    fill(source, &copy, commit, tree, to, depth)
}

fn fill(
    source: &Repository,
    copy: &Repository,
    commit: Oid,
    tree: Oid,
    to: &Path,
    depth: usize,
) -> Result<UnfetchedPaths> {
    let tree = copy.find_tree(tree)?;
    let submodules = survey(copy, &tree)?;
    // Before the branch moves, since what is on disk is compared with it.
    copy.checkout_tree(tree.as_object(), Some(CheckoutBuilder::new().force().recreate_missing(true)))?;
    // git also opens the files that are no older than its index.
    fs::File::open(copy.path().join("index"))?.set_modified(SystemTime::now() + Duration::from_secs(1))?;
    // History stays out: it is large, and may hold what its owner has since deleted.
    fs::write(copy.path().join("shallow"), format!("{commit}\n"))?;
    copy.reference("refs/heads/main", commit, true, "")?;
    if let Some(tag) = nearest_tag(source, commit) {
        // Build tools take the package's version from it.
        copy.reference(&format!("refs/tags/{tag}"), commit, true, "")?;
    }

    let mut missing =
        UnfetchedPaths { large_files: copy_large_files(source, copy, to)?, ..UnfetchedPaths::default() };
    for (path, commit) in submodules.into_iter().filter(|_| depth < MAX_NESTED_SUBMODULES) {
        let Some(inner) = submodule(source, copy, &path, commit) else {
            missing.submodules.push(path);
            continue;
        };
        let folder = to.join(&path);
        if folder.canonicalize()? != to.canonicalize()?.join(&path) {
            bail!(Problem::input(format!("the submodule {path} lies behind a symlink")));
        }
        let inside = export(&inner, commit, inner.find_commit(commit)?.tree_id(), &folder, depth + 1)?;
        let lacking = inside.submodules.iter().chain(&inside.large_files);
        missing.submodules.extend(lacking.map(|lacking| format!("{path}/{lacking}")));
    }
    Ok(missing)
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

/// Copies what a commit holds, stopping at each tree that is there already.
fn copy_new_objects(source: &Repository, copy: &Repository, commit: Oid) -> Result<()> {
    let (theirs, ours) = (source.odb()?, copy.odb()?);
    let mut pending = vec![commit, source.find_commit(commit)?.tree_id()];
    while let Some(id) = pending.pop() {
        if ours.exists(id) {
            continue;
        }
        let object = theirs.read(id)?;
        ours.write(object.kind(), object.data())?;
        if object.kind() == git2::ObjectType::Tree {
            let tree = source.find_tree(id)?;
            pending.extend(
                tree.iter()
                    .filter(|entry| entry.kind() != Some(git2::ObjectType::Commit))
                    .map(|entry| entry.id()),
            );
        }
    }
    Ok(())
}

/// The submodules of a tree that is small enough to check out.
fn survey(git: &Repository, tree: &git2::Tree<'_>) -> Result<Vec<(String, Oid)>> {
    let objects = git.odb()?;
    let (mut submodules, mut bytes) = (Vec::new(), 0);
    tree.walk(TreeWalkMode::PreOrder, |folder, entry| {
        if entry.kind() == Some(git2::ObjectType::Commit) {
            submodules.push((format!("{folder}{}", String::from_utf8_lossy(entry.name_bytes())), entry.id()));
        } else {
            bytes += objects.read_header(entry.id()).map_or(0, |(size, _)| size);
        }
        TreeWalkResult::Ok
    })?;
    if bytes >> 30 >= MAX_GIGABYTES {
        let message = format!("its files are larger than {MAX_GIGABYTES} GB, which is alma's limit");
        bail!(Problem::input(message).help("run alma on a repository that holds only a part of it"));
    }
    Ok(submodules)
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
    let stored = crate::git::is_inside_tree(&name).then(|| source.commondir().join("modules").join(name));
    [source.workdir().map(|root| root.join(path)), stored]
        .into_iter()
        .flatten()
        .filter_map(|place| Repository::open(place).ok())
        .find(|inner| inner.find_commit(commit).is_ok())
}
