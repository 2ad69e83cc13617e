//! Paths within a repository: relative to its root, with `/` between their parts.

/// A path's folder and file name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

pub fn folder(path: &str) -> &str {
    split(path).0
}

pub fn name(path: &str) -> &str {
    split(path).1
}

/// In lower case, without its dot.
pub fn ending(path: &str) -> String {
    name(path).rsplit_once('.').map_or("", |(_, ending)| ending).to_ascii_lowercase()
}

/// The folder with its trailing slash, so that what lies in it starts with it, and the name.
pub fn prefix_and_name(path: &str) -> (&str, &str) {
    path.split_at(path.trim_end_matches('/').rfind('/').map_or(0, |at| at + 1))
}

/// The folders that hold a path, each with its trailing slash, from the innermost to the root's empty name.
pub fn prefixes(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..=at]).chain([""])
}

/// What follows each slash, longest first. One of them is the tracked file that an absolute path means.
pub fn tails(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[at + 1..])
}

pub fn join(folder: &str, name: &str) -> String {
    match (folder, name) {
        ("", only) | (only, "") => only.to_owned(),
        _ => format!("{folder}/{name}"),
    }
}

/// The path relative to the folder, if it lies in it.
pub fn within<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    if folder.is_empty() { Some(path) } else { path.strip_prefix(folder)?.strip_prefix('/') }
}

/// A path written relative to a folder, from the root. `None` when it leaves the repository.
pub fn resolve(folder: &str, written: &str) -> Option<String> {
    let mut parts: Vec<&str> = Vec::new();
    for part in folder.split('/').chain(written.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    (!written.starts_with('/')).then(|| parts.join("/"))
}

/// A file's name up to its first dot.
pub fn stem(path: &str) -> &str {
    name(path).split('.').next().unwrap_or(path)
}
