//! Whether two replies to one call agree.

use std::collections::BTreeSet;

use crate::execute::calls::{CallAbort, CallOutcome, CallReply, Value, is_private, last_name};

/// Sums that are taken in another order differ by about this share.
const ROUNDING: f64 = 1e-12;
/// A call that never returns is a difference only if it was this quick on the base.
const QUICK_MICROS: f64 = 50_000.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ComparedPart {
    /// It hangs, exits or runs out of memory.
    Ending,
    Result,
    Printed,
    Callbacks,
    /// The receiver or argument of this index, afterwards.
    State(usize),
    /// The result of a second call, once the first result was changed.
    Again,
}

/// Where two replies differ.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mismatch {
    pub aspect: ComparedPart,
    /// As in `.jobs[0]`.
    pub path: String,
    pub before: String,
    pub after: String,
}

impl Mismatch {
    /// Whether one lies within the other.
    pub fn overlaps(&self, other: &Self) -> bool {
        let within = |inner: &str, outer: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[', '(']))
        };
        self.aspect == other.aspect && (within(&self.path, &other.path) || within(&other.path, &self.path))
    }

    pub fn is_only_of_order(&self) -> bool {
        let sorted = |text: &str| {
            let mut characters: Vec<char> = text.chars().collect();
            characters.sort_unstable();
            characters
        };
        sorted(&self.before) == sorted(&self.after)
    }
}

#[derive(Default)]
pub struct CallComparison {
    pub mismatches: Vec<Mismatch>,
    /// Classes whose instances differ in what no user sees.
    pub reshaped: BTreeSet<String>,
    /// The call is to a helper, whose callers may not mind which kind of sequence they get.
    is_lenient: bool,
}

/// `None` when the call says nothing: it could not be made, or the base took it for a misuse.
pub fn compare(before: &CallReply, after: &CallReply, is_public: bool) -> Option<CallComparison> {
    let mut found = CallComparison { is_lenient: !is_public, ..CallComparison::default() };
    let whole =
        |aspect, before: String, after: String| Mismatch { aspect, path: String::new(), before, after };
    match (before.outcome(), after.outcome()) {
        (CallOutcome::Unmade | CallOutcome::Lost(_) | CallOutcome::Misused(_), _)
        | (_, CallOutcome::Unmade | CallOutcome::Lost(CallAbort::Skipped | CallAbort::Stack)) => return None,
        (_, CallOutcome::Lost(_)) if before.micros > QUICK_MICROS => return None,
        (old, new @ CallOutcome::Lost(_)) => {
            found.mismatches.push(whole(ComparedPart::Ending, describe(&old), describe(&new)));
            return Some(found);
        }
        (CallOutcome::Returned(old), CallOutcome::Returned(new)) => {
            found.values(ComparedPart::Result, "", old, new)
        }
        (CallOutcome::Raised(old), CallOutcome::Raised(new) | CallOutcome::Misused(new)) if old == new => {}
        (old, new) => found.mismatches.push(whole(ComparedPart::Result, describe(&old), describe(&new))),
    }
    if before.printed != after.printed {
        let quoted = |reply: &CallReply| format!("{:?}", reply.printed);
        found.mismatches.push(whole(ComparedPart::Printed, quoted(before), quoted(after)));
    }
    if before.effects != after.effects {
        let listed = |reply: &CallReply| Value::List { kind: "list".into(), items: reply.effects.clone() };
        found.whole_values(ComparedPart::Callbacks, "", &listed(before), &listed(after));
    }
    for (index, (old, new)) in before.after.iter().zip(&after.after).enumerate() {
        found.values(ComparedPart::State(index), "", old, new);
    }
    // Where the base shares its result too, a caller could never rely on a copy.
    if let (CallOutcome::Returned(first), Some(old), Some(new)) =
        (before.outcome(), &before.again, &after.again)
        && found.agree(first, old)
    {
        found.values(ComparedPart::Again, "", old, new);
    }
    Some(found)
}

pub fn describe(outcome: &CallOutcome<'_>) -> String {
    match outcome {
        CallOutcome::Returned(value) => value.to_string(),
        CallOutcome::Raised(class) | CallOutcome::Misused(class) => (*class).to_owned(),
        CallOutcome::Lost(CallAbort::Memory) => "runs out of memory".into(),
        CallOutcome::Lost(CallAbort::Exited) => "ends the process".into(),
        CallOutcome::Lost(_) | CallOutcome::Unmade => "does not return".into(),
    }
}

impl CallComparison {
    fn agree(&self, old: &Value, new: &Value) -> bool {
        let mut trial = Self { is_lenient: self.is_lenient, ..Self::default() };
        trial.values(ComparedPart::Result, "", old, new);
        trial.mismatches.is_empty()
    }

    /// Reports a difference anywhere within as one of the whole.
    fn whole_values(&mut self, aspect: ComparedPart, path: &str, old: &Value, new: &Value) {
        if !self.agree(old, new) {
            self.add(aspect, path, old, new);
        }
    }

    fn add(&mut self, aspect: ComparedPart, path: &str, old: &Value, new: &Value) {
        self.mismatches.push(Mismatch {
            aspect,
            path: path.into(),
            before: old.to_string(),
            after: new.to_string(),
        });
    }

    fn values(&mut self, aspect: ComparedPart, path: &str, old: &Value, new: &Value) {
        use Value::{Float, List, Map, Name, Object, Opaque, Set};
        if old == new || is_cut(old) || is_cut(new) {
            return;
        }
        let same_kind = |a: &str, b: &str| self.is_lenient || last_name(a) == last_name(b);
        match (old, new) {
            (Float(a), Float(b)) if are_close(a, b) => {}
            (Name(a), Name(b)) if last_name(a) == last_name(b) => {}
            (Opaque { shown: a, .. }, Opaque { shown: b, .. }) if a == b => {}
            (List { kind: k, items: a }, List { kind: l, items: b })
            | (Set { kind: k, items: a }, Set { kind: l, items: b })
                if same_kind(k, l)
                    && (a.len() == b.len() || a.iter().chain(b).any(is_cut))
                    && !is_reordered(a, b) =>
            {
                for (index, (old, new)) in a.iter().zip(b).enumerate() {
                    self.values(aspect, &format!("{path}[{index}]"), old, new);
                }
            }
            (Map { kind: k, entries: a }, Map { kind: l, entries: b })
                if same_kind(k, l)
                    && (a.len() == b.len() || a.iter().chain(b).any(|(key, _)| is_cut(key)))
                    && a.iter().zip(b).all(|(a, b)| self.agree(&a.0, &b.0)) =>
            {
                for ((key, old), (_, new)) in a.iter().zip(b) {
                    self.values(aspect, &format!("{path}[{key}]"), old, new);
                }
            }
            (Object { class, args: a, fields: f }, Object { class: other, args: b, fields: g })
                if a.len() == b.len() && (same_kind(class, other) || is_hidden(old) || is_hidden(new)) =>
            {
                if !a.iter().zip(b).all(|(old, new)| self.agree(old, new)) {
                    return self.add(aspect, path, old, new);
                }
                self.fields(aspect, path, class, f, g);
            }
            // A generator or a closure may be rewritten as a private class, and the other way round.
            (hidden, other) | (other, hidden) if is_hidden(hidden) && is_played_by_a_class(other) => {}
            // A helper's callers may use any kind of collection, or only ask whether it is true.
            _ if self.is_lenient && std::mem::discriminant(old) != std::mem::discriminant(new) => {}
            _ => self.add(aspect, path, old, new),
        }
    }

    fn fields(
        &mut self,
        aspect: ComparedPart,
        path: &str,
        class: &str,
        old: &[(String, Value)],
        new: &[(String, Value)],
    ) {
        let mut is_reshaped = old.len() != new.len();
        for (name, old) in old {
            match new.iter().find(|(other, _)| other == name) {
                Some((_, new)) if is_private(name) || is_private(last_name(class)) => {
                    let mut hidden = Self::default();
                    hidden.values(aspect, "", old, new);
                    is_reshaped |= !hidden.mismatches.is_empty();
                    self.reshaped.extend(hidden.reshaped);
                }
                Some((_, new)) => self.values(aspect, &format!("{path}.{name}"), old, new),
                None => is_reshaped = true,
            }
        }
        self.reshaped.extend(is_reshaped.then(|| last_name(class).to_owned()));
    }
}

fn is_hidden(value: &Value) -> bool {
    value.class().map(last_name).is_some_and(is_private)
}

fn is_played_by_a_class(value: &Value) -> bool {
    matches!(value, Value::Atom(role) if ["function", "iterator", "context manager"].contains(&role.as_str()))
}

/// What a driver writes where it has no more room.
fn is_cut(value: &Value) -> bool {
    matches!(value, Value::Atom(text) if text == "...")
}

fn is_reordered(old: &[Value], new: &[Value]) -> bool {
    let mut rest: Vec<&Value> = new.iter().collect();
    old != new
        && old.len() == new.len()
        && old
            .iter()
            .all(|item| rest.iter().position(|other| *other == item).map(|at| rest.swap_remove(at)).is_some())
}

fn are_close(old: &str, new: &str) -> bool {
    let (Ok(old), Ok(new)) = (old.parse::<f64>(), new.parse::<f64>()) else { return false };
    old.is_finite() && new.is_finite() && (old - new).abs() <= ROUNDING * old.abs().max(new.abs())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn paths(before: serde_json::Value, after: serde_json::Value, is_public: bool) -> Option<Vec<String>> {
        let [before, after] = [before, after].map(|reply| serde_json::from_value(reply).unwrap());
        Some(compare(&before, &after, is_public)?.mismatches.into_iter().map(|it| it.path).collect())
    }

    #[test]
    fn types_and_order_count_but_not_rounding() {
        let list = |kind: &str, items: [&str; 2]| json!({ "result": { "list": { "kind": kind, "items": items.map(|it| json!({ "float": it })) } } });
        let differs = |other, is_public| paths(list("list", ["0.3", "1.0"]), other, is_public).unwrap();
        assert!(differs(list("list", ["0.30000000000000004", "1.0"]), true).is_empty());
        assert_eq!(differs(list("list", ["0.3", "1.000001"]), true), ["[1]"]);
        assert_eq!(differs(list("list", ["1.0", "0.3"]), true), [""]);
        assert_eq!(differs(list("tuple", ["0.3", "1.0"]), true), [""]);
        assert!(differs(list("tuple", ["0.3", "1.0"]), false).is_empty());
    }

    #[test]
    fn a_private_class_may_take_the_place_of_a_generator_but_not_of_a_value() {
        let instance = |class: &str| json!({ "result": { "object": { "class": class } } });
        let atom = |text: &str| json!({ "result": { "atom": text } });
        let agree = |before, after| paths(before, after, true).unwrap().is_empty();
        assert!(
            agree(atom("iterator"), instance("m:_Group")) && agree(instance("m:_Group"), atom("iterator"))
        );
        assert!(!agree(atom("None"), instance("m:_Group")) && !agree(atom("iterator"), instance("m:Group")));
    }

    #[test]
    fn only_the_base_can_put_a_call_outside_the_contract() {
        let misuse = json!({ "error": { "class": "TypeError", "misuse": true } });
        let fine = json!({ "result": { "atom": "None" } });
        assert_eq!(paths(misuse.clone(), fine.clone(), true), None);
        assert_eq!(paths(fine.clone(), json!({}), true), None);
        assert_eq!(paths(fine, misuse, true), Some(vec![String::new()]));
    }
}
