//! Runs generated programs before and after each fix that claims to keep behaviour.
//!
//! A rule's `programs` is a template in which `«a¦b¦c»` is a choice. The first options together make a
//! program that the rule fixes; many of the others are traps. A program calls `note(value)` to leave a
//! trace of an effect, and `show(function, arguments)` to record a result or the type of an error.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::process::Command;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::cases::after_fix;
use super::rule::{BUILT_IN, Rule};
use crate::languages::Language;

const RANDOM_PROGRAMS: usize = 60;

/// Each option alone among the first ones, then random mixtures.
pub fn programs(template: &str, mixtures: usize, random: &mut StdRng) -> BTreeSet<String> {
    let parts: Vec<Vec<&str>> = template.split(['«', '»']).map(|part| part.split('¦').collect()).collect();
    let written = |choose: &mut dyn FnMut(usize, usize) -> usize| -> String {
        parts.iter().enumerate().map(|(at, options)| options[choose(at, options.len())]).collect()
    };
    let options =
        parts.iter().enumerate().flat_map(|(at, options)| (0..options.len()).map(move |it| (at, it)));
    let mut all: BTreeSet<String> =
        options.map(|(varied, option)| written(&mut |at, _| if at == varied { option } else { 0 })).collect();
    for _ in 0..mixtures {
        all.insert(written(&mut |_, count| {
            if random.random_bool(0.4) { 0 } else { random.random_range(0..count) }
        }));
    }
    all
}

fn keeps_behaviour(rule: &Rule) -> bool {
    rule.spec.fix.as_ref().is_some_and(|fix| fix.changes.is_none())
}

fn compare(language: Language) {
    let mut changed = Vec::new();
    for rule in
        BUILT_IN.iter().filter(|rule| rule.languages.first() == Some(&language) && keeps_behaviour(rule))
    {
        let template = rule.spec.programs.as_deref().unwrap_or_default();
        let generated = programs(template, RANDOM_PROGRAMS, &mut StdRng::seed_from_u64(1));
        let pairs = generated.iter().map(|before| [before.clone(), after_fix(rule, language, before)]);
        let fixed: Vec<[String; 2]> = pairs.filter(|[before, after]| before != after).collect();
        println!("{}: fixed {} of {} programs", rule.id, fixed.len(), generated.len());
        assert!(!fixed.is_empty(), "{} fixed none of its programs", rule.id);
        changed.extend(fixed.into_iter().map(|pair| (rule.id.as_str(), pair)));
    }
    assert_alike(language, &changed);
}

/// Runs each program before and after its change, which is named beside it.
pub fn assert_alike(language: Language, changed: &[(&str, [String; 2])]) {
    let all: Vec<String> = changed.iter().flat_map(|(_, pair)| pair.clone()).collect();
    let folder = tempfile::tempdir().unwrap();
    // Each prints "N output" for the Nth program.
    let mut command = match language {
        Language::Python => interpreted("python3", "run_programs.py", folder.path(), &all),
        Language::Go => compiled_go(folder.path(), &all),
        Language::Rust => compiled_rust(folder.path(), &all),
        _ => interpreted("node", "run_programs.cjs", folder.path(), &all),
    };
    let ran = command.current_dir(&folder).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    let printed = String::from_utf8(ran.stdout).unwrap();
    let outputs: HashMap<usize, &str> = printed
        .lines()
        .filter_map(|line| line.split_once(' '))
        .map(|(id, it)| (id.parse().unwrap(), it))
        .collect();
    let (mut faults, mut tried) = (Vec::new(), BTreeSet::new());
    for (index, (name, [old, new])) in changed.iter().enumerate() {
        let [before, after] = [outputs[&(index * 2)], outputs[&(index * 2 + 1)]];
        if before == "invalid" {
            continue;
        }
        tried.insert(name);
        if before != after {
            faults.push(format!("{name}:\n{old}gave {before}\n{new}gave {after}"));
        }
    }
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n\n"));
    assert_eq!(
        tried,
        changed.iter().map(|(name, _)| name).collect(),
        "only programs that do not load were changed"
    );
}

fn interpreted(interpreter: &str, driver: &str, folder: &Path, programs: &[String]) -> Command {
    std::fs::write(folder.join("programs.json"), serde_json::to_vec(programs).unwrap()).unwrap();
    let mut command = Command::new(interpreter);
    command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/equivalence").join(driver));
    command
}

#[test]
fn every_fix_says_what_it_changes_or_has_programs() {
    for rule in BUILT_IN.iter() {
        assert_eq!(keeps_behaviour(rule), rule.spec.programs.is_some(), "{}", rule.id);
        let Some(fix) = &rule.spec.fix else { continue };
        assert_eq!(fix.changes.is_some(), fix.topic.is_some(), "{}", rule.id);
        assert!(fix.changes.is_none() || fix.safety == crate::domain::Safety::Risky, "{}", rule.id);
        fix.unless.iter().chain(&fix.topic).for_each(|it| drop(regex::Regex::new(it).unwrap()));
    }
}

#[test]
fn python_fixes_keep_behaviour() {
    compare(Language::Python);
}

#[test]
fn javascript_fixes_keep_behaviour() {
    compare(Language::JavaScript);
}

#[test]
fn go_fixes_keep_behaviour() {
    compare(Language::Go);
}

fn compiled_go(folder: &Path, programs: &[String]) -> Command {
    let main = "package main\nimport \"fmt\"\nfunc show(id, text string) { fmt.Println(id, text) }\nfunc main() {}\n";
    std::fs::write(folder.join("go.mod"), "module programs\n").unwrap();
    std::fs::write(folder.join("main.go"), main).unwrap();
    for (id, program) in programs.iter().enumerate() {
        std::fs::write(folder.join(format!("p{id}.go")), program.replace("ID", &id.to_string())).unwrap();
    }
    let mut command = Command::new("go");
    command.args(["run", "."]);
    command
}

#[test]
fn rust_fixes_keep_behaviour() {
    compare(Language::Rust);
}

fn compiled_rust(folder: &Path, programs: &[String]) -> Command {
    let mut source = String::from(
        "fn note<T: std::fmt::Debug>(it: T) -> T { print!(\"{it:?} \"); it }\n\
            struct Noisy(u8);\nimpl Drop for Noisy { fn drop(&mut self) { note(self.0); } }\nfn main() {\n",
    );
    for (id, program) in programs.iter().enumerate() {
        source += &format!(
            "mod p{id} {{ use super::*;\n{program}}}\nprint!(\"{id} \"); p{id}::run(); println!();\n"
        );
    }
    std::fs::write(folder.join("main.rs"), source + "}").unwrap();
    let mut command = Command::new("sh");
    command.args(["-c", "rustc --edition 2021 -A warnings main.rs && ./main"]);
    command
}
