//! Tests that live inside source files: marked items, and examples in documentation.

use super::growth;
use crate::languages::{Language, syntax};
use crate::verify::code;

pub fn fault(path: &str, [before, after]: &[String; 2]) -> Option<String> {
    if !keeps_examples(path, before, after) {
        return Some(format!("it edits or removes a documentation test in {path}"));
    }
    let (old, new) = (code::parse(path, before)?, code::parse(path, after));
    let syntax = syntax::of(&old.root());
    let [old, new] =
        [Some(&old), new.as_ref()].map(|it| it.map_or(Vec::new(), |it| syntax.inline_tests(&it.root())));
    let tested: Vec<&str> = old.iter().flatten().flat_map(syntax::tokens).collect();
    let kept = old.is_empty() || growth::extends(&old, &new, &tested.into_iter().collect());
    (!kept).then(|| format!("it edits or removes a test in {path}"))
}

pub fn keeps_examples(path: &str, before: &str, after: &str) -> bool {
    let Some(syntax) = Language::of(path).map(Language::syntax) else { return true };
    let kept = syntax.doctests(after);
    syntax.doctests(before).iter().all(|example| kept.contains(example))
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
        assert!(refuses("    #[test]", "    #[cfg(test)]\n    fn f() -> u8 { 1 }\n    #[test]"));
        assert!(refuses("{ assert_eq!(f(), 1)", "{ use super::old::*; assert_eq!(f(), 1)"));
        assert!(refuses("super::*", "super::old::*"));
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
