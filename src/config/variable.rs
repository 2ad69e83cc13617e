//! The operator's environment variables. One that is empty counts as unset.

use std::ops::RangeInclusive;

use crate::domain::Problem;

pub fn text(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Words between commas or spaces.
pub fn list(name: &str) -> Vec<String> {
    text(name).unwrap_or_default().replace(',', " ").split_whitespace().map(str::to_lowercase).collect()
}

pub fn number(name: &str, default: u64, allowed: RangeInclusive<u64>) -> Result<u64, Problem> {
    let Some(written) = text(name) else { return Ok(default) };
    written.parse().ok().filter(|number| allowed.contains(number)).ok_or_else(|| {
        let (least, most) = (allowed.start(), allowed.end());
        Problem::input(format!("{name} is `{written}`, not a whole number from {least} to {most}"))
            .help(format!("correct it, or unset it to use {default}"))
    })
}
