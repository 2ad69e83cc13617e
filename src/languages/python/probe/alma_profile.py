"""Samples where the main thread spends CPU time. Unlike tracing, it does not make small calls look dear."""

from __future__ import annotations

import atexit
import os
import signal
import sys
from time import process_time

import alma_probe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

INTERVAL = 0.001

paths: dict[str, str | None] = {}
seconds: dict[tuple[tuple[str, int], ...], float] = {}
last = process_time()


def own_path(filename: str) -> str | None:
    if filename not in paths:
        path = os.path.relpath(os.path.realpath(filename), alma_probe.REPO)
        paths[filename] = None if path.startswith("../") or "/site-packages/" in path or "<" in path else path
    return paths[filename]


def sample(number: int, frame: FrameType | None) -> None:
    global last
    # Signals that come during one long call into C arrive as one, so time is weighed and not counted.
    spent = process_time() - last
    stack = []
    while frame:
        path = own_path(frame.f_code.co_filename)
        if path:
            stack.append((path, frame.f_lineno or frame.f_code.co_firstlineno))
        frame = frame.f_back
    seconds[tuple(stack)] = seconds.get(tuple(stack), 0) + spent
    last = process_time()


def finish() -> None:
    signal.setitimer(signal.ITIMER_PROF, 0)
    report = alma_probe.Report("profile/python.ndjson")
    for stack, weight in seconds.items():
        report.add({"weight": weight, "stack": stack})
    seconds.clear()


def before_exec(event: str, arguments: object) -> None:
    if event == "os.exec":  # The timer would outlive the handler, and kill the new program.
        finish()


signal.signal(signal.SIGPROF, sample)
signal.siginterrupt(signal.SIGPROF, False)
signal.setitimer(signal.ITIMER_PROF, INTERVAL, INTERVAL)
atexit.register(finish)
os.register_at_fork(after_in_child=seconds.clear)
if hasattr(sys, "addaudithook"):
    sys.addaudithook(before_exec)
