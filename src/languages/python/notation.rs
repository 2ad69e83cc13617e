//! Data as Python source.

use crate::languages::notation::{Notation, escaped};

pub struct PythonNotation;

const EACH: &str = "for i in range(n)";

impl Notation for PythonNotation {
    fn text(&self, text: &str) -> String {
        let escape = |code| if code > 0xffff { format!("\\U{code:08x}") } else { format!("\\u{code:04x}") };
        format!("'{}'", escaped(text, '\'', escape))
    }

    fn numbered(&self, parts: &[String], number: &str) -> String {
        let parts: Vec<String> = parts.iter().map(|it| it.replace('{', "{{").replace('}', "}}")).collect();
        format!("f{}", self.text(&parts.join(&format!("{{{number}}}"))))
    }

    fn bytes(&self, text: &str) -> String {
        format!("({text}).encode()")
    }

    fn boolean(&self, value: bool) -> &'static str {
        if value { "True" } else { "False" }
    }

    fn list(&self, kind: &str, items: &[String]) -> Option<String> {
        match (kind, items) {
            ("tuple", [only]) => Some(format!("({only},)")),
            ("tuple", _) => Some(format!("({})", items.join(", "))),
            _ => converted(kind, format!("[{}]", items.join(", "))),
        }
    }

    fn map(&self, kind: &str, entries: &[(String, String)]) -> Option<String> {
        let entries: Vec<String> = entries.iter().map(|(key, value)| format!("{key}: {value}")).collect();
        (kind == "dict").then(|| format!("{{{}}}", entries.join(", ")))
    }

    fn repeated(&self, text: &str) -> String {
        format!("{text} * n")
    }

    fn joined(&self, text: &str) -> String {
        format!("''.join({text} {EACH})")
    }

    fn list_of_n(&self, kind: &str, item: &str) -> Option<String> {
        converted(kind, format!("[{item} {EACH}]"))
    }

    fn map_of_n(&self, kind: &str, key: &str, value: &str) -> Option<String> {
        (kind == "dict").then(|| format!("{{{key}: {value} {EACH}}}"))
    }

    fn define_n(&self, n: u64) -> String {
        format!("n = {n}")
    }
}

fn converted(kind: &str, list: String) -> Option<String> {
    match kind {
        "list" => Some(list),
        "tuple" | "set" | "frozenset" => Some(format!("{kind}({list})")),
        _ => None,
    }
}
