"""Times a first and later `alma run` on a generated repository of 50,000 files, a tenth of them source."""

import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

from releases import commit, options, run

MODULE = '''"""Module {number}."""


def total_{number}(orders, rate):
    total = 0
    for order in orders:
        if order.amount > {number}:
            total += order.amount * rate
        elif order.refunded:
            total -= order.amount
    return total
'''
TEST = "import unittest\n\n\nclass Works(unittest.TestCase):\n    def test_it(self):\n        pass\n"


def generate(folder: Path, files: int) -> None:
    for number in range(files - 1):
        package = folder / f"src/package_{number // 100}"
        package.mkdir(parents=True, exist_ok=True)
        if number % 100 < 10:
            (package / f"module_{number}.py").write_text(MODULE.format(number=number))
        else:
            (package / f"order_{number}.json").write_text(json.dumps({"amount": number, "refunded": False}))
    (folder / "test_works.py").write_text(TEST)
    commit(folder, message="Start")
    run(folder, "git", "repack", "--quiet", "-d")


def timed_run(alma: Path, folder: Path) -> tuple[float, float, float]:
    """Seconds for the checkout, for the audit, and for all of a run that has nothing to propose."""
    started = time.monotonic()
    env = os.environ | {"ALMA_LOG": "alma=debug"}
    done = subprocess.run([alma, "run", "--format=json"], cwd=folder, env=env, check=True, capture_output=True, text=True)
    if json.loads(done.stdout)["status"] != "nothing":
        raise SystemExit(done.stderr)
    checkout, audit = (sum(map(int, re.findall(rf"the {part} took (\d+) ms", done.stderr))) for part in ("checkout", "audit"))
    return checkout / 1000, audit / 1000, time.monotonic() - started


def main() -> None:
    parser = options(__doc__, "large")
    parser.add_argument("--files", type=int, default=50_000)
    arguments = parser.parse_args()
    alma = arguments.alma
    arguments.work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=arguments.work) as work:
        folder = Path(work, "repository")
        os.environ["ALMA_HOME"] = str(Path(work, "home"))
        generate(folder, arguments.files)
        runs = {"first": timed_run(alma, folder), "same commit": timed_run(alma, folder)}
        for number in range(10):
            (folder / f"src/package_0/module_{number}.py").write_text(
                MODULE.format(number=-number - 1).replace("_-", "_")
            )
        commit(folder, message="Edit")
        runs["ten files changed"] = timed_run(alma, folder)
    print("| Run | Checkout | Audit | Both, of the first | Whole run |\n|---|--:|--:|--:|--:|")
    for name, (checkout, audit, whole) in runs.items():
        share = (checkout + audit) / sum(runs["first"][:2])
        print(f"| {name} | {checkout:.2f} s | {audit:.2f} s | {share:.0%} | {whole:.1f} s |")


if __name__ == "__main__":
    main()
