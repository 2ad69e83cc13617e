//! Submodules and LFS files. Those that this machine has are copied; the rest are fetched in the sandbox,
//! under the same rules and with the same credentials as setup.

use std::fs;
use std::path::Path;

use anyhow::Result;
use git2::{AttrCheckFlags, Repository};
use serde::{Deserialize, Serialize};

use crate::config::Limits;
use crate::sandbox::exec::{Network, Step};

const POINTER_START: &str = "version https://git-lfs.github.com/spec/";
const MAX_POINTER_BYTES: u32 = 1024;

/// What a checkout still lacks, by path.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct UnfetchedPaths {
    pub submodules: Vec<String>,
    pub large_files: Vec<String>,
}

impl UnfetchedPaths {
    /// Each step that fetches some, with the paths that it is for. `origin` is the repository's own address.
    pub fn steps(self, origin: Option<&str>, limits: Limits) -> Vec<(Vec<String>, Step)> {
        let step = |command: &str| Step {
            command: format!("[ -z \"$ORIGIN\" ] || git config remote.origin.url \"$ORIGIN\"\n{command}"),
            env: [("ORIGIN", origin.unwrap_or_default()), ("GIT_TERMINAL_PROMPT", "0")]
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
                .into(),
            network: Network::Setup,
            limits,
            ..Step::default()
        };
        // Not every server hands out a single commit that is not the tip of a branch.
        let submodules = step(
            "update='git submodule update --quiet --init --recursive --checkout'\n$update --depth 1 || $update || exit\n\
            ! git lfs version >/dev/null 2>&1 || git submodule --quiet foreach --recursive 'git lfs install --local && git lfs pull'",
        );
        let large_files = step(
            "git lfs version >/dev/null 2>&1 || { echo 'git-lfs is not installed' >&2; exit 1; }\ngit lfs install --local >/dev/null && git -c lfs.transfer.maxretries=2 lfs pull",
        );
        [(self.submodules, submodules), (self.large_files, large_files)]
            .into_iter()
            .filter(|(paths, _)| !paths.is_empty())
            .collect()
    }
}

/// Replaces the pointers in a fresh checkout with the files that `source` holds, and lists the others.
pub fn copy_large_files(source: &Repository, copy: &Repository, to: &Path) -> Result<Vec<String>> {
    let index = copy.index()?;
    let uses_lfs = index.iter().filter(|entry| entry.path.ends_with(b".gitattributes")).any(|entry| {
        copy.find_blob(entry.id)
            .is_ok_and(|blob| String::from_utf8_lossy(blob.content()).contains("filter=lfs"))
    });
    let mut missing = Vec::new();
    for entry in index
        .iter()
        .filter(|entry| uses_lfs && entry.mode >> 12 == 0o10 && entry.file_size < MAX_POINTER_BYTES)
    {
        let Ok(path) = String::from_utf8(entry.path) else { continue };
        if copy.get_attr(path.as_ref(), "filter", AttrCheckFlags::INDEX_ONLY)? != Some("lfs") {
            continue;
        }
        let Some(id) = object_id(&String::from_utf8_lossy(copy.find_blob(entry.id)?.content())) else {
            continue;
        };
        let file = to.join(&path);
        let is_in_place = file.canonicalize()? == to.canonicalize()?.join(&path);
        match fs::File::open(source.commondir().join("lfs/objects").join(&id[..2]).join(&id[2..4]).join(&id))
        {
            Ok(mut object) if is_in_place => drop(std::io::copy(&mut object, &mut fs::File::create(file)?)?),
            _ => missing.push(path),
        }
    }
    Ok(missing)
}

fn object_id(pointer: &str) -> Option<String> {
    let id =
        pointer.strip_prefix(POINTER_START)?.lines().find_map(|line| line.strip_prefix("oid sha256:"))?;
    (id.len() == 64 && id.bytes().all(|digit| digit.is_ascii_hexdigit())).then(|| id.to_owned())
}
