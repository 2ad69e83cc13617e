//! Data as JavaScript source.

use crate::languages::notation::{Notation, escaped};

pub struct JavaScriptNotation;

fn each(item: &str) -> String {
    let item = if item.starts_with('{') { format!("({item})") } else { item.to_owned() };
    format!("Array.from({{ length: n }}, (_, i) => {item})")
}

fn converted(kind: &str, array: String) -> Option<String> {
    match kind {
        "Array" => Some(array),
        "Set" | "Map" => Some(format!("new {kind}({array})")),
        "Object" => Some(format!("Object.fromEntries({array})")),
        _ => None,
    }
}

impl Notation for JavaScriptNotation {
    fn text(&self, text: &str) -> String {
        format!("'{}'", escaped(text, '\'', |code| format!("\\u{{{code:x}}}")))
    }

    fn numbered(&self, parts: &[String], number: &str) -> String {
        let number = if number.contains(' ') { format!("({number})") } else { number.to_owned() };
        let parts: Vec<String> = parts.iter().map(|part| self.text(part)).collect();
        let sum = parts.join(&format!(" + {number} + "));
        sum.strip_suffix(" + ''").unwrap_or(&sum).to_owned()
    }

    fn bytes(&self, text: &str) -> String {
        format!("Buffer.from({text})")
    }

    fn boolean(&self, value: bool) -> &'static str {
        if value { "true" } else { "false" }
    }

    fn list(&self, kind: &str, items: &[String]) -> Option<String> {
        converted(kind, format!("[{}]", items.join(", ")))
    }

    fn map(&self, kind: &str, entries: &[(String, String)]) -> Option<String> {
        if kind != "Object" {
            return self
                .list(kind, &Vec::from_iter(entries.iter().map(|(key, value)| format!("[{key}, {value}]"))));
        }
        let property = |(key, value): &(String, String)| match key.contains(" + ") {
            true => format!("[{key}]: {value}"),
            false => format!("{key}: {value}"),
        };
        Some(format!("{{ {} }}", Vec::from_iter(entries.iter().map(property)).join(", ")))
    }

    fn repeated(&self, text: &str) -> String {
        format!("{text}.repeat(n)")
    }

    fn joined(&self, text: &str) -> String {
        format!("{}.join('')", each(text))
    }

    fn list_of_n(&self, kind: &str, item: &str) -> Option<String> {
        converted(kind, each(item))
    }

    fn map_of_n(&self, kind: &str, key: &str, value: &str) -> Option<String> {
        converted(kind, each(&format!("[{key}, {value}]")))
    }

    fn define_n(&self, n: u64) -> String {
        format!("const n = {n}")
    }
}
