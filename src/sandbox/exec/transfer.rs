//! Moves patches into and out of a checkout. The supervisor does this, inside the sandbox.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::domain::{FileContent, FileMode, Patch};
use crate::git::is_inside_tree;

const MAX_EDITED_BYTES: u64 = 16 << 20;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FileTransfer {
    /// Written before the command starts.
    pub write: Patch,
    /// Likewise, into the home folder.
    pub home: Patch,
    /// The tracked paths, when the command's edits are wanted back.
    pub watch: Option<BTreeSet<String>>,
    /// The names that are no edits: see [`HostTools`](crate::sandbox::HostTools).
    pub build_products: Vec<String>,
    /// Whether to note which files the command opens.
    pub wants_opened: bool,
}

/// The answers to a [`FileTransfer`].
#[derive(Default, Serialize, Deserialize)]
pub struct ReturnedFiles {
    pub edits: Patch,
    /// `None` when that is not known.
    pub opened: Option<BTreeSet<String>>,
}

/// For a patch that crosses the sandbox's wall, in either direction.
pub fn check_paths(patch: &Patch) -> Result<()> {
    let outside = patch.keys().find(|path| !is_inside_tree(path));
    outside.map_or(Ok(()), |path| bail!("`{path}` is not a path inside the repository"))
}

pub fn write(root: &Path, patch: &Patch) -> Result<()> {
    check_paths(patch)?;
    for path in patch.keys().filter(|path| entry(root, path).is_some()) {
        let file = root.join(path);
        fs::remove_file(&file).or_else(|_| fs::remove_dir_all(&file)).with_context(|| path.clone())?;
    }
    for (path, content) in patch {
        match content {
            Some(content) => create(root, path, content).with_context(|| path.clone())?,
            // Git keeps no empty folders.
            None => {
                let mut folders =
                    Path::new(path).ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
                let _ = folders.try_for_each(|folder| fs::remove_dir(root.join(folder)));
            }
        }
    }
    Ok(())
}

fn create(root: &Path, path: &str, content: &FileContent) -> std::io::Result<()> {
    let mut file = root.to_owned();
    for part in path.split('/') {
        if !file.symlink_metadata().is_ok_and(|folder| folder.is_dir()) {
            let _ = fs::remove_file(&file);
            fs::create_dir(&file)?;
        }
        file.push(part);
    }
    if content.mode == FileMode::Symlink {
        return std::os::unix::fs::symlink(OsStr::from_bytes(&content.bytes), file);
    }
    let mode = if content.mode == FileMode::Executable { 0o755 } else { 0o644 };
    fs::OpenOptions::new().write(true).create_new(true).mode(mode).open(file)?.write_all(&content.bytes)
}

/// What is at a path, unless a symlink lies on the way to it.
fn entry(root: &Path, path: &str) -> Option<fs::Metadata> {
    let file = root.join(path);
    let folder = file.parent()?;
    (folder.canonicalize().ok()? == folder).then(|| file.symlink_metadata().ok())?
}

/// Enough about each file to tell later that it was written.
pub struct FileStamps(BTreeMap<String, (u32, u64, i64, i64)>);

impl FileStamps {
    pub fn of(root: &Path, tracked: &BTreeSet<String>, products: &[String]) -> Self {
        let products = products.to_vec();
        let is_product = move |name: &str| {
            products.iter().any(|it| it.strip_prefix('*').map_or(name == it, |end| name.ends_with(end)))
        };
        let walked = ignore::WalkBuilder::new(root)
            .standard_filters(false)
            .git_ignore(true)
            .require_git(false)
            .filter_entry(move |entry| !is_product(&entry.file_name().to_string_lossy()))
            .build()
            .flatten()
            .filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_str()?.to_owned()));
        let stamped = walked.chain(tracked.iter().cloned()).filter_map(|path| {
            let file = entry(root, &path).filter(|file| file.is_file() || file.is_symlink())?;
            Some((path, (file.mode(), file.len(), file.ctime(), file.ctime_nsec())))
        });
        Self(stamped.collect())
    }

    /// What changed since this listing. Untracked files that were there already came from setup or the build.
    pub fn edits(&self, root: &Path, tracked: &BTreeSet<String>, products: &[String]) -> Result<Patch> {
        let now = Self::of(root, tracked, products).0;
        let deleted = tracked.iter().filter(|path| self.0.contains_key(*path) && !now.contains_key(*path));
        let mut edits: Patch = deleted.map(|path| (path.clone(), None)).collect();
        let mut bytes = 0;
        for (path, stamp) in &now {
            if self.0.get(path).is_some_and(|before| before == stamp || !tracked.contains(path)) {
                continue;
            }
            bytes += stamp.1;
            ensure!(bytes <= MAX_EDITED_BYTES, "the edits are larger than 16 MB");
            let file = root.join(path);
            let (mode, content) = match fs::read_link(&file) {
                Ok(target) => (FileMode::Symlink, target.into_os_string().into_vec()),
                Err(_) if stamp.0 & 0o100 != 0 => (FileMode::Executable, fs::read(&file)?),
                Err(_) => (FileMode::Plain, fs::read(&file)?),
            };
            edits.insert(path.clone(), Some(FileContent { mode, bytes: content }));
        }
        Ok(edits)
    }
}
