//! The values that a constant may take, in order, spelled as its file would spell them.

use crate::config::Constant;

const STEPS: f64 = 100.0;

pub fn number(literal: &str) -> Option<f64> {
    literal.replace('_', "").parse().ok().filter(|number: &f64| number.is_finite())
}

pub fn are_alike(a: &str, b: &str) -> bool {
    a == b || (number(a).is_some() && number(a) == number(b))
}

/// `written` is the literal in the file now. It sets the spelling, and is not always one of the values.
pub fn of(constant: &Constant, written: &str) -> Vec<String> {
    let is_float = number(written).is_some() && written.contains(['.', 'e', 'E']);
    let Some((min, max)) = constant.min.zip(constant.max) else {
        return constant.values.iter().map(|value| like(written, value, is_float)).collect();
    };
    let is_whole =
        !is_float && [min, max, constant.step.unwrap_or(1.0)].iter().all(|number| number.fract() == 0.0);
    let mut numbers: Vec<f64> = match constant.step {
        // Over orders of magnitude, even steps would never try the small values.
        None if min > 0.0 && max / min >= STEPS => {
            let position = |index: u32| {
                format!("{:.1e}", min * (max / min).powf(f64::from(index) / STEPS)).parse().unwrap_or(min)
            };
            (0..=STEPS as u32)
                .map(position)
                .map(|number: f64| if is_whole { number.round() } else { number }.clamp(min, max))
                .collect()
        }
        step => {
            let round_step = 10f64.powf(((max - min) / STEPS).log10().round());
            let step = step.unwrap_or(if is_whole { round_step.max(1.0) } else { round_step });
            (0..=((max - min) / step * (1.0 + 1e-9)) as u32)
                .map(|index| min + f64::from(index) * step)
                .collect()
        }
    };
    numbers.dedup();
    // Twelve places hide the rounding errors of repeated steps.
    let spell =
        |number: f64| format!("{number:.12}").parse::<f64>().map_or(number, |tidy| tidy + 0.0).to_string();
    numbers.into_iter().map(|number| like(written, &spell(number), is_float)).collect()
}

fn like(written: &str, value: &str, is_float: bool) -> String {
    let is_boolean = |word: &str| ["true", "false"].iter().any(|boolean| boolean.eq_ignore_ascii_case(word));
    match written.chars().next() {
        Some(quote @ ('"' | '\'')) if !value.starts_with(['"', '\'']) => {
            format!("{quote}{}{quote}", value.replace('\\', "\\\\").replace(quote, &format!("\\{quote}")))
        }
        Some(first) if is_boolean(written) && is_boolean(value) => {
            let lower = value.to_lowercase();
            if first.is_uppercase() { format!("{}{}", lower[..1].to_uppercase(), &lower[1..]) } else { lower }
        }
        _ if is_float && value.parse::<i64>().is_ok() => format!("{value}.0"),
        _ => value.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(declared: &str, written: &str) -> Vec<String> {
        of(&serde_saphyr::from_str(&format!("{{ path: a, name: A, {declared} }}")).unwrap(), written)
    }

    #[test]
    fn spells_values_as_the_file_does() {
        assert_eq!(
            values("min: -0.3, max: 0.3, step: 0.1", "0.5"),
            ["-0.3", "-0.2", "-0.1", "0.0", "0.1", "0.2", "0.3"]
        );
        assert_eq!(values("min: 2, max: 5", "3"), ["2", "3", "4", "5"]);
        assert_eq!(values("values: [mean, it's]", "'max'"), ["'mean'", "'it\\'s'"]);
        assert_eq!(values("values: [true, false]", "True"), ["True", "False"]);
        assert_eq!(values("values: [1, 2.5]", "2.0"), ["1.0", "2.5"]);
    }

    #[test]
    fn spreads_a_wide_range_by_ratio() {
        let sizes = values("min: 1, max: 1000000", "4_096");
        assert_eq!((sizes[0].as_str(), sizes[sizes.len() - 1].as_str()), ("1", "1000000"));
        assert!(sizes.contains(&"3".to_owned()) && sizes.contains(&"1000".to_owned()));
    }
}
