"""Sees which of the product's functions and patterns a call runs, and on which lines its time grows."""

from __future__ import annotations

import re
import sys
import time
from collections import defaultdict, deque
from itertools import islice

import alma_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

    Json = dict[str, Any]
    Place = tuple[str, int, str]

FLAGS = {"i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE, "a": re.ASCII}
MAX_DEPTH = 12
MAX_STACKS = 100
SHORTER = 4
_clock, _cpu_time = time.perf_counter, time.thread_time


def own_frame(frame: FrameType | None) -> FrameType | None:
    while frame and not alma_names.product_path(frame.f_code.co_filename):
        frame = frame.f_back
    return frame


def place_of(frame: FrameType) -> Place:
    """A comprehension or a lambda bears the name of the function that runs it."""
    named = frame
    while named.f_code.co_name.startswith("<") and named.f_back:
        named = named.f_back
    line = frame.f_lineno or frame.f_code.co_firstlineno
    return alma_names.product_path(frame.f_code.co_filename) or "", line, named.f_code.co_name


class Watcher:
    def __init__(self) -> None:
        self.reached: set[tuple[str, str]] = set()
        self.seconds: dict[tuple[Any, str, Place], float] = defaultdict(float)
        self.running: list[tuple[tuple[Any, str, Place] | None, float]] = []

    def __enter__(self) -> Watcher:  # noqa: PYI034
        sys.setprofile(self.on_event)
        return self

    def __exit__(self, *error: object) -> None:
        sys.setprofile(None)

    def on_event(self, frame: FrameType, event: str, called: Any) -> None:
        if event == "call":
            path = alma_names.product_path(frame.f_code.co_filename)
            if path:
                self.reached.add((path, frame.f_code.co_name))
        elif event != "return" and type(getattr(called, "__self__", None)) is re.Pattern:
            if event == "c_call":
                caller = frame.f_back if frame.f_globals is vars(re) else frame
                is_own = caller is not None and own_frame(caller) is caller
                key = (called.__self__, called.__name__, place_of(caller)) if caller and is_own else None
                self.running.append((key, _cpu_time()))
            elif self.running:
                key, started = self.running.pop()
                if key:
                    self.seconds[key] += _cpu_time() - started

    def patterns(self) -> list[Json]:
        found = []
        for (pattern, method, (path, line, _)), seconds in self.seconds.items():
            is_text = isinstance(pattern.pattern, str)
            source = pattern.pattern if is_text else pattern.pattern.decode("latin-1")
            flags = "".join(letter for letter, flag in FLAGS.items() if pattern.flags & flag) + "b" * (not is_text)
            source = source.encode(errors="backslashreplace").decode()
            used = {"source": source, "flags": flags, "method": method, "path": path, "line": line}
            found.append({"pattern": used, "seconds": seconds})
        return found


def type_of(value: object) -> str:
    name = type(value).__name__
    if type(value) not in (list, tuple, set, frozenset, dict, deque) or not value:
        return name
    items: Any = value
    return f"{name}[{'|'.join(sorted({type(item).__name__ for item in islice(items, 50)}))}]"


def types_in(frame: FrameType) -> dict[str, str]:
    used = {name: frame.f_globals[name] for name in frame.f_code.co_names if name in frame.f_globals}
    variables = {**used, **frame.f_locals}
    fields = getattr(variables.get("self"), "__dict__", {})
    variables.update({f"self.{name}": value for name, value in fields.items()})
    return {name: type_of(value) for name, value in islice(variables.items(), 80)}


class Line:
    """A line of the product, as reached through the lines that called it."""

    def __init__(self, caller: Line | None, place: Place) -> None:
        above: tuple[Place, ...] = tuple(it for it in caller.stack if it != place) if caller else ()
        self.stack: tuple[Place, ...] = (place, *above)[:MAX_DEPTH] if caller else ()
        self.below: dict[tuple[int, int], Line] = {}
        self.seconds, self.visits = 0.0, 0


def time_lines(run: Callable[[], object], types: dict[Place, dict[str, str]]) -> dict[tuple[Place, ...], float]:
    current = Line(None, ("", 0, ""))
    lines, since = [], _clock()

    def on_call(frame: FrameType, event: str, argument: object) -> Any:
        if not alma_names.product_path(frame.f_code.co_filename):
            return None
        caller, code = current, id(frame.f_code)

        def on_line(frame: FrameType, event: str, argument: object) -> Any:
            nonlocal current, since
            current.seconds += _clock() - since
            if event == "return":
                current = caller
            else:
                key = (code, frame.f_lineno)
                if key not in caller.below:
                    caller.below[key] = Line(caller, place_of(frame))
                    lines.append(caller.below[key])
                current = caller.below[key]
                current.visits += 1
                if current.visits & (current.visits - 1) == 0:
                    types[current.stack[0]] = types_in(frame)
            since = _clock()
            return on_line

        return on_line

    sys.settrace(on_call)
    run()
    sys.settrace(None)
    current.seconds += _clock() - since
    seconds: dict[tuple[Place, ...], float] = defaultdict(float)
    for line in lines:
        seconds[line.stack] += line.seconds
    return seconds


def trace(run: Callable[[int], float], n: int) -> Json:
    """Tracing slows every line, so what grows only as the input does is taken away."""
    types: dict[Place, dict[str, str]] = {}
    short = time_lines(lambda: run(max(1, n // SHORTER)), types)
    long = time_lines(lambda: run(n), types)
    excess = sorted(((seconds - SHORTER * short.get(stack, 0), stack) for stack, seconds in long.items()), reverse=True)
    stacks = [
        {
            "seconds": seconds,
            "frames": [{"path": it[0], "line": it[1], "function": it[2], "types": types.get(it, {})} for it in stack],
        }
        for seconds, stack in excess[:MAX_STACKS]
        if seconds > 0
    ]
    with Watcher() as watcher:
        seconds = run(n + 1)
    return {"stacks": stacks, "patterns": watcher.patterns(), "seconds": seconds}
