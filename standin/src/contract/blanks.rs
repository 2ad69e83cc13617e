//! Fills in the fields that a schema requires and that the stand-in has nothing to say about.

use serde_json::{Value, json};

use super::description::resolve;

pub fn fill(schema: &'static Value, value: &mut Value) {
    let schema = resolve(schema);
    for part in list(&schema["allOf"]) {
        fill(part, value);
    }
    if let Some(nearest) = choices(schema).min_by_key(|choice| distance(choice, value)) {
        fill(nearest, value);
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| fill(&schema["items"], item)),
        Value::Object(fields) => {
            for name in list(&schema["required"]).filter_map(Value::as_str) {
                fields.entry(name).or_insert_with(|| blank(name, &schema["properties"][name]));
            }
            for (name, field) in fields {
                fill(&schema["properties"][name], field);
            }
        }
        _ => {}
    }
}

fn list(value: &'static Value) -> impl Iterator<Item = &'static Value> {
    value.as_array().into_iter().flatten()
}

fn choices(schema: &'static Value) -> impl Iterator<Item = &'static Value> {
    list(&schema["anyOf"]).chain(list(&schema["oneOf"]))
}

/// How much would have to be made up for the value to fit.
fn distance(schema: &'static Value, value: &Value) -> usize {
    let schema = resolve(schema);
    let nearest = choices(schema).map(|choice| distance(choice, value)).min();
    match (schema["type"].as_str(), value) {
        (None, _) => nearest.unwrap_or(0),
        (Some("array"), Value::Array(_)) => 0,
        (_, Value::Object(fields))
            if schema["additionalProperties"] == false
                && fields.keys().any(|name| schema["properties"][name].is_null()) =>
        {
            usize::MAX
        }
        (Some("object"), Value::Object(fields)) => list(&schema["required"])
            .filter_map(Value::as_str)
            .filter(|name| !fields.contains_key(*name))
            .count(),
        _ => usize::MAX,
    }
}

fn blank(name: &str, schema: &'static Value) -> Value {
    let schema = resolve(schema);
    if let Some(first) = choices(schema).chain(list(&schema["allOf"])).next() {
        return blank(name, first);
    }
    if let Some(first) = list(&schema["enum"]).next() {
        return first.clone();
    }
    match schema["type"].as_str() {
        Some("string") if name.ends_with("url") || name == "href" => json!("https://standin.invalid/"),
        Some("string") if name.ends_with("_at") => json!("2020-01-01T00:00:00Z"),
        Some("string") => json!(""),
        Some("integer" | "number") => json!(0),
        Some("boolean") => json!(false),
        Some("array") => json!([]),
        Some("object") => json!({}),
        _ => Value::Null,
    }
}
