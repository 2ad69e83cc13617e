"""Loaded at the start of every Python process of a watched command."""

from __future__ import annotations

import json
import os
import sys
from importlib.machinery import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

PROBE = os.environ["ALMA_PROBE"]
OUT = os.environ["ALMA_OUT"]
REPO = os.path.realpath(os.environ["ALMA_REPO"])
HERE = os.path.dirname(__file__)
# An id in `sys.monitoring` that is not set aside for debuggers, coverage or profilers.
TOOL = 4

# Tests patch these, so the real ones are kept.
_write, _dumps, _environ = os.write, json.dumps, os.environ

# A process that a test starts inherits the test: its own runners report nothing.
current_test = _environ.get("ALMA_TEST")


class Report:
    """Lines of JSON, written at once so that a crash loses none."""

    def __init__(self, name: str) -> None:
        self.file = os.open(os.path.join(OUT, name), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)

    def add(self, record: object) -> None:
        try:
            _write(self.file, (_dumps(record) + "\n").encode())
        except OSError:
            pass  # The program closed every descriptor, as a daemon does.


def enter(test: str | None) -> None:
    global current_test
    current_test = test
    if test is None:
        _environ.pop("ALMA_TEST", None)
    else:
        _environ["ALMA_TEST"] = ascii(test)[1:-1][:2000]
    for tracer in ("alma_lines", "alma_record", "alma_reach"):
        if tracer in sys.modules:
            sys.modules[tracer].follow(test)


def left_out(which: str) -> set[str]:
    """The tests that are `skipped`, or the `skipped_files`."""
    if not os.path.exists(os.path.join(PROBE, "skip.json")):
        return set()
    with open(os.path.join(PROBE, "skip.json"), encoding="utf-8") as selection:
        return set(json.load(selection)[which])


def monitor(**callbacks: Callable[..., object]) -> Any:
    """Registers callbacks with `sys.monitoring` and returns that, where Python has it. Unlike a tracer, it costs
    nothing in code for which it is turned off."""
    monitoring = getattr(sys, "monitoring", None)
    if monitoring is None or monitoring.get_tool(TOOL) is not None:
        return None
    monitoring.use_tool_id(TOOL, "alma")
    for event, callback in callbacks.items():
        monitoring.register_callback(TOOL, getattr(monitoring.events, event), callback)
    return monitoring


def skip_tracing_of_patterns(count: Callable[[int], object] = int) -> None:
    """Compiling a regular expression makes thousands of calls that no tracer needs. `count` gets its length."""
    import re

    compiler: Any = getattr(re, "_compiler", None) or sys.modules["sre_compile"]
    original = compiler.compile

    def untraced(pattern: Any, *given: Any, **named: Any) -> Any:
        count(len(pattern) if isinstance(pattern, (str, bytes)) else 0)
        tracer = sys.gettrace()
        sys.settrace(None)
        try:
            return original(pattern, *given, **named)
        finally:
            sys.settrace(tracer)

    compiler.compile = untraced


def run_hidden_sitecustomize() -> None:
    spec = PathFinder.find_spec("sitecustomize", [folder for folder in sys.path if folder != HERE])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


class RunnerFinder:
    """Attaches to a test runner when, and only if, the process imports it."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name == "_pytest":
            _environ["PYTEST_PLUGINS"] = ",".join(
                filter(None, [_environ.get("PYTEST_PLUGINS"), "alma_pytest"])
            )
        elif name == "unittest.runner" and "alma_unittest" not in sys.modules:
            __import__("alma_unittest")
        return None


if os.path.exists(os.path.join(PROBE, "lines.json")):
    __import__("alma_lines")
if os.path.exists(os.path.join(PROBE, "calls.json")):
    __import__("alma_record")
if os.path.exists(os.path.join(PROBE, "reach.json")) and hasattr(sys, "addaudithook"):  # It came with Python 3.8.
    __import__("alma_reach")
if _environ.get("ALMA_WATCH") == "profile":
    __import__("alma_profile")
if _environ.get("ALMA_WATCH") in ("tests", "harness") and current_test is None:
    sys.meta_path.insert(0, RunnerFinder())
