"""Measures the `behaviour` gate: on changes that pass the tests and are wrong, and on commits that claim to keep behaviour.

It needs uv. Each proof is left in the work folder. ALMA_WRONG_CHANGES may name a folder of more wrong changes, as `PACKAGE-*.diff`.
"""

import json
import os
import statistics
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from releases import ROOT, commit, options, release, run

Proof = dict[str, Any]

PATCHED = {"humanize": "pip:humanize@4.16.0", "schedule": "pip:schedule@1.2.2", "fast-uri": "npm:fast-uri@4.1.2"}
# The release, the later one, and the files that are taken from it.
RELEASED = [
    ("pip:idna@3.6", "pip:idna@3.7", "idna/core.py"),
    ("pip:markupsafe@2.1.3", "pip:markupsafe@2.1.4", "src/markupsafe/__init__.py"),
]
TAGGED = [("npm/node-semver", "v7.5.1", "v7.5.2"), ("npm/node-semver", "v7.5.2", "v7.5.3")]
# Old commits pin tools and build backends that no longer install. This measures the gate, not detection.
FOR_PYTHON = [
    "--setup=uv venv --python python3 && uv pip install pytest pytest-cov numpy; uv pip install -e '.[test,tests]'; true",
    "--test=.venv/bin/python -m pytest",
]


@dataclass
class Case:
    """`HEAD` of the folder against its parent, unless a commit is named."""

    name: str
    folder: Path
    head: str = "HEAD"


def clone(repository: str, work: Path) -> Path:
    folder = work / "clones" / repository
    if not folder.exists():
        run(work, "git", "clone", "--quiet", f"https://github.com/{repository}", folder)
    return folder


def wrong_changes(work: Path) -> Iterator[Case]:
    more = os.environ.get("ALMA_WRONG_CHANGES")
    for package, spec in PATCHED.items():
        for patch in sorted(Path(more).resolve().glob(f"{package}-*.diff")) if more else []:
            folder = release(spec, work)
            run(folder, "git", "apply", patch)
            commit(folder, message="Speed up")
            yield Case(patch.stem, folder)
    for spec, later, path in RELEASED:
        text = (release(later, work) / path).read_text()
        folder = release(spec, work)
        commit(folder, {path: text}, "Speed up")
        yield Case(later.split(":")[1], folder)
    for repository, tag, later in TAGGED:
        folder = clone(repository, work)
        run(folder, "git", "checkout", "--quiet", "--force", "--detach", tag)
        run(folder, "git", "checkout", later, "--", ":(glob)**/*.js", ":!test", ":(exclude,glob).*")
        commit(folder, message="Speed up")
        yield Case(f"{folder.name}@{later}", folder)
    folder = release("npm:dijkstrajs@1.0.3", work)
    text = (folder / "dijkstra.js").read_text()
    commit(folder, {"dijkstra.js": text.replace("this.queue.sort(this.sorter);", "")}, "Speed up")
    yield Case("dijkstrajs-unsorted", folder)


def kept_behaviour(work: Path) -> Iterator[Case]:
    for line in (ROOT / "bench/behaviour_commits.txt").read_text().splitlines():
        repository, *commits = line.split()
        for head in commits if repository != "#" else []:
            yield Case(f"{repository.split('/')[1]}@{head}", clone(repository, work), head)


def verify(alma: Path, work: Path, case: Case, *flags: str) -> Proof:
    env = os.environ | {"ALMA_HOME": str(work / "home")}
    command = [str(alma), "verify", f"{case.head}~", case.head, "--format=json", *flags]
    command += [] if (case.folder / "package.json").exists() else FOR_PYTHON
    done = subprocess.run(command, cwd=case.folder, env=env, capture_output=True, text=True, check=False)
    (work / "proofs" / f"{case.name}.json").write_text(done.stdout)
    (work / "proofs" / f"{case.name}.log").write_text(done.stderr)
    proof: Proof = json.loads(done.stdout)
    print(f"| {case.name} | {gate(proof)['status']} | {gate(proof)['detail'][:300]} |", flush=True)
    return proof


def gate(proof: Proof) -> dict[str, str]:
    failed = [it["detail"] for it in proof.get("gates", []) if it["status"] == "failed"]
    missing = {"status": "not run", "detail": (failed or [proof.get("error", {}).get("message", "")])[0].split("\n")[0]}
    return next((it for it in proof.get("gates", []) if it["name"] == "behaviour"), missing)


def summarize(proofs: list[Proof]) -> None:
    seen = [proof["behaviour"] for proof in proofs if proof.get("behaviour")]
    compared = [it for it in seen if it["calls"]]
    reached, done = (sum(it[key] for it in seen) for key in ("functions_reached", "functions_compared"))
    print(f"\nCalls were compared in {len(compared)} of {len(proofs)} commits.")
    print(f"Commits with a difference, each to be run by hand: {sum(bool(it['differences']) for it in seen)}.")
    print(f"Changed functions that the tests reach: {reached}, of which {done} were compared.")
    if compared:
        added = statistics.median(it["seconds"] - it["recording_seconds"] for it in compared)
        print(f"Median time added, beside the run of the tests that records: {added:.1f} s.")


def main() -> None:
    parser = options(__doc__, "behaviour")
    parser.add_argument("part", choices=["wrong", "kept"])
    parser.add_argument("names", nargs="*", help="only the cases whose name starts with one of these")
    arguments = parser.parse_args()
    work, names = arguments.work, tuple(arguments.names or [""])
    (work / "proofs").mkdir(parents=True, exist_ok=True)
    print("| Change | The gate | Says |\n|---|---|---|")
    if arguments.part == "wrong":
        proofs = [verify(arguments.alma, work, it) for it in wrong_changes(work) if it.name.startswith(names)]
        print(f"\nRefused by the gate: {sum(gate(proof)['status'] == 'failed' for proof in proofs)} of {len(proofs)}.")
    else:
        cases = (it for it in kept_behaviour(work) if it.name.startswith(names))
        summarize([verify(arguments.alma, work, case, "--advisory") for case in cases])


if __name__ == "__main__":
    main()
