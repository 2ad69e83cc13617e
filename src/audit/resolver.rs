//! Finds the file of the repository that an import means.

use std::collections::HashMap;

use serde_json::Value;

use super::Source;
use super::facts::Import;
use crate::domain::path;
use crate::languages::{Language, is_test_path, is_vendored};

const SCRIPT_ENDINGS: [&str; 8] = [".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".d.ts"];

pub struct Resolver<'a> {
    source: &'a Source,
    /// Each top-level Python package, with the folders that hold one of that name.
    packages: HashMap<&'a str, Vec<&'a str>>,
    /// A tsconfig's folder, a prefix of imports, and the path that it stands for.
    aliases: Vec<(&'a str, String, String)>,
    /// Each Go package's import path, with its first file.
    go_packages: HashMap<String, &'a str>,
}

impl<'a> Resolver<'a> {
    pub fn new(source: &'a Source) -> Self {
        let mut resolver =
            Self { source, packages: HashMap::new(), aliases: Vec::new(), go_packages: HashMap::new() };
        let (mut go_modules, mut go_files) = (HashMap::new(), Vec::new());
        for path in source.paths() {
            match path::prefix_and_name(path) {
                (folder, "__init__.py")
                    if !source.has(&format!("{}__init__.py", path::prefix_and_name(folder).0)) =>
                {
                    let (holder, name) = path::prefix_and_name(folder);
                    resolver.packages.entry(name.trim_end_matches('/')).or_default().push(holder);
                }
                (folder, "tsconfig.json" | "jsconfig.json") if !is_vendored(path) => {
                    resolver.read_aliases(folder, path)
                }
                (folder, "go.mod") => {
                    let text = source.text(path).unwrap_or_default();
                    let name = text.lines().find_map(|line| line.strip_prefix("module "));
                    go_modules.extend(name.map(|name| (folder, name.trim().to_owned())));
                }
                _ if path.ends_with(".go") && !is_test_path(path) => go_files.push(path),
                _ => {}
            }
        }
        for path in go_files {
            if let Some((root, module)) =
                path::prefixes(path).find_map(|folder| go_modules.get_key_value(folder))
            {
                let package = format!("{module}/{}", &path::prefix_and_name(path).0[root.len()..]);
                resolver.go_packages.entry(package.trim_end_matches('/').to_owned()).or_insert(path);
            }
        }
        resolver
    }

    fn read_aliases(&mut self, folder: &'a str, path: &str) {
        let text = self.source.text(path).unwrap_or_default();
        // YAML's flow style reads JSON with trailing commas, once the comments are gone.
        let lines = text.lines().filter(|line| !line.trim_start().starts_with(['/', '*']));
        let bare: Vec<&str> = lines.map(|line| line.split(" /").next().unwrap_or(line)).collect();
        let options =
            &serde_saphyr::from_str::<Value>(&bare.join(" ")).unwrap_or_default()["compilerOptions"];
        let base = options["baseUrl"].as_str();
        for (prefix, targets) in options["paths"].as_object().into_iter().flatten() {
            let target = format!("{}/{}", base.unwrap_or("."), targets[0].as_str().unwrap_or_default());
            self.aliases.push((
                folder,
                prefix.trim_end_matches('*').to_owned(),
                target.trim_end_matches('*').to_owned(),
            ));
        }
        self.aliases.extend(base.map(|base| (folder, String::new(), format!("{base}/"))));
    }

    pub fn resolve(&self, from: &str, import: &Import) -> Option<String> {
        match Language::of(from)? {
            Language::Python => self.python(from, import),
            Language::Rust => self.rust(from, &import.module),
            Language::Go => self.go_packages.get(&import.module).map(|path| (*path).to_owned()),
            _ => self.script(from, &import.module),
        }
    }

    fn first(&self, stem: &str, endings: &[&str]) -> Option<String> {
        let each = endings.iter().map(|ending| format!("{stem}{ending}").trim_start_matches('/').to_owned());
        each.into_iter().find(|path| self.source.has(path))
    }

    fn python(&self, from: &str, import: &Import) -> Option<String> {
        let (folder, dotted) = (path::prefix_and_name(from).0, import.module.trim_start_matches('.'));
        let under = |root: &str| {
            let module = path::resolve(root, &dotted.replace('.', "/"))?;
            let inner = import
                .name
                .as_ref()
                .and_then(|name| self.first(&format!("{module}/{name}"), &[".py", "/__init__.py"]));
            inner.or_else(|| self.first(&module, &["/__init__.py", ".py"]))
        };
        if let Some(up) = (import.module.len() - dotted.len()).checked_sub(1) {
            return under(&path::resolve(folder, &"../".repeat(up))?);
        }
        let holders = self.packages.get(dotted.split('.').next()?).into_iter().flatten().copied();
        let nearest = holders.max_by_key(|holder| (from.starts_with(holder), holder.len()));
        // A script sees its own folder. A module of a package does not.
        let beside = (!self.source.has(&format!("{folder}__init__.py"))).then_some(folder);
        beside.into_iter().chain(nearest).chain(["", "src"]).find_map(under)
    }

    fn script(&self, from: &str, module: &str) -> Option<String> {
        let file = |stem: String| {
            let written_as_built = || self.first(stem.rsplit_once('.')?.0, &[".ts", ".tsx", ".mts", ".cts"]);
            let index = || self.first(&format!("{stem}/index"), &SCRIPT_ENDINGS);
            self.first(&stem, &[""])
                .or_else(|| self.first(&stem, &SCRIPT_ENDINGS))
                .or_else(index)
                .or_else(written_as_built)
        };
        if module.starts_with('.') {
            return file(path::resolve(path::prefix_and_name(from).0, module)?);
        }
        let mut aliases = self.aliases.iter().filter(|(folder, ..)| from.starts_with(folder));
        aliases.find_map(|(folder, prefix, target)| {
            file(path::resolve(folder, &format!("{target}{}", module.strip_prefix(prefix)?))?)
        })
    }

    fn rust(&self, from: &str, path: &str) -> Option<String> {
        let (folder, name) = path::prefix_and_name(from);
        let own = if matches!(name, "mod.rs" | "lib.rs" | "main.rs") {
            folder
        } else {
            from.trim_end_matches(".rs")
        };
        let (start, rest) = match path.strip_prefix("crate") {
            Some(rest) => {
                (path::prefixes(from).find(|it| self.first(it, &["lib.rs", "main.rs"]).is_some())?, rest)
            }
            None => (own, path),
        };
        let steps: Vec<&str> = rest.split('.').filter(|it| !it.is_empty() && *it != "self").collect();
        let least = usize::from(!["crate", "self"].iter().any(|it| path.starts_with(it)));
        (least..=steps.len()).rev().find_map(|count| {
            let relative: Vec<&str> =
                steps[..count].iter().map(|it| if *it == "super" { ".." } else { it }).collect();
            self.first(
                &path::resolve(start, &relative.join("/"))?,
                &[".rs", "/mod.rs", "/lib.rs", "/main.rs"],
            )
        })
    }
}
