//! What git remembers: which files changed, how often, and in which commit.

use std::collections::BTreeMap;

use anyhow::Result;
use git2::{Commit, Diff, Repository};

use super::Repo;
use super::repo::oid;
use crate::domain::CommitId;

impl Repo {
    /// The paths in the index.
    pub fn tracked(&self) -> Result<Vec<String>> {
        Ok(self.git().index()?.iter().filter_map(|entry| String::from_utf8(entry.path).ok()).collect())
    }

    pub fn staged(&self) -> Result<Vec<String>> {
        let git = self.git();
        let head = git.head().and_then(|head| head.peel_to_tree()).ok();
        Ok(paths(&git.diff_tree_to_index(head.as_ref(), None, None)?))
    }

    /// The paths that a commit changed, against its first parent.
    pub fn touched_by(&self, commit: &CommitId) -> Result<Vec<String>> {
        let git = self.git();
        Ok(paths(&own_diff(&git, &git.find_commit(oid(&commit.0)?)?)?))
    }

    /// How many of the latest commits changed each path. Merges and the first commit do not count.
    pub fn churn(&self, from: &CommitId, most: usize) -> Result<BTreeMap<String, u32>> {
        let git = self.git();
        let mut counts = BTreeMap::new();
        for commit in latest(&git, from, most)?.iter().filter(|commit| commit.parents().count() == 1) {
            paths(&own_diff(&git, commit)?)
                .into_iter()
                .for_each(|path| *counts.entry(path).or_default() += 1);
        }
        Ok(counts)
    }

    /// The paths that changed on the way to `to`, since it parted from `from`.
    pub fn touched_since(&self, from: &CommitId, to: &CommitId) -> Result<Vec<String>> {
        let git = self.git();
        let (from, to) = (oid(&from.0)?, oid(&to.0)?);
        let fork = git.find_commit(git.merge_base(from, to).unwrap_or(from))?.tree()?;
        Ok(paths(&git.diff_tree_to_tree(Some(&fork), Some(&git.find_commit(to)?.tree()?), None)?))
    }
}

fn latest<'git>(git: &'git Repository, from: &CommitId, most: usize) -> Result<Vec<Commit<'git>>> {
    let mut walk = git.revwalk()?;
    walk.push(oid(&from.0)?)?;
    Ok(walk.map_while(|id| git.find_commit(id.ok()?).ok()).take(most).collect())
}

fn own_diff<'git>(git: &'git Repository, commit: &Commit<'_>) -> Result<Diff<'git>> {
    let before = commit.parent(0).and_then(|parent| parent.tree()).ok();
    Ok(git.diff_tree_to_tree(before.as_ref(), Some(&commit.tree()?), None)?)
}

fn paths(diff: &Diff<'_>) -> Vec<String> {
    diff.deltas().filter_map(|delta| Some(delta.new_file().path()?.to_str()?.to_owned())).collect()
}
