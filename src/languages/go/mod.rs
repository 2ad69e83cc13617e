//! Go: modules and `go test`.

pub mod gotest;
pub mod names;
pub mod probe;

use std::collections::BTreeMap;

use super::folder::Folder;
use super::stack::DetectedCommands;

pub fn recipe(folder: Folder<'_>) -> DetectedCommands {
    let downloads = (folder.has("go.work") || !requirements(&folder.text("go.mod")).is_empty())
        && !folder.has("vendor/modules.txt");
    DetectedCommands {
        setup: downloads.then(|| "go mod download".into()),
        // Compiles the tests too, and runs none.
        build: folder.has("go.mod").then(|| "go test -vet=off -exec true ./...".into()),
        test: folder.paths().any(|path| path.ends_with("_test.go")).then(|| "go test -vet=off ./...".into()),
        ..DetectedCommands::default()
    }
}

/// The arguments of each use of a directive in `go.mod` or `go.work`, on its own line or in a block.
pub fn directives<'a>(text: &'a str, wanted: &str) -> Vec<Vec<&'a str>> {
    let (mut found, mut block) = (Vec::new(), None);
    for line in text.lines() {
        let code = line.split("//").next().unwrap_or_default();
        let words: Vec<&str> = code.split_whitespace().map(|word| word.trim_matches('"')).collect();
        match (block, words.as_slice()) {
            (_, []) => {}
            (Some(_), [")"]) => block = None,
            (None, [directive, "("]) => block = Some(*directive),
            (Some(directive), arguments) if directive == wanted => found.push(arguments.to_vec()),
            (None, [directive, arguments @ ..]) if *directive == wanted => found.push(arguments.to_vec()),
            _ => {}
        }
    }
    found
}

pub fn requirements(go_mod: &str) -> BTreeMap<String, String> {
    let listed = directives(go_mod, "require").into_iter().chain(directives(go_mod, "replace"));
    listed.filter_map(|words| Some(((*words.first()?).to_owned(), words[1..].join(" ")))).collect()
}
