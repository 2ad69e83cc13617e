//! Simpler forms of a call, and shorter forms of a sequence of calls.

use std::collections::HashSet;

use rand::prelude::*;

use super::scalars::tokens;
use super::vary::{is_record, members};
use crate::execute::calls::{Call, Value};

const TRIES: usize = 300;

/// Distinct and smaller, the smallest first. Most take several steps at once, since a round is costly.
pub fn simpler_calls(call: &Call, rng: &mut StdRng) -> Vec<Call> {
    let (mut seen, size) = (HashSet::new(), call.size());
    let mut found = Vec::new();
    for _ in 0..TRIES {
        let mut simpler = call.clone();
        for _ in 0..*[1, 1, 1, 2, 3, 5].choose(rng).unwrap_or(&1) {
            simplify_call(&mut simpler, rng);
        }
        if simpler.size() < size && seen.insert(simpler.clone()) {
            found.push(simpler);
        }
    }
    found.sort_by_cached_key(Call::size);
    found
}

/// Each ends in the same call. The shortest come first.
pub fn shorter_sequences(calls: &[Call]) -> Vec<Vec<Call>> {
    let Some((last, earlier)) = calls.split_last() else { return Vec::new() };
    // The usual cause: the same call, something that changes its answer, and the call again.
    let between = earlier.iter().rev().filter(|call| call.function != last.function).take(2);
    let mut found: Vec<Vec<Call>> =
        between.map(|call| vec![last.clone(), call.clone(), last.clone()]).collect();
    for pieces in [2, 4, 8] {
        let length = earlier.len().div_ceil(pieces).max(1);
        for from in (0..earlier.len()).step_by(length) {
            found.push([&earlier[..from], &calls[(from + length).min(earlier.len())..]].concat());
        }
    }
    found.retain(|shorter| shorter.len() < calls.len());
    found.sort_by_key(Vec::len);
    found.dedup();
    found
}

fn simplify_call(call: &mut Call, rng: &mut StdRng) {
    if !call.named.is_empty() && rng.random_ratio(1, 4) {
        call.named.remove(rng.random_range(0..call.named.len()));
    } else if let Some(value) = call.values_mut().choose(rng) {
        simplify(value, rng);
    }
}

fn drop_some<T>(items: &mut Vec<T>, keep: usize, rng: &mut StdRng) {
    if items.len() > keep {
        let from = rng.random_range(keep..items.len());
        let most = if rng.random() { items.len() - from } else { 1 };
        items.drain(from..from + rng.random_range(1..=most));
    }
}

fn simplify(value: &mut Value, rng: &mut StdRng) {
    let shorten = rng.random();
    match value {
        Value::Int(digits) => {
            let number: i128 = digits.parse().unwrap_or(0);
            let round =
                10_i128.pow(rng.random_range(0..=number.unsigned_abs().checked_ilog10().unwrap_or(0)));
            *digits = if shorten { number / 10 } else { number.signum() * round }.to_string();
        }
        Value::Float(digits) => {
            let number: f64 = digits.parse().unwrap_or(0.0);
            let scale = 10_f64.powi(rng.random_range(0..4));
            if number.abs() < 1e15 {
                *digits = format!(
                    "{:?}",
                    if shorten { (number / 10.0).trunc() } else { (number * scale).round() / scale }
                );
            }
        }
        Value::Text(text) => {
            let mut parts = if shorten { tokens(text) } else { text.chars().map(String::from).collect() };
            drop_some(&mut parts, 0, rng);
            *text = parts.concat();
        }
        Value::Bytes(hex) => {
            let mut bytes = hex::decode(&hex).unwrap_or_default();
            drop_some(&mut bytes, 0, rng);
            *hex = hex::encode(bytes);
        }
        Value::List { kind, items } | Value::Set { kind, items } if shorten && !is_record(kind, items) => {
            drop_some(items, 0, rng);
        }
        Value::Map { entries, .. } if shorten => drop_some(entries, 0, rng),
        Value::Map { entries, .. } => {
            entries.choose_mut(rng).into_iter().for_each(|it| simplify(&mut it.1, rng))
        }
        Value::Made(calls) if shorten && calls.len() > 1 => drop_some(calls, 1, rng),
        Value::Made(calls) => calls.choose_mut(rng).into_iter().for_each(|call| simplify_call(call, rng)),
        Value::Object { args, .. } if !args.is_empty() => {
            args.choose_mut(rng).into_iter().for_each(|arg| simplify(arg, rng));
        }
        // Its other fields may depend on each other.
        Value::Object { .. } => members(value).choose(rng).into_iter().for_each(|it| drop_some(it, 0, rng)),
        _ => value.children_mut().into_iter().choose(rng).into_iter().for_each(|child| simplify(child, rng)),
    }
}
