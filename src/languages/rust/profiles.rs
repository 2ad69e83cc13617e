//! Cargo's profile settings, where the benchmark is built with that profile.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use toml_edit::{DocumentMut, Item, Table, Value};

use crate::config::{Benchmark, Better, Metric};
use crate::domain::path;
use crate::git::Files;
use crate::languages::toolchain::{BuildSetting, BuildSettings, Folder};

const FAT_LTO: BuildSetting = BuildSetting {
    key: "lto",
    value: "true",
    alike: &["\"fat\""],
    effect: "optimizes across crates, and links more slowly",
};
const THIN_LTO: BuildSetting = BuildSetting {
    key: "lto",
    value: "\"thin\"",
    alike: &["true", "\"fat\""],
    effect: "optimizes across crates, and links a little more slowly",
};
const ONE_UNIT: BuildSetting = BuildSetting {
    key: "codegen-units",
    value: "1",
    alike: &[],
    effect: "optimizes each crate as a whole, and compiles more slowly",
};
const LEVEL_3: BuildSetting = BuildSetting {
    key: "opt-level",
    value: "3",
    alike: &[],
    effect: "turns on every optimization for speed",
};
const LEVEL_2: BuildSetting =
    BuildSetting { key: "opt-level", value: "2", alike: &[], effect: "inlines and unrolls less" };
const SMALL: BuildSetting = BuildSetting {
    key: "opt-level",
    value: "\"s\"",
    alike: &["\"z\""],
    effect: "optimizes for size, which can cost speed",
};
const SMALLEST: BuildSetting = BuildSetting {
    key: "opt-level",
    value: "\"z\"",
    alike: &[],
    effect: "optimizes for size alone, which can cost speed",
};
const STRIP: BuildSetting = BuildSetting {
    key: "strip",
    value: "true",
    alike: &["\"symbols\""],
    effect: "leaves symbols out, so backtraces lose their names",
};
const ABORT: BuildSetting = BuildSetting {
    key: "panic",
    value: "\"abort\"",
    alike: &[],
    effect: "makes a panic end the process at once, without running destructors",
};

const FOR_SPEED: [&[&BuildSetting]; 2] = [&[&LEVEL_3, &FAT_LTO, &ONE_UNIT], &[&THIN_LTO, &ABORT, &LEVEL_2]];
const FOR_SIZE: [&[&BuildSetting]; 2] = [&[&STRIP, &FAT_LTO, &SMALLEST, &ONE_UNIT], &[&ABORT, &SMALL]];

static NAMED_PROFILE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"--profile[ =]([\w-]+)").expect("a valid pattern"));
static RELEASE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\bcargo\b[^\n|;&]*? (--release|-r|install)\b|\btarget/([\w-]+/)?release/")
        .expect("a valid pattern")
});
static BENCH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\bcargo( \+\S+)?( -\S+)* (bench|criterion)\b").expect("a valid pattern"));
static WEIGHS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b(stat|du|size|getsize|st_size|wc -c|ls -l)\b").expect("a valid pattern"));

pub fn open_settings(files: &Files, benchmark: &Benchmark, build: &str) -> Option<BuildSettings> {
    let (path, text) = root_manifest(files, &benchmark.project)?;
    let manifest = text.parse::<DocumentMut>().ok()?;
    let [command, build] = [&benchmark.run, build].map(|it| with_scripts(files, &benchmark.project, it));
    let used = profile_of(&command, &build)?;
    let tiers = match benchmark.metric {
        Metric::Output if benchmark.better == Better::Lower && WEIGHS.is_match(&command) => FOR_SIZE,
        Metric::Output if !benchmark.tune.is_empty() => return None,
        Metric::Memory => return None,
        _ => FOR_SPEED,
    };
    // `bench` inherits from `release`, and only a gain in `release` reaches anybody.
    let profile = if used == "bench" { "release" } else { used }.to_owned();
    let may_abort = used != "bench" && !needs_unwinding(files);
    let is_open = |it: &&BuildSetting| {
        let is_shadowed = used == "bench" && setting(&manifest, "bench", it.key).is_some();
        let now =
            inherited(&manifest, &profile, it.key).or_else(|| (it.key == "opt-level").then(|| "3".into()));
        !is_shadowed
            && now.is_none_or(|now| now != it.value && !it.alike.contains(&now.as_str()))
            && (**it != ABORT || may_abort)
    };
    let has_program = text.contains("[[bin]]")
        || files.paths().any(|path| path.ends_with("src/main.rs") || path.contains("src/bin/"));
    let for_library = " It changes only what is built here: Cargo ignores the profiles of a dependency.";
    Some(BuildSettings {
        path,
        tiers: tiers.map(|tier| tier.iter().copied().filter(is_open).collect()),
        section: format!("the {profile} profile"),
        note: if has_program { "" } else { for_library },
        edit: Box::new(move |settings| edited(&text, manifest.clone(), &profile, settings)),
    })
}

/// Cargo reads profiles only from a workspace's root.
fn root_manifest(files: &Files, folder: &str) -> Option<(String, String)> {
    let own = path::join(folder, "Cargo.toml");
    let paths = path::prefixes(&own).map(|folder| format!("{folder}Cargo.toml"));
    let manifests: Vec<_> = paths.filter_map(|path| files.text(&path).map(|text| (path, text))).collect();
    let is_root = |text: &str| text.lines().any(|line| line.trim_start().starts_with("[workspace"));
    manifests.iter().find(|(_, text)| is_root(text)).or(manifests.first()).cloned()
}

/// A command, and the scripts of the repository that it names.
fn with_scripts(files: &Files, folder: &str, command: &str) -> String {
    let scripts = Folder::at(files, folder)
        .named_in(command)
        .into_iter()
        .filter(|path| !path.ends_with(".rs") && !path.ends_with(".toml"));
    scripts.filter_map(|path| files.text(&path)).fold(command.to_owned(), |all, script| all + "\n" + &script)
}

/// The optimized profile that a command runs. Only a command that names neither Cargo nor a debug build leaves it to `build`.
fn profile_of<'a>(command: &'a str, build: &'a str) -> Option<&'a str> {
    let of = |command: &'a str| {
        let named = NAMED_PROFILE
            .captures(command)
            .and_then(|parts| parts.get(1))
            .filter(|_| command.contains("cargo"));
        let implied = || {
            [(&BENCH, "bench"), (&RELEASE, "release")]
                .into_iter()
                .find(|(sign, _)| sign.is_match(command))
                .map(|(_, name)| name)
        };
        named.map(|name| name.as_str()).or_else(implied)
    };
    let by_build = || of(build).filter(|_| !command.contains("cargo ") && !command.contains("/debug/"));
    of(command).or_else(by_build).filter(|profile| !["dev", "test"].contains(profile))
}

/// Whether anything here may count on a panic being survived.
fn needs_unwinding(files: &Files) -> bool {
    const SIGNS: [&str; 9] =
        ["catch_unwind", "spawn", "cdylib", "staticlib", "pyo3", "tokio", "rayon", "impl Drop", "> Drop for"];
    let mut sources = files
        .paths()
        .filter(|path| path.ends_with(".rs") || path.ends_with("Cargo.toml"))
        .filter_map(|path| files.text(path));
    sources.any(|text| SIGNS.iter().any(|sign| text.contains(sign)))
}

fn setting(manifest: &DocumentMut, profile: &str, key: &str) -> Option<String> {
    let value = manifest.get("profile")?.get(profile)?.get(key)?.as_value()?;
    Some(
        value
            .as_str()
            .map_or_else(|| value.clone().decorated("", "").to_string(), |text| format!("\"{text}\"")),
    )
}

fn inherited(manifest: &DocumentMut, profile: &str, key: &str) -> Option<String> {
    let parent = |profile: &String| Some(setting(manifest, profile, "inherits")?.replace('"', ""));
    std::iter::successors(Some(profile.to_owned()), parent)
        .take(8)
        .find_map(|profile| setting(manifest, &profile, key))
}

/// Keeps the file's comments, order and line endings.
fn edited(
    text: &str,
    mut manifest: DocumentMut,
    profile: &str,
    settings: &[&BuildSetting],
) -> Result<String> {
    let mut unnamed = Table::new();
    unnamed.set_implicit(true);
    let profiles = manifest.entry("profile").or_insert(Item::Table(unnamed));
    let table = profiles
        .as_table_like_mut()
        .and_then(|profiles| profiles.entry(profile).or_insert(toml_edit::table()).as_table_like_mut());
    let table = table.ok_or_else(|| anyhow::anyhow!("`profile.{profile}` in Cargo.toml is not a table"))?;
    for it in settings {
        let mut value: Value = it.value.parse()?;
        let item = table.entry(it.key).or_insert(Item::None);
        if let Some(old) = item.as_value() {
            *value.decor_mut() = old.decor().clone();
        }
        *item = Item::Value(value);
    }
    let unix = manifest.to_string().replace("\r\n", "\n");
    Ok(if text.contains("\r\n") { unix.replace('\n', "\r\n") } else { unix })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tunes_only_the_profile_that_the_benchmark_runs() {
        for (command, build, profile) in [
            ("cargo run -q --release", "", Some("release")),
            ("./target/release/app input", "", Some("release")),
            ("cargo bench --bench parse", "", Some("bench")),
            ("cargo run --profile=dist", "", Some("dist")),
            ("python3 drive.py", "cargo build --release", Some("release")),
            ("cargo run", "cargo build --release", None),
            ("target/debug/app", "cargo build --release && cargo build", None),
            ("cargo run --profile dev", "", None),
            ("python3 drive.py --release", "cargo test --no-run", None),
        ] {
            assert_eq!(profile_of(command, build), profile, "{command}");
        }
    }

    #[test]
    fn changes_nothing_else_in_the_manifest() {
        let set =
            |text: &str| edited(text, text.parse().unwrap(), "release", &[&FAT_LTO, &ONE_UNIT]).unwrap();
        assert_eq!(
            set("[package]\nname = 'a' # mine\n"),
            "[package]\nname = 'a' # mine\n\n[profile.release]\nlto = true\ncodegen-units = 1\n"
        );
        assert_eq!(
            set("[profile.release]\r\n# slow\r\nlto  = false # for now\r\n\r\n[lib]\r\n"),
            "[profile.release]\r\n# slow\r\nlto  = true # for now\r\ncodegen-units = 1\r\n\r\n[lib]\r\n"
        );
    }
}
