"""Records which lines of the wanted files run."""

from __future__ import annotations

import json
import os
import sys
import threading
from dis import findlinestarts

import alma_expressions
import alma_names
import alma_probe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

with open(os.path.join(alma_probe.PROBE, "lines.json"), encoding="utf-8") as request:
    wanted = json.load(request)
FILES = {path for path in wanted["files"] if path.endswith(".py")}
WITHOUT = {ascii(test)[1:-1][:2000] for test in wanted["without"]}
WITHOUT_STARTS = tuple(ascii(test.split("…")[0])[1:-1] for test in wanted["without"] if "…" in test)

report = alma_probe.Report("lines/python.ndjson")
paths: dict[str, str | None] = {}
unseen: dict[int, tuple[CodeType, set[int], alma_expressions.Watch]] = {}


def is_wanted(code: CodeType) -> bool:
    if code.co_filename not in paths:
        paths[code.co_filename] = alma_names.locate(code.co_filename, FILES)
    path = paths[code.co_filename]
    if path is not None and id(code) not in unseen:
        lines = {line for _, line in findlinestarts(code) if line}
        watch = alma_expressions.Watch(code, path, lines, wanted)
        # A function's header runs where it is defined, not in its own frame.
        if len(lines) > 1 and code.co_name[0] != "<":
            lines.discard(code.co_firstlineno)
        unseen[id(code)] = (code, lines, watch)
    return path is not None


def note_line(frame: FrameType, line: int) -> None:
    _, lines, watch = unseen[id(frame.f_code)]
    if watch.calls:
        watch.on_line(frame)
    if line in lines:
        lines.discard(line)
        report.add({"path": paths[frame.f_code.co_filename], "ran": [line]})


def trace_call(frame: FrameType, event: str, argument: object) -> Any:
    if paths.get(frame.f_code.co_filename, "") is None or not is_wanted(frame.f_code) or not counting:
        return None
    _, lines, watch = unseen[id(frame.f_code)]
    if watch.operands:
        frame.f_trace = trace_line
        frame.f_trace_opcodes = True
    return trace_line if lines or watch.operands or watch.calls else None


def trace_line(frame: FrameType, event: str, argument: object) -> Any:
    watch = unseen[id(frame.f_code)][2]
    # An instruction that starts a line is not always reported as an opcode too.
    if event in ("line", "opcode") and watch.operands and counting:
        watch.on_opcode(frame.f_lasti)
        frame.f_trace_opcodes = bool(watch.operands)
    if event == "line" and counting:
        note_line(frame, frame.f_lineno)
    return trace_line


def monitor_start(code: CodeType, offset: int) -> object:
    if is_wanted(code):
        instructions = monitoring.events.INSTRUCTION if unseen[id(code)][2].operands else 0
        monitoring.set_local_events(alma_probe.TOOL, code, monitoring.events.LINE | instructions)
    return monitoring.DISABLE


def monitor_line(code: CodeType, line: int) -> object:
    if not counting:
        return None
    frame = sys._getframe(1)
    note_line(frame, line)
    # Once this event is turned off, the line's first instruction is not reported this time.
    unseen[id(code)][2].on_opcode(frame.f_lasti)
    # A call that was mocked may be real the next time.
    return None if any(it["start"][0] == line for it in list(unseen[id(code)][2].calls.values())) else monitoring.DISABLE


def monitor_instruction(code: CodeType, offset: int) -> object:
    if not counting:
        return None
    unseen[id(code)][2].on_opcode(offset)
    return monitoring.DISABLE


def follow(test: str | None) -> None:
    """Also takes the tracer back from coverage.py, if the project runs that."""
    global counting
    name = os.environ.get("ALMA_TEST", "")
    counting = test is None or not (name in WITHOUT or name.startswith(WITHOUT_STARTS))
    if FILES and not monitoring:
        # Python 3.12 reports opcodes only if some frame asked before the tracer was set.
        sys._getframe().f_trace_opcodes = any(not each["callee"] for each in wanted["expressions"])
        threading.settrace(trace_call)
        sys.settrace(trace_call)


counting = True
report.add({"language": "python"})
monitoring: Any = FILES and alma_probe.monitor(PY_START=monitor_start, LINE=monitor_line, INSTRUCTION=monitor_instruction)
if monitoring:
    monitoring.set_events(alma_probe.TOOL, monitoring.events.PY_START)
elif FILES:
    alma_probe.skip_tracing_of_patterns()
follow(alma_probe.current_test)
