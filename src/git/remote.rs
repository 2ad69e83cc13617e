//! A bare copy of a remote repository. The token is handed over in memory and never stored.

use std::path::Path;
use std::sync::Once;

use anyhow::{Context, Result};
use git2::{AutotagOption, Cred, FetchOptions, ProxyOptions, RemoteCallbacks, Repository};
use secrecy::{ExposeSecret, SecretString};

use super::Repo;
use crate::domain::{Cancel, CommitId, Problem, text};

/// A clone larger than this is refused, so that one repository cannot fill the disk.
const MAX_GIGABYTES: usize = 4;

pub struct Remote<'a> {
    pub url: &'a str,
    pub token: SecretString,
    pub cancel: &'a Cancel,
}

impl Repo {
    /// Opens the bare repository in `folder`, which is made if need be. The caller must be its only user.
    pub fn mirror(folder: &Path) -> Result<Self> {
        if Self::is_damaged_mirror(folder) {
            tracing::warn!("The mirror has lost objects that its remote has, so it is fetched afresh");
            let _ = std::fs::remove_dir_all(folder);
        }
        // What a killed process left behind would block every later fetch.
        for entry in walkdir::WalkDir::new(folder).into_iter().flatten() {
            let name = entry.file_name().to_string_lossy();
            if entry.file_type().is_file() && (name.ends_with(".lock") || name.starts_with("pack_git2_")) {
                std::fs::remove_file(entry.path())?;
            }
        }
        Ok(Repository::open_bare(folder).or_else(|_| Repository::init_bare(folder))?.into())
    }

    /// Whether a fetched ref leads to nothing. Fetching repairs any other difference from the remote, but
    /// not this one, since git takes what a ref names to be there.
    pub fn is_damaged_mirror(folder: &Path) -> bool {
        Repository::open_bare(folder).is_ok_and(|git| {
            let fetched = git.references_glob("refs/remotes/*");
            !fetched
                .is_ok_and(|mut refs| refs.all(|found| found.and_then(|found| found.peel_to_tree()).is_ok()))
        })
    }

    /// Fetches a ref such as `heads/main` or `pull/7/head`, with the tags in its history, from which
    /// some builds take their version. `None` if the remote has no such ref.
    pub fn fetch(&self, remote: &Remote<'_>, name: &str) -> Result<Option<CommitId>> {
        limit_waiting();
        let (theirs, ours) =
            (format!("refs/{name}"), format!("refs/remotes/origin/{}", text::fingerprint([name])));
        if !git2::Reference::is_valid_name(&theirs) {
            return Ok(None);
        }
        let mut too_large = false;
        let mut callbacks = RemoteCallbacks::new();
        let mut token = Some(remote.token.expose_secret());
        // libgit2 would offer a refused token for ever.
        callbacks.credentials(move |_, _, _| match token.take() {
            Some(token) => Cred::userpass_plaintext("x-access-token", token),
            None => Err(git2::Error::from_str("the token was refused")),
        });
        callbacks.transfer_progress(|progress| {
            too_large = progress.received_bytes() >> 30 >= MAX_GIGABYTES;
            !too_large && !remote.cancel.is_requested()
        });
        let mut proxy = ProxyOptions::new();
        proxy.auto();
        let mut options = FetchOptions::new();
        options.remote_callbacks(callbacks).proxy_options(proxy).download_tags(AutotagOption::Auto);
        let git = self.git();
        let fetched = git.remote_anonymous(remote.url).and_then(|mut origin| {
            origin.fetch(&[format!("+{theirs}:{ours}")], Some(&mut options), None)?;
            Ok(origin
                .list()?
                .iter()
                .find(|head| head.name() == theirs)
                .map(|head| CommitId(head.oid().to_string())))
        });
        drop(options);
        remote.cancel.check()?;
        if too_large {
            let message = format!("the repository is larger than {MAX_GIGABYTES} GB");
            return Err(Problem::input(message).help("use `alma run --pr` on a clone of it").into());
        }
        fetched.with_context(|| format!("cannot fetch {name}"))
    }

    /// The address of the current branch's remote, or else of `origin`.
    pub fn remote_url(&self) -> Option<String> {
        let branch = self.current_branch().unwrap_or_default();
        let git = self.git();
        let config = git.config().ok()?;
        let name = config.get_string(&format!("branch.{branch}.remote")).unwrap_or_else(|_| "origin".into());
        config.get_string(&format!("remote.{name}.url")).ok()
    }
}

/// By default libgit2 waits for a silent server for ever.
fn limit_waiting() {
    static SET: Once = Once::new();
    // SAFETY: these globals are read only by libgit2's network code, and every fetch passes this `Once` first.
    SET.call_once(|| unsafe {
        let _ = git2::opts::set_server_connect_timeout_in_milliseconds(30_000);
        let _ = git2::opts::set_server_timeout_in_milliseconds(120_000);
    });
}
