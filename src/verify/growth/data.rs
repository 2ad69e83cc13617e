//! Plain data as source, with any part of it written another way.

use std::collections::BTreeSet;

use crate::execute::calls::Value;
use crate::languages::Notation;

/// `None` for anything but plain data. `instead` is asked about each part, outermost first.
pub fn source_of(
    value: &Value,
    notation: &dyn Notation,
    instead: &dyn Fn(&Value) -> Option<String>,
) -> Option<String> {
    let inner = |value: &Value| source_of(value, notation, instead);
    instead(value).or_else(|| match value {
        Value::Atom(source) | Value::Int(source) => Some(source.clone()),
        Value::Float(source) => source.parse().is_ok_and(f64::is_finite).then(|| source.clone()),
        Value::Bool(value) => Some(notation.boolean(*value).into()),
        Value::Text(text) => Some(notation.text(text)),
        Value::Bytes(_) => Some(notation.bytes(&notation.text(&text_of(value)?))),
        Value::List { kind, items } | Value::Set { kind, items } => {
            notation.list(kind, &items.iter().map(inner).collect::<Option<Vec<_>>>()?)
        }
        Value::Map { kind, entries } => {
            let entries = entries.iter().map(|(key, value)| inner(key).zip(inner(value)));
            notation.map(kind, &entries.collect::<Option<Vec<_>>>()?)
        }
        _ => None,
    })
}

/// Of a text, or of bytes that are one.
pub fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::Text(text) => Some(text.clone()),
        Value::Bytes(hex) => String::from_utf8(hex::decode(hex).ok()?).ok(),
        _ => None,
    }
}

/// The values and all their parts, outermost first.
pub fn parts<'a>(values: impl IntoIterator<Item = &'a Value>) -> Vec<&'a Value> {
    let mut all: Vec<&Value> = values.into_iter().collect();
    let mut at = 0;
    while let Some(value) = all.get(at).copied() {
        all.extend(value.children());
        at += 1;
    }
    all
}

/// In Python's words, whatever the language.
pub fn type_of(value: &Value) -> String {
    let holding = |name: &str, items: Vec<&Value>| {
        format!("{name}[{}]", Vec::from_iter(BTreeSet::from_iter(items.into_iter().map(type_of))).join("|"))
    };
    match value {
        Value::Text(_) => "str".into(),
        Value::Bytes(_) => "bytes".into(),
        Value::Int(_) => "int".into(),
        Value::Float(_) => "float".into(),
        Value::Bool(_) => "bool".into(),
        Value::List { kind, .. } if kind != "Set" => holding("list", value.children()),
        Value::List { .. } | Value::Set { .. } => holding("set", value.children()),
        Value::Map { entries, .. } => holding("dict", entries.iter().map(|(key, _)| key).collect()),
        Value::Shared { value, .. } => type_of(value),
        _ => "object".into(),
    }
}
