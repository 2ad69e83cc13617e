//! `ALMA_HOME`: runs, caches and the SQLite file.

use std::fs::{DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::domain::{Problem, text};

const KEY_FILE: &str = "key";

#[derive(Debug, Clone)]
pub struct Home(PathBuf);

impl Home {
    pub fn from_env() -> Result<Self> {
        let folder = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let root = folder("ALMA_HOME")
            .or_else(|| folder("XDG_STATE_HOME").map(|state| state.join("alma")))
            .or_else(|| std::env::home_dir().map(|home| home.join(".local/state/alma")))
            .ok_or_else(|| {
                Problem::input("there is no home folder to keep state in").help("set ALMA_HOME")
            })?;
        Self::at(&root)
    }

    pub fn at(root: &Path) -> Result<Self> {
        Ok(Self(private_folder(root)?.canonicalize()?))
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    /// Checkouts in use. Whatever no live process holds may be deleted.
    pub fn scratch(&self) -> Result<PathBuf> {
        private_folder(&self.0.join("scratch"))
    }

    /// Everything on disk that came from one repository, so that it can be deleted together.
    pub fn repository(&self, key: &str) -> PathBuf {
        self.0.join("repositories").join(format!("{}-{}", text::slug(key), text::fingerprint([key])))
    }

    /// One part of a repository's folder, such as `runs` or `cache`. Made when first asked for.
    pub fn part(&self, key: &str, part: &str) -> Result<PathBuf> {
        let folder = private_folder(&self.repository(key).join(part))?;
        // Written every time: its date says when the repository was last used.
        let mut file = File::options()
            .create(true)
            .write(true)
            .truncate(false)
            .open(self.repository(key).join(KEY_FILE))?;
        file.write_all(key.as_bytes())?;
        Ok(folder)
    }

    /// The key of the repository that a folder belongs to.
    pub fn key_of(folder: &Path) -> Option<String> {
        std::fs::read_to_string(folder.join(KEY_FILE)).ok()
    }
}

fn private_folder(path: &Path) -> Result<PathBuf> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(|error| {
        Problem::work(format!("cannot create {}: {error}", path.display()))
            .help("set ALMA_HOME to a folder that you can write to")
    })?;
    Ok(path.to_owned())
}
