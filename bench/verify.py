"""Measures `alma verify` live: `runs` for planted gains beside two busy processes, `packages` for real changes."""

import json
import os
import re
import resource
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from releases import ROOT, branch, commit, options, release, replace, run

JUNIT = """echo '<testsuite><testcase name="runs"/></testsuite>' >"$ALMA_OUT/report.xml\""""

Proof = dict[str, Any]
Change = Callable[[], object]

IDNA_WORKLOAD = """import hashlib, os, random
import idna

rng = random.Random(int(os.environ["ALMA_SEED"]))
labels = ["".join(rng.choices("bücherstraße", k=9)) for _ in range(100)]
labels += ["\\u0644\\u0650\\u200c\\u0645", "\\u0644" + "\\u200c" * rng.randrange(800, 820) + "\\u0645"]
digest = hashlib.sha256()
for label in labels:
    try:
        digest.update(idna.encode(label))
    except idna.IDNAError:
        digest.update(b"-")
print(digest.hexdigest())
"""

STRSIM_WORKLOAD = """fn main() {
    let mut state: u64 = std::env::var("ALMA_SEED").unwrap().parse().unwrap();
    let mut letter = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        char::from(b'a' + (state >> 60) as u8)
    };
    let paths: Vec<String> =
        (0..80).map(|_| "/usr/share/doc/".chars().cycle().take(60).chain((0..40).map(|_| letter())).collect()).collect();
    let total: usize = paths.iter().flat_map(|a| paths.iter().map(move |b| strsim::levenshtein(a, b))).sum();
    println!("{}", total);
}
"""

DIJKSTRA_WORKLOAD = """const { find_path } = require('..');
let state = Number(process.env.ALMA_SEED) % 2147483646 + 1;
const draw = (most) => (state = (state * 48271) % 2147483647) % most;
const graph = {};
for (let node = 0; node < 2000; node++) {
  graph['n' + node] = { ['n' + (node + 1) % 2000]: 50 };
  for (let edge = 0; edge < 4; edge++) graph['n' + node]['n' + draw(2000)] = 1 + draw(1000);
}
console.log(find_path(graph, 'n0', 'n1000').join(' '));
"""


def seconds(command: str) -> float:
    started = time.perf_counter()
    run(ROOT, "sh", "-c", command)
    return time.perf_counter() - started


# The file that holds the loop, its text for a number of steps, the steps of a tenth of a second or so, its build and its command.
LOOPS: dict[str, tuple[str, str, int, str, str]] = {
    "Python": ("loop.py", "total = 0\nfor i in range(STEPS):\n    total += i % 7\n", 1_500_000, "", "python3 -S loop.py"),
    "Node": ("loop.js", "let x = 1;\nfor (let i = 0; i < STEPS; i++) x = (x * 31 + i) % 1009;\n", 30_000_000, "", "node loop.js"),
    "C": (
        "loop.c",
        "int main(void) { volatile long x = 1; for (long i = 0; i < STEPS; i++) x = (x * 31 + i) % 1009; }\n",
        20_000_000,
        "cc -O1 -o loop loop.c",
        "./loop",
    ),
}
GAINS = [0, 5, 10]


@contextmanager
def busy(processes: int) -> Iterator[None]:
    """Each works and rests for random spells, as a neighbour on a shared machine does."""
    script = (
        "import random, time\nwhile True:\n    end = time.monotonic() + random.expovariate(2)\n"
        "    while time.monotonic() < end: sorted(range(200_000), key=str)\n    time.sleep(random.expovariate(10))"
    )
    started = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(processes)]
    try:
        yield
    finally:
        for process in started:
            process.kill()


def cpu_seconds(command: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def once_more(base: str, change: str) -> tuple[bool, int]:
    before = seconds(base)
    return (seconds(change) < before, 3) if seconds(change) < before else (False, 2)


def best_of_ten(base: str, change: str) -> tuple[bool, int]:
    before, after = (min(seconds(command) for _ in range(10)) for command in (base, change))
    return after < 0.95 * before, 20


def hyperfine(base: str, change: str) -> tuple[bool, int]:
    """A win is its summary's "x ± y times faster" with x - y above 1."""
    printed = run(ROOT, "hyperfine", "--style=basic", "-n", "base", base, "-n", "change", change)
    summary = re.search(r"change\W* ran\s+([\d.]+) ± ([\d.]+)", printed)
    runs = sum(int(count) for count in re.findall(r"(\d+) runs", printed))
    return summary is not None and float(summary[1]) - float(summary[2]) > 1, runs


def cell(ends: list[tuple[str, int]]) -> str:
    verdicts = ", ".join(f"{count} {verdict}" for verdict, count in Counter(it for it, _ in ends).most_common())
    return f"{verdicts} in {statistics.median(runs for _, runs in ends):.0f} runs"


class Bench:
    def __init__(self, alma: Path, work: Path) -> None:
        self.alma, self.work = alma, work
        os.environ.update(ALMA_HOME=str(work / "home"), ALMA_LOG="alma=warn")

    def verify(self, repo: Path, *arguments: str) -> Proof:
        proof: Proof = json.loads(run(repo, self.alma, "verify", *arguments, "--format=json", check=False))
        if "error" in proof:
            sys.exit(proof["error"]["message"])
        return proof

    def loops(self, language: str) -> Path:
        """A repository with a folder for each gain, in which the loop is shorter by that share of the whole run."""
        file, text, steps, build, command = LOOPS[language]
        repo = self.work / language

        def write(name: str, count: float) -> str:
            (repo / name).mkdir(parents=True, exist_ok=True)
            (repo / name / file).write_text(text.replace("STEPS", str(round(count))))
            run(repo / name, "sh", "-c", build)
            return f"cd {repo / name} && {command}"

        whole, start = (min(cpu_seconds(it) for _ in range(9)) for it in (write("base", steps), write("empty", 0)))
        for gain in GAINS:
            write(str(gain), steps * (1 - gain / 100 * whole / (whole - start)) + 1)
        config = {"setup": "", "build": build, "test": JUNIT, "benchmarks": [{"name": "loop", "run": command}]}
        commit(repo / "alma", {".github/alma.yml": json.dumps(config), file: (repo / "base" / file).read_text()})
        for gain in GAINS:
            branch(repo / "alma", str(gain), {file: (repo / str(gain) / file).read_text()})
        return repo

    def alma_rule(self, repo: Path, gain: int) -> tuple[str, int]:
        """Counts every sample, those that only check the method too, and no warm-up."""
        command = [str(self.alma), "verify", "--advisory", "--format=json", "main", str(gain)]
        environment = os.environ | {"ALMA_LOG": "alma::sandbox::layers=debug", "ALMA_SEARCH_SECONDS": "0"}
        done = subprocess.run(command, cwd=repo / "alma", env=environment, capture_output=True, text=True, check=False)
        return json.loads(done.stdout)["verdict"], done.stderr.count("a sample of")

    def runs(self, trials: int, peer_trials: int, neighbours: int) -> None:
        repos = {language: self.loops(language) for language in LOOPS}
        print("| Rule | Language | " + " | ".join(f"{gain}% gain" for gain in GAINS) + " |\n|---|---|--:|--:|--:|")

        def row(rule: str, language: str, cells: list[list[tuple[str, int]]]) -> None:
            print(f"| {rule} | {language} | {' | '.join(map(cell, cells))} |", flush=True)

        with busy(neighbours):
            for language, repo in repos.items():
                row("alma", language, [[self.alma_rule(repo, gain) for _ in range(trials)] for gain in GAINS])
            for rule in (once_more, best_of_ten, hyperfine) if peer_trials else ():
                ends = [
                    [
                        rule(*(f"cd {repo / name} && {LOOPS[language][4]}" for name in ("base", str(gain))))
                        for language, repo in repos.items()
                        for _ in range(peer_trials)
                    ]
                    for gain in GAINS
                ]
                row(rule.__name__, "all", [[("improved" if won else "not", runs) for won, runs in it] for it in ends])

    def package(self, spec: str, workload: dict[str, str], command: str, **config: str) -> Path:
        written = json.dumps({**config, "benchmarks": [{"name": "workload", "run": command}]})
        return release(spec, self.work, {**workload, ".github/alma.yml": written})

    def idna(self) -> tuple[Path, Change, Change]:
        """The gain is its maintainers' fix in 3.7. The break is half of that fix, which passes every test."""
        fixed = release("pip:idna@3.7", self.work / "fixed")
        setup = "python3 -m venv .venv && .venv/bin/pip install -e . pytest"
        workload = {"bench/labels.py": IDNA_WORKLOAD}
        repo = self.package("pip:idna@3.6", workload, "python bench/labels.py", setup=setup, test="pytest")

        def take(*names: str) -> Change:
            return lambda: [shutil.copy(fixed / "idna" / name, repo / "idna") for name in names]

        return repo, take("core.py", "idnadata.py"), take("core.py")

    def strsim(self) -> tuple[Path, Change, Change]:
        """The gain skips a common prefix. The break skips one character too many."""
        workload = {"examples/paths.rs": STRSIM_WORKLOAD}
        repo = self.package("cargo:strsim@0.11.1", workload, "cargo run -q --release --example paths")

        def skip(extra: str) -> Change:
            call = "    generic_levenshtein(&StringWrapper(a), &StringWrapper(b))"
            same = "a.chars().zip(b.chars()).take_while(|(x, y)| x == y).map(|(x, _)| x.len_utf8()).sum::<usize>()"
            rest = f"    let same = {same}{extra};\n    let (a, b) = (a.get(same..).unwrap_or(a), b.get(same..).unwrap_or(b));\n"
            return lambda: replace(repo / "src/lib.rs", call, rest + call)

        return repo, skip(""), skip(" + 1")

    def dijkstrajs(self) -> tuple[Path, Change, Change]:
        """The gain inserts into the queue in place of sorting it. The break never looks for a better route."""
        repo = self.package("npm:dijkstrajs@1.0.3", {"bench/route.js": DIJKSTRA_WORKLOAD}, "node bench/route.js")
        push, sort = "      this.queue.push(item);\n", "      this.queue.sort(this.sorter);\n"
        insert = """      var low = 0, high = this.queue.length;
      while (low < high) {
        var middle = Math.floor((low + high) / 2);
        if (this.sorter(this.queue[middle], item) <= 0) { low = middle + 1; } else { high = middle; }
      }
      this.queue.splice(low, 0, item);
"""
        file = repo / "dijkstra.js"
        better = " || cost_of_s_to_v > cost_of_s_to_u_plus_cost_of_e"
        return repo, lambda: replace(file, push + sort, insert), lambda: replace(file, better, "")

    def packages(self) -> None:
        for make in self.idna, self.dijkstrajs, self.strsim:
            repo, gain, fault = make()
            for name, change in ("faster", gain), ("broken", fault):
                change()
                branch(repo, name)
            for name, revisions in ("speed-up", "main faster"), ("slow-down", "faster main"), ("break", "main broken"):
                proof = self.verify(repo, *revisions.split())
                print(f"{repo.name}, {name}: {describe(proof)}", flush=True)
            print(f"{repo.name}, repeated from a fresh clone: {describe(self.repeated(repo))}", flush=True)

    def repeated(self, repo: Path) -> Proof:
        """Has the gain proposed, then runs the pull request's command in a clone."""
        patch, clone = self.work / "gain.patch", repo.with_name(repo.name + "-clone")
        patch.write_text(run(repo, "git", "diff", "main", "faster"))
        outcome = json.loads(run(repo, self.alma, "run", "--patch", patch, "--proposers=patch", "-y", "--format=json"))
        command = re.search(r"alma verify ([^`\n]+)", "".join(proposal["body"] for proposal in outcome["proposals"]))
        if not command:
            sys.exit(f"nothing was proposed: {outcome['attempts']}")
        run(repo, "git", "clone", "--quiet", "--no-local", repo, clone)
        return self.verify(clone, *shlex.split(command[1]))


def describe(proof: Proof) -> str:
    for gate in proof["gates"]:
        if gate["status"] == "failed":
            return f"{proof['verdict']} by {gate['name']}: {gate['detail']}"
    row = proof["metrics"][0]
    low, high = row["interval"]
    return f"{proof['verdict']}, {row['change']:+.0%} ({low:+.0%} to {high:+.0%}), {row['samples']} runs"


def main() -> None:
    parser = options(__doc__, "verify")
    parser.add_argument("what", choices=["runs", "packages"])
    parser.add_argument("--trials", type=int, default=20, help="for each language and gain")
    parser.add_argument("--peer-trials", type=int, default=3)
    parser.add_argument("--neighbours", type=int, default=2)
    arguments = parser.parse_args()
    shutil.rmtree(arguments.work / "runs", ignore_errors=True)
    (arguments.work / "runs").mkdir(parents=True)
    bench = Bench(arguments.alma, arguments.work / "runs")
    if arguments.what == "runs":
        bench.runs(arguments.trials, arguments.peer_trials, arguments.neighbours)
    else:
        bench.packages()


if __name__ == "__main__":
    main()
