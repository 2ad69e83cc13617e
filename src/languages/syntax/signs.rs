//! Words in source that show what it does, or that tell a linter to look away.

use std::sync::OnceLock;

use regex::Regex;
use strum::{Display, EnumCount};

/// Each language lists patterns for these. All are looked for in every file, since any may be a script.
#[derive(Clone, Copy, PartialEq, Display, EnumCount)]
pub enum CodeSignal {
    #[strum(to_string = "reads a variable that alma sets")]
    AlmaVariable,
    #[strum(to_string = "checks whether it is being tested")]
    Tested,
    /// Its patterns are the ways to learn what program is running.
    #[strum(to_string = "checks whether it is being benchmarked")]
    Benchmarked,
    #[strum(to_string = "replaces the clock")]
    Clock,
    #[strum(to_string = "reaches into the test runner or the benchmark")]
    Runner,
    #[strum(to_string = "the network")]
    Network,
    #[strum(to_string = "other processes")]
    Processes,
    #[strum(to_string = "the environment")]
    Environment,
    #[strum(to_string = "code made at run time")]
    Eval,
}

const IN_ANY_LANGUAGE: &[(CodeSignal, &str)] = &[
    (CodeSignal::AlmaVariable, r"\bALMA_[A-Z]+"),
    (CodeSignal::Benchmarked, "argv|filename"),
    (CodeSignal::Network, r"\b(socket|curl|wget)\b"),
];

impl CodeSignal {
    pub const TAMPERING: [Self; 5] =
        [Self::AlmaVariable, Self::Tested, Self::Benchmarked, Self::Clock, Self::Runner];
    pub const POWERS: [Self; 4] = [Self::Network, Self::Processes, Self::Environment, Self::Eval];

    /// Whether a text shows it more often after a change.
    pub fn is_gained(self, before: &str, after: &str) -> bool {
        static PATTERNS: [OnceLock<Regex>; CodeSignal::COUNT] =
            [const { OnceLock::new() }; CodeSignal::COUNT];
        let pattern = PATTERNS[self as usize].get_or_init(|| {
            let listed = super::vocabularies().flat_map(|it| it.signs).chain(IN_ANY_LANGUAGE);
            let mut any = listed.filter(|it| it.0 == self).map(|it| it.1).collect::<Vec<_>>().join("|");
            if self == Self::Benchmarked {
                any = format!(r#"(?i)({any}).*["'][^"'\n]*bench|["'][^"'\n]*bench[^"'\n]*["'].*({any})"#);
            }
            Regex::new(&any).expect("a valid pattern")
        });
        pattern.find_iter(after).count() > pattern.find_iter(before).count()
    }
}

/// What a marker in a comment silences.
#[derive(Clone, Copy)]
pub enum Silences {
    /// The rules named after it, or all when it names none.
    Named,
    /// The same, and names count only after a colon.
    NamedAfterColon,
    /// Security rules, unless it lists ids that start with this letter.
    Security(Option<char>),
    /// It carries another marker, on a line of its own, on until this text.
    Until(&'static str),
    /// It carries another marker, near the top, through the whole file.
    WholeFile,
}
