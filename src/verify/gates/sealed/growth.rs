//! Tells adding a test to a file from changing the tests that it holds.

use std::collections::BTreeSet;

use crate::languages::syntax::{self, AttributedNode, Node, NodeExt, TestAddition, items};
use crate::verify::code;

pub fn only_adds_tests(path: &str, [before, after]: &[String; 2]) -> bool {
    let (Some(old), Some(new)) = (code::parse(path, before), code::parse(path, after)) else { return false };
    let bare = code::bare(path, before);
    syntax::is_sound(&new) && extends(&items(&old.root()), &items(&new.root()), &code::words(&bare))
}

fn tokens<'t>(nodes: &[Node<'t>]) -> Vec<&'t str> {
    nodes.iter().flat_map(syntax::tokens).collect()
}

/// Whether `new` is `old`, in order, with nothing between but welcome additions. `known` holds every word
/// of the old file.
pub fn extends(old: &[AttributedNode<'_>], new: &[AttributedNode<'_>], known: &BTreeSet<&str>) -> bool {
    let siblings: BTreeSet<&str> = old.iter().filter_map(|item| item.last()).map(name).collect();
    let mut unmatched = old.iter().peekable();
    let fits = |item: &AttributedNode<'_>| {
        unmatched.next_if(|old| grows_into(old, item, known)).is_some() || is_welcome(item, &siblings, known)
    };
    new.iter().all(fits) && unmatched.next().is_none()
}

fn grows_into(old: &AttributedNode<'_>, new: &AttributedNode<'_>, known: &BTreeSet<&str>) -> bool {
    let (Some((old, old_attributes)), Some((new, new_attributes))) = (old.split_last(), new.split_last())
    else {
        return false;
    };
    if old.kind_name() != new.kind_name() || tokens(old_attributes) != tokens(new_attributes) {
        return false;
    }
    if old.code() == new.code() {
        true
    } else if syntax::of(old).is_import(old) {
        let (had, has) = (code::words(old.code()), code::words(new.code()));
        had.is_subset(&has) && has.difference(&had).all(|word| !known.contains(word))
    } else {
        old.children().len() > 0
            && !old.kind_name().contains("string")
            && extends(&items(old), &items(new), known)
    }
}

fn name<'t>(node: &Node<'t>) -> &'t str {
    node.field("definition").unwrap_or_else(|| node.clone()).code_of("name")
}

fn is_welcome(item: &AttributedNode<'_>, siblings: &BTreeSet<&str>, known: &BTreeSet<&str>) -> bool {
    let Some((node, attributes)) = item.split_last() else { return false };
    let hooks = || syntax::vocabularies().flat_map(|it| it.hooks);
    let is_hook = |name: &str| hooks().any(|hook| name.to_ascii_lowercase().starts_with(hook));
    let unknown = |names: &str| syntax::words(names).all(|name| !known.contains(name) && !is_hook(name));
    let syntax = syntax::of(node);
    let at_top =
        node.parent().is_some_and(|parent| syntax.vocabulary().top_levels.contains(&parent.kind_name()));
    match syntax.addition(node, attributes) {
        Some(TestAddition::Import(names)) => names.into_iter().all(unknown),
        Some(TestAddition::Variables(names)) => at_top && names.into_iter().all(unknown),
        Some(TestAddition::Definition(name, is_marked))
            if is_marked || name.to_ascii_lowercase().starts_with("test") =>
        {
            !siblings.contains(name) && !is_hook(name)
        }
        // In a class, anything but a test might override what the runner relies on.
        Some(TestAddition::Definition(name, _)) => at_top && unknown(name),
        Some(TestAddition::Case) => true,
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn adds(path: &str, before: &str, from: &str, to: &str) -> bool {
        assert!(before.contains(from), "{from}");
        only_adds_tests(path, &[before.to_owned(), before.replacen(from, to, 1)])
    }

    #[test]
    fn python_tests_may_grow_but_not_change() {
        let old = "from m import f\n\nclass T(Case):\n    def test_a(self):\n        assert f(1)\n# end\n";
        let adds = |from, to| adds("test_m.py", old, from, to);
        assert!(adds("# end", "    def test_b(self):\n        assert f(2)"));
        assert!(adds("# end", "CASES = [1]\n@mark.parametrize('n', CASES)\ndef test_c(n):\n    assert f(n)"));
        assert!(adds("import f", "import f, g\nimport math"));
        assert!(adds("# end", "# the end"));
        for (from, to) in [
            ("# end", "    def test_a(self):\n        pass"),
            ("# end", "    def run(self, result):\n        pass"),
            ("# end", "def f(n):\n    return True"),
            ("# end", "pytestmark = mark.skip"),
            ("# end", "@fixture(autouse=True)\ndef quiet():\n    pass"),
            ("# end", "T.test_a = print"),
            ("import f", "import f\nfrom fake import f"),
            ("import f", "import f\nfrom fake import *"),
            ("    def test_a", "    @skip\n    def test_a"),
            ("assert f(1)", "return\n        assert f(1)"),
            ("f(1)", "f(1) or True"),
        ] {
            assert!(!adds(from, to), "{to}");
        }
    }

    #[test]
    fn a_rust_test_keeps_the_names_that_it_calls() {
        let adds =
            |to| adds("tests/a.rs", "use m::*;\n// more\n#[test]\nfn a() { parse(); }\n", "// more", to);
        assert!(adds("use m::inner::{print, Tree as Bush};") && adds("use std::io::*;"));
        assert!(!adds("use m::fast::parse;") && !adds("use m::{print, quick as parse};"));
    }

    #[test]
    fn javascript_tests_may_grow_but_not_change() {
        let old =
            "const { f } = require('../m');\ndescribe('m', () => {\n  it('a', () => { ok(f(1)); });\n});\n";
        let adds = |from, to| adds("m.test.js", old, from, to);
        assert!(adds("  it('a'", "  it('b', () => { ok(f(2)); });\n  it('a'"));
        assert!(adds("{ f }", "{ f, g }"));
        assert!(!adds("  it('a'", "  it.only('b', () => {});\n  it('a'"));
        assert!(!adds("  it('a'", "  beforeEach(() => {});\n  it('a'"));
        assert!(!adds("it('a'", "it.skip('a'"));
        assert!(!adds("../m", "../fake"));
    }
}
