//! Patching, comparing and merging trees, all inside git's object store.

use anyhow::{Result, bail};
use git2::build::TreeUpdateBuilder;
use git2::{DiffFile, DiffOptions, Repository};

use super::Repo;
use super::repo::oid;
use crate::domain::{CommitId, FileChange, FileContent, FileMode, Hunk, Patch, TreeId, text};

impl Repo {
    pub fn patched(&self, tree: &TreeId, patch: &Patch) -> Result<TreeId> {
        let git = self.git();
        let base = git.find_tree(oid(&tree.0)?)?;
        let (mut removals, mut additions) = (TreeUpdateBuilder::new(), TreeUpdateBuilder::new());
        for (path, content) in patch {
            if !is_inside_tree(path) {
                bail!("`{path}` is not a path inside the repository");
            }
            match content {
                Some(FileContent { mode: FileMode::Submodule, bytes }) => {
                    additions.upsert(path, oid(&String::from_utf8_lossy(bytes))?, git2::FileMode::Commit);
                }
                Some(FileContent { mode, bytes }) => {
                    let mode = match mode {
                        FileMode::Executable => git2::FileMode::BlobExecutable,
                        FileMode::Symlink => git2::FileMode::Link,
                        FileMode::Plain | FileMode::Submodule => git2::FileMode::Blob,
                    };
                    additions.upsert(path, git.blob(bytes)?, mode);
                }
                None => {}
            }
            // libgit2 cannot change an entry's kind in place, so every touched path is removed first.
            if base.get_path(path.as_ref()).is_ok_and(|entry| entry.kind() != Some(git2::ObjectType::Tree)) {
                removals.remove(path);
            }
        }
        let cleared = git.find_tree(removals.create_updated(&git, &base)?)?;
        Ok(TreeId(additions.create_updated(&git, &cleared)?.to_string()))
    }

    pub fn changes(&self, before: &TreeId, after: &TreeId) -> Result<Vec<FileChange>> {
        let git = self.git();
        let diff = diff(&git, before, after, 0)?;
        let mut changes = Vec::new();
        for (index, delta) in diff.deltas().enumerate() {
            let mut hunks = Vec::new();
            if let Some(patch) = git2::Patch::from_diff(&diff, index)? {
                for number in 0..patch.num_hunks() {
                    let (hunk, _) = patch.hunk(number)?;
                    let span = |start: u32, lines: u32| {
                        if lines == 0 { start + 1..start + 1 } else { start..start + lines }
                    };
                    let (removed, added) =
                        (span(hunk.old_start(), hunk.old_lines()), span(hunk.new_start(), hunk.new_lines()));
                    hunks.push(Hunk { removed, added });
                }
            }
            let path = delta.new_file().path_bytes().or(delta.old_file().path_bytes()).unwrap_or_default();
            changes.push(FileChange {
                path: String::from_utf8_lossy(path).into_owned(),
                before: side(&git, &delta.old_file())?,
                after: side(&git, &delta.new_file())?,
                hunks,
            });
        }
        Ok(changes)
    }

    /// The paths that differ, each with its mode on both sides. Reads no file.
    pub fn differing(&self, before: &TreeId, after: &TreeId) -> Result<Vec<(String, [FileMode; 2])>> {
        let git = self.git();
        let of = |delta: git2::DiffDelta<'_>| {
            let path =
                String::from_utf8_lossy(delta.new_file().path_bytes().unwrap_or_default()).into_owned();
            (path, [delta.old_file(), delta.new_file()].map(|file| mode_of(file.mode().into())))
        };
        Ok(diff(&git, before, after, 0)?.deltas().map(of).collect())
    }

    /// The patch that turns one tree into another.
    pub fn patch_between(&self, before: &TreeId, after: &TreeId) -> Result<Patch> {
        Ok(self.changes(before, after)?.into_iter().map(|change| (change.path, change.after)).collect())
    }

    pub fn patch_of(&self, parent: &CommitId, commit: &CommitId) -> Result<Patch> {
        self.patch_between(&self.tree_of(parent)?, &self.tree_of(commit)?)
    }

    pub fn unified_diff(&self, before: &TreeId, after: &TreeId) -> Result<String> {
        let git = self.git();
        let mut printed = Vec::new();
        diff(&git, before, after, 3)?.print(git2::DiffFormat::Patch, |_, _, line| {
            if matches!(line.origin(), '+' | '-' | ' ') {
                printed.push(line.origin() as u8);
            }
            printed.extend_from_slice(line.content());
            true
        })?;
        Ok(String::from_utf8_lossy(&printed).into_owned())
    }

    /// Carries the change from `before` to `after` over to `onto`. `None` on a conflict.
    pub fn replayed(&self, before: &TreeId, after: &TreeId, onto: &TreeId) -> Result<Option<TreeId>> {
        let git = self.git();
        let tree = |id: &TreeId| -> Result<git2::Tree<'_>> { Ok(git.find_tree(oid(&id.0)?)?) };
        let mut index = git.merge_trees(&tree(before)?, &tree(onto)?, &tree(after)?, None)?;
        if index.has_conflicts() {
            return Ok(None);
        }
        Ok(Some(TreeId(index.write_tree_to(&git)?.to_string())))
    }

    /// Identifies each file's edit by its words alone, so that it is known again after lines move,
    /// the file is renamed or the code is reformatted.
    pub fn edit_fingerprints(&self, before: &TreeId, after: &TreeId) -> Result<Vec<String>> {
        let words = |content: &Option<FileContent>, lines: &std::ops::Range<u32>| -> String {
            let bytes = content.as_ref().map(|content| content.bytes.as_slice()).unwrap_or_default();
            let all = String::from_utf8_lossy(bytes);
            all.lines()
                .skip(lines.start as usize - 1)
                .take(lines.len())
                .flat_map(str::split_whitespace)
                .collect()
        };
        let of_file =
            |change: &FileChange| match (&change.after, change.hunks.is_empty()) {
                (Some(binary), true) => text::fingerprint([&binary.bytes]),
                _ => text::fingerprint(change.hunks.iter().flat_map(|hunk| {
                    [words(&change.before, &hunk.removed), words(&change.after, &hunk.added)]
                })),
            };
        Ok(self.changes(before, after)?.iter().map(of_file).collect())
    }
}

/// Whether a path from an untrusted source names a file of the tree, and not git's own folder or the world outside.
pub fn is_inside_tree(path: &str) -> bool {
    !path.contains('\0')
        && path.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.eq_ignore_ascii_case(".git"))
}

fn diff<'git>(
    git: &'git Repository,
    before: &TreeId,
    after: &TreeId,
    context: u32,
) -> Result<git2::Diff<'git>> {
    let (before, after) = (git.find_tree(oid(&before.0)?)?, git.find_tree(oid(&after.0)?)?);
    let mut options = DiffOptions::new();
    options.context_lines(context).include_typechange(true).show_binary(context > 0);
    // Attributes are the repository's to set, and `-diff` would hide a file's hunks from the gates.
    options.force_text(context == 0).old_prefix("a").new_prefix("b");
    Ok(git.diff_tree_to_tree(Some(&before), Some(&after), Some(&mut options))?)
}

fn side(git: &Repository, file: &DiffFile<'_>) -> Result<Option<FileContent>> {
    if !file.exists() {
        return Ok(None);
    }
    content(git, file.id(), file.mode().into()).map(Some)
}

pub(super) fn content(git: &Repository, id: git2::Oid, raw_mode: i32) -> Result<FileContent> {
    let mode = mode_of(raw_mode);
    let bytes = match mode {
        FileMode::Submodule => id.to_string().into_bytes(),
        _ => git.find_blob(id)?.content().to_vec(),
    };
    Ok(FileContent { mode, bytes })
}

pub(super) fn mode_of(raw: i32) -> FileMode {
    match raw {
        0o160_000 => FileMode::Submodule,
        0o120_000 => FileMode::Symlink,
        _ if raw & 0o100 != 0 => FileMode::Executable,
        _ => FileMode::Plain,
    }
}
