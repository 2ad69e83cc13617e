//! Tells adding a test to a file from changing the tests that it holds.

use std::collections::BTreeSet;

use crate::languages::syntax::{self, AttributedNode, Node, NodeExt, TestAddition, cases, items};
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
        unmatched.next_if(|old| grows_into(old, item, known)).is_some()
            || is_welcome(item, &siblings, known)
            || (unmatched.peek().is_none_or(|old| tokens(old) == ["}"])
                && item.iter().all(cases::is_assertion_in_function))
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
        let (was, now) = (syntax::tokens(old), syntax::tokens(new));
        // A longer path would lead an old name to another definition.
        let steps = |all: &[&str]| all.iter().filter(|it| [".", "::", "as", "*"].contains(it)).count();
        let mut rest = now.iter();
        steps(&was) == steps(&now)
            && was.iter().all(|token| rest.any(|it| it == token))
            && has.difference(&had).all(|word| !known.contains(word))
    } else if let Some((had, has)) =
        cases::table_rows(new).and_then(|has| Some((cases::table_rows(old)?, has)))
    {
        let mut has = has.iter();
        old.code_of("type") == new.code_of("type")
            && had.iter().all(|old| has.any(|row| syntax::tokens(row) == syntax::tokens(old)))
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
        Some(TestAddition::Import(names)) => {
            // Inside a function, a wildcard hides the outer names.
            (node.function().is_none() || !node.code().contains('*')) && names.into_iter().all(unknown)
        }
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
            ("from m", "from m.slow"),
            ("    def test_a", "    @skip\n    def test_a"),
            ("assert f(1)", "return\n        assert f(1)"),
            ("f(1)", "f(1) or True"),
        ] {
            assert!(!adds(from, to), "{to}");
        }
    }

    #[test]
    fn a_table_of_cases_may_grow_and_no_other_list() {
        let old = "ROWS = [1]\nSKIP = [2]\nBOTH = [3]\n@mark.parametrize(('a', 'b'), [(4, [5]), (6, [])])\ndef test_a(a, b):\n    \
            assert f(a) in [7]\n    for n in ROWS:\n        assert f(n) or n in SKIP\n    for n in BOTH:\n        assert f(n) in BOTH\n    \
            for name in ['x']:\n        delattr(m, name)\n";
        let adds = |from, to| adds("test_m.py", old, from, to);
        assert!(adds("[1]", "[0, 1,\n 9,]") && adds("(6, [])", "(8, [9]), (6, []), (9, [])"));
        for (from, to) in [
            ("[2]", "[2, 1]"),
            ("[3]", "[3, 9]"),
            ("[5]", "[5, 9]"),
            ("[7]", "[7, 9]"),
            ("'b')", "'b', 'c')"),
            ("['x']", "['x', 'y']"),
            ("(4, [5]), ", ""),
            ("(6, [])", "param((6, []), marks=skip)"),
        ] {
            assert!(!adds(from, to), "{to}");
        }
    }

    #[test]
    fn tables_grow_in_each_language() {
        let go = "package m\nfunc TestF(t *testing.T) {\n\trows := []row{{1, 2}}\n\tfor _, r := range rows {\n\t\tt.Run(r.name, check)\n\t}\n}\n";
        assert!(
            adds("m_test.go", go, "{1, 2}", "{1, 2}, {3, 4}")
                && !adds("m_test.go", go, "{1, 2}", "{1, 2, 3}")
        );
        assert!(adds("tests/a.rs", "#[test]\nfn a() { for n in [1] { assert!(f(n)); } }", "[1]", "[1, 2]"));
        assert!(adds("m.test.js", "test.each([[1, 2]])('a', check);", "[1, 2]", "[1, 2], [3, 4]"));
        assert!(adds("m.test.js", "[1].forEach((n) => it('a', () => f(n)));", "[1]", "[1, 2]"));
        assert!(!adds("m.test.js", "['a'].forEach((name) => jest.mock(name));", "'a'", "'a', 'b'"));
    }

    #[test]
    fn a_helper_may_declare_tests_and_do_nothing_else() {
        let old = "function gives(n) { it(n, () => f(n)); }\nfunction fake() { m.f = g; }\ngives(1);\n";
        let adds = |to| adds("m.test.js", old, "gives(1);", to);
        assert!(adds("gives(2); gives(1);") && adds("gives(1); imported('x', () => { it('b', f); });"));
        for to in [
            "fake(); gives(1);",
            "imported(); gives(1);",
            "before(() => { it('b', f); }); gives(1);",
            "gives(2);",
        ] {
            assert!(!adds(to), "{to}");
        }
    }

    #[test]
    fn an_assertion_may_be_added_only_after_the_old_ones() {
        let python = |to| adds("test_m.py", "def test_a():\n    assert f(1)\n", "assert f(1)", to);
        assert!(
            python("assert f(1)\n    assert f(2)\n    assert f(3)")
                && !python("assert skip()\n    assert f(1)")
        );
        let script = |to| adds("m.test.js", "it('a', () => { expect(f(1)).toBe(1); });", "toBe(1);", to);
        assert!(script("toBe(1); expect(f(2)).toBe(2);") && !script("toBe(1); reset();"));
        assert!(!adds(
            "tests/a.rs",
            "#[test]\n#[should_panic]\nfn a() { f(); }",
            "f();",
            "f(); assert!(false);"
        ));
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
