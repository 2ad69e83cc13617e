//! Cargo's profile settings, where the benchmark is built with that profile.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use toml_edit::{DocumentMut, Item, Table, Value};

use super::TunedFile;
use crate::config::{Benchmark, Better, Metric};
use crate::domain::{Attempt, AttemptOutcome, ProposerKind, Safety};
use crate::git::Files;
use crate::propose::{Brief, Plan, ProposerContext};

#[derive(Debug, PartialEq)]
struct ProfileSetting {
    key: &'static str,
    /// As TOML.
    value: &'static str,
    /// Values that already mean the same.
    alike: &'static [&'static str],
    /// What it does and what it costs.
    effect: &'static str,
}

const FAT_LTO: ProfileSetting = ProfileSetting {
    key: "lto",
    value: "true",
    alike: &["\"fat\""],
    effect: "optimizes across crates, and links more slowly",
};
const THIN_LTO: ProfileSetting = ProfileSetting {
    key: "lto",
    value: "\"thin\"",
    alike: &["true", "\"fat\""],
    effect: "optimizes across crates, and links a little more slowly",
};
const ONE_UNIT: ProfileSetting = ProfileSetting {
    key: "codegen-units",
    value: "1",
    alike: &[],
    effect: "optimizes each crate as a whole, and compiles more slowly",
};
const LEVEL_3: ProfileSetting = ProfileSetting {
    key: "opt-level",
    value: "3",
    alike: &[],
    effect: "turns on every optimization for speed",
};
const LEVEL_2: ProfileSetting =
    ProfileSetting { key: "opt-level", value: "2", alike: &[], effect: "inlines and unrolls less" };
const SMALL: ProfileSetting = ProfileSetting {
    key: "opt-level",
    value: "\"s\"",
    alike: &["\"z\""],
    effect: "optimizes for size, which can cost speed",
};
const SMALLEST: ProfileSetting = ProfileSetting {
    key: "opt-level",
    value: "\"z\"",
    alike: &[],
    effect: "optimizes for size alone, which can cost speed",
};
const STRIP: ProfileSetting = ProfileSetting {
    key: "strip",
    value: "true",
    alike: &["\"symbols\""],
    effect: "leaves symbols out, so backtraces lose their names",
};
const ABORT: ProfileSetting = ProfileSetting {
    key: "panic",
    value: "\"abort\"",
    alike: &[],
    effect: "makes a panic end the process at once, without running destructors",
};

/// What usually gains most and costs least comes first. The second list waits until the first has been tried.
const FOR_SPEED: [&[&ProfileSetting]; 2] = [&[&LEVEL_3, &FAT_LTO, &ONE_UNIT], &[&THIN_LTO, &ABORT, &LEVEL_2]];
const FOR_SIZE: [&[&ProfileSetting]; 2] = [&[&STRIP, &FAT_LTO, &SMALLEST, &ONE_UNIT], &[&ABORT, &SMALL]];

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

pub fn plans(source: &ProposerContext<'_>, brief: &Brief<'_>, benchmark: &Benchmark) -> Result<Vec<Plan>> {
    let folder = &benchmark.project;
    let Some((path, text)) =
        root_manifest(source.files, folder).filter(|(path, _)| source.may_edit(brief.goal, path))
    else {
        return Ok(Vec::new());
    };
    let Ok(manifest) = text.parse::<DocumentMut>() else { return Ok(Vec::new()) };
    let command = with_scripts(source.files, folder, &benchmark.run);
    let build =
        with_scripts(source.files, folder, source.project.of(benchmark).build.as_deref().unwrap_or_default());
    let Some(used) = profile_of(&command, &build) else { return Ok(Vec::new()) };
    let tiers = match benchmark.metric {
        Metric::Output if benchmark.better == Better::Lower && WEIGHS.is_match(&command) => FOR_SIZE,
        Metric::Output if !benchmark.tune.is_empty() => return Ok(Vec::new()),
        Metric::Memory => return Ok(Vec::new()),
        _ => FOR_SPEED,
    };
    // `bench` inherits from `release`, and only a gain in `release` reaches anybody.
    let profile = if used == "bench" { "release" } else { used };
    let may_abort = used != "bench" && !needs_unwinding(source.files, &text);
    let is_open = |knob: &&ProfileSetting| {
        let is_shadowed = used == "bench" && setting(&manifest, "bench", knob.key).is_some();
        let now =
            inherited(&manifest, profile, knob.key).or_else(|| (knob.key == "opt-level").then(|| "3".into()));
        !is_shadowed
            && now.is_none_or(|now| now != knob.value && !knob.alike.contains(&now.as_str()))
            && (**knob != ABORT || may_abort)
    };
    let tiers = tiers.map(|tier| tier.iter().copied().filter(is_open).collect::<Vec<_>>());

    let is_library =
        !source.files.paths().any(|path| path.ends_with("src/main.rs") || path.contains("src/bin/"))
            && !text.contains("[[bin]]");
    let plan = |knobs: Vec<&ProfileSetting>| {
        let effects: Vec<String> =
            knobs.iter().map(|knob| format!("`{} = {}` {}.", knob.key, knob.value, knob.effect)).collect();
        let reach = if is_library {
            " It changes only what is built here: Cargo ignores the profiles of a dependency."
        } else {
            ""
        };
        let quoted: Vec<String> =
            knobs.iter().map(|knob| format!("`{} = {}`", knob.key, knob.value)).collect();
        let title = format!("set {} in the {profile} profile", quoted.join(" and "));
        let family =
            format!("build setting {}", knobs.iter().map(|knob| knob.key).collect::<Vec<_>>().join(", "));
        let hypothesis = format!("`{}` is better if we {title}", benchmark.name);
        let text = edited(&text, manifest.clone(), profile, &knobs)?;
        TunedFile { path: path.clone(), text, title, why: effects.join(" ") + reach, safety: Safety::Safe }
            .plan(name_of(&knobs), family, hypothesis)
    };
    choose(&tiers, brief.attempts, benchmark.min_gain.0).into_iter().map(plan).collect()
}

fn name_of(knobs: &[&ProfileSetting]) -> String {
    knobs.iter().map(|knob| format!("{} = {}", knob.key, knob.value)).collect::<Vec<_>>().join(", ")
}

/// Each setting alone; then together those that did no harm, and again any that a rival has overtaken.
fn choose<'k>(
    [first, second]: &[Vec<&'k ProfileSetting>; 2],
    attempts: &[Attempt],
    least_gain: f64,
) -> Vec<Vec<&'k ProfileSetting>> {
    let own = || attempts.iter().filter(|attempt| attempt.proposer == ProposerKind::Tuner);
    let last_try = |knobs: &[&ProfileSetting]| own().rev().find(|attempt| attempt.name == name_of(knobs));
    let untried = |tier: &[&'k ProfileSetting]| {
        tier.iter().map(|knob| vec![*knob]).filter(|alone| last_try(alone).is_none()).collect::<Vec<_>>()
    };
    let waiting = untried(first);
    if !waiting.is_empty() {
        return waiting;
    }
    let gain = |knob: &ProfileSetting| last_try(&[knob]).and_then(|attempt| attempt.gain);
    let mut harmless: Vec<&ProfileSetting> = Vec::new();
    for knob in first.iter().chain(second).filter(|knob| gain(knob).is_some_and(|gain| gain > -least_gain)) {
        if harmless.iter().all(|other| other.key != knob.key) {
            harmless.push(knob);
        }
    }
    let together = (harmless.len() > 1 && last_try(&harmless).is_none()).then(|| harmless.clone());
    let is_overtaken = |knob: &&&ProfileSetting| {
        let tries: Vec<&Attempt> = own().filter(|attempt| attempt.name == name_of(&[knob])).collect();
        matches!(tries[..], [only] if only.gain >= Some(least_gain) && attempts.iter().any(|later| later.outcome == AttemptOutcome::Won && later.round >= only.round))
    };
    together
        .into_iter()
        .chain(harmless.iter().filter(is_overtaken).map(|knob| vec![*knob]))
        .chain(untried(second))
        .collect()
}

/// Cargo reads profiles only from a workspace's root.
fn root_manifest(files: &Files, folder: &str) -> Option<(String, String)> {
    let manifests = std::path::Path::new(folder).ancestors().filter_map(|folder| {
        let path = folder.join("Cargo.toml").to_str()?.to_owned();
        Some((String::from_utf8(files.content(&path)?.bytes).ok()?, path))
    });
    let manifests: Vec<(String, String)> = manifests.collect();
    let root = manifests
        .iter()
        .find(|(text, _)| text.lines().any(|line| line.trim_start().starts_with("[workspace")));
    root.or(manifests.first()).map(|(text, path)| (path.clone(), text.clone()))
}

/// A command, and the scripts of the repository that it names.
fn with_scripts(files: &Files, folder: &str, command: &str) -> String {
    let scripts = files
        .named_in(folder, command)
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
fn needs_unwinding(files: &Files, manifest: &str) -> bool {
    const SIGNS: [&str; 9] =
        ["catch_unwind", "spawn", "cdylib", "staticlib", "pyo3", "tokio", "rayon", "impl Drop", "> Drop for"];
    let sources = files
        .paths()
        .filter(|path| path.ends_with(".rs") || path.ends_with("Cargo.toml"))
        .filter_map(|path| files.text(path));
    sources.chain([manifest.to_owned()]).any(|text| SIGNS.iter().any(|sign| text.contains(sign)))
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
fn edited(text: &str, mut manifest: DocumentMut, profile: &str, knobs: &[&ProfileSetting]) -> Result<String> {
    let mut unnamed = Table::new();
    unnamed.set_implicit(true);
    let profiles = manifest.entry("profile").or_insert(Item::Table(unnamed));
    let table = profiles
        .as_table_like_mut()
        .and_then(|profiles| profiles.entry(profile).or_insert(toml_edit::table()).as_table_like_mut());
    let table = table.ok_or_else(|| anyhow::anyhow!("`profile.{profile}` in Cargo.toml is not a table"))?;
    for knob in knobs {
        let mut value: Value = knob.value.parse()?;
        let item = table.entry(knob.key).or_insert(Item::None);
        if let Some(old) = item.as_value() {
            *value.decor_mut() = old.decor().clone();
        }
        *item = Item::Value(value);
    }
    let mark = if text.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    let unix = format!("{mark}{}", manifest.to_string().trim_start_matches('\u{feff}')).replace("\r\n", "\n");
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
            set("\u{feff}[profile.release]\r\n# slow\r\nlto  = false # for now\r\n\r\n[lib]\r\n"),
            "\u{feff}[profile.release]\r\n# slow\r\nlto  = true # for now\r\ncodegen-units = 1\r\n\r\n[lib]\r\n"
        );
    }
}
