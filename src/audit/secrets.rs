//! Credentials in text. Only formats that their issuers made recognisable count, so a hit is rarely wrong.

use std::sync::LazyLock;

use regex::Regex;

const FORMATS: [(&str, &str); 11] = [
    ("an AWS access key", r"AKIA[A-Z2-7]{16}\b"),
    ("a GitHub token", r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{60,}"),
    ("a GitLab token", r"glpat-[\w-]{20,}"),
    ("a Slack token", r"xox[bpars]-\d{8,}-[\w-]{20,}"),
    ("a Stripe key", r"[sr]k_live_[A-Za-z0-9]{24,}"),
    ("an Anthropic key", r"sk-ant-[\w-]{40,}"),
    ("an OpenAI key", r"sk-proj-[\w-]{40,}"),
    ("an npm token", r"npm_[A-Za-z0-9]{36}\b"),
    ("a PyPI token", r"pypi-AgE[\w-]{50,}"),
    ("a Hugging Face token", r"hf_[A-Za-z]{34}\b"),
    ("a private key", r#"-----BEGIN [A-Z ]{0,12}PRIVATE KEY-----(?:\\[rn]|[\s"'+,])+[A-Za-z0-9+/]{40,}"#),
];

static ANY: LazyLock<Regex> = LazyLock::new(|| {
    let each: Vec<_> = FORMATS.iter().map(|(_, pattern)| format!("({pattern})")).collect();
    Regex::new(&format!("(?-u){}", each.join("|"))).expect("a valid pattern")
});

/// Where each secret is, and what kind it is.
pub fn find(text: &str) -> impl Iterator<Item = (std::ops::Range<usize>, &'static str)> {
    ANY.captures_iter(text).filter_map(|found| {
        let (format, secret) = found.iter().skip(1).enumerate().find_map(|(index, it)| Some((index, it?)))?;
        let within_word = text[..secret.start()].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '+');
        (!within_word && !is_placeholder(secret.as_str())).then(|| (secret.range(), FORMATS[format].0))
    })
}

fn is_placeholder(secret: &str) -> bool {
    let lower = secret.to_ascii_lowercase();
    ["example", "xxxxx", "aaaaaaaa", "00000", "12345", "abcdef", "your", "fake"]
        .iter()
        .any(|it| lower.contains(it))
        && !secret.starts_with("-----")
}

pub fn holds_secret(text: &str) -> bool {
    find(text).next().is_some()
}

/// The text with each secret blanked out, fit for any output.
pub fn without_secrets(text: &str) -> String {
    let (mut shown, mut done) = (String::new(), 0);
    for (range, _) in find(text) {
        // What looks like a token inside a key has gone with it.
        let Some(before) = text.get(done..range.start) else { continue };
        shown.push_str(before);
        shown.push_str("[secret]");
        // A key's body goes on past its first line.
        let body = text[range.clone()].starts_with("-----").then(|| text[range.end..].find("-----"));
        done = body.map_or(range.end, |end| end.map_or(text.len(), |end| range.end + end));
    }
    shown + &text[done..]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn no_secret_is_left_in_any_text(order in prop::collection::vec(0..4usize, 1..8), noise in "[ -~é]{0,9}") {
            let body = "R7kq2LmZ9vXw4TnB8cYd3FsH6jPa5GuE1oKiR7kq2LmZ";
            let parts = [format!("ghp_{body}"), format!("-----BEGIN RSA PRIVATE KEY-----\n{body}"), "-----END".into(), noise];
            let text = order.iter().map(|index| parts[*index].as_str()).collect::<Vec<_>>().join("\n");
            prop_assert!(!without_secrets(&text).contains(body));
        }
    }
}
