//! For tests of programs that like to call home.

use std::process::Command;

use super::Ran;

/// Runs the calling test again, alone, on a network that has only its own loopback.
pub fn offline<F: FnOnce()>(test: F) {
    const INSIDE: &str = "E2E_OFFLINE";
    if std::env::var_os(INSIDE).is_some() {
        return test();
    }
    let name = std::any::type_name::<F>().trim_start_matches("e2e::").trim_end_matches("::{{closure}}");
    let mut command = Command::new("bwrap");
    command
        .args(["--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"])
        .arg(std::env::current_exe().unwrap());
    for proxy in ["http_proxy", "https_proxy", "all_proxy"] {
        command.env_remove(proxy).env_remove(proxy.to_uppercase());
    }
    Ran::of(command.args(["--exact", name]).env(INSIDE, "1")).exits(0).says("1 passed");
}
