//! Runs the cases that each rule carries.

use super::rule::{BUILT_IN, Rule};
use super::{Auditor, fixed, syntax};
use crate::domain::{Finding, Language};

fn path(language: Language) -> &'static str {
    ["app.py", "app.js", "app.ts", "app.tsx", "app.rs", "app.go"][language as usize]
}

fn found(rule: &Rule, language: Language, code: &str) -> Vec<Finding> {
    Auditor::for_newest_versions().scan(path(language), code, |other| other.id == rule.id)
}

fn after_fix(rule: &Rule, language: Language, code: &str) -> String {
    let findings = found(rule, language, code);
    String::from_utf8(fixed(code.as_bytes(), &findings.iter().collect::<Vec<_>>())).unwrap()
}

fn faults(rule: &Rule, language: Language) -> Vec<String> {
    let mut faults = Vec::new();
    let mut expect = |holds: bool, fault: String| {
        faults.extend((!holds).then(|| format!("{} ({language}): {fault}", rule.id)))
    };
    let parses = |code: &str| syntax::is_sound(&syntax::parse(language, code).unwrap());
    for case in rule.spec.bad.iter().filter(|case| language != Language::TypeScript || parses(&case[0])) {
        let (code, wanted) =
            (format!("{}\n", case[0].trim_end()), format!("{}\n", case.last().unwrap().trim_end()));
        expect(
            !found(rule, language, &code).is_empty(),
            format!("misses\n{code}{:?}", rule.compile(language).err()),
        );
        let got = after_fix(rule, language, &code);
        expect(got == wanted, format!("fixes to\n{got}"));
        expect(case.len() == 1 || found(rule, language, &got).is_empty(), format!("fires again on\n{got}"));
        let windows = |code: &str| format!("\u{feff}{}", code.replace('\n', "\r\n"));
        expect(
            got != wanted || after_fix(rule, language, &windows(&code)) == windows(&wanted),
            "fails on CRLF".into(),
        );
    }
    for code in &rule.spec.good {
        expect(
            language == Language::TypeScript || parses(code),
            format!("has a case that does not parse\n{code}"),
        );
        expect(found(rule, language, code).is_empty(), format!("fires on\n{code}"));
    }
    expect(!rule.spec.bad.is_empty() && !rule.spec.good.is_empty(), "lacks cases".into());
    expect(
        rule.spec.fix.is_none() || rule.spec.bad.iter().any(|case| case.len() == 2),
        "never shows its fix".into(),
    );
    faults
}

#[test]
fn every_rule_passes_its_cases() {
    let each =
        BUILT_IN.iter().flat_map(|rule| rule.languages.iter().flat_map(|language| faults(rule, *language)));
    let faults: Vec<String> = each.collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
