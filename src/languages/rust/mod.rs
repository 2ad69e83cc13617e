//! Rust: Cargo and its test harness.

pub mod libtest;
pub mod names;
pub mod probe;
pub mod warnings;

use super::folder::Folder;
use super::stack::DetectedCommands;
use crate::config::Config;

pub fn recipe(folder: Folder<'_>, config: &Config) -> DetectedCommands {
    if !folder.has("Cargo.toml") {
        return DetectedCommands::default();
    }
    let test =
        folder.document("Cargo.toml")["package"].is_object().then(|| "cargo test --no-fail-fast".to_owned());
    // What a sample writes is thrown away, so whatever the commands would compile is compiled beforehand.
    let commands = config.benchmarks.iter().map(|benchmark| &benchmark.run);
    let mut builds: Vec<String> = Vec::new();
    for build in config
        .test
        .as_ref()
        .or(test.as_ref())
        .into_iter()
        .chain(commands)
        .filter_map(|command| build_for(command))
    {
        if !builds.contains(&build) {
            builds.push(build);
        }
    }
    DetectedCommands {
        setup: Some("cargo fetch".into()),
        build: Some(builds.join(" && ")).filter(|build| !build.is_empty()),
        test,
        ..DetectedCommands::default()
    }
}

/// The Cargo command that compiles what a command runs.
fn build_for(command: &str) -> Option<String> {
    const FLAGS: [&str; 9] = [
        "--release",
        "-r",
        "--workspace",
        "--all",
        "--all-features",
        "--no-default-features",
        "--lib",
        "--tests",
        "--all-targets",
    ];
    const OPTIONS: [&str; 10] = [
        "--bin",
        "--example",
        "--bench",
        "--test",
        "--features",
        "-F",
        "--package",
        "-p",
        "--profile",
        "--manifest-path",
    ];
    let Some((_, rest)) = command.split_once("cargo ") else {
        let (profile, program) =
            command.split_once("target/")?.1.split_whitespace().next()?.split_once('/')?;
        let example =
            program.strip_prefix("examples/").map(|name| format!(" --example {name}")).unwrap_or_default();
        return Some(format!("cargo build{}{example}", if profile == "release" { " --release" } else { "" }));
    };
    let mut words = rest.split(['|', ';', '&']).next()?.split_whitespace().take_while(|word| *word != "--");
    let mut build = match words.find(|word| !word.starts_with(['-', '+']))? {
        "run" => "cargo build".to_owned(),
        kind @ ("test" | "bench") => format!("cargo {kind} --no-run"),
        _ => return None,
    };
    while let Some(word) = words.next() {
        if OPTIONS.contains(&word) {
            let mut value = words.next()?.to_owned();
            while value.matches(['"', '\'']).count() == 1 {
                value = format!("{value} {}", words.next()?);
            }
            build = format!("{build} {word} {value}");
        } else if FLAGS.contains(&word)
            || word.split_once('=').is_some_and(|(option, _)| OPTIONS.contains(&option))
        {
            build = format!("{build} {word}");
        }
    }
    Some(build)
}

#[cfg(test)]
mod tests {
    use super::build_for;

    #[test]
    fn builds_what_a_command_would_compile() {
        for (command, build) in [
            (
                "cargo run -q --release --example load input.txt | tail -1",
                Some("cargo build --release --example load"),
            ),
            ("cargo bench --bench=parse -- --bench x", Some("cargo bench --no-run --bench=parse")),
            ("cargo test --features 'a b' --no-fail-fast", Some("cargo test --no-run --features 'a b'")),
            ("./target/release/examples/load 3", Some("cargo build --release --example load")),
            ("make bench", None),
        ] {
            assert_eq!(build_for(command).as_deref(), build);
        }
    }
}
