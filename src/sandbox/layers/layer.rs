//! One layer of a checkout.

use std::fs::File;
use std::path::{Path, PathBuf};

use crate::sandbox::scratch::TempFolder;

/// Holds `repo/` and `home/`.
pub(super) enum Layer {
    Temporary(TempFolder),
    /// An untouched checkout or a finished setup that other runs may be reading too.
    Kept {
        path: PathBuf,
        _in_use: File,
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
