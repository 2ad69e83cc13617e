//! What the sandbox is told of each language's tools, so that it need know no language itself.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::Registries;

type Names = &'static [&'static str];
type Pairs = &'static [(&'static str, &'static str)];

/// A version manager's shims, and the folder that they lead to.
pub type Shims = (PathBuf, PathBuf);

pub struct HostTools {
    /// Version managers: the variable that names each one's folder, and where that is by default.
    pub managers: Pairs,
    /// Given the step's variables. A shim would add tens of milliseconds to every sample.
    pub shims: fn(&BTreeMap<String, String>) -> Option<Shims>,
    /// A `bin` folder with one of these needs the folders beside it.
    pub runtimes: Names,
    /// A path that marks an installation, and what is shown of one. The empty path marks them all.
    pub installations: &'static [(&'static str, Names)],
    /// A program inside a folder of such a name needs all of it.
    pub package_folders: Names,
    /// What may hold a credential in an installation.
    pub private: Names,
    /// All that is taken from `~/bin` and `~/.local/bin`, where people also keep scripts with passwords in them.
    pub personal: Names,
    /// The host's variables that every step gets.
    pub passed_on: Names,
    pub env: Pairs,
    /// For every step but setup.
    pub offline_env: Pairs,
    /// Variables that name a CA bundle.
    pub bundles: Names,
    /// Variables that name a folder for setup's downloads.
    pub caches: Names,
    /// Adds what the host's package managers are set to.
    pub read_settings: fn(&mut Registries),
    /// Never part of a patch, even in a repository with no `.gitignore`. A `*` may stand for a name's start.
    pub build_products: Names,
}

impl HostTools {
    pub const NONE: Self = Self {
        managers: &[],
        shims: |_| None,
        runtimes: &[],
        installations: &[],
        package_folders: &[],
        private: &[],
        personal: &[],
        passed_on: &[],
        env: &[],
        offline_env: &[],
        bundles: &[],
        caches: &[],
        read_settings: |_| {},
        build_products: &[],
    };
}

/// What belongs to none of alma's languages.
const COMMON: HostTools = HostTools {
    managers: &[
        ("ASDF_DATA_DIR", ".asdf"),
        ("MISE_DATA_DIR", ".local/share/mise"),
        ("RUNNER_TOOL_CACHE", "/opt/hostedtoolcache"),
    ],
    runtimes: &["java", "ruby", "gcc", "postgres", "valgrind"],
    installations: &[("", &["bin", "lib", "lib64", "libexec", "include", "share", "conf", "ssl"])],
    private: &["etc"],
    personal: &["just", "mise", "claude", "codex", "aider", "gemini", "opencode", "goose"],
    passed_on: &["JAVA_HOME", "LD_LIBRARY_PATH"],
    env: &[("LANG", "C.UTF-8"), ("CI", "true")],
    bundles: &["SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"],
    read_settings: |registries| registries.pass_on(&["HF_ENDPOINT"]),
    build_products: &[".git"],
    ..HostTools::NONE
};

#[derive(Clone, Default)]
pub struct KnownTools(pub Vec<&'static HostTools>);

impl KnownTools {
    pub(super) fn each(&self) -> impl Iterator<Item = &'static HostTools> {
        self.0.iter().copied().chain([&COMMON])
    }

    /// One list of every language, end to end.
    pub(super) fn all<T: Copy + 'static>(
        &self,
        list: fn(&HostTools) -> &'static [T],
    ) -> impl Iterator<Item = T> {
        self.each().flat_map(list).copied()
    }
}
