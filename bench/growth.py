"""How much of the slow code that maintainers later fixed does `alma run` find and repair, with no hint and no model?

ALMA_GROWTH_CASES names a JSON list of cases, each with: id, ecosystem (pypi or npm), package, slow_version, file,
function, test_command and tests_from (sdist, tarball, or "github:OWNER/NAME tag TAG"); and, to judge a repair, a probe
that prints the CPU seconds for a size, a size n, and seconds.fixed_2n, what the maintainers' fix takes at twice that.
Without a probe, alma's own table decides. `setup` is optional. alma is told only how to run the tests.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from releases import commit, options, release, run

Json = dict[str, Any]

OWN_CASES: list[Json] = [
    {
        "id": "idna",
        "ecosystem": "pypi",
        "package": "idna",
        "slow_version": "3.6",
        "file": "idna/core.py",
        "function": "valid_contextj valid_contexto",
        "probe": "import idna, sys, time\ntext = '\\u0660' * int(sys.argv[1])\nstart = time.process_time()\n"
        "try: idna.encode(text)\nexcept idna.IDNAError: pass\nprint(time.process_time() - start)",
        "n": 3000,
    },
    {
        "id": "inflection",
        "ecosystem": "pypi",
        "package": "inflection",
        "slow_version": "0.5.1",
        "file": "inflection/__init__.py",
        "function": "underscore",
    },
]


def checkout(case: Json, work: Path) -> Path:
    source = case.get("tests_from", "")
    if not source.startswith("github:"):
        registry = "pip" if case["ecosystem"] == "pypi" else "npm"
        return release(f"{registry}:{case['package']}@{case['slow_version']}", work)
    name, _, tag = source.removeprefix("github:").split()
    origin, folder = f"https://github.com/{name}", work / str(name).partition("/")[2]
    shutil.rmtree(folder, ignore_errors=True)
    run(work, "git", "-c", "advice.detachedHead=false", "clone", "--quiet", "--branch", tag, origin, folder)
    shutil.rmtree(folder / ".git")
    commit(folder)
    return folder


def is_the_case(case: Json, growth: Json) -> bool:
    """Whether the time was found in the function that the maintainers fixed, or in what it calls."""
    names = {name.rpartition(".")[2] for name in case["function"].split()}
    return any(it["path"] == case["file"] and it["function"] in names for it in growth["slow"]["frames"])


def probe(case: Json, folder: Path, revision: str) -> float:
    """The least of three runs, with the revision installed, in a sandbox without a network."""
    place = folder.with_name(f"{folder.name}-probe")
    shutil.rmtree(place, ignore_errors=True)
    run(folder, "git", "clone", "--quiet", "--branch", revision, ".", place / "source")
    if case["ecosystem"] == "pypi":
        run(place, sys.executable, "-m", "pip", "install", "--quiet", "--target", ".", "./source")
        script, interpreter = place / "probe.py", sys.executable
    else:
        if "build" in json.loads((place / "source/package.json").read_text()).get("scripts", {}):
            run(place / "source", "sh", "-c", "npm install --silent --ignore-scripts && npm run --silent build")
        run(place, "npm", "install", "--silent", "--ignore-scripts", "--install-links", "--prefix", ".", "./source")
        script, interpreter = place / "probe.cjs", "node"
    script.write_text(case["probe"])
    sandbox = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    # The larger of the case's two sizes, at which start-up counts for less.
    return min(float(run(place, *sandbox, interpreter, script, str(2 * case["n"]))) for _ in range(3))


def is_repaired(case: Json, folder: Path, proposals: list[Json]) -> bool:
    if "probe" not in case:
        own = [it for it in proposals if is_the_case(case, it["goal"]["aim"]["growth"])]
        return any(it["proof"]["metrics"][0]["change"] <= -0.9 for it in own)
    branches = [it["branch"] for it in proposals]
    before = probe(case, folder, "main") if branches else 0
    enough = max(before / 10, 2 * case.get("seconds", {}).get("fixed_2n", 0))
    return any(probe(case, folder, branch) <= enough for branch in branches)


def attempt(case: Json, alma: Path, work: Path) -> tuple[bool, bool]:
    folder, started = checkout(case, work), time.monotonic()
    flags = [word for flag, key in [("--test", "test_command"), ("--setup", "setup")] if key in case for word in (flag, case[key])]
    command = [alma, "run", "--format=json", "--dimensions=performance", "--proposers=rules", *flags]
    shutil.rmtree(work / "home", ignore_errors=True)
    with (work / f"{case['id']}.log").open("w") as log:
        environment = {**os.environ, "ALMA_HOME": str(work / "home")}
        ran = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=log, check=False)
    (work / f"{case['id']}.json").write_bytes(ran.stdout)
    outcome, seconds = json.loads(ran.stdout or "{}"), time.monotonic() - started
    growths = outcome.get("growths", [])
    found = any(is_the_case(case, growth) for growth in growths)
    proposals = [it for it in outcome.get("proposals", []) if it["goal"]["aim"]["kind"] == "growth"]
    repaired = is_repaired(case, folder, proposals)
    cells = [case["id"], "yes" if found else "no", "yes" if repaired else "no", len(growths), len(proposals)]
    print(f"| {' | '.join(map(str, cells))} | {seconds:.0f} s |" if "findings" in outcome else f"| {case['id']} | did not run |")
    return found, repaired


def main() -> None:
    parser = options(__doc__, "growth")
    parser.add_argument("only", nargs="*", help="the ids of some cases")
    arguments = parser.parse_args()
    given = os.environ.get("ALMA_GROWTH_CASES")
    cases = [*(json.loads(Path(given).read_text()) if given else []), *OWN_CASES]
    cases = [case for case in cases if case["id"] in arguments.only or not arguments.only]
    arguments.work.mkdir(parents=True, exist_ok=True)
    print("| Case | Found | Repaired | All findings | Pull requests | Run |\n|---|---|---|--:|--:|--:|")
    results = [attempt(case, arguments.alma, arguments.work) for case in cases]
    print(f"\nOf {len(cases)}: {sum(it[0] for it in results)} found, {sum(it[1] for it in results)} repaired.")


if __name__ == "__main__":
    main()
