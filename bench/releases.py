"""What the benchmarks share: their flags, running a command, and a published release as a git repository."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# The benchmark that a maintainer might have written, from `workloads/`.
WORKLOADS = {
    "pip:tabulate@0.9.0": "tabulate_report.py",
    "pip:inflection@0.5.1": "inflection_fields.py",
    "pip:sqlparse@0.4.4": "sqlparse_updates.py",
    "pip:idna@3.6": "idna_hosts.py",
    "pip:feedparser@6.0.11": "feedparser_entries.py",
    "npm:qs@6.13.0": "qs_forms.cjs",
}


def options(description: str | None, name: str) -> argparse.ArgumentParser:
    def absolute(path: str) -> Path:
        return Path(path).resolve()

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--alma", type=absolute, default=ROOT / "target/release/alma")
    parser.add_argument("--work", type=absolute, default=ROOT / "target/bench" / name)
    return parser


def run(folder: Path, *command: str | Path, check: bool = True) -> str:
    return subprocess.run(command, cwd=folder, check=check, stdout=subprocess.PIPE, text=True).stdout


def commit(folder: Path, files: dict[str, str] | None = None, message: str = "Import the release") -> None:
    """Writes the files and commits everything, in a new repository if there is none."""
    for path, text in (files or {}).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    if not (folder / ".git").exists():
        run(folder, "git", "init", "--quiet", "--initial-branch=main")
    run(folder, "git", "add", "--all", "--force")
    settings = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    run(folder, "git", *settings, "commit", "-qm", message)


def branch(repo: Path, name: str, files: dict[str, str] | None = None) -> None:
    """Commits the working tree and these files on a new branch, and goes back to main."""
    run(repo, "git", "checkout", "--quiet", "-b", name)
    commit(repo, files, name)
    run(repo, "git", "checkout", "--quiet", "main")


def replace(file: Path, old: str, new: str) -> None:
    text = file.read_text()
    if old not in text:
        sys.exit(f"{file} does not hold {old!r}")
    file.write_text(text.replace(old, new, 1))


def download(registry: str, name: str, version: str, into: Path) -> Path:
    """Fetches a source release with its own package manager. Returns an archive, or for a crate a folder."""
    if registry == "pip":
        flags = ["--quiet", "--no-deps", "--no-binary", name]
        run(into, sys.executable, "-m", "pip", "download", *flags, f"{name}=={version}")
    elif registry == "npm":
        run(into, "npm", "pack", "--silent", f"{name}@{version}")
    else:
        with tempfile.TemporaryDirectory() as user:
            manifest = f'[package]\nname = "user"\nedition = "2021"\n[lib]\npath = "lib.rs"\n[dependencies]\n{name} = "={version}"\n'
            Path(user, "Cargo.toml").write_text(manifest)
            packages = json.loads(run(Path(user), "cargo", "metadata", "--quiet", "--format-version=1"))["packages"]
        return next(Path(package["manifest_path"]).parent for package in packages if package["name"] == name)
    return next(into.iterdir())


def release(spec: str, work: Path, files: dict[str, str] | None = None) -> Path:
    """A fresh repository of `pip:NAME@VERSION`, `npm:…` or `cargo:…`, with these files added."""
    registry, package = spec.split(":")
    name, version = package.rsplit("@", 1)
    folder = work / name.replace("/", "-").lstrip("@")
    kept = work / "downloads" / f"{registry}-{folder.name}-{version}"
    kept.mkdir(parents=True, exist_ok=True)
    source = next(kept.iterdir(), None) or download(registry, name, version, kept)
    shutil.rmtree(folder, ignore_errors=True)
    if source.is_dir():
        shutil.copytree(source, folder)
    else:
        folder.mkdir()
        run(folder, "tar", "xzf", source, "--strip-components=1", "--no-same-owner")
    commit(folder, files)
    return folder
