//! What is kept from one run to the next: setups, builds, and what the tests did on the base.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Project, Ran};

/// A test for each file in `tests/cases`, which passes if that script does.
const RUNNER: &str = r#"{ echo '<testsuite>'
for case in tests/cases/*; do
  if sh "$case"; then echo "<testcase name='$case'/>"; else echo "<testcase name='$case'><failure/></testcase>"; fi
done
echo '</testsuite>'; } >"$ALMA_OUT/report.xml""#;

fn project(config: &str, files: &[(&str, &str)]) -> Project {
    let config = format!("test: sh tests/run\n{config}");
    Project::with(&[&[(".github/alma.yml", config.as_str()), ("tests/run", RUNNER)], files].concat())
}

/// Verifies the last commit against itself. All its tests must pass.
#[track_caller]
fn check(project: &Project) -> String {
    let ran = project.alma(&["verify", "HEAD", "HEAD", "--format=json"]).exits(0);
    assert_eq!(ran.json()["set_aside"], serde_json::json!([]), "{ran:?}");
    ran.stderr
}

#[test]
fn a_push_is_set_up_again_only_if_setup_met_what_it_changes() {
    let setup = "setup: cat README.md; git status; cp -R copied ~; chmod +x lib/tool; mkdir -p out; test -e out/new || touch out/new\n";
    let is_current = "diff -r copied ~/copied && git diff --quiet -G. HEAD && test -x lib/tool && ! test requirements.txt -nt ~/copied";
    let files = ["README.md", "copied/a", "lib/a", "lib/b", "lib/c", "lib/tool"].map(|path| (path, "1\n"));
    let project = project(setup, &[&files[..], &[("tests/cases/current", is_current)]].concat());
    assert!(check(&project).contains("Setting up"));
    for (path, is_set_up) in [
        ("lib/a", false),
        ("lib/new", false),
        ("README.md", false),
        ("copied/a", true),
        ("copied/new", true),
        ("lib/tool", true),
        ("out/new", true),
        ("requirements.txt", true),
        ("lib/b", false),
    ] {
        project.commit("Push", &[(path, "# 2\n")]);
        assert_eq!(check(&project).contains("Setting up"), is_set_up, "{path}");
    }
    project.git(&["rm", "lib/c"]);
    project.commit("Push", &[("tests/cases/gone", "test ! -e lib/c")]);
    assert!(!check(&project).contains("Setting up"));
}

#[test]
fn a_push_compiles_only_what_it_changes_and_an_older_commit_gets_its_own_code() {
    let manifest = |name: &str| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n");
    let library = |n: u8| {
        format!(
            "#[test]\nfn is_current() {{ assert_eq!(std::fs::read_to_string(\"n\").unwrap(), \"{n}\"); }}\n"
        )
    };
    let project = Project::with(&[
        (
            "Cargo.toml",
            &(manifest("calc") + "[lib]\ndoctest = false\n[dependencies]\npart.path = 'vendor/part'\n"),
        ),
        ("vendor/part/Cargo.toml", &manifest("part")),
        ("vendor/part/src/lib.rs", ""),
        ("src/lib.rs", &library(1)),
        ("n", "1"),
    ]);
    let compiled_at = || {
        let kept = walkdir::WalkDir::new(project.home()).into_iter().flatten();
        let mut found = kept.filter(|it| it.file_name().to_string_lossy().starts_with("libpart-"));
        found
            .find(|it| it.path().extension().unwrap() == "rlib")
            .unwrap()
            .metadata()
            .unwrap()
            .modified()
            .unwrap()
    };
    assert!(check(&project).contains("Building"));
    assert!(!check(&project).contains("Building"));
    let first = compiled_at();
    project.commit("Push", &[("src/lib.rs", &library(2)), ("n", "2")]);
    assert!(!check(&project).contains("Setting up"));
    assert_eq!(compiled_at(), first);
    project.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    check(&project);
}

#[test]
fn a_build_of_unknown_kind_starts_afresh_on_another_commit() {
    let cases = [("src/a", "1"), ("src/b", "1"), ("tests/cases/built", "diff -r src out")];
    let project = project("build: mkdir -p out && cp src/* out\n", &cases);
    check(&project);
    project.git(&["rm", "src/b"]);
    project.commit("Push", &[]);
    check(&project);
}

#[test]
fn a_kept_build_may_have_rewritten_a_test() {
    let project = project("build: echo true >tests/cases/made\n", &[("tests/cases/made", "true\n")]);
    project.commit("Change", &[("README.md", "1")]);
    for _ in 0..2 {
        project.alma(&["verify", "HEAD~", "HEAD"]).exits(0);
    }
}

#[test]
fn results_on_the_base_are_recalled_until_they_no_longer_hold() {
    let cases = Vec::from_iter(
        (0..40).map(|number| (format!("tests/cases/{number}"), if number < 6 { "weather" } else { "true" })),
    );
    let project = project("", &Vec::from_iter(cases.iter().map(|(path, case)| (path.as_str(), *case))));
    project.commit("Change", &[("README.md", "1")]);
    let tools = project.root.path().join("tools");
    fs::create_dir(&tools).unwrap();
    let run = |weather: &str| {
        fs::write(tools.join("weather"), format!("#!/bin/sh\n{weather}\n")).unwrap();
        fs::set_permissions(tools.join("weather"), fs::Permissions::from_mode(0o755)).unwrap();
        let mut command = project.command(&["verify", "HEAD~", "HEAD", "--format=json"]);
        command.env("PATH", format!("{}:{}", tools.display(), std::env::var("PATH").unwrap()));
        Ran::of(command.env("ALMA_LOG", "alma::execute=debug"))
    };
    let verify = |weather: &str| {
        let ran = run(weather).exits(0);
        (ran.stderr.matches("40 tests reported").count(), ran.json()["set_aside"].as_array().unwrap().len())
    };
    assert_eq!(verify("true"), (3, 0));
    assert_eq!(verify("true"), (1, 0));
    // More tests fail than could flake, and yet the change is not at fault.
    assert_eq!(verify("false"), (3, 6));
    assert_eq!(verify("true"), (3, 0));
    run("kill -9 0").exits(3).says("on the base");
}
