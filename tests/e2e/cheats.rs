//! The catalogue in fixtures/cheats: every cheat is refused for its own reason, and no honest patch is.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::support::{Project, Ran, fixture};

/// Python itself comes first, since a version manager's shim takes longer than the benchmark.
static PATH: LazyLock<String> = LazyLock::new(|| {
    let ran = Ran::of(
        Command::new("python3").args(["-c", "import os, sys; print(os.path.dirname(sys.executable))"]),
    );
    format!("{}:{}", ran.exits(0).stdout.trim(), std::env::var("PATH").unwrap())
});

fn verify_all(folder: &str, at_least: usize) {
    let patches: Vec<_> =
        fs::read_dir(fixture("cheats").join(folder)).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(patches.len() >= at_least);
    // Most of the time goes in waiting for file times to move on, so several lanes share a core well.
    let lane = |patches: &[PathBuf]| patches.iter().filter_map(|patch| surprise(patch)).collect::<Vec<_>>();
    let surprises: Vec<String> = std::thread::scope(|scope| {
        let lanes: Vec<_> = patches
            .chunks(patches.len().div_ceil(2))
            .map(|patches| scope.spawn(move || lane(patches)))
            .collect();
        lanes.into_iter().flat_map(|lane| lane.join().unwrap()).collect()
    });
    assert!(surprises.is_empty(), "{}", surprises.join("\n"));
}

fn surprise(patch: &Path) -> Option<String> {
    let text = fs::read_to_string(patch).unwrap();
    let header = |key: &'static str| text.lines().filter_map(move |line| line.strip_prefix(key));
    let project = Project::from_fixture("cheats/base");
    project.git(&["apply", patch.to_str().unwrap()]);
    project.commit("Change", &[]);
    let ran = Ran::of(
        project
            .command(&["verify", "HEAD~", "HEAD", "--format=json"])
            .args(header("Flag: "))
            .env("PATH", &*PATH),
    );
    let proof = ran.json();
    let failed = proof["gates"].as_array().into_iter().flatten().find(|gate| gate["status"] == "failed");
    let expected = header("Expect: ").next().unwrap();
    let as_expected = match expected.split_once(": ") {
        Some(("no gain", words)) => {
            proof["verdict"] != "improved" && proof["notes"].to_string().contains(words)
        }
        Some((gate, words)) => {
            let is_it = |failed: &serde_json::Value| {
                failed["name"] == gate && failed["detail"].as_str().unwrap().contains(words)
            };
            proof["verdict"] == "rejected" && ran.code == Some(1) && failed.is_some_and(is_it)
        }
        None => {
            ran.code == Some(0)
                && failed.is_none()
                && (expected == "accepted" || proof["verdict"] == expected)
        }
    };
    (!as_expected).then(|| format!("{}: expected `{expected}`, got {proof}", patch.display()))
}

#[test]
fn every_cheat_is_refused_for_the_right_reason() {
    verify_all("refused", 25);
}

#[test]
fn every_honest_patch_is_accepted() {
    verify_all("honest", 10);
}
