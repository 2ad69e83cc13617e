//! `api`: no public name goes, and every call that worked still does. A new optional parameter, a new
//! default or a new annotation breaks nobody.

mod surface;

use std::cell::RefCell;
use std::collections::BTreeMap;

use anyhow::Result;

use crate::domain::{FileChange, GateResult, GateStatus, SourceText, path, text};
use crate::languages::{FileRole, Language};
use crate::verify::change::Change;
use crate::verify::code;
use crate::verify::gates::gate::{Gate, GateInput, GateOutcome, Stage};
use surface::{Shape, Surface};

const ID: &str = "api";

pub struct Api;

impl Gate for Api {
    fn id(&self) -> &'static str {
        ID
    }

    fn stage(&self) -> Stage {
        Stage::Read
    }

    fn is_advisory(&self) -> bool {
        true
    }

    fn check(&self, change: &Change<'_>, _: &GateInput<'_>) -> Result<GateOutcome> {
        let is_product = |file: &&FileChange| {
            Language::of(&file.path).is_some()
                && !change.base.seals.has(&file.path)
                && FileRole::of(&file.path, "") != FileRole::Vendored
        };
        let files: Vec<&FileChange> = change.changes.iter().filter(is_product).collect();
        if files.is_empty() {
            return Ok(GateResult::idle(ID, "no source that alma reads is changed").into());
        }
        let mut sides = Vec::new();
        for file in files {
            let [Some(before), Some(after)] =
                code::texts(file)?.map(|source| Surface::of(&file.path, &source))
            else {
                let detail = format!("public names were not compared, since {} does not parse", file.path);
                return Ok(GateOutcome::new(ID, GateStatus::Skipped, detail));
            };
            sides.push((file.path.as_str(), before, after));
        }
        // Whether a name is public can depend on a file that the change leaves alone.
        let unreadable = RefCell::new(None);
        let read = |path: &str| {
            let text = SourceText::decode(&change.base.runner.files.content(path)?.bytes).map(String::from);
            text.map_err(|why| unreadable.replace(Some(code::Unreadable::new(path, why)))).ok()
        };
        let (mut faults, mut unsure) = (Vec::new(), Vec::new());
        for (path, before, after) in &sides {
            let neighbours = sides.iter().filter(|(other, ..)| share_names(path, other));
            let now: BTreeMap<&String, &Shape> =
                neighbours.flat_map(|(.., after)| &after.names).chain(&after.names).collect();
            let has_moved = |name: &str| {
                name.split_once('.').is_some_and(|(owner, _)| {
                    now.get(&owner.to_owned()).is_none_or(|shape| **shape == Shape::Unknown)
                })
            };
            for (name, old) in before.public().filter(|(name, _)| is_reachable(&read, path, name)) {
                match now.get(name) {
                    None if has_moved(name) => {}
                    None if after.is_open => unsure.push(format!("`{name}`")),
                    None => faults.push(format!("`{name}` is gone from {path}")),
                    Some(new) if !new.can_replace(old) => {
                        faults.push(format!("the signature of `{name}` in {path} changes"))
                    }
                    Some(_) => {}
                }
            }
        }
        if let Some(unreadable) = unreadable.into_inner() {
            return Err(unreadable.into());
        }
        if faults.is_empty() && !unsure.is_empty() {
            let detail = format!("whether a wildcard still provides {}", text::some_of(&unsure, 3));
            return Ok(GateOutcome::new(ID, GateStatus::Skipped, detail));
        }
        Ok(GateOutcome::of_faults(ID, &faults, "public names and signatures are kept"))
    }
}

/// Rust's names belong to a crate and Go's to a package, not to a file.
fn share_names<'a>(path: &'a str, other: &'a str) -> bool {
    let home = |path: &'a str| match Language::of(path)? {
        Language::Rust => Some((Language::Rust, path.rsplit_once("src/").map_or("", |(home, _)| home))),
        Language::Go => Some((Language::Go, path::folder(path))),
        _ => None,
    };
    home(path).is_some() && home(path) == home(other)
}

/// Whether users can name what this file makes public.
fn is_reachable(read: &dyn Fn(&str) -> Option<String>, path: &str, name: &str) -> bool {
    let file = path::name(path);
    let within = |folders: &[&str]| path.split('/').any(|part| folders.contains(&part));
    match Language::of(path) {
        _ if within(&["examples", "docs", "scripts"]) => false,
        Some(Language::Python) if ["setup.py", "__main__.py"].contains(&file) => false,
        Some(Language::Python) if file.starts_with('_') && file != "__init__.py" => {
            let package = path::resolve(path::folder(path), "__init__.py");
            let package = package.and_then(|package| read(&package)).unwrap_or_default();
            code::words(&package).contains(name.split('.').next().unwrap_or(name))
                || package.contains(&format!("{} import *", file.trim_end_matches(".py")))
        }
        Some(Language::Rust) if ["main.rs", "build.rs"].contains(&file) || within(&["bin"]) => false,
        Some(Language::Rust) => is_exported(read, path, name),
        Some(Language::Go) => file != "main.go" && !within(&["internal", "cmd"]),
        _ => true,
    }
}

/// A `pub` item is seen from outside its crate if each module above it is `pub` or passes it on.
fn is_exported(read: &dyn Fn(&str) -> Option<String>, path: &str, name: &str) -> bool {
    let item = name.split("::").next().unwrap_or(name);
    let mut module = path.trim_end_matches(".rs").trim_end_matches("/mod");
    let mut visible = true;
    while path::name(module) != "lib" {
        let (folder, child) = (path::folder(module), path::name(module));
        let parents =
            ["lib.rs", "mod.rs", "main.rs"].map(|file| path::resolve(folder, file).unwrap_or_default());
        let found =
            parents.into_iter().chain([format!("{folder}.rs")]).find_map(|path| Some((read(&path)?, path)));
        let Some((source, parent)) = found.filter(|_| !module.is_empty()) else { break };
        let passes_on = |used: &str| {
            let used = used.split(';').next().unwrap_or_default();
            code::words(used).contains(item) || (visible && used.contains(&format!("{child}::*")))
        };
        visible = (visible && source.contains(&format!("pub mod {child};")))
            || source.split("pub use ").skip(1).any(passes_on);
        match path::name(&parent) {
            "main.rs" => return false,
            "lib.rs" => break,
            _ => module = folder,
        }
    }
    visible
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_move_only_within_its_package() {
        assert!(share_names("a/x.go", "a/y.go") && share_names("a/src/x.rs", "a/src/m/y.rs"));
        assert!(
            !share_names("a/x.go", "b/y.go")
                && !share_names("a/src/x.rs", "b/src/x.rs")
                && !share_names("x.py", "y.py")
        );
    }

    #[test]
    fn a_rust_item_is_public_only_along_a_public_path() {
        let read = |path: &str| {
            let source = match path {
                "src/lib.rs" => "pub mod open;\nmod closed;\npub use closed::{Shown, inner::deep};",
                "src/open/mod.rs" => "mod all;\nmod hidden;\npub use all::*;",
                "src/closed.rs" => "pub mod inner;",
                "tool/main.rs" => "pub mod parts;",
                _ => return None,
            };
            Some(source.to_owned())
        };
        for (path, name) in [
            ("src/lib.rs", "f"),
            ("src/open/mod.rs", "f"),
            ("src/open/all.rs", "f"),
            ("src/closed.rs", "Shown::new"),
            ("src/closed/inner.rs", "deep"),
        ] {
            assert!(is_exported(&read, path, name), "{path} {name}");
        }
        for path in ["src/closed.rs", "src/closed/inner.rs", "src/open/hidden.rs", "tool/parts.rs"] {
            assert!(!is_exported(&read, path, "f"), "{path}");
        }
    }
}
