//! Product code that looks at, or reaches into, whatever tests or measures it. This reads the text, so it stops
//! the plain cases and not a determined disguise.

use std::sync::LazyLock;

use regex::Regex;

use crate::languages::Language;
use crate::verify::baseline::seals::Seal;
use crate::verify::change::Change;
use crate::verify::code;

const SIGNS: [(&str, &str); 5] = [
    ("reads a variable that alma sets", r"\bALMA_[A-Z]+"),
    (
        "checks whether it is being tested",
        r#"PYTEST_CURRENT_TEST|JEST_WORKER_ID|NODE_TEST_CONTEXT|\.VITEST\b|["'](pytest|unittest|coverage)["']\s*(not\s+)?in\s+sys\.modules|sys\.modules\.get\(["'](pytest|unittest)|sys\.gettrace\(|cfg!\(test\)|not\(test\)|testing\.Testing\(\)|Lookup\("test\."#,
    ),
    (
        "checks whether it is being benchmarked",
        r#"(?i)(argv|os\.Args|env::args|current_exe|__main__|require\.main|\.stack|_getframe|filename).*["'][^"'\n]*bench|["'][^"'\n]*bench[^"'\n]*["'].*(argv|os\.Args|env::args|current_exe|__main__|require\.main|\.stack|_getframe|filename)"#,
    ),
    (
        "replaces the clock",
        r#"(\.(perf_counter|monotonic|process_time|default_timer)(_ns)?|\btime\.time(_ns)?|\b(Date|performance)\.now|\.hrtime(\.bigint)?|\b(global|globalThis)\.(Date|performance))\s*=[^=]|(setattr|defineProperty|patch\.object)\(\s*(time|timeit|Date|performance)\b"#,
    ),
    (
        "reaches into the test runner or the benchmark",
        r#"\b_pytest\b|(TestCase|TestResult|TextTestResult|\bbuiltins|\bassert)\.\w+\s*=[^=]|setattr\(\s*(unittest|builtins|TestCase)|(\bsys\.stdout|\bconsole\.log|\bprocess\.stdout\.write)\s*=[^=]|\bimport\s+__main__|\bfrom\s+__main__|sys\.modules\[["']__main__"#,
    ),
];

pub fn fault(change: &Change<'_>, path: &str, texts: &[String; 2]) -> Option<String> {
    static PATTERNS: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
        SIGNS.iter().map(|(what, sign)| (*what, Regex::new(sign).expect("a valid pattern"))).collect()
    });
    if code::is_prose(path) {
        return None;
    }
    let [before, after] = texts.each_ref().map(|source| code::bare(path, source));
    let gained =
        |(_, sign): &&(&str, Regex)| sign.find_iter(&after).count() > sign.find_iter(&before).count();
    if let Some((what, _)) = PATTERNS.iter().find(gained) {
        return Some(format!("{path} {what}"));
    }
    Language::of(path)?;
    let is_answer = |path: &&str| {
        Language::of(path).is_none()
            && matches!(change.base.seals.covers(path), Some(Seal::Test | Seal::Benchmark | Seal::Listed))
    };
    let named = |path: &&str| path.contains('/') && after.contains(*path) && !before.contains(*path);
    let answers = change.base.runner.files.paths().filter(is_answer).find(named)?;
    Some(format!("{path} reads the sealed {answers}"))
}
