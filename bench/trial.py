"""The field trial: `alma init`, `audit` and `run`, and then the App on the stand-in, on twenty real packages.

No config is written by hand and no model is used. Six packages get a small benchmark, for `alma init` to find.
All that alma printed is left in the work folder.
"""

import json
import os
import re
import shutil
import subprocess
import time
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from releases import ROOT, WORKLOADS, commit, options, release, run

PACKAGES = [
    "pip:idna@3.6",
    "pip:sqlparse@0.4.4",
    "pip:tabulate@0.9.0",
    "pip:inflection@0.5.1",
    "pip:toolz@0.12.0",
    "pip:dparse@0.6.3",
    "pip:python-slugify@8.0.4",
    "pip:pygments@2.18.0",  # over 100,000 lines
    "pip:simplejson@3.19.3",  # an extension in C
    "pip:feedparser@6.0.11",
    "pip:bottle@0.13.2",
    "pip:jiter@0.5.0",  # a Cargo workspace, with an extension in Rust
    "cargo:textwrap@0.16.1",
    "cargo:csv@1.3.0",
    "cargo:glob@0.3.1",
    "npm:qs@6.13.0",
    "npm:find-my-way@9.1.0",
    "npm:resolve@1.22.8",
    "npm:pg-protocol@1.7.0",  # TypeScript
    "alma",
]
SOURCE = (".py", ".js", ".mjs", ".cjs", ".ts", ".rs", ".c")


@dataclass
class Row:
    package: str
    lines: int
    baseline: str
    findings: int
    titles: list[str]
    app: str
    seconds: float
    overhead: float

    def __str__(self) -> str:
        name = self.package.split(":")[-1].replace("@", " ")
        cells = [name, f"{self.lines:,}", self.baseline, str(self.findings), "; ".join(self.titles) or "None", self.app]
        return f"| {' | '.join(cells)} | {self.seconds:.0f} s | {self.overhead / self.seconds:.1%} |"


def fetch(spec: str, work: Path) -> Path:
    if spec != "alma":
        names = [WORKLOADS[spec]] if spec in WORKLOADS else []
        return release(spec, work, {f"bench/{name}": (ROOT / "bench/workloads" / name).read_text() for name in names})
    shutil.rmtree(work / "alma", ignore_errors=True)
    run(work, "git", "clone", "--quiet", ROOT, "alma")
    (work / "alma/.github/alma.yml").unlink()
    commit(work / "alma", message="Start with no config")
    return work / "alma"


def seconds_in_commands(log: str) -> float:
    """How long at least one of the repository's commands was running."""
    events = [json.loads(line) for line in log.splitlines() if '"a step ended"' in line]
    ends = [(datetime.fromisoformat(event["timestamp"]).timestamp(), event["fields"]["seconds"]) for event in events]
    covered, reached = 0.0, 0.0
    for start, end in sorted((end - seconds, end) for end, seconds in ends):
        covered += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return covered


def baseline_of(init: Any, outcome: Any) -> str:
    """A monorepo's tests are run only for a change that reaches them, so `alma init` is asked too."""
    for document in (outcome, init):
        if document.get("status") == "failed":
            return "No: " + str(document["error"]["message"]).splitlines()[0]
    statuses = [test["status"] for test in init["tests"].values()]
    tests = f"{statuses.count('passed'):,} pass" + (f", {statuses.count('failed')} fail" if "failed" in statuses else "")
    tests += f"; the command {init['cut_short']}" if init.get("cut_short") else ""
    unfit = any(note.startswith("Nothing can be proved") for note in outcome["notes"])
    return f"No: {tests}" if unfit or not init["can_prove"] else tests


class Trial:
    def __init__(self, alma: Path, work: Path, spec: str) -> None:
        self.alma, self.spec, self.folder = alma, spec, fetch(spec, work)
        self.kept = work / "results" / self.folder.name
        shutil.rmtree(self.kept, ignore_errors=True)
        self.kept.mkdir(parents=True)
        self.home = work / "home"
        shutil.rmtree(self.home, ignore_errors=True)

    def step(self, name: str, *command: str | Path, **settings: str) -> subprocess.CompletedProcess[str]:
        env = {key: value for key, value in os.environ.items() if key not in ("ALMA_MODEL", "ALMA_AGENT")}
        env |= {"ALMA_HOME": str(self.home), **settings}
        done = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True, check=False)
        (self.kept / f"{name}.out").write_text(done.stdout)
        (self.kept / f"{name}.log").write_text(done.stderr)
        return done

    def through_the_app(self, titles: list[str]) -> str:
        printed = self.step("app", self.alma.with_name("demo"), self.folder)
        opened = re.findall(r"^── Pull request #.*\n\n(.*)", printed.stdout, re.MULTILINE)
        if printed.returncode != 0:
            return "Failed"
        return "Same" if sorted(opened) == sorted(titles) else "; ".join(opened) or "None"

    def hold(self, with_app: bool) -> Row:
        sources = [path for path in run(self.folder, "git", "ls-files", "-z").split("\0") if path.endswith(SOURCE)]
        lines = sum((self.folder / path).read_bytes().count(b"\n") for path in sources)
        init = json.loads(self.step("init", self.alma, "init", "--format=json").stdout)
        findings = json.loads(self.step("audit", self.alma, "audit", "--format=json").stdout)["findings"]

        started = time.monotonic()
        done = self.step("run", self.alma, "run", "--format=json", ALMA_LOG="alma=debug", ALMA_LOG_FORMAT="json")
        seconds, outcome = time.monotonic() - started, json.loads(done.stdout)
        proposals = outcome.get("proposals", [])
        for number, proposal in enumerate(proposals, 1):
            diff = run(self.folder, "git", "diff", "HEAD", proposal["branch"])
            (self.kept / f"pull-{number}.md").write_text(f"# {proposal['title']}\n\n{proposal['body']}\n{diff}")
        titles = [proposal["title"] for proposal in proposals]
        row = Row(
            package=self.spec,
            lines=lines,
            baseline=baseline_of(init, outcome),
            findings=sum(finding["severity"] != "low" for finding in findings),
            titles=titles,
            app=self.through_the_app(titles) if with_app else "Not run",
            seconds=seconds,
            overhead=seconds - seconds_in_commands(done.stderr),
        )
        (self.kept / "row.json").write_text(json.dumps(asdict(row)))
        return row


def main() -> None:
    parser = options(__doc__, "trial")
    parser.add_argument("packages", nargs="*", help="such as pip:idna@3.6; the default is all twenty")
    parser.add_argument("--skip-app", action="store_true")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    print("| Package | Lines | Baseline | Findings, medium and up | Pull requests | The App | Run | alma's share |")
    print("|---|--:|---|--:|---|---|--:|--:|")
    for spec in arguments.packages or PACKAGES:
        print(Trial(arguments.alma, arguments.work, spec).hold(not arguments.skip_app), flush=True)


if __name__ == "__main__":
    main()
