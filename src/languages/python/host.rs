//! Python's tools on the host.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::sandbox::{HostTools, Registries, Shims, anonymous, host_file, host_path, ini_settings};

pub const HOST: HostTools = HostTools {
    managers: &[("PYENV_ROOT", ".pyenv"), ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python")],
    shims,
    runtimes: &["python3"],
    installations: &[("", &["pyvenv.cfg"])],
    private: &["pip.conf"],
    personal: &["python", "python3", "pip", "pip3", "pytest", "uv", "uvx", "poetry", "tox", "ruff", "mypy"],
    passed_on: &["PYENV_VERSION"],
    // `uv run` would install again whenever a manifest has been checked out anew.
    offline_env: &[("UV_NO_SYNC", "1")],
    bundles: &["PIP_CERT", "REQUESTS_CA_BUNDLE"],
    caches: &["PIP_CACHE_DIR", "UV_CACHE_DIR"],
    read_settings,
    build_products: &[
        "__pycache__",
        "*.pyc",
        "*.egg-info",
        ".pytest_cache",
        ".mypy_cache",
        ".ruff_cache",
        ".hypothesis",
        ".tox",
        ".venv",
        ".coverage",
        ".benchmarks",
    ],
    ..HostTools::NONE
};

fn shims(env: &BTreeMap<String, String>) -> Option<Shims> {
    let root = Path::new(env.get("PYENV_ROOT")?);
    let chosen = env.get("PYENV_VERSION").cloned().or_else(|| host_file(root.join("version")))?;
    let real = root.join("versions").join(chosen.split([':', '\n', ' ']).next()?).join("bin");
    real.is_dir().then_some((root.join("shims").canonicalize().ok()?, real))
}

fn read_settings(registries: &mut Registries) {
    let own = std::env::home_dir().unwrap_or_default().join(".pip");
    let folders = ["/etc".into(), own, host_path("XDG_CONFIG_HOME", ".config").join("pip")];
    let named = std::env::var_os("PIP_CONFIG_FILE").map(PathBuf::from);
    let files = folders.iter().map(|folder| folder.join("pip.conf")).chain(named);
    files.filter_map(host_file).for_each(|ini| read_pip(&ini, registries));
    registries.pass_on(&["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST", "PIP_DEFAULT_TIMEOUT"]);
    registries.pass_on(&["UV_INDEX_URL", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL", "UV_INDEX"]);
    registries.pass_on(&["UV_PYTHON_INSTALL_MIRROR"]);
    if let Some(index) = registries.env.get("PIP_INDEX_URL").cloned() {
        registries.env.entry("UV_INDEX_URL".into()).or_insert(index);
    }
    // The cache is another file system, and is not there in later steps.
    registries.env.insert("UV_LINK_MODE".into(), "copy".into());
}

fn read_pip(ini: &str, registries: &mut Registries) {
    for (key, value) in ini_settings(ini, true) {
        let key = key.replace('-', "_").to_uppercase();
        if key == "CERT" {
            registries.bundles.push(value.into());
        } else if ["INDEX_URL", "EXTRA_INDEX_URL", "TRUSTED_HOST"].contains(&key.as_str()) {
            registries.env.insert(format!("PIP_{key}"), anonymous(&value));
        }
    }
}

#[test]
fn keeps_addresses_and_drops_credentials() {
    let mut registries = Registries::default();
    let ini = "[global]\r\nIndex_URL = https://me:pw@a.test/simple\r\nextra-index-url =\r\n  https://t@b.test/x?k=v\r\n  https://c.test/y\r\ncert = /ca.pem";
    read_pip(ini, &mut registries);
    assert_eq!(registries.env["PIP_INDEX_URL"], "https://a.test/simple");
    assert_eq!(registries.env["PIP_EXTRA_INDEX_URL"], "https://b.test/x https://c.test/y");
    assert_eq!(registries.bundles, [PathBuf::from("/ca.pem")]);
}
