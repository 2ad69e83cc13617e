"""Sets the time of `alma run` and `alma verify` beside that of a package's own tests, and counts installs."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from releases import branch, commit, options, release, replace, run

Edit = tuple[str, str, str]

# What its tests need, and small commits that keep behaviour.
VERIFIED: dict[str, tuple[str, dict[str, Edit]]] = {
    "pip:pygments@2.18.0": (
        "pytest-cov pytest-randomly wcag-contrast-ratio",
        {
            "a formatter": ("pygments/formatters/irc.py", "                    if line:", "                    if line != '':"),
            "a helper of every lexer": ("pygments/util.py", "return bool(string)", "return string != 0"),
        },
    ),
    "pip:sqlparse@0.4.4": (
        "",
        {"a helper": ("sqlparse/utils.py", "    if val is None:\n        return\n", "    if val is None:\n        return None\n")},
    ),
}
# A source file to push a comment to.
PUSHED = {
    "pip:pygments@2.18.0": ("pygments/lexer.py", "#"),
    "pip:sqlparse@0.4.4": ("sqlparse/lexer.py", "#"),
    "npm:qs@6.13.0": ("lib/parse.js", "//"),
    "cargo:semver@1.0.23": ("src/parse.rs", "//"),
}


class Costs:
    def __init__(self, alma: Path, work: Path) -> None:
        self.alma, self.work = alma, work
        shutil.rmtree(work / "home", ignore_errors=True)

    def timed(self, repo: Path, *arguments: str, search: bool = True) -> tuple[float, Any, str]:
        """Its seconds, its JSON and its log."""
        environment = os.environ | {"ALMA_HOME": str(self.work / "home")} | ({} if search else {"ALMA_SEARCH_SECONDS": "0"})
        command, started = [str(self.alma), *arguments, "--format=json"], time.perf_counter()
        done = subprocess.run(command, cwd=repo, env=environment, capture_output=True, text=True, check=False)
        if done.returncode > 1:
            sys.exit(done.stderr)
        return time.perf_counter() - started, json.loads(done.stdout), done.stderr

    def suite(self, spec: str, needs: str) -> float:
        """By hand, outside the sandbox. The first run compiles the bytecode."""
        copy = release(spec, self.work / "by-hand")
        run(copy, "sh", "-c", f"python3 -m venv .venv && .venv/bin/pip install -q -e . pytest {needs} 2>/dev/null")
        for _ in range(2):
            started = time.perf_counter()
            run(copy, ".venv/bin/python", "-m", "pytest", "-q")
        return time.perf_counter() - started

    def print_times(self, spec: str, repo: Path) -> None:
        needs, edits = VERIFIED[spec]
        suite = self.suite(spec, needs)
        print(f"| {repo.name}: its suite | {suite:.1f} s | |")
        seconds, outcome, _ = self.timed(repo, "run", "--yes", search=False)
        commits = sum(len(it["changes"]) for it in outcome["proposals"])
        print(f"| `alma run`, {commits} commits | {seconds:.0f} s | {5 * suite:.0f} s |", flush=True)
        for number, (name, (path, old, new)) in enumerate(edits.items()):
            replace(repo / path, old, new)
            branch(repo, f"edit-{number}")
            (whole, proof, _), (part, _, _) = (self.timed(repo, "verify", "main", f"edit-{number}", search=it) for it in (True, False))
            times = f"{whole:.0f} s, or {part:.0f} s with no search for slow code"
            print(f"| `alma verify` of {name}: {proof['verdict']} | {times} | {1.5 * suite + 10:.0f} s |", flush=True)

    def print_all(self, specs: list[str]) -> None:
        print("| Run | Took | Target |\n|---|--:|--:|")
        for spec in specs:
            repo, (path, comment) = release(spec, self.work), PUSHED[spec]
            self.timed(repo, "verify", "main", "main")
            if spec in VERIFIED:
                self.print_times(spec, repo)
            commit(repo, {path: (repo / path).read_text() + f"{comment} A push.\n"}, "Push")
            installs = self.timed(repo, "verify", "main", "main")[2].count("Setting up")
            print(f"| {repo.name}: installs after a push | {installs} | 0 |", flush=True)


def main() -> None:
    parser = options(__doc__, "costs")
    parser.add_argument("specs", nargs="*", default=list(PUSHED))
    arguments = parser.parse_args()
    Costs(arguments.alma, arguments.work).print_all(arguments.specs)


if __name__ == "__main__":
    main()
