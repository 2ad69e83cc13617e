//! Which versions the commands run on.

use std::sync::LazyLock;

use regex::Regex;

use super::Stack;
use crate::workspace::Finished;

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
    let printed = String::from_utf8_lossy(&finished.stdout);
    let named: Vec<String> =
        VERSION.captures_iter(&printed).map(|found| format!("{} {}", &found[1], &found[2])).collect();
    (!named.is_empty()).then(|| named.join(", "))
}
