//! One layer of a checkout.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::domain::text;
use crate::sandbox::scratch::TempFolder;

/// Holds `repo/` and `home/`.
pub(super) enum Layer {
    Temporary(TempFolder),
    /// An untouched checkout, or a finished setup or build, that other runs may be reading too.
    Kept {
        path: PathBuf,
        in_use: File,
    },
}

impl Layer {
    pub fn path(&self) -> &Path {
        match self {
            Self::Temporary(folder) => folder.path(),
            Self::Kept { path, .. } => path,
        }
    }
}

/// Changes when a file of a layer is deleted, added or edited, as by a cleaner of temporary folders.
pub(super) fn listing(layer: &Path) -> String {
    let entries = ["repo", "home"].map(|part| walkdir::WalkDir::new(layer.join(part)).sort_by_file_name());
    text::fingerprint(entries.into_iter().flatten().flatten().map(|entry| {
        let file = entry.metadata().ok().filter(|it| it.is_file()).map(|it| (it.len(), it.mtime()));
        format!("{:?} {file:?}", entry.path().strip_prefix(layer))
    }))
}

/// Whether an overlay would show this layer's file at a path of the repository, or none, in place of one below.
pub(super) fn hides(layer: &Path, path: &str) -> bool {
    let mut place = layer.join("repo");
    for part in path.split('/') {
        let is_opaque = rustix::fs::lgetxattr(&place, "user.overlay.opaque", &mut [0_u8; 1]).is_ok();
        if is_opaque || !place.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            return true;
        }
        place.push(part);
        if place.symlink_metadata().is_err() {
            return false;
        }
    }
    true
}
