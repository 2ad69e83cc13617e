//! The shape of `src/`: the order of its folders, no import circles, and one meaning for each type name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use ast_grep_core::tree_sitter::{LanguageExt, StrDoc};
use ast_grep_language::SupportLang;
use petgraph::graph::DiGraph;

type Node<'t> = ast_grep_core::Node<'t, StrDoc<SupportLang>>;
type Segments = Vec<String>;

/// Imports point down this list.
const ORDER: &str = "frontends bot engine tournament propose verify learn audit report execute project languages \
    sandbox git llm github store config domain runtime";

#[derive(Default)]
struct Module {
    /// What each `use` calls the path that it imports.
    imports: BTreeMap<String, Segments>,
    /// Every path that the file writes, as written.
    paths: Vec<Segments>,
    types: Vec<String>,
}

fn split(path: &str) -> Segments {
    path.split("::").map(|segment| segment.trim().to_owned()).collect()
}

fn read_use(node: &Node<'_>, prefix: &[String], module: &mut Module) {
    let below = |field| [prefix, &split(&node.field(field).unwrap().text())].concat();
    let mut path = match &*node.kind() {
        "scoped_use_list" => return read_use(&node.field("list").unwrap(), &below("path"), module),
        "use_list" => {
            return node.children().filter(Node::is_named).for_each(|item| read_use(&item, prefix, module));
        }
        "use_as_clause" => below("path"),
        _ => [prefix, &split(&node.text())].concat(),
    };
    path.pop_if(|last| last == "self");
    let name = node.field("alias").map_or_else(|| path.last().unwrap().clone(), |alias| alias.text().into());
    module.imports.insert(name, path.clone());
    module.paths.push(path);
}

fn read(node: &Node<'_>, module: &mut Module) {
    match &*node.kind() {
        "mod_item" if node.field("name").unwrap().text() == "tests" => {}
        "use_declaration" => read_use(&node.field("argument").unwrap(), &[], module),
        "scoped_identifier" | "scoped_type_identifier" => module.paths.push(split(&node.text())),
        "visibility_modifier" => {}
        kind => {
            let is_associated = || node.parent().is_some_and(|parent| parent.kind() == "declaration_list");
            if ["struct_item", "enum_item", "trait_item", "type_item"].contains(&kind) && !is_associated() {
                module.types.push(node.field("name").unwrap().text().into());
            }
            node.children().for_each(|child| read(&child, module));
        }
    }
}

static MODULES: LazyLock<BTreeMap<Segments, Module>> = LazyLock::new(modules);

fn modules() -> BTreeMap<Segments, Module> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let parse = |file: std::path::PathBuf| {
        let name = file.strip_prefix(&root).unwrap().with_extension("");
        let mut name: Segments = name.iter().map(|part| part.to_str().unwrap().to_owned()).collect();
        name.pop_if(|last| ["mod", "lib"].contains(&last.as_str()));
        let mut module = Module::default();
        read(&SupportLang::Rust.ast_grep(std::fs::read_to_string(&file).unwrap()).root(), &mut module);
        (name, module)
    };
    files.filter(|file| file.extension().is_some_and(|it| it == "rs")).map(parse).collect()
}

/// The file that defines what a path names, past any re-exports. `None` for another crate's.
fn resolve(modules: &BTreeMap<Segments, Module>, from: &[String], path: &[String]) -> Option<Segments> {
    let mut at = from.to_vec();
    for (index, segment) in path.iter().enumerate() {
        let child = [&at[..], std::slice::from_ref(segment)].concat();
        match segment.as_str() {
            "crate" => at.clear(),
            "super" => drop(at.pop()),
            "self" => {}
            _ if modules.contains_key(&child)
                && (index + 1 < path.len() || !modules[&at].imports.contains_key(segment)) =>
            {
                at = child
            }
            _ => {
                return match modules[&at].imports.get(segment) {
                    Some(import) if import[0] == *segment => modules.contains_key(&child).then_some(child),
                    Some(import) => resolve(modules, &at, &[import, &path[index + 1..]].concat()),
                    None => (index > 0).then_some(at),
                };
            }
        }
    }
    Some(at)
}

fn imports() -> BTreeSet<(String, String)> {
    let modules = &*MODULES;
    let mut edges = BTreeSet::new();
    for (name, module) in modules {
        let targets = module.paths.iter().filter_map(|path| resolve(modules, name, path));
        edges.extend(targets.map(|target| (name.join("/") + "/", target.join("/") + "/")));
    }
    assert!(edges.len() > modules.len(), "the imports were not read");
    edges
}

#[test]
fn imports_point_down_the_list_of_folders() {
    let rank = |file: &str| {
        let folder = file.split('/').next().unwrap();
        let rank = ["main", ""].into_iter().chain(ORDER.split_whitespace()).position(|it| it == folder);
        rank.unwrap_or_else(|| panic!("give `{folder}` a place in the list"))
    };
    let upward: Vec<_> =
        imports().into_iter().filter(|(from, to)| rank(from) > rank(to) && to != "/").collect();
    assert!(upward.is_empty(), "{upward:?}");
}

#[test]
fn no_files_import_each_other_but_a_module_and_its_children() {
    let edges = imports();
    let unrelated = edges.iter().filter(|(from, to)| !from.starts_with(to) && !to.starts_with(from));
    let files = Vec::from_iter(BTreeSet::from_iter(edges.iter().flat_map(|(from, to)| [from, to])));
    let index = |file| files.binary_search(&file).unwrap() as u32;
    let graph = DiGraph::<(), ()>::from_edges(unrelated.map(|(from, to)| (index(from), index(to))));
    let groups = petgraph::algo::tarjan_scc(&graph).into_iter().filter(|group| group.len() > 1);
    let circles: Vec<Vec<_>> =
        groups.map(|group| group.iter().map(|it| files[it.index()]).collect()).collect();
    assert!(circles.is_empty(), "{circles:?}");
}

#[test]
fn no_type_name_is_defined_twice() {
    let mut places = BTreeMap::<String, Vec<String>>::new();
    for (name, module) in &*MODULES {
        module.types.iter().for_each(|it| places.entry(it.clone()).or_default().push(name.join("/")));
    }
    places.retain(|_, files| files.len() > 1);
    assert!(places.is_empty(), "{places:?}");
}
