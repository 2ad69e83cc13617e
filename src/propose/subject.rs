//! The subject of a patch from `git format-patch`, which is a mail's header.

use base64::prelude::{BASE64_STANDARD, Engine};

/// `None` when there is none that can be read.
pub fn subject(diff: &str) -> Option<String> {
    let mut header = diff
        .lines()
        .take_while(|line| !line.trim().is_empty() && !line.starts_with("diff "))
        .skip_while(|line| !line.starts_with("Subject: "));
    let first = header.next()?.trim_start_matches("Subject: ");
    let folded = header.take_while(|line| line.starts_with([' ', '\t']));
    let whole = decoded([first].into_iter().chain(folded).flat_map(str::split_whitespace))?;
    let bare = whole.strip_prefix('[').and_then(|rest| rest.split_once("] "));
    Some(bare.map_or(whole.as_str(), |(_, subject)| subject).to_owned()).filter(|subject| !subject.is_empty())
}

/// RFC 2047: the space between two encoded words does not count.
fn decoded<'a>(words: impl Iterator<Item = &'a str>) -> Option<String> {
    let (mut bytes, mut follows_encoded) = (Vec::new(), false);
    for word in words {
        let encoded = word.strip_prefix("=?").and_then(|rest| rest.strip_suffix("?="));
        bytes.extend((!follows_encoded || encoded.is_none()).then_some(b' '));
        bytes.extend(encoded.map_or_else(|| Some(word.into()), encoded_word)?);
        follows_encoded = encoded.is_some();
    }
    Some(String::from_utf8(bytes).ok()?.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn encoded_word(word: &str) -> Option<Vec<u8>> {
    let (form, text) = word.rsplit_once('?')?;
    match form.to_ascii_lowercase().as_str() {
        "utf-8?b" => BASE64_STANDARD.decode(text).ok(),
        "utf-8?q" => {
            let text = text.replace('_', " ");
            let mut pieces = text.split('=');
            let mut bytes = Vec::from(pieces.next()?);
            for piece in pieces {
                let (code, plain) = piece.split_at_checked(2)?;
                bytes.extend(hex::decode(code).ok()?.into_iter().chain(plain.bytes()));
            }
            Some(bytes)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_subject_folded_or_encoded() {
        for (written, meant) in [
            ("[PATCH 1/2] Use a\r\n set", Some("Use a set")),
            ("[PATCH] =?UTF-8?q?Cache=20the=20caf?=\n =?UTF-8?q?=C3=A9_menu?=", Some("Cache the café menu")),
            ("=?utf-8?B?W1BBVENIXSBjYWbDqQ==?= menu", Some("café menu")),
            ("=?ISO-8859-1?q?caf=E9?=", None),
            ("=?UTF-8?q?caf=C?=", None),
        ] {
            let diff = format!("From: a\nSubject: {written}\nMIME-Version: 1.0\n\n more\n");
            assert_eq!(subject(&diff).as_deref(), meant, "{written}");
        }
    }
}
