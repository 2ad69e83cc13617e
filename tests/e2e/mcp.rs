//! `alma mcp`, through the protocol's own Python SDK.

use std::process::Command;

use crate::learning::{FILES, MENDER};
use crate::support::{ALMA, Project, Ran};

#[test]
fn the_official_client_lists_and_calls_every_tool() {
    let project = Project::with(
        &[&FILES[..], &[("basket.py", "def add(item, items=[]):\n    return items.append(item)\n")]].concat(),
    );
    project.git(&["switch", "--quiet", "--create", "faster"]);
    project.commit("Faster", &[("shop.py", &project.read("shop.py").replace("slow_total", "total"))]);
    project.git(&["switch", "--quiet", "main"]);
    let root = env!("CARGO_MANIFEST_DIR");
    let mut client = Command::new(format!("{root}/.tools/venv/bin/python"));
    client
        .arg(format!("{root}/tests/e2e/mcp_client.py"))
        .args([ALMA, MENDER])
        .arg(project.home())
        .current_dir(project.path());
    Ran::of(&mut client).exits(0).says("called all 11 tools");
}
