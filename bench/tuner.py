"""Runs the tuner on real crates, each with a benchmark program from bench/tuner/."""

import argparse
import json
import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CRATES = {"jsonxf": "1.1.1", "semver": "1.0.23", "json": "0.12.4"}
CONFIG = """benchmarks:
  - { name: work, run: target/release/examples/bench_work, metric: cpu }
budget: { rounds: 2, minutes: 10 }
"""


def run(folder: Path, *command: str | Path) -> str:
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def checkout(name: str, work: Path) -> Path:
    """The crate's release as a repository, with the benchmark added."""
    user, folder = work / "user", work / name
    (user / "src").mkdir(parents=True, exist_ok=True)
    (user / "src/lib.rs").touch()
    (user / "Cargo.toml").write_text(
        f'[workspace]\n[package]\nname = "user"\nedition = "2021"\n[dependencies]\n{name} = "={CRATES[name]}"\n'
    )
    packages = json.loads(run(user, "cargo", "metadata", "--quiet", "--format-version=1"))["packages"]
    release = next(Path(package["manifest_path"]).parent for package in packages if package["name"] == name)
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(release, folder)
    program = (ROOT / f"bench/tuner/{name}.rs").read_text()
    for part in ["seed.rs", "records.rs"]:
        program = program.replace(f'include!("{part}");', (ROOT / "bench/tuner" / part).read_text())
    for path, text in [("examples/bench_work.rs", program), (".github/alma.yml", CONFIG)]:
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text)
    if "autoexamples = false" in (folder / "Cargo.toml").read_text():
        with (folder / "Cargo.toml").open("a") as manifest:
            manifest.write('\n[[example]]\nname = "bench_work"\n')
    run(folder, "git", "init", "--quiet", "--initial-branch=main")
    run(folder, "git", "add", "--all")
    run(folder, "git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "commit", "-qm", "Release")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crates", nargs="*", default=list(CRATES))
    parser.add_argument("--alma", type=Path, default=ROOT / "target/release/alma")
    parser.add_argument("--work", type=Path, default=ROOT / "target/bench/tuner")
    arguments = parser.parse_args()
    work = arguments.work.resolve()
    os.environ["ALMA_HOME"] = str(work / "home")
    for name in arguments.crates:
        flags = ["--proposers=tuner", "--dimensions=performance", "--format=json"]
        outcome = json.loads(run(checkout(name, work), arguments.alma.resolve(), "run", *flags))
        print(f"{name} {CRATES[name]}: {outcome['status']} ({outcome['stop_reason']})")
        for attempt in outcome["attempts"]:
            print(f"  {attempt['name']}: {attempt['outcome']}, {attempt['reason']}")
        for proposal in outcome["proposals"]:
            print(f"  {proposal['title']}: {json.dumps(proposal['proof']['metrics'][0])}")
        print(*outcome["notes"], sep="\n", flush=True)


if __name__ == "__main__":
    main()
