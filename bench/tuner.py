"""Runs the tuner on real crates, each with a benchmark program from bench/tuner/."""

import json
import os
from pathlib import Path

from releases import ROOT, options, release, run

CRATES = {"jsonxf": "1.1.1", "semver": "1.0.23", "json": "0.12.4"}
CONFIG = """benchmarks:
  - { name: work, run: target/release/examples/bench_work, metric: cpu }
budget: { rounds: 2, minutes: 10 }
"""


def checkout(name: str, work: Path) -> Path:
    """The crate's release as a repository, with the benchmark added."""
    program = (ROOT / f"bench/tuner/{name}.rs").read_text()
    for part in ["seed.rs", "records.rs"]:
        program = program.replace(f'include!("{part}");', (ROOT / "bench/tuner" / part).read_text())
    files = {"examples/bench_work.rs": program, ".github/alma.yml": CONFIG}
    return release(f"cargo:{name}@{CRATES[name]}", work, files)


def main() -> None:
    parser = options(__doc__, "tuner")
    parser.add_argument("crates", nargs="*", default=list(CRATES))
    arguments = parser.parse_args()
    work = arguments.work
    os.environ["ALMA_HOME"] = str(work / "home")
    for name in arguments.crates:
        flags = ["--proposers=tuner", "--dimensions=performance", "--format=json"]
        outcome = json.loads(run(checkout(name, work), arguments.alma, "run", *flags))
        print(f"{name} {CRATES[name]}: {outcome['status']} ({outcome['stop_reason']})")
        for attempt in outcome["attempts"]:
            print(f"  {attempt['name']}: {attempt['outcome']}, {attempt['reason']}")
        for proposal in outcome["proposals"]:
            print(f"  {proposal['title']}: {json.dumps(proposal['proof']['metrics'][0])}")
        print(*outcome["notes"], sep="\n", flush=True)


if __name__ == "__main__":
    main()
