//! Clippy, and rustc for a crate that has not set Clippy up.

use serde_json::Value;

use crate::domain::{Fix, Replacement, Safety};
use crate::languages::toolchain::manifest::items;
use crate::languages::toolchain::{LintCheck, LintMessage, Linter};
use crate::sandbox::StepOutput;

const CLIPPY_FIX: &str = "cargo clippy --quiet --fix --allow-dirty --allow-staged --allow-no-vcs";

pub const CLIPPY: Linter = Linter {
    name: "clippy",
    is_set_up: |_, checks, _| has_clippy(checks),
    report: |_| "cargo clippy --quiet --message-format json".into(),
    // It cannot be kept to some paths.
    fix: Some(|_| format!("{CLIPPY_FIX} --lib --bins || {CLIPPY_FIX} --bins")),
    read: |finished| {
        let messages = Some(messages(finished)).filter(|messages| !messages.is_empty())?;
        let has_fix =
            |it: &&Value| items(&it["children"]).flat_map(|help| items(&help["spans"])).any(is_sure);
        Some(messages.iter().filter(has_fix).filter_map(lint_message).collect())
    },
};

pub const RUSTC: Linter = Linter {
    name: "rustc",
    is_set_up: |folder, checks, build| {
        // A crate of the 2015 edition may still promise a compiler that lacks the newer syntax.
        let edition = &folder.document("Cargo.toml")["package"]["edition"];
        !has_clippy(checks) && test_build(build).is_some() && !edition.is_null() && edition != "2015"
    },
    report: |build| format!("{} --message-format json", test_build(build).unwrap_or_default()),
    fix: None,
    read: |finished| {
        let fixable = |it: &Value| Some(LintMessage { fix: Some(fix(it)?), ..lint_message(it)? });
        finished.succeeded().then(|| messages(finished).iter().filter_map(fixable).collect())
    },
};

/// The compiler's warnings whose fix is right under every set of features and on every target, each with a
/// title and a reason. An unused import or `mut` is not here: another feature may need it.
const LINTS: [(&str, &str, &str); 5] = [
    (
        "mismatched_lifetime_syntaxes",
        "show the lifetimes that rustc warns are hidden",
        "A returned type borrows from an argument without showing it, and rustc warns of that on every build. This is the compiler's own suggestion, and the type stays the same.",
    ),
    (
        "bare_trait_objects",
        "write trait objects with dyn",
        "A trait object without `dyn` is a warning on every build, and an error from the 2021 edition on. This is the compiler's own suggestion.",
    ),
    (
        "ellipsis_inclusive_range_patterns",
        "write inclusive range patterns with ..=",
        "`...` in a pattern is a warning on every build, and an error from the 2021 edition on. `..=` means the same.",
    ),
    (
        "unused_parens",
        "remove the parentheses that rustc warns of",
        "They change nothing, and rustc warns of them on every build.",
    ),
    (
        "redundant_semicolons",
        "remove the semicolons that rustc warns of",
        "They change nothing, and rustc warns of them on every build.",
    ),
];

fn has_clippy(checks: &[LintCheck]) -> bool {
    checks.iter().any(|check| check.name == "clippy")
}

/// Asked to build again what it has built, Cargo only repeats the warnings.
fn test_build(build: &str) -> Option<&str> {
    build.split(" && ").find(|command| command.starts_with("cargo test --no-run"))
}

fn messages(finished: &StepOutput) -> Vec<Value> {
    let documents = serde_json::Deserializer::from_slice(&finished.stdout).into_iter::<Value>();
    documents.map_while(Result::ok).map(|it| it["message"].clone()).collect()
}

fn is_sure(span: &Value) -> bool {
    span["suggestion_applicability"] == "MachineApplicable"
}

fn lint_message(message: &Value) -> Option<LintMessage> {
    let span = &message["spans"][0];
    let read = LintMessage::from_json([
        &span["file_name"],
        &span["line_start"],
        &message["code"]["code"],
        &message["message"],
    ])?;
    Some(LintMessage { code: read.code.replace("clippy::", ""), ..read })
}

fn fix(message: &Value) -> Option<Fix> {
    let (_, title, why) = LINTS.iter().find(|(lint, ..)| message["code"]["code"] == *lint)?;
    let is_plain = |span: &Value| {
        is_sure(span) && span["expansion"].is_null() && span["file_name"] == message["spans"][0]["file_name"]
    };
    let mut helps = items(&message["children"]).filter_map(|help| help["spans"].as_array());
    let spans = helps.find(|spans| !spans.is_empty() && spans.iter().all(is_plain))?;
    let offset = |value: &Value| usize::try_from(value.as_u64()?).ok();
    let replacement = |span: &Value| {
        let (start, end) = (offset(&span["byte_start"])?, offset(&span["byte_end"])?);
        Some(Replacement { start, end, text: span["suggested_replacement"].as_str()?.to_owned() })
    };
    let replacements = spans.iter().map(replacement).collect::<Option<_>>()?;
    Some(Fix { safety: Safety::Safe, title: (*title).into(), why: (*why).into(), replacements })
}
