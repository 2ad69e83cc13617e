//! The benchmarks that a project already has.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::Project;
use crate::config::Benchmark;
use crate::domain::path::{join, split};
use crate::domain::text::quote;
use crate::git::Files;
use crate::languages::folder::Folder;
use crate::languages::manifest::entries;
use crate::languages::{Stack, is_benchmark_path, is_test_path, javascript};

/// Each is run many times, so a long list would only slow every proof.
const MAX_COUNT: usize = 5;

pub static PYTEST_FIXTURE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"def test\w*\([^)]*\bbenchmark\b").expect("a valid pattern"));

/// Found by reading, not yet tried. Harnesses are told to stop early, since alma repeats them itself.
pub fn find_benchmarks(files: &Files, project: &Project) -> Vec<Benchmark> {
    let projects = if project.members.is_empty() { std::slice::from_ref(project) } else { &project.members };
    let members: Vec<String> =
        projects.iter().map(|project| project.folder.clone()).filter(|folder| !folder.is_empty()).collect();
    let mut found = Vec::new();
    for project in projects {
        let folder = Folder { files, path: &project.folder, members: &members };
        let own = project.stacks.iter().flat_map(|stack| match stack {
            Stack::Python => python(folder),
            Stack::Node => node(folder),
            Stack::Rust => rust(folder),
            Stack::Go => go(folder),
        });
        found.extend(own.map(|benchmark| Benchmark {
            name: join(split(folder.path).1, &benchmark.name),
            project: project.folder.clone(),
            ..benchmark
        }));
    }
    let mut names = BTreeSet::new();
    found
        .into_iter()
        .filter(|benchmark| names.insert(benchmark.name.to_lowercase()))
        .take(MAX_COUNT)
        .collect()
}

fn stem(path: &str) -> &str {
    split(path).1.split('.').next().unwrap_or(path)
}

fn python(folder: Folder<'_>) -> Vec<Benchmark> {
    let candidates = folder
        .paths()
        .filter(|path| path.ends_with(".py") && (is_test_path(path) || is_benchmark_path(path)));
    let benchmark = |path: &str| {
        let source = folder.text(path);
        let is_script = !split(path).0.contains('/')
            && !source.contains("pyperf")
            && !is_test_path(path)
            && !stem(path).starts_with('_')
            && (source.contains("__main__") || source.lines().any(|line| line.starts_with("print(")));
        let run = if PYTEST_FIXTURE.is_match(&source) {
            format!("python3 -m pytest {} --benchmark-only --benchmark-max-time 0.2", quote(path))
        } else {
            is_script.then(|| format!("python3 {}", quote(path)))?
        };
        Some(Benchmark::new(stem(path).trim_start_matches("test_"), run))
    };
    candidates.filter_map(benchmark).collect()
}

fn node(folder: Folder<'_>) -> Vec<Benchmark> {
    let package = folder.document("package.json");
    // These repeat their cases for a fixed time and write no report, so their run time says nothing.
    let harnesses = ["benchmark", "benny", "tinybench", "mitata", "nanobench", "cronometro"];
    let has_harness = harnesses.iter().any(|name| !package["devDependencies"][name].is_null());
    let loads_harness = |path: &&str| {
        let text = folder.text(path);
        harnesses
            .iter()
            .any(|name| text.contains(&format!("'{name}'")) || text.contains(&format!("\"{name}\"")))
    };
    let harnessed: BTreeSet<&str> = folder
        .paths()
        .filter(|path| has_harness && is_benchmark_path(path))
        .filter(loads_harness)
        .map(|path| split(path).0)
        .collect();
    let manager = javascript::manager(folder, &package);
    let scripts = entries(&package["scripts"])
        .filter(|(name, _)| !has_harness && (name.starts_with("bench") || *name == "perf"));
    let scripts: Vec<Benchmark> = scripts
        .map(|(name, _)| Benchmark::new(name, format!("{manager} run --silent {}", quote(name))))
        .collect();
    if !scripts.is_empty() {
        return scripts;
    }
    let is_script = |path: &&str| {
        [".js", ".mjs", ".cjs"].iter().any(|ending| path.ends_with(ending))
            && is_benchmark_path(path)
            && path.matches('/').count() < 2
            && !harnessed.contains(split(path).0)
            && folder.text(path).contains("console.log")
    };
    folder
        .paths()
        .filter(is_script)
        .map(|path| Benchmark::new(stem(path), format!("node {}", quote(path))))
        .collect()
}

fn rust(folder: Folder<'_>) -> Vec<Benchmark> {
    let manifest = folder.document("Cargo.toml");
    let uses_criterion = !manifest["dev-dependencies"]["criterion"].is_null();
    let options = if uses_criterion {
        " -- --noplot --warm-up-time 0.2 --measurement-time 0.5 --nresamples 1001"
    } else {
        ""
    };
    // These repeat their cases for a fixed time and write no report that alma reads.
    let is_harness =
        |name: &str| ["bencher", "divan", "iai", "tango", "brunch"].iter().any(|it| name.contains(it));
    if !uses_criterion && entries(&manifest["dev-dependencies"]).any(|(name, _)| is_harness(name)) {
        return Vec::new();
    }
    // The built-in harness needs a nightly compiler.
    let targets = manifest["bench"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|target| target["harness"] == false && target["required-features"].is_null());
    let names = targets.filter_map(|target| target["name"].as_str());
    names.map(|name| Benchmark::new(name, format!("cargo bench --bench {}{options}", quote(name)))).collect()
}

fn go(folder: Folder<'_>) -> Vec<Benchmark> {
    let tests = folder
        .paths()
        .filter(|path| path.ends_with("_test.go") && folder.text(path).contains("\nfunc Benchmark"));
    let packages: BTreeSet<&str> = tests.map(|path| split(path).0).collect();
    let benchmark = |package: &str| {
        let (name, target) =
            if package.is_empty() { ("bench", ".".into()) } else { (package, format!("./{package}")) };
        Benchmark::new(
            name,
            format!("go test -vet=off -run '^$' -bench . -benchtime 200ms {}", quote(&target)),
        )
    };
    packages.into_iter().map(benchmark).collect()
}
