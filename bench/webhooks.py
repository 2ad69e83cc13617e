#!/usr/bin/env python3
"""Signed deliveries a second: alma on SQLite and on PostgreSQL, beside a Probot receiver.

Usage: bench/webhooks.py PATH-TO-ALMA

Starts each receiver on the loopback, sends it GitHub's recorded `issue_comment` payload with
a new id each time, kills it, and counts what its database holds.
"""

import hmac
import itertools
import json
import os
import selectors
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / ".tools/node_modules/@octokit/webhooks-examples/api.github.com/index.json"
SECRET = "benchmark"
CONNECTIONS = 64
SECONDS = 10
STEADY_RATE = 1000
MOST_REQUESTS = 100_000
COUNT = "SELECT COUNT(*) FROM {}jobs WHERE kind = 'event'"
NOBODY = 65534


def requests() -> Iterator[bytes]:
    events = json.loads(EXAMPLES.read_text())
    examples = next(event for event in events if event["name"] == "issue_comment")["examples"]
    payload = next(one for one in examples if one["action"] == "created" and "installation" in one)
    payload["comment"].update(id="ID", body="/improve security")
    before, after = json.dumps(payload, separators=(",", ":")).encode().split(b'"ID"')
    for number in itertools.count(1):
        body = b"%s%d%s" % (before, number, after)
        head = (
            "POST /webhook HTTP/1.1\r\nhost: bench\r\ncontent-type: application/json\r\n"
            f"x-github-event: issue_comment\r\nx-github-delivery: {number}\r\n"
            f"x-hub-signature-256: sha256={hmac.digest(SECRET.encode(), body, 'sha256').hex()}\r\n"
            f"content-length: {len(body)}\r\n\r\n"
        )
        yield head.encode() + body


def is_whole(reply: bytes) -> bool:
    head, separator, body = reply.partition(b"\r\n\r\n")
    if separator and not head.startswith(b"HTTP/1.1 2"):
        sys.exit(f"refused: {reply!r}")
    if b"chunked" in head:
        return body.endswith(b"0\r\n\r\n")
    return body.endswith(b"\n")


def load(port: int, source: Iterator[bytes], seconds: float, rate: int | None) -> tuple[list[float], float]:
    """Latencies and elapsed time. At a set rate, a latency counts from when its request was due."""
    idle = [socket.create_connection(("127.0.0.1", port), timeout=30) for _ in range(CONNECTIONS)]
    selector = selectors.DefaultSelector()
    for connection in idle:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        selector.register(connection, selectors.EVENT_READ, connection)
    waiting: dict[socket.socket, tuple[float, bytes]] = {}
    latencies: list[float] = []
    began, sent = time.perf_counter(), 0
    while True:
        now = time.perf_counter()
        due = began + sent / rate if rate else now
        sending = due < began + seconds and sent < MOST_REQUESTS
        if now > began + 6 * seconds + 30:
            sys.exit("the receiver stopped answering")
        if not sending and not waiting:
            break
        if sending and idle and due <= now:
            connection = idle.pop(0)
            connection.sendall(next(source))
            waiting[connection], sent = (due, b""), sent + 1
            continue
        for key, _ in selector.select(due - now if sending and idle else 1):
            if key.data not in waiting:
                # The receiver closed a connection that it found idle.
                selector.unregister(key.data)
                idle.remove(key.data)
                continue
            asked_at, reply = waiting.pop(key.data)
            reply += key.data.recv(4096)
            if is_whole(reply):
                latencies.append(time.perf_counter() - asked_at)
                idle.append(key.data)
            else:
                waiting[key.data] = (asked_at, reply)
    for connection in idle:
        connection.close()
    return sorted(latencies), now - began


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def running(command: list[str], env: dict[str, str]) -> Iterator[tuple[int, int]]:
    """The receiver's process id and port. It ends by SIGKILL, so it can flush nothing."""
    port = free_port()
    process = subprocess.Popen(command, env=env | {"ALMA_LISTEN": f"127.0.0.1:{port}"})
    try:
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        time.sleep(1)
        yield process.pid, port
    finally:
        process.kill()
        process.wait()


@contextmanager
def postgres() -> Iterator[str]:
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    user = NOBODY if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        if user:
            os.chown(folder, user, user)

        def run(program: str, *arguments: str) -> None:
            path = str(folders[-1] / program) if folders else program
            subprocess.run([path, "-D", "data", *arguments], cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        port = free_port()
        run("initdb", "-U", "alma", "-A", "trust", "-E", "UTF8", "--no-locale")
        run("pg_ctl", "-o", f"-h 127.0.0.1 -p {port} -k ''", "-l", "log", "start")
        try:
            yield f"postgres://alma@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def megabytes(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(name: str, whole: list[str], receiver: list[str], env: dict[str, str]) -> int:
    """Prints one row without its last cell, and returns how many deliveries were answered."""
    with running(whole, env) as (pid, _):
        time.sleep(3)
        idle = megabytes(pid)
    source = requests()
    with running(receiver, env) as (pid, port):
        warm_up, _ = load(port, source, 2, None)
        steady, _ = load(port, source, SECONDS, STEADY_RATE)
        spent = cpu_seconds(pid)
        flat_out, elapsed = load(port, source, SECONDS, None)
        spent = cpu_seconds(pid) - spent
    p50, p99, busy_p99 = (1000 * times[int(len(times) * share)] for times, share in ((steady, 0.5), (steady, 0.99), (flat_out, 0.99)))
    cells = [f"{p50:.1f} ms", f"{p99:.1f} ms", f"{len(flat_out) / elapsed:,.0f}/s", f"{busy_p99:.0f} ms"]
    print(f"| {name} | {' | '.join(cells)} | {1000 * spent / len(flat_out):.2f} ms | {idle:.0f} MB |", end="")
    return len(warm_up) + len(steady) + len(flat_out)


def conclude(stored: int, answered: int) -> None:
    print(f" {stored:,} of {answered:,} |", flush=True)
    if stored != answered:
        sys.exit("deliveries were answered and then lost")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    serve = [sys.argv[1], "serve"]
    receive = [*serve, "--workers", "0"]
    # /tmp is often in memory, where a sync costs nothing. The bound port stands for a GitHub that is down.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as home, socket.socket() as github:
        github.bind(("127.0.0.1", 0))
        subprocess.run(["openssl", "genrsa", "-out", f"{home}/key.pem", "2048"], check=True, capture_output=True)
        env = {
            "PATH": os.environ["PATH"],
            "ALMA_HOME": home,
            "ALMA_LOG": "error",
            "ALMA_APP_ID": "1",
            "ALMA_PRIVATE_KEY_FILE": f"{home}/key.pem",
            "ALMA_WEBHOOK_SECRET": SECRET,
            "GITHUB_API_URL": f"http://127.0.0.1:{github.getsockname()[1]}",
        }
        print(f"Load average {os.getloadavg()[0]:.1f}; each request has {len(next(requests())):,} bytes.\n")
        print("| Receiver | p50 at 1,000/s | p99 at 1,000/s | Flat out | p99 flat out | CPU each | Idle | Stored |")
        print("|---|--:|--:|--:|--:|--:|--:|--:|")
        answered = measure("alma, SQLite", serve, receive, env)
        with closing(sqlite3.connect(f"{home}/alma.db")) as database:
            conclude(database.execute(COUNT.format("")).fetchone()[0], answered)
        with postgres() as url:
            answered = measure("alma, PostgreSQL", serve, receive, env | {"DATABASE_URL": url})
            conclude(int(subprocess.check_output(["psql", url, "-Atc", COUNT.format("alma.")])), answered)
        probot = ["node", str(ROOT / "bench/probot.mjs")]
        measure("Probot", probot, probot, env | {"NODE_ENV": "production"})
        print(" none |")


if __name__ == "__main__":
    main()
