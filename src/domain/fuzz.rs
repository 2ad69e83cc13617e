//! Damaged copies of valid inputs, for the tests named `fuzz_…`. `make fuzz` runs them long.

use proptest::prelude::*;
use proptest::sample::{Index, select};

/// What editors, terminals and pasting leave in any text.
const ODD: [&str; 12] =
    ["\r", "\r\n", "\n", "\t", " ", "\u{feff}", "\0", "\u{1b}[31m", "é", "😀", "\u{a0}", "\u{3000}"];
const MAX_MUTATIONS: usize = 5;

#[derive(Debug, Clone)]
enum Mutation {
    Insert(&'static str),
    /// Inserts a stretch of another input.
    Splice(&'static str, Index, Index),
    /// This many characters.
    Cut(usize),
    Repeat(usize),
    Truncate,
}

/// One of the corpus after a few mutations, or none. `tokens` are the words of its format.
pub fn mutated(
    corpus: &'static [&'static str],
    tokens: &'static [&'static str],
) -> impl Strategy<Value = String> {
    let length = || prop_oneof![1..4usize, 1..40usize];
    let mutation = prop_oneof![
        4 => select(tokens).prop_map(Mutation::Insert),
        3 => select(&ODD[..]).prop_map(Mutation::Insert),
        2 => (select(corpus), any::<Index>(), any::<Index>())
            .prop_map(|(other, from, to)| Mutation::Splice(other, from, to)),
        3 => length().prop_map(Mutation::Cut),
        2 => length().prop_map(Mutation::Repeat),
        1 => Just(Mutation::Truncate),
    ];
    let mutations = prop::collection::vec((mutation, any::<Index>(), any::<bool>()), 0..=MAX_MUTATIONS);
    (select(corpus), mutations).prop_map(|(input, mutations)| {
        let mut text = input.to_owned();
        for (mutation, place, starts_word) in mutations {
            let mut at = boundary(&text, place);
            // Damage between words leaves more of the input valid, and so reaches deeper.
            if starts_word {
                at = text[..at].rfind([' ', '\n']).map_or(0, |space| space + 1);
            }
            mutation.apply(&mut text, at);
        }
        text
    })
}

impl Mutation {
    fn apply(self, text: &mut String, at: usize) {
        let stretch = |text: &str, length: usize| at..text.ceil_char_boundary(at + length);
        match self {
            Self::Insert(token) => text.insert_str(at, token),
            Self::Splice(other, from, to) => {
                let rest = &other[boundary(other, from)..];
                text.insert_str(at, &rest[..boundary(rest, to)]);
            }
            Self::Cut(length) => text.replace_range(stretch(text, length), ""),
            Self::Repeat(length) => text.insert_str(at, &text[stretch(text, length)].repeat(2)),
            Self::Truncate => text.truncate(at),
        }
    }
}

fn boundary(text: &str, place: Index) -> usize {
    text.floor_char_boundary(place.index(text.len() + 1))
}
