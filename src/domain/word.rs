//! Enums that people type: one spelling in flags, config, comments, JSON and SQL.

/// Declares an enum whose variants print in snake case and parse in any letter case.
macro_rules! worded_enum {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(
            Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, schemars::JsonSchema,
            strum::Display, strum::IntoStaticStr, strum::VariantArray,
        )]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum $name { $($(#[$variant_meta])* $variant),+ }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> Result<Self, String> {
                $crate::domain::word::parse(word, <Self as strum::VariantArray>::VARIANTS)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(input)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use worded_enum;

pub fn parse<T: Copy + Into<&'static str>>(word: &str, known: &[T]) -> Result<T, String> {
    let spelling = |variant: &T| -> &'static str { (*variant).into() };
    known.iter().find(|variant| spelling(variant).eq_ignore_ascii_case(word.trim())).copied().ok_or_else(
        || format!("`{word}` is not one of: {}", known.iter().map(spelling).collect::<Vec<_>>().join(", ")),
    )
}
