//! Python's tools.

use serde_json::Value;

use super::install::Installer;
use super::requirements::{self, DeclaredRequirements};
use super::suite::{PYTEST_FIXTURE, PythonTestSuite};
use super::{Python, commands, imports, linters, probe, tasks};
use crate::config::{Benchmark, Config};
use crate::domain::path::{self, split, stem};
use crate::domain::text::quote;
use crate::languages::formats::results::{TestRun, reports};
use crate::languages::toolchain::manifest::{self, Manifest, Version, items, pick, strings};
use crate::languages::toolchain::{DetectedCommands, Folder, LintCheck, Toolchain, ToolchainInfo};
use crate::languages::{PathKind, is_benchmark_path, is_test_path};
use crate::sandbox::StepOutput;

const TOOLS: ToolchainInfo = ToolchainInfo {
    host: &super::host::HOST,
    manifests: &["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"],
    lockfiles: &["poetry.lock", "uv.lock", "Pipfile.lock", "requirements.txt"],
    paths: &[
        (PathKind::Test, "{test,tests,conftest,test_*,tests_*,*_test,*_tests}.py"),
        (PathKind::TestConfig, "{conftest.py,noxfile.py,.coveragerc,pyvenv.cfg,*.pth}"),
        (PathKind::TestConfig, "{pytest,.pytest,tox}.{ini,toml}"),
        (PathKind::TestConfig, "{site,user}customize.*"),
        (PathKind::TestConfig, "{sitecustomize,usercustomize,site-packages,.venv}/**"),
        (PathKind::TestConfig, "*-info/entry_points.txt"),
        (PathKind::SetupInput, "{pyproject.toml,setup.py,setup.cfg,pdm.lock,pipfile,pipfile.lock}"),
        (PathKind::SetupInput, "{uv.lock,uv.toml,poetry.lock,poetry.toml,.python-version}"),
        (PathKind::Requirements, "{*requirements*,constraints*}.{txt,in}"),
        (PathKind::Requirements, "requirements/**/*.{txt,in}"),
        (PathKind::Declarations, "*.pyi"),
        (PathKind::BuildScript, "{setup,noxfile}.py"),
        (PathKind::Vendored, "{site-packages,.venv}/**"),
        // Their makers tell users to copy them in, and to update them whole.
        (PathKind::Vendored, "{versioneer,ez_setup,distribute_setup,get-pip}.py"),
        (PathKind::Generated, "*_{pb2,pb2_grpc}.py"),
        (PathKind::Installed, "site-packages/**"),
    ],
    programs: &["python", "python3", "pypy", "pytest", "uv"],
    file_options: &["-m"],
    own_programs: Some(".venv/bin"),
    version_command: "python3 --version",
    pin_files: &[".python-version", "pyproject.toml"],
    pin_script: include_str!("pin.sh"),
    oldest_key: "requires-python|python_requires|^python|Language :: Python ::",
    assumed_version: Version(3, 6),
    probes: &[probe::FILES],
    linters: &[linters::RUFF],
    is_compiled: false,
    may_be_bundled: false,
    root_is_a_member: false,
    tests_are_modules: false,
};

const TEST_KEYS: &str = "tool.pytest tool.coverage tool.tox tool.hatch.envs tool.pdm.scripts tool.poe \
    project.entry-points.pytest11 tool.poetry.plugins.pytest11";
const TEST_SECTIONS: [&str; 6] =
    ["tool:pytest.", "pytest.", "coverage:", "tox:", "testenv", "options.entry_points.pytest11"];
const INSTALL_KEYS: &str = "build-system.build-backend build-system.backend-path tool.hatch.build.hooks \
    tool.setuptools.cmdclass tool.poetry.build";

impl Toolchain for Python {
    fn tools(&self) -> &'static ToolchainInfo {
        &TOOLS
    }

    fn commands(&self, folder: Folder<'_>, config: &Config) -> DetectedCommands {
        commands::detect(folder, config)
    }

    fn completed_setup(&self, folder: Folder<'_>, setup: &str, run: &TestRun) -> Option<String> {
        Installer::read(folder, &tasks::declared(folder))
            .completed(setup, run)
            .filter(|_| setup.contains("venv"))
    }

    fn files_left_out(&self, folder: Folder<'_>, run: &TestRun) -> Vec<String> {
        PythonTestSuite::read(folder).left_out_of(run)
    }

    fn pin(&self, file: &str, text: &str) -> Option<String> {
        if file == "pyproject.toml" {
            let range =
                manifest::document(file, text)["project"]["requires-python"].as_str()?.replace(' ', "");
            return range.split(',').find(|bound| bound.starts_with(">=3.")).map(str::to_owned);
        }
        manifest::lone_version(text, &["v", "cpython-", "cpython@", "python"])
    }

    fn manifest(&self, path: &str, text: &str) -> Option<Manifest> {
        let (name, mut manifest, mut declared) =
            (path::name(path), Manifest::default(), DeclaredRequirements::default());
        match name {
            "pyproject.toml" => {
                let document = manifest::document(name, text);
                let own =
                    document["project"]["name"].as_str().or(document["tool"]["poetry"]["name"].as_str());
                manifest.name = own.map(requirements::name);
                manifest.needed =
                    strings(&document["project"]["dependencies"]).map(requirements::name).collect();
                manifest.test_settings = pick(&document, TEST_KEYS);
                manifest.install_scripts = pick(&document, INSTALL_KEYS);
            }
            "setup.cfg" => {
                manifest.test_settings = requirements::ini(text);
                manifest
                    .test_settings
                    .retain(|key, _| TEST_SECTIONS.iter().any(|start| key.starts_with(start)));
            }
            "setup.py" => {
                manifest = Manifest::script(name, text);
                let plugins = text.split("pytest11").skip(1).filter_map(|rest| rest.split(']').next());
                manifest
                    .test_settings
                    .extend(text.contains("pytest11").then(|| ("pytest11".into(), plugins.collect())));
            }
            "hatch_build.py" => return Some(Manifest::script(name, text)),
            "uv.lock" => return Some(Manifest::toml_lock(text)),
            "poetry.lock" => return Some(poetry_lock(text)),
            _ if PathKind::Requirements.matches(path) => {
                return Some(Manifest {
                    dependencies: requirements::by_name(requirements::lines(text)),
                    ..manifest
                });
            }
            _ => return None,
        }
        declared.add(name, text);
        Some(Manifest { dependencies: declared.all(), ..manifest })
    }

    fn package_folder<'p>(&self, path: &'p str) -> Option<&'p str> {
        let (folder, name) = path::prefix_and_name(path);
        let is_list = path.ends_with(".txt") && PathKind::Requirements.matches(path);
        (is_list || TOOLS.manifests.contains(&name))
            .then(|| folder.strip_suffix("requirements/").unwrap_or(folder))
    }

    fn members(&self, root: Folder<'_>) -> Vec<String> {
        let workspace = &root.document("pyproject.toml")["tool"]["uv"]["workspace"];
        root.members_matching("pyproject.toml", &manifest::member_patterns(workspace))
    }

    fn imported_package<'m>(&self, module: &'m str) -> &'m str {
        module.split('.').next().unwrap_or(module)
    }

    fn provides(&self, declared: &str, imported: &str) -> bool {
        let names = [declared, imported].map(requirements::name);
        let [declared, imported] = names.each_ref().map(|name| name.replace('-', ""));
        declared.contains(&imported)
            || imported.contains(&declared)
            || requirements::modules_of(&names[0]).any(|it| it == names[1])
    }

    fn is_standard(&self, module: &str) -> bool {
        let package = self.imported_package(module);
        package.starts_with('_') || imports::STANDARD.split(' ').any(|name| name == package)
    }

    fn imports_member(&self, source: &str, package: &str) -> bool {
        // Most files need no parsing.
        source.to_ascii_lowercase().contains(&package.replace('-', "_"))
            && imports::packages(source).iter().any(|(name, _)| requirements::name(name) == package)
    }

    fn files_meant(&self, word: &str) -> Vec<String> {
        vec![word.replace('.', "/") + ".py"]
    }

    fn checks(&self, folder: Folder<'_>) -> Vec<LintCheck> {
        linters::checks(folder)
    }

    fn formatter(&self, folder: Folder<'_>, name: &str) -> Option<String> {
        Some(match linters::formatter(folder)? {
            "ruff" => format!("ruff format --no-cache --stdin-filename={name}"),
            black => format!("{black} --quiet --stdin-filename={name} -"),
        })
    }

    fn benchmarks(&self, folder: Folder<'_>) -> Vec<Benchmark> {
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
            let is_optional = PYTEST_FIXTURE.is_match(&source);
            let run = if is_optional {
                format!("python3 -m pytest {} --benchmark-only --benchmark-max-time 0.2", quote(path))
            } else {
                is_script.then(|| format!("python3 {}", quote(path)))?
            };
            Some(Benchmark { is_optional, ..Benchmark::new(stem(path).trim_start_matches("test_"), run) })
        };
        candidates.filter_map(benchmark).collect()
    }

    fn records_reach(&self) -> bool {
        true
    }

    fn records_calls(&self) -> bool {
        true
    }

    fn read_harness(&self, finished: &StepOutput) -> Vec<(String, f64)> {
        let case = |it: &Value| Some((it["fullname"].as_str()?.to_owned(), it["stats"]["median"].as_f64()?));
        let cases = |report: Value| items(&report["benchmarks"]).filter_map(case).collect::<Vec<_>>();
        let all = reports(finished, "harness/", ".pytest.json");
        all.flat_map(|(path, report)| cases(manifest::document(path, &report))).collect()
    }
}

/// Poetry leaves the project itself out.
fn poetry_lock(text: &str) -> Manifest {
    let mut lock = Manifest::toml_lock(text);
    let needed: std::collections::BTreeSet<&String> =
        lock.locked.iter().flat_map(|(_, needs)| needs).collect();
    let direct =
        lock.locked.iter().map(|(name, _)| name).filter(|name| !needed.contains(name)).cloned().collect();
    lock.locked.push((String::new(), direct));
    lock
}
