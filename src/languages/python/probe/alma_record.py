"""Keeps a bounded set of the calls that the tests make to each function of the product."""

from __future__ import annotations

import json
import os
import re
import sys
import threading
from dis import findlinestarts

import alma_made
import alma_names
import alma_probe
from alma_call import copy_call
from alma_encode import Copier

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

    Json = dict[str, Any]

ROOM = 2500
# How many values are copied in all for one function: for any, for one that a test calls or that is watched,
# and for a public one that leads to watched code.
INNER_BUDGET, OUTER_BUDGET, REACHING_BUDGET = 1_500, 40_000, 200_000
# Once this many are copied of all functions together, the budgets are half as large, and so on.
HALVING = 60_000
# Copying nothing also takes time.
COST_OF_A_TRY = 12
MAX_TRACED_LINES = 200_000
# A function that no test calls itself is left alone after so many calls that were not copied.
MAX_IDLE_CALLS = 2000
RESUMABLE = 0x20 | 0x80 | 0x200  # A generator, a coroutine, or both.
UNCALLABLE = ("__del__", "__getattr__", "__getattribute__", "__init_subclass__", "__set_name__", "__setstate__")
DIGITS, LETTERS = re.compile(r"\d+"), re.compile(r"[A-Za-z]+")

with open(os.path.join(alma_probe.PROBE, "calls.json"), encoding="utf-8") as request:
    wanted = json.load(request)
alma_names.product.update(path for path in wanted["files"] if path.endswith(".py"))
for watched in (it for it in wanted["watch"] if it["file"] in alma_names.product):
    with open(os.path.join(alma_probe.REPO, watched["file"]), encoding="utf-8", errors="replace") as source:
        code_lines = "".join(source.readlines()[watched["first"] - 1 : watched["last"]])
    alma_names.assigned.update(re.findall(r"(?<!self)\.(\w+) *=[^=]", code_lines))
# The search for slow code watches nothing.
IS_FOR_SEARCH = not wanted["watch"]
os.makedirs(os.path.join(alma_probe.OUT, "calls"), exist_ok=True)
report = alma_probe.Report(f"calls/python-{os.getpid()}-{os.urandom(4).hex()}.ndjson")
FOLDER = os.path.relpath(os.getcwd(), alma_probe.REPO)
_dumps = json.dumps


class Progress:
    """Counts the times that watched code ran, so that a call can tell what ran within it."""

    clock = 0
    last_entered: dict[int, int] = {}  # noqa: RUF012
    new_lines = 0
    # Apart for the calls that tests make, so that a parser's helpers leave room for its entry point.
    spent = {True: 0, False: 0}  # noqa: RUF012
    search_path: list[str] = []  # noqa: RUF012


class Function:
    def __init__(self, code: CodeType, path: str | None) -> None:
        self.code = code
        spans = enumerate(wanted["watch"])
        self.spans = [at for at, it in spans if it["file"] == path and it["first"] <= code.co_firstlineno <= it["last"]]
        self.unseen = (
            {line for _, line in findlinestarts(code) if line} - {code.co_firstlineno} if self.spans else set()
        )
        self.traced = 0
        self.name = alma_names.qualified_name(code) if path else None
        is_expression = code.co_name.startswith("<") and code.co_name != "<lambda>"
        self.is_recorded = not is_expression and code.co_name not in UNCALLABLE and bool(self.name or not path)
        self.start: int | None = None
        self.spent = 0
        self.budget = OUTER_BUDGET if self.spans else INNER_BUDGET
        self.kept: set[int] = set()
        self.kept_reaching = 0
        self.idle, self.is_tested = 0, False
        # A copy is exact, but only the calls that made an instance can be read and made larger.
        self.by_makers = IS_FOR_SEARCH
        self.shapes: set[int] = set()

    def on_line(self, frame: FrameType) -> None:
        self.traced += 1
        if frame.f_lineno in self.unseen:
            self.unseen.discard(frame.f_lineno)
            Progress.new_lines += 1
        frame.f_trace_lines = bool(self.unseen) and self.traced < MAX_TRACED_LINES

    def keep(self, call: Json, entered: list[int] | None, is_new: bool) -> None:
        if entered and call["public"]:
            self.budget = REACHING_BUDGET
        text = _dumps([call.get(part) for part in ("function", "receiver", "args", "named")])
        key = hash((text, bool(entered), call["public"], call.get("direct")))
        count, most = (self.kept_reaching, 300) if entered else (len(self.kept), 40)
        # With nothing watched, any call that a test makes may lead to the code that is looked for.
        shapes = 200 if call.get("direct") and IS_FOR_SEARCH else most
        if key in self.kept or (count >= shapes and not is_new):
            return
        # Which characters a text has, but not which words or numbers, nor how often.
        outline = LETTERS.sub("a", DIGITS.sub("0", re.sub(r"\\u(..)..", r"<\1>", text[-2000:])))
        shape = hash((frozenset(outline), len(text).bit_length(), outline.count("{"), bool(entered), call.get("direct")))
        if is_new or count < most // 3 or shape not in self.shapes:
            self.kept.add(key)
            self.shapes.add(shape)
            self.kept_reaching += bool(entered)
            announce()
            report.add({"call": {**call, "entered": entered}})


functions: dict[int, Function | None] = {}
# Another thread may enter a function while one is still looking it up.
undecided: set[int] = set()
# An id is only unique while its code lives.
codes: list[CodeType] = []


def announce() -> None:
    """Says how to start the server, so that it finds the modules that this process finds."""
    if Progress.search_path != sys.path:
        Progress.search_path = list(sys.path)
        context = {"path": [os.path.abspath(it) for it in sys.path], "files": sorted(alma_names.product)}
        command = [sys.executable, os.path.join(alma_probe.HERE, "alma_serve.py")]
        report.add({"driver": {"command": command, "folder": FOLDER, "context": context}})


def function_of(frame: FrameType) -> Function | None:
    code = frame.f_code
    if not code.co_flags & alma_names.IS_FUNCTION:
        return None
    path = alma_names.product_path(code.co_filename)
    # That of a dataclass is written while the program runs.
    is_generated = code.co_name == "__init__" and code.co_filename.startswith("<")
    if path or (is_generated and alma_names.product_path(str(frame.f_globals.get("__file__")))):
        return Function(code, path)
    return None


def is_from_a_test(frame: FrameType) -> bool:
    caller = frame.f_back.f_code.co_filename if frame.f_back else ""
    return caller.startswith("<doctest") or (alma_names.is_own_file(caller) and not alma_names.product_path(caller))


def on_call(frame: FrameType, event: str, argument: object) -> Any:
    function = functions.get(id(frame.f_code), False)
    if function is None:
        return None
    try:
        if isinstance(function, Function):
            return enter(function, frame)
        codes.append(frame.f_code)
        undecided.add(id(frame.f_code))
        functions[id(frame.f_code)] = None
        function = functions[id(frame.f_code)] = function_of(frame)
        undecided.discard(id(frame.f_code))
        return function and enter(function, frame)
    except Exception:  # noqa: BLE001
        return None  # Whatever goes wrong here must not reach the test.


def enter(function: Function, frame: FrameType) -> Any:
    since, new_lines = Progress.clock, Progress.new_lines
    for span in function.spans:
        if span not in Progress.last_entered:
            report.add({"entered": [span]})
        Progress.clock += 1
        Progress.last_entered[span] = Progress.clock
    if function.start is None:
        function.start = frame.f_lasti
        Progress.new_lines += IS_FOR_SEARCH
    call = None
    if function.is_recorded and frame.f_lasti == function.start and function.spent < OUTER_BUDGET + function.budget:
        is_direct = is_from_a_test(frame)
        budget = max(function.budget, OUTER_BUDGET * is_direct) >> Progress.spent[is_direct] // HALVING
        if function.spent <= budget + function.budget // 64:
            copier = Copier(ROOM, function.by_makers)
            try:
                call = copy_call(function.name, frame, copier, is_direct)
            except Exception:  # noqa: BLE001
                function.by_makers = True
            function.spent += COST_OF_A_TRY + ROOM - copier.room
            Progress.spent[is_direct] += ROOM - copier.room
        elif IS_FOR_SEARCH:
            function.idle += 1
            if function.idle > MAX_IDLE_CALLS and not function.is_tested:
                functions[id(frame.f_code)] = None
        function.is_tested |= is_direct
    frame.f_trace_lines = bool(function.unseen) and function.traced < MAX_TRACED_LINES
    if call is None and not frame.f_trace_lines:
        return None

    def on_event(frame: FrameType, event: str, result: object) -> Any:
        nonlocal call
        if event == "line":
            function.on_line(frame)
        elif event == "return" and call is not None:
            entered = sorted(span for span, clock in list(Progress.last_entered.items()) if clock > since)
            # Its work is yet to come.
            made = frame.f_locals.get("self") if frame.f_code.co_name == "__init__" else result
            is_lazy = frame.f_code.co_flags & RESUMABLE or hasattr(type(made), "__next__")
            try:
                alma_made.remember(made, call)
                function.keep(call, entered or (None if is_lazy else []), Progress.new_lines > new_lines)
            except Exception:  # noqa: BLE001
                function.is_recorded = False
            call = None
        return on_event

    return on_event


# By the id of a frame, what `on_call` gave for it.
listeners: dict[int, Any] = {}


def monitor_start(code: CodeType, offset: int) -> object:
    frame, events = sys._getframe(1), monitoring.events
    listener = on_call(frame, "call", None)
    is_decided, function = id(code) not in undecided, functions.get(id(code))
    if function is None:
        return monitoring.DISABLE if is_decided else None
    if listener:
        listeners[id(frame)] = listener
        lines = events.LINE if function.spans else 0
        monitoring.set_local_events(alma_probe.TOOL, code, events.PY_RETURN | events.PY_YIELD | lines)
    return None


def monitor_line(code: CodeType, line: int) -> object:
    frame = sys._getframe(1)
    if id(frame) in listeners:
        listeners[id(frame)](frame, "line", None)
    return monitoring.DISABLE


def monitor_return(code: CodeType, offset: int, result: object) -> None:
    if listeners:
        frame = sys._getframe(1)
        listener = listeners.pop(id(frame), None)
        if listener:
            listener(frame, "return", None if isinstance(result, BaseException) else result)


def follow(test: str | None) -> None:
    """Also takes the tracer back from coverage.py, if the project runs that."""
    if alma_names.product and not monitoring:
        threading.settrace(on_call)
        sys.settrace(on_call)


starts = dict.fromkeys(("PY_START", "PY_RESUME"), monitor_start)
ends = dict.fromkeys(("PY_RETURN", "PY_YIELD", "PY_UNWIND"), monitor_return)
monitoring: Any = alma_names.product and alma_probe.monitor(LINE=monitor_line, **starts, **ends)
if monitoring:
    everywhere = monitoring.events.PY_START | monitoring.events.PY_RESUME | monitoring.events.PY_UNWIND
    monitoring.set_events(alma_probe.TOOL, everywhere)
elif alma_names.product:
    alma_probe.skip_tracing_of_patterns()
follow(None)
