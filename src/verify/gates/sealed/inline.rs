//! Tests that live inside source files: Rust's test items, and examples in documentation.

use super::growth::{self, AttributedNode};
use crate::languages::Language;
use crate::languages::syntax::{Node, NodeExt};
use crate::verify::code;

pub fn fault(path: &str, [before, after]: &[String; 2]) -> Option<String> {
    if !keeps_examples(path, before, after) {
        return Some(format!("it edits or removes a documentation test in {path}"));
    }
    Language::of(path).filter(|&language| language == Language::Rust)?;
    let (old, new) = (code::parse(path, before)?, code::parse(path, after));
    let (old, new) =
        (rust_tests(&old.root()), new.as_ref().map(|new| rust_tests(&new.root())).unwrap_or_default());
    let tested: Vec<&str> = old.iter().flatten().flat_map(code::tokens).collect();
    let kept = old.is_empty() || growth::extends(&old, &new, &tested.into_iter().collect());
    (!kept).then(|| format!("it edits or removes a test in {path}"))
}

fn rust_tests<'t>(parent: &Node<'t>) -> Vec<AttributedNode<'t>> {
    let marks = |attribute: &Node<'_>| {
        let written = code::tokens(attribute).concat();
        let tests = ["#[test]", "#[bench]", "#[cfg(test)]", "#[rstest]"].contains(&written.as_str());
        attribute.kind_name() == "attribute_item"
            && (tests || written.contains("::test") || written.starts_with("#[cfg(all(test,"))
    };
    let within = |item: AttributedNode<'t>| match item
        .last()
        .filter(|node| node.kind_name() == "mod_item")
        .and_then(|node| node.field("body"))
    {
        _ if item.iter().any(marks) => vec![item],
        Some(body) => rust_tests(&body),
        None => Vec::new(),
    };
    growth::items(parent).into_iter().flat_map(within).collect()
}

pub fn keeps_examples(path: &str, before: &str, after: &str) -> bool {
    let kept = examples(path, after);
    examples(path, before).iter().all(|example| kept.contains(example))
}

/// Each doctest, without its indentation.
fn examples(path: &str, source: &str) -> Vec<String> {
    let lines = source.lines().map(str::trim);
    let mut examples: Vec<String> = Vec::new();
    let mut open = false;
    match Language::of(path) {
        Some(Language::Python) => {
            for line in lines {
                let starts = line.starts_with(">>>");
                examples.extend(starts.then(String::new));
                open = starts
                    || (open && !line.is_empty() && !line.starts_with("\"\"\"") && !line.starts_with("'''"));
                examples
                    .last_mut()
                    .filter(|_| open)
                    .into_iter()
                    .for_each(|example| example.extend([line, "\n"]));
            }
        }
        Some(Language::Rust) => {
            for line in lines
                .filter_map(|line| line.strip_prefix("///").or_else(|| line.strip_prefix("//!")))
                .map(str::trim)
            {
                let fence = line.starts_with("```");
                examples.extend((fence && !open).then(String::new));
                open ^= fence;
                examples
                    .last_mut()
                    .filter(|_| open)
                    .into_iter()
                    .for_each(|example| example.extend([line, "\n"]));
            }
            examples.retain(|example| !example.starts_with("```text") && !example.starts_with("```ignore"));
        }
        _ => {}
    }
    examples
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refuses(path: &str, before: &str, from: &str, to: &str) -> bool {
        assert!(before.contains(from), "{from}");
        fault(path, &[before.to_owned(), before.replacen(from, to, 1)]).is_some()
    }

    #[test]
    fn only_the_tests_of_a_rust_file_are_sealed() {
        let old = "/// ```\n/// assert_eq!(m::f(), 1);\n/// ```\npub fn f() -> u8 { 2 - 1 }\n\
            #[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    fn a() { assert_eq!(f(), 1); }\n}\n";
        let refuses = |from, to| refuses("src/lib.rs", old, from, to);
        assert!(!refuses("2 - 1", "1"));
        assert!(!refuses("    #[test]", "    #[test]\n    fn b() { f(); }\n    #[test]"));
        assert!(refuses("assert_eq!(f(), 1)", "f()"));
        assert!(refuses("    fn a", "    #[ignore]\n    fn a"));
        assert!(refuses("    #[test]", "    fn f() -> u8 { 1 }\n    #[test]"));
        assert!(refuses("cfg(test)", "cfg(any())"));
        assert!(refuses("m::f(), 1", "1, 1"));
        assert!(refuses("```\n/// assert", "```no_run\n/// assert"));
    }

    #[test]
    fn a_python_doctest_is_sealed_and_its_prose_is_not() {
        let old = "def f():\n    \"\"\"One.\n\n    >>> f()\n    1\n    \"\"\"\n    return 2 - 1\n";
        assert!(!refuses("m.py", old, "One.", "Just one.") && !refuses("m.py", old, "2 - 1", "1"));
        assert!(refuses("m.py", old, "    1\n", "    2\n"));
    }
}
