//! Temporary folders under `ALMA_HOME` that go when their owner does, however it ends.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::config::Home;
use crate::domain::text;

/// Deleted on drop.
#[derive(Debug)]
pub struct TempFolder(PathBuf);

impl TempFolder {
    pub fn within(parent: &Path) -> Result<Self> {
        let made = tempfile::Builder::new().prefix("").tempdir_in(parent);
        Ok(Self(made.with_context(|| format!("cannot create a folder in {}", parent.display()))?.keep()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for TempFolder {
    fn drop(&mut self) {
        remove_tree(&self.0);
    }
}

/// One sandbox's folder. The lock tells a sweep that its owner is alive.
pub struct Scratch {
    folder: TempFolder,
    _lock: File,
}

impl Scratch {
    pub fn claim(home: &Home) -> Result<Self> {
        let parent = home.scratch()?;
        let no_sweep = File::open(&parent)?;
        no_sweep.lock_shared()?;
        let folder = TempFolder::within(&parent)?;
        let lock = File::open(folder.path())?;
        lock.lock()?;
        Ok(Self { folder, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Folders that a killed process left, each locked so that nothing else takes it meanwhile.
pub fn stale_checkouts(home: &Home) -> Result<Vec<(PathBuf, File)>> {
    let parent = home.scratch()?;
    let no_claims = File::open(&parent)?;
    no_claims.lock()?;
    let unowned = |path: PathBuf| {
        File::open(&path).ok().filter(|lock| lock.try_lock().is_ok()).map(|lock| (path, lock))
    };
    Ok(fs::read_dir(&parent)?.flatten().filter_map(|entry| unowned(entry.path())).collect())
}

pub fn clear_stale_checkouts(home: &Home) -> Result<()> {
    for (path, _lock) in stale_checkouts(home)? {
        remove_tree(&path);
    }
    Ok(())
}

/// Deletes a folder so that no half of it is ever found in its place.
pub fn discard(home: &Home, folder: &Path) -> Result<()> {
    let bin = Scratch::claim(home)?;
    fs::rename(folder, bin.path().join("discarded"))
        .with_context(|| format!("cannot delete {}", folder.display()))
}

/// Deletes a folder that untrusted code has written to, whatever permissions it left. Follows no symlink.
pub fn remove_tree(root: &Path) {
    match fs::remove_dir_all(root) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {}
        _ => return,
    }
    walk(root, |path, metadata| {
        if metadata.is_dir() {
            let _ = fs::set_permissions(path, fs::Permissions::from_mode(0o700));
        }
    });
    if let Err(error) = fs::remove_dir_all(root) {
        tracing::warn!("could not delete {}: {error}", root.display());
    }
}

/// Bytes on disk. An empty file counts as one block, so that a flood of them reaches a limit too.
pub fn size_of(root: &Path) -> u64 {
    let mut bytes = 0;
    walk(root, |_, metadata| bytes += (metadata.blocks() * 512).max(4096));
    bytes
}

/// Visits each folder before reading it.
fn walk(root: &Path, mut visit: impl FnMut(&Path, &fs::Metadata)) {
    let mut waiting = vec![root.to_owned()];
    while let Some(path) = waiting.pop() {
        let Ok(metadata) = path.symlink_metadata() else { continue };
        visit(&path, &metadata);
        if metadata.is_dir() {
            waiting.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
}

/// Keeps symlinks, hard links, modes and the modification times that build tools trust.
pub fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    let copied =
        Command::new("cp").arg("-a").arg(from.join(".")).arg(to).output().context("cannot run `cp`")?;
    ensure!(copied.status.success(), "cannot copy the checkout: {}", text::output(&copied.stderr).trim());
    Ok(())
}
