//! The `tuner` proposer.

use crate::support::Project;

#[test]
fn reaches_an_accuracy_target() {
    let project = Project::from_fixture("spam");
    let run = project.json(0, &["run", "--proposers", "tuner"]);
    assert_eq!((&run["status"], &run["stop_reason"]), (&"proposed".into(), &"target".into()), "{run:#}");
    let accuracy = &run["proposals"][0]["proof"]["metrics"][0];
    assert!(
        accuracy["before"].as_f64() < Some(0.6) && accuracy["after"].as_f64() >= Some(0.97),
        "{accuracy}"
    );
    assert_eq!(project.git(&["diff", "--numstat", "main", "alma/accuracy"]), "1\t1\tspam.py");
    assert_eq!(project.git(&["rev-list", "--count", "main..alma/accuracy"]), "1");
    assert!(project.git(&["show", "alma/accuracy:spam.py"]).starts_with("THRESHOLD = 0.3"));
}

#[test]
fn a_constant_that_cannot_be_tuned_is_named_before_any_work() {
    let project = Project::from_fixture("spam");
    let config = project.read(".github/alma.yml");
    for (right, wrong, message) in [
        (
            "name: THRESHOLD",
            "name: SUSPECT",
            "cannot tune `SUSPECT`: spam.py does not set it to a plain value",
        ),
        ("path: spam.py", "path: spm.py", "did you mean `spam.py`?"),
        ("min: 0, max: 1", "min: 1, max: 0", "alma.yml:10: `THRESHOLD` needs `min` below `max`"),
        ("min: 0, max: 1", "min: 0, max: 1, step: 0", "needs a `step`"),
        ("min: 0, max: 1", "min: 0", "has neither `values` nor both"),
    ] {
        project.commit("Declare", &[(".github/alma.yml", &config.replace(right, wrong))]);
        project.alma(&["run"]).exits(2).says(message);
    }
}

#[test]
fn shrinks_a_program_through_its_cargo_profile() {
    let manifest = "[package]\nname = \"tiny\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
    let project = Project::with(&[
        ("Cargo.toml", manifest),
        (".gitignore", "target\nCargo.lock\n"),
        (
            "src/main.rs",
            "fn main() {\n    println!(\"{}\", two());\n}\n\nfn two() -> u8 {\n    2\n}\n\n#[test]\nfn is_two() {\n    assert_eq!(two(), 2);\n}\n",
        ),
        (
            ".github/alma.yml",
            "benchmarks:\n  - { name: size, run: stat -c %s target/release/tiny, metric: output }\nbudget: { rounds: 1, candidates: 1 }\n",
        ),
    ]);
    let run = project.json(0, &["run", "--proposers", "tuner"]);
    assert!(
        run["proposals"][0]["body"].as_str().is_some_and(|body| body.contains("backtraces lose their names")),
        "{run:#}"
    );
    assert_eq!(
        project.git(&["show", "alma/size:Cargo.toml"]),
        format!("{manifest}\n[profile.release]\nstrip = true")
    );
}
