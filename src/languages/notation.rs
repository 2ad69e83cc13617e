//! How a language writes plain data, and data whose size is the variable `n`.

/// Every argument but those of `text` and `numbered` is source. Within a repetition, `i` counts from 0.
/// A kind of collection is named as the language's driver names it, and one that is not plain gives `None`.
pub trait Notation: Sync {
    fn text(&self, text: &str) -> String;

    /// The parts, with the value of `number` between them.
    fn numbered(&self, parts: &[String], number: &str) -> String;

    /// The bytes of a text, in UTF-8.
    fn bytes(&self, text: &str) -> String;

    fn boolean(&self, value: bool) -> &'static str;

    fn list(&self, kind: &str, items: &[String]) -> Option<String>;

    fn map(&self, kind: &str, entries: &[(String, String)]) -> Option<String>;

    /// The same text `n` times.
    fn repeated(&self, text: &str) -> String;

    /// A text for each `i`, joined.
    fn joined(&self, text: &str) -> String;

    fn list_of_n(&self, kind: &str, item: &str) -> Option<String>;

    fn map_of_n(&self, kind: &str, key: &str, value: &str) -> Option<String>;

    /// The statement that sets `n`.
    fn define_n(&self, n: u64) -> String;
}

/// The inside of a literal between these quotes. `escape` writes a character that is not printable ASCII.
pub fn escaped(text: &str, quote: char, escape: fn(u32) -> String) -> String {
    let write = |sign: char| match sign {
        '\n' => "\\n".into(),
        '\r' => "\\r".into(),
        '\t' => "\\t".into(),
        _ if sign == '\\' || sign == quote => format!("\\{sign}"),
        // A backtick would end a code span in Markdown.
        ' '..='~' if sign != '`' => sign.to_string(),
        '\0'..='\u{ff}' => format!("\\x{:02x}", u32::from(sign)),
        _ => escape(sign.into()),
    };
    text.chars().map(write).collect()
}
