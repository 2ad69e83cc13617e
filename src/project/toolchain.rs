//! Which versions the commands run on.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::domain::path::join;
use crate::domain::text;
use crate::domain::text::quote;
use crate::languages::folder::Folder;
use crate::languages::{Stack, go};
use crate::sandbox::Finished;

static VERSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^(Python|Node|Rust|Go) \D*(\d+\.\d+(?:\.\d+)?)").expect("a valid pattern")
});

pub fn command(stacks: &[Stack]) -> String {
    let ask = |stack: &Stack| {
        let program = match stack {
            Stack::Python => "python3 --version",
            Stack::Node => "node --version",
            Stack::Rust => "rustc --version",
            Stack::Go => "go env GOVERSION",
        };
        format!("echo {stack} \"$({program})\"\n")
    };
    stacks.iter().map(ask).collect()
}

/// "Python 3.11.7, Node 20.20.2". `None` when no toolchain answered.
pub fn read_toolchain(finished: &Finished) -> Option<String> {
    let printed = text::output(&finished.stdout);
    let named: Vec<String> =
        VERSION.captures_iter(&printed).map(|found| format!("{} {}", &found[1], &found[2])).collect();
    (!named.is_empty()).then(|| named.join(", "))
}

/// A version that the repository asks for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    pub stack: Stack,
    pub version: String,
    pub file: String,
}

/// The pin in a folder itself. A word that only means "whatever is there" pins nothing.
pub fn pin(folder: Folder<'_>, stack: Stack) -> Option<Pin> {
    let file = folder.first_of(match stack {
        Stack::Python => &[".python-version"],
        Stack::Node => &[".nvmrc", ".node-version"],
        Stack::Rust => &["rust-toolchain", "rust-toolchain.toml"],
        Stack::Go => &["go.work", "go.mod"],
    })?;
    let text = folder.text(file);
    let first_word = || {
        text.lines()
            .map(str::trim)
            .find(|line| !line.is_empty() && !line.starts_with('#'))?
            .split_whitespace()
            .next()
    };
    let table = folder.document(file);
    let written = match stack {
        Stack::Go => ["toolchain", "go"].iter().find_map(|word| {
            go::directives(&text, word).concat().into_iter().find(|word| *word != "default")
        }),
        Stack::Rust if table["toolchain"].is_object() => table["toolchain"]["channel"].as_str(),
        _ => first_word(),
    };
    let written = written?.to_ascii_lowercase();
    let version = ["v", "go", "cpython-", "cpython@", "python"]
        .iter()
        .fold(written.as_str(), |rest, prefix| rest.trim_start_matches(prefix));
    let is_open =
        stack != Stack::Rust && ["system", "node", "stable", "latest", "current", ""].contains(&version);
    (!is_open).then(|| Pin {
        stack,
        version: version.trim_end_matches(".x").to_owned(),
        file: join(folder.path, file),
    })
}

/// Where a project's pinned programs are linked.
pub fn links(folder: &str) -> String {
    format!("$HOME/.toolchains/{}", text::fingerprint([folder]))
}

pub const SCRIPT: (&str, &str) = ("toolchain.sh", include_str!("toolchain.sh"));

/// The start of a setup command, which stops it when the version is missing.
pub fn select(folder: &str, pin: &Pin) -> String {
    let (place, version, file) = (quote(&format!("./{folder}")), quote(&pin.version), quote(&pin.file));
    format!(
        "(cd {place} && \"$ALMA_IN/{}\" {} {version} {file} \"{}\") || exit\n",
        SCRIPT.0,
        pin.stack,
        links(folder)
    )
}
