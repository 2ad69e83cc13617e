//! What ships beside the binary stays in step with it.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Project, Ran};

fn yaml(path: &str) -> Value {
    let file = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    serde_saphyr::from_str(&std::fs::read_to_string(file).unwrap()).unwrap()
}

#[test]
fn the_schema_is_current_and_tells_good_from_bad() {
    let schema = Project::empty().alma(&["schema"]).exits(0).json();
    assert!(schema == yaml("docs/alma.schema.json"), "run `cargo run -- schema > docs/alma.schema.json`");
    let schema = jsonschema::validator_for(&schema).unwrap();
    let benchmark = json!({ "name": "a", "run": "b", "metric": "cpu", "min_gain": "2%", "target": 7, "scope": ["src/**"] });
    for good in [yaml(".github/alma.yml"), json!({ "benchmarks": [benchmark], "schedule": "0 9 * * 0" })] {
        schema.validate(&good).unwrap();
    }
    for bad in [
        json!({ "benchmark": [] }),
        json!({ "dimensions": ["speed"] }),
        json!({ "budget": { "rounds": "many" } }),
    ] {
        assert!(!schema.is_valid(&bad), "{bad}");
    }
}

#[test]
fn bash_completes_commands_and_flags() {
    let project = Project::empty();
    project.write("alma.bash", project.alma(&["completions", "bash"]).exits(0).stdout);
    let script = ". ./alma.bash; COMP_WORDS=(alma verify --adv); COMP_CWORD=2; _alma alma --adv verify; echo $COMPREPLY";
    Ran::of(Command::new("bash").args(["-c", script]).current_dir(project.path()))
        .exits(0)
        .says("--advisory");
}

#[test]
fn the_action_downloads_this_version() {
    assert_eq!(yaml("action/action.yml")["inputs"]["version"]["default"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn the_stand_in_grants_just_what_the_manifest_asks_for() {
    assert_eq!(
        yaml("app-manifest.yml")["default_permissions"],
        json!(standin::permissions(standin::Access::Write))
    );
}
