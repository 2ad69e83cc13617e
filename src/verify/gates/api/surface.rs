//! The names that a file offers, and how each may be called.

use std::collections::{BTreeMap, BTreeSet};

use crate::domain::path;
use crate::languages::Language;
use crate::languages::syntax::{self, Node, NodeExt};
use crate::verify::code;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Shape {
    /// A value or an import, which may be anything.
    Unknown,
    /// A class or a type. Its members are listed as `Owner.member`.
    Owner,
    /// Python and JavaScript.
    Call { is_async: bool, parameters: Vec<Parameter> },
    /// Rust and Go: the types as written.
    Typed(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Parameter {
    /// Empty where callers cannot use it.
    name: String,
    optional: bool,
    by_name_only: bool,
}

impl Shape {
    pub fn can_replace(&self, old: &Self) -> bool {
        match (old, self) {
            (
                Self::Call { is_async: was_async, parameters: old },
                Self::Call { is_async, parameters: new },
            ) => {
                let place = |index: usize, old: &Parameter| match old.by_name_only {
                    true => new.iter().position(|new| new.name == old.name),
                    false => {
                        new.get(index).filter(|new| new.name == old.name && !new.by_name_only).map(|_| index)
                    }
                };
                let kept: Option<BTreeSet<usize>> = (old.iter().enumerate())
                    .map(|(index, old)| place(index, old).filter(|&at| new[at].optional || !old.optional))
                    .collect();
                is_async == was_async
                    && kept
                        .is_some_and(|kept| (0..new.len()).all(|at| kept.contains(&at) || new[at].optional))
            }
            (Self::Typed(old), Self::Typed(new)) => old == new,
            _ => true,
        }
    }
}

#[derive(Default)]
pub struct Surface {
    pub names: BTreeMap<String, Shape>,
    /// Names that are there but not meant for others.
    hidden: BTreeSet<String>,
    /// It passes on names that cannot be listed: `import *`.
    pub is_open: bool,
}

impl Surface {
    /// `None` when it does not parse.
    pub fn of(path: &str, source: &str) -> Option<Self> {
        let tree = code::parse(path, source).filter(syntax::is_sound)?;
        let (mut surface, root) = (Self::default(), tree.root());
        match Language::of(path)? {
            Language::Python => surface.python(&root, "", path::name(path) == "__init__.py"),
            Language::Rust => surface.rust(&root, "", false),
            Language::Go => surface.go(&root),
            Language::JavaScript | Language::TypeScript | Language::Tsx => surface.javascript(&root),
        }
        Some(surface)
    }

    pub fn public(&self) -> impl Iterator<Item = (&String, &Shape)> {
        let is_private =
            |part: &str| part.starts_with(['_', '#']) && !["__init__", "__call__"].contains(&part);
        self.names.iter().filter(move |(name, _)| {
            !name.split('.').any(is_private) && !self.hidden.contains(name.split('.').next().unwrap_or(name))
        })
    }

    fn add(&mut self, owner: &str, name: &str, shape: Shape) {
        let name = if owner.is_empty() { name.to_owned() } else { format!("{owner}.{name}") };
        // The first stands: a property's setter follows its getter, and a fallback its import.
        self.names.entry(name).or_insert(shape);
    }

    fn python(&mut self, block: &Node<'_>, owner: &str, is_package: bool) {
        let mut listed = None;
        for node in block.parts() {
            let node = node.field("definition").unwrap_or(node);
            match node.kind_name() {
                "function_definition" => {
                    self.is_open |= owner.is_empty() && node.code_of("name") == "__getattr__";
                    self.add(owner, node.code_of("name"), python_call(&node));
                }
                "class_definition" if owner.is_empty() => {
                    self.add(owner, node.code_of("name"), Shape::Owner);
                    node.field("body").inspect(|body| self.python(body, node.code_of("name"), false));
                }
                "expression_statement" => {
                    for assignment in node.parts().iter().filter(|part| part.kind_name() == "assignment") {
                        let left = assignment.code_of("left");
                        if left == "__all__" {
                            listed = Some(code::words(assignment.code_of("right")));
                        } else if !left.contains(['.', '[']) {
                            syntax::words(left).for_each(|name| self.add(owner, name, Shape::Unknown));
                        }
                    }
                }
                "import_statement" | "import_from_statement" => {
                    self.is_open |= node.parts().iter().any(|part| part.kind_name() == "wildcard_import");
                    let passes_on = is_package && node.code_of("module_name").starts_with('.');
                    for name in
                        node.field_children("name").filter_map(|name| syntax::words(name.code()).last())
                    {
                        self.hidden
                            .extend((!passes_on && !self.names.contains_key(name)).then(|| name.to_owned()));
                        self.add(owner, name, Shape::Unknown);
                    }
                }
                "if_statement" if node.code_of("condition").contains("__name__") => {}
                "if_statement" | "try_statement" | "block" | "else_clause" | "elif_clause"
                | "except_clause" => {
                    self.python(&node, owner, is_package);
                }
                _ => {}
            }
        }
        if let Some(listed) = listed {
            self.hidden = self.names.keys().filter(|name| !listed.contains(name.as_str())).cloned().collect();
        }
    }

    fn javascript<'t>(&mut self, root: &Node<'t>) {
        let statements = root.parts();
        let mut declared: BTreeMap<&str, Node<'t>> = BTreeMap::new();
        for statement in &statements {
            declared
                .extend(declarations(&statement.field("declaration").unwrap_or_else(|| statement.clone())));
        }
        let mut export = |name: &str, value: &Node<'t>| {
            let value = declared.get(value.code()).unwrap_or(value);
            let members = value.field("body").filter(|body| body.kind_name() == "class_body");
            self.add("", name, if members.is_some() { Shape::Owner } else { javascript_call(value) });
            for method in members
                .iter()
                .flat_map(NodeExt::parts)
                .filter(|member| member.kind_name() == "method_definition")
            {
                if !method.code().starts_with("private ") {
                    self.add(name, method.code_of("name"), javascript_call(&method));
                }
            }
        };
        let mut is_open = false;
        for statement in &statements {
            if statement.kind_name() == "export_statement" {
                let is_default = statement.children().any(|child| child.kind_name() == "default");
                is_open |= statement.children().any(|child| child.kind_name() == "*");
                match statement.field("declaration").or_else(|| statement.field("value")) {
                    Some(value) if is_default => export("default", &value),
                    Some(declaration) => {
                        declarations(&declaration).iter().for_each(|(name, value)| export(name, value))
                    }
                    None => {
                        for specifier in statement
                            .parts()
                            .iter()
                            .filter(|part| part.kind_name() == "export_clause")
                            .flat_map(NodeExt::parts)
                        {
                            let shown = syntax::words(specifier.code()).last().unwrap_or_default();
                            specifier.field("name").inspect(|local| export(shown, local));
                        }
                    }
                }
            }
            for assignment in
                statement.parts().iter().filter(|part| part.kind_name() == "assignment_expression")
            {
                let (left, Some(right)) = (assignment.code_of("left"), assignment.field("right")) else {
                    continue;
                };
                match left.strip_prefix("module.").unwrap_or(left).strip_prefix("exports") {
                    Some("") if right.kind_name() == "object" => {
                        for entry in right.parts() {
                            is_open |= entry.kind_name() == "spread_element";
                            let key = entry
                                .field("key")
                                .or_else(|| entry.field("name"))
                                .unwrap_or_else(|| entry.clone());
                            export(
                                key.code().trim_matches(['"', '\'']),
                                &entry.field("value").unwrap_or(entry),
                            );
                        }
                    }
                    Some("") => {
                        is_open |= right.kind_name() == "call_expression";
                        export("default", &right);
                    }
                    Some(member) if member.starts_with('.') => export(&member[1..], &right),
                    _ => {}
                }
            }
        }
        self.is_open = is_open;
    }

    /// `inherited` is for the members of a trait or an enum, which need no `pub`.
    fn rust(&mut self, block: &Node<'_>, owner: &str, inherited: bool) {
        for node in block.parts() {
            let is_public = inherited || node.parts().first().is_some_and(|first| first.code() == "pub");
            let name = node.code_of("name");
            match node.kind_name() {
                "impl_item" if node.field("trait").is_none() => {
                    let owner = syntax::words(node.code_of("type")).next().unwrap_or_default();
                    // The type may be declared in another file, or be private.
                    let declared =
                        |item: &Node<'_>| item.code_of("name") == owner && !item.code().starts_with("pub ");
                    if !block.parts().iter().any(declared) {
                        node.field("body").inspect(|body| self.rust(body, &format!("{owner}::"), false));
                    }
                }
                _ if !is_public => {}
                "use_declaration" => {
                    self.is_open |= node.code().contains('*');
                    let names =
                        node.code_of("argument").split(',').filter_map(|path| syntax::words(path).last());
                    names.for_each(|name| self.add("", &format!("{owner}{name}"), Shape::Unknown));
                }
                "function_item" | "function_signature_item" => {
                    let parameters = node.field("parameters").map(|list| list.parts()).unwrap_or_default();
                    let types = parameters
                        .iter()
                        .map(|parameter| parameter.field("type").unwrap_or_else(|| parameter.clone()));
                    let modifiers = node
                        .parts()
                        .into_iter()
                        .filter(|part| part.kind_name() == "function_modifiers" && part.code() != "const");
                    self.add(
                        "",
                        &format!("{owner}{name}"),
                        typed(modifiers.chain(types).chain(node.field("return_type"))),
                    );
                }
                _ if !name.is_empty() => {
                    let shape =
                        node.field("type").map_or(Shape::Owner, |written| typed([written].into_iter()));
                    self.add("", &format!("{owner}{name}"), shape);
                    let members_are_public =
                        matches!(node.kind_name(), "trait_item" | "enum_item" | "enum_variant");
                    node.field("body")
                        .inspect(|body| self.rust(body, &format!("{owner}{name}::"), members_are_public));
                }
                _ => {}
            }
        }
    }

    fn go(&mut self, block: &Node<'_>) {
        let exported = |name: &str| name.starts_with(char::is_uppercase);
        for node in block.parts() {
            match node.kind_name() {
                "function_declaration" | "method_declaration" => {
                    let receiver = node.field("receiver").and_then(|list| list.parts().pop());
                    let owner = receiver.and_then(|receiver| syntax::words(receiver.code_of("type")).next());
                    let lists = [node.field("parameters"), node.field("result")];
                    let types = lists.into_iter().flatten().flat_map(|list| match list.kind_name() {
                        "parameter_list" => list.parts().iter().flat_map(go_types).collect(),
                        _ => vec![list],
                    });
                    if exported(node.code_of("name")) && owner.is_none_or(exported) {
                        let name =
                            owner.into_iter().chain([node.code_of("name")]).collect::<Vec<_>>().join("::");
                        self.add("", &name, typed(types));
                    }
                }
                "type_declaration" | "const_declaration" | "var_declaration" | "var_spec_list" => {
                    self.go(&node)
                }
                "type_spec" | "type_alias" | "const_spec" | "var_spec" => {
                    let names =
                        node.field_children("name").map(|name| name.code()).filter(|name| exported(name));
                    names.for_each(|name| self.add("", name, Shape::Unknown));
                }
                _ => {}
            }
        }
    }
}

/// `a, b int` is two parameters.
fn go_types<'t>(parameter: &Node<'t>) -> Vec<Node<'t>> {
    let names = parameter.field_children("name").count().max(1);
    parameter.field("type").map(|written| vec![written; names]).unwrap_or_default()
}

fn typed<'t>(parts: impl Iterator<Item = Node<'t>>) -> Shape {
    // Rust's `'_` only shows a lifetime that was there all along.
    let written = |part: Node<'t>| {
        code::tokens(&part).concat().replace("<'_>", "").replace("'_,", "").replace("&'_", "&")
    };
    Shape::Typed(
        parts
            .map(written)
            .map(|part| if part == "mutself" { "self".into() } else { part })
            .collect::<Vec<_>>()
            .join(","),
    )
}

fn python_call(function: &Node<'_>) -> Shape {
    let (mut parameters, mut by_name_only) = (Vec::new(), false);
    for node in function.field("parameters").map(|list| list.parts()).unwrap_or_default() {
        let stars = &node.code()[..node.code().len() - node.code().trim_start_matches('*').len()];
        if let Some(word) = syntax::words(node.code()).next() {
            let name = if stars.is_empty() { word } else { stars }.to_owned();
            let optional = !stars.is_empty() || node.kind_name().ends_with("default_parameter");
            parameters.push(Parameter { name, optional, by_name_only: by_name_only || !stars.is_empty() });
        }
        by_name_only |= !stars.is_empty();
    }
    Shape::Call { is_async: function.code().starts_with("async"), parameters }
}

/// Each name that a JavaScript statement declares, with its value.
fn declarations<'t>(statement: &Node<'t>) -> Vec<(&'t str, Node<'t>)> {
    let named = |node: Node<'t>| Some((node.field("name")?.code(), node.field("value").unwrap_or(node)));
    match statement.kind_name() {
        "lexical_declaration" | "variable_declaration" => {
            statement.parts().into_iter().filter_map(named).collect()
        }
        _ => named(statement.clone()).into_iter().collect(),
    }
}

fn javascript_call(function: &Node<'_>) -> Shape {
    let listed = function.field("parameters").map(|list| list.parts());
    let Some(nodes) = listed.or_else(|| Some(vec![function.field("parameter")?])) else {
        return Shape::Unknown;
    };
    let parameter = |node: &Node<'_>| Parameter {
        name: String::new(),
        optional: matches!(node.kind_name(), "assignment_pattern" | "optional_parameter")
            || node.code().starts_with("...")
            || node.field("value").is_some(),
        by_name_only: false,
    };
    Shape::Call {
        is_async: function.children().any(|child| child.kind_name() == "async"),
        parameters: nodes.iter().map(parameter).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn public(path: &str, source: &str) -> String {
        Surface::of(path, source)
            .unwrap()
            .public()
            .map(|(name, _)| name.as_str())
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn keeps(path: &str, template: &str, before: &str, after: &str) -> bool {
        let shape = |part| {
            Surface::of(path, &template.replace('@', part)).unwrap().names.into_values().next().unwrap()
        };
        shape(after).can_replace(&shape(before))
    }

    #[test]
    fn lists_the_public_names_of_each_language() {
        let python = "import os\nLIMIT = 1\n_x = 2\n@cache\ndef f(): pass\nclass C:\n  def m(self): pass\n  def _p(self): pass\n";
        assert_eq!(public("m.py", python), "C C.m LIMIT f");
        assert_eq!(public("m.py", &format!("{python}__all__ = ['C']")), "C C.m");
        assert_eq!(public("p/__init__.py", "import os\nfrom .core import a, b as c"), "a c");
        assert_eq!(
            public(
                "m.js",
                "function a() {}\nfunction b() {}\nmodule.exports = { a, c() {} };\nexports.d = 1;"
            ),
            "a c d"
        );
        assert_eq!(
            public(
                "m.ts",
                "export class C { m() {} private p() {} }\nconst a = 1;\nexport { a as b };\nexport default a;"
            ),
            "C C.m b default"
        );
        let rust = "pub struct S { pub a: u8, b: u8 }\nimpl S { pub fn m(&self) {} fn p() {} }\npub(crate) fn c() {}\npub enum E { V }";
        assert_eq!(public("lib.rs", rust), "E E::V S S::a S::m");
        assert_eq!(
            public(
                "m.go",
                "package m\ntype T struct{}\nfunc (t *T) M() {}\nfunc f() {}\nconst (\nA = 1\nb = 2\n)\n"
            ),
            "A T T::M"
        );
    }

    #[test]
    fn a_signature_may_change_only_so_that_every_call_still_works() {
        let python = |before, after| keeps("m.py", "def f(@): pass", before, after);
        assert!(
            python("a, b=[]", "a: int, b=None")
                && python("a", "a, b=1")
                && python("a, *, b=1", "a, c=2, *, b=1")
        );
        assert!(!python("a", "a, b") && !python("a, b", "b, a") && !python("a", "c") && !python("a=1", "a"));
        assert!(!python("a, b=1", "a") && !python("a", "*, a") && !python("a, **k", "a"));
        let javascript = |before, after| keeps("m.js", "export function f(@) {}", before, after);
        assert!(javascript("a", "b, c = 1") && !javascript("a", "a, b") && !javascript("a, b", "a"));
        let rust = |before, after| keeps("lib.rs", "pub fn f(@) {}", before, after);
        assert!(rust("a: &str", "mut b: &str") && !rust("a: &str", "a: String"));
        assert!(
            rust("a: Iter, b: Map<K>", "a: Iter<'_>, b: Map<'_, K>") && !rust("a: Iter", "a: Iter<'static>")
        );
        let go = |before, after| keeps("m.go", "package m\nfunc F(@) {}\n", before, after);
        assert!(go("a, b int", "c int, d int") && !go("a int", "a, b int"));
    }
}
