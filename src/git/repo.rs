//! A git repository's objects and refs. It never writes HEAD, the index or the working tree.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use git2::{Oid, Repository, RepositoryOpenFlags, Signature, StatusOptions};
use parking_lot::{Mutex, MutexGuard};

use crate::domain::{CommitId, Problem, TreeId};

/// Each path with its object and mode.
type ListedTree = (TreeId, Arc<BTreeMap<String, (Oid, i32)>>);

#[derive(Clone)]
pub struct Repo {
    git: Arc<Mutex<Repository>>,
    workdir: Option<PathBuf>,
    gitdir: PathBuf,
    /// The trees that were listed last. Every stage of a run asks for the same few.
    pub(super) listed: Arc<Mutex<Vec<ListedTree>>>,
}

impl Repo {
    /// The repository at or above a folder.
    pub fn discover(folder: &Path) -> Result<Self> {
        if !folder.is_dir() {
            let message = format!("there is no folder {}", folder.display());
            return Err(Problem::input(message).code("E002").help("check the path given to -C").into());
        }
        let no_ceiling: [&Path; 0] = [];
        match Repository::open_ext(folder, RepositoryOpenFlags::CROSS_FS, no_ceiling) {
            Ok(git) => Ok(Self::from(git)),
            Err(error) if error.code() == git2::ErrorCode::NotFound => Err(Problem::input(format!(
                "{} is not in a git repository",
                folder.canonicalize()?.display()
            ))
            .help("run alma inside one, pass -C DIR, or run `git init` and commit")
            .into()),
            Err(error) => Err(Problem::input(format!("cannot open the repository: {}", error.message()))
                .help("check that `git status` works there for this user")
                .into()),
        }
    }

    pub fn git(&self) -> MutexGuard<'_, Repository> {
        self.git.lock()
    }

    /// `None` for a bare repository.
    pub fn workdir(&self) -> Option<&Path> {
        self.workdir.as_deref()
    }

    /// Names a local repository in the store and under `ALMA_HOME`.
    pub fn key(&self) -> String {
        self.workdir().unwrap_or(&self.gitdir).display().to_string().trim_end_matches('/').to_owned()
    }

    pub fn resolve(&self, revision: &str) -> Result<CommitId> {
        let git = self.git();
        let commit = git.revparse_single(revision).and_then(|object| object.peel_to_commit());
        commit.map(|commit| CommitId(commit.id().to_string())).map_err(|error| {
            if revision == "HEAD" && git.head().is_err() {
                Problem::input("the repository has no commits").help("commit your files, then run alma again")
            } else {
                Problem::input(format!("`{revision}` is not a commit here: {}", error.message()))
                    .help("check the spelling, or fetch it first")
            }
            .into()
        })
    }

    pub fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        Ok(TreeId(self.git().find_commit(oid(&commit.0)?)?.tree_id().to_string()))
    }

    /// The branch that HEAD is on; `None` when it is detached.
    pub fn current_branch(&self) -> Option<String> {
        let git = self.git();
        let head = git.head().ok().filter(git2::Reference::is_branch)?;
        Some(String::from_utf8_lossy(head.shorthand_bytes()).into_owned())
    }

    /// Paths that are staged, edited or untracked.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        if self.workdir.is_none() {
            return Ok(Vec::new());
        }
        let git = self.git();
        let statuses =
            git.statuses(Some(StatusOptions::new().include_untracked(true).exclude_submodules(true)))?;
        Ok(statuses.iter().map(|entry| String::from_utf8_lossy(entry.path_bytes()).into_owned()).collect())
    }

    /// Writes a commit that no ref points at yet.
    pub fn commit(&self, parent: &CommitId, tree: &TreeId, message: &str) -> Result<CommitId> {
        let git = self.git();
        let author = Signature::now("alma", "alma@alma.invalid")?;
        let (tree, parent) = (git.find_tree(oid(&tree.0)?)?, git.find_commit(oid(&parent.0)?)?);
        Ok(CommitId(git.commit(None, &author, &author, message, &tree, &[&parent])?.to_string()))
    }
}

impl From<Repository> for Repo {
    fn from(git: Repository) -> Self {
        let (workdir, gitdir) = (git.workdir().map(Path::to_owned), git.path().to_owned());
        Self { git: Arc::new(Mutex::new(git)), workdir, gitdir, listed: Arc::default() }
    }
}

pub fn oid(hex: &str) -> Result<Oid> {
    hex.parse().with_context(|| format!("`{hex}` is not a git object id"))
}
