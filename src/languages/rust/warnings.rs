//! The compiler's warnings whose suggested fix is right under every set of features and on every target.

use serde_json::Value;

use crate::domain::{Fix, Replacement, Safety};

/// Each lint, with a title and a reason. An unused import or `mut` is not here: another feature may need it.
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

/// The fix for one of Cargo's messages about a file with these bytes.
pub fn fix(message: &Value, file: &[u8]) -> Option<Fix> {
    let (_, title, why) = LINTS.iter().find(|(lint, ..)| message["code"]["code"] == *lint)?;
    let is_sure = |span: &Value| {
        span["suggestion_applicability"] == "MachineApplicable"
            && span["expansion"].is_null()
            && span["file_name"] == message["spans"][0]["file_name"]
    };
    let mut helps = message["children"].as_array()?.iter().filter_map(|help| help["spans"].as_array());
    let spans = helps.find(|spans| !spans.is_empty() && spans.iter().all(is_sure))?;
    let mark = if file.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    let offset = |value: &Value| usize::try_from(value.as_u64()?).ok()?.checked_sub(mark);
    let replacement = |span: &Value| {
        let (start, end) = (offset(&span["byte_start"])?, offset(&span["byte_end"])?);
        Some(Replacement { start, end, text: span["suggested_replacement"].as_str()?.to_owned() })
    };
    let replacements: Vec<Replacement> = spans.iter().map(replacement).collect::<Option<_>>()?;
    // The tests in a file are sealed, and by custom come last.
    let before = String::from_utf8_lossy(file.get(..replacements.first()?.start)?);
    let opens_tests = |rest: &str| {
        rest.trim_start()
            .strip_prefix("mod ")
            .is_some_and(|it| it.lines().take(1).any(|line| line.contains('{')))
    };
    let is_in_tests = before.split("#[cfg(test)]").skip(1).any(opens_tests);
    (!is_in_tests).then(|| Fix {
        safety: Safety::Safe,
        title: (*title).into(),
        why: (*why).into(),
        replacements,
    })
}
