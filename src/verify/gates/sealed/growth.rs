//! Tells adding a test to a file from changing the tests that it holds.

use std::collections::BTreeSet;

use crate::languages::syntax::{self, Node, NodeExt};
use crate::verify::code;

/// Names that a runner calls unasked, around the old tests too.
const HOOKS: [&str; 9] =
    ["setup", "teardown", "asyncsetup", "asyncteardown", "load_tests", "pytest", "__", "testmain", "init"];

pub fn only_adds_tests(path: &str, [before, after]: &[String; 2]) -> bool {
    let (Some(old), Some(new)) = (code::parse(path, before), code::parse(path, after)) else { return false };
    let bare = code::bare(path, before);
    syntax::is_sound(&new) && extends(&items(&old.root()), &items(&new.root()), &code::words(&bare))
}

/// A node with the Rust attributes above it, so that none can be slipped in between.
pub type AttributedNode<'t> = Vec<Node<'t>>;

pub fn items<'t>(parent: &Node<'t>) -> Vec<AttributedNode<'t>> {
    let children: Vec<Node<'t>> = parent.children().filter(|child| !code::is_remark(child)).collect();
    children.split_inclusive(|child| child.kind_name() != "attribute_item").map(<[_]>::to_vec).collect()
}

fn tokens<'t>(nodes: &[Node<'t>]) -> Vec<&'t str> {
    nodes.iter().flat_map(code::tokens).collect()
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
    } else if is_import(old) {
        let (had, has) = (code::words(old.code()), code::words(new.code()));
        had.is_subset(&has) && has.difference(&had).all(|word| !known.contains(word))
    } else {
        old.children().len() > 0
            && !old.kind_name().contains("string")
            && extends(&items(old), &items(new), known)
    }
}

fn is_import(node: &Node<'_>) -> bool {
    let required = || node.parts().iter().all(|declared| declared.code_of("value").starts_with("require("));
    match node.kind_name() {
        "import_statement" | "import_from_statement" | "import_declaration" | "use_declaration" => true,
        "lexical_declaration" | "variable_declaration" => required(),
        _ => false,
    }
}

fn name<'t>(node: &Node<'t>) -> &'t str {
    node.field("definition").unwrap_or_else(|| node.clone()).code_of("name")
}

fn is_welcome(item: &AttributedNode<'_>, siblings: &BTreeSet<&str>, known: &BTreeSet<&str>) -> bool {
    let Some(node) = item.last() else { return false };
    let is_hook = |name: &str| HOOKS.iter().any(|hook| name.to_ascii_lowercase().starts_with(hook));
    let unknown = |names: &str| syntax::words(names).all(|name| !known.contains(name) && !is_hook(name));
    let parent = node.parent().map(|parent| parent.kind_name()).unwrap_or_default();
    let at_top = matches!(parent, "module" | "program" | "source_file" | "declaration_list");
    match node.kind_name() {
        "import_declaration" => true,
        // A name that is spelled out hides the one that `use super::*` brought in.
        "use_declaration" => {
            let bound =
                node.code().split([',', '}', ';']).filter_map(|path| path.rsplit([':', '{', ' ']).next());
            bound.filter(|name| !["self", "_"].contains(name)).all(unknown)
        }
        "import_statement" | "import_from_statement" => {
            let clauses = node.parts().into_iter().filter(|part| part.kind_name() == "import_clause");
            let bound: Vec<Node<'_>> = node.field_children("name").chain(clauses).collect();
            !bound.is_empty()
                && bound.iter().all(|name| unknown(name.code().rsplit(" as ").next().unwrap_or_default()))
        }
        "lexical_declaration" | "variable_declaration" => {
            at_top && node.parts().iter().all(|declared| unknown(declared.code_of("name")))
        }
        "function_definition"
        | "class_definition"
        | "decorated_definition"
        | "function_declaration"
        | "function_item"
        | "mod_item"
        | "const_item" => {
            let name = name(node);
            let marked = item.iter().any(|attribute| {
                attribute.kind_name() == "attribute_item" && attribute.code().contains("test")
            });
            let is_test = marked || name.to_ascii_lowercase().starts_with("test");
            // In a class, anything but a test might override what the runner relies on.
            let fresh =
                if is_test { !siblings.contains(name) && !is_hook(name) } else { at_top && unknown(name) };
            fresh && !node.code().contains("autouse")
        }
        "expression_statement" => node.parts().first().is_some_and(|inner| match inner.kind_name() {
            "assignment" => {
                at_top
                    && inner
                        .field("left")
                        .is_some_and(|left| left.kind_name() == "identifier" && unknown(left.code()))
            }
            "call_expression" => {
                let callee = inner.code_of("function").split('(').next().unwrap_or_default();
                ["test", "it", "describe", "suite"].contains(&callee.trim_end_matches(".each"))
                    && !has_focus(inner)
            }
            _ => false,
        }),
        _ => false,
    }
}

/// `test.only` turns every other test off.
fn has_focus(node: &Node<'_>) -> bool {
    code::tokens(node).contains(&"only")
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
