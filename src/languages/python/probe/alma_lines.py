"""Records which lines of the wanted files run."""

from __future__ import annotations

import json
import os
import sys
import threading
from dis import findlinestarts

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

report = alma_probe.Report("lines/python.ndjson")
paths: dict[str, str | None] = {}
unseen: dict[int, tuple[CodeType, set[int]]] = {}


def on_call(frame: FrameType, event: str, argument: object) -> Any:
    code = frame.f_code
    if code.co_filename not in paths:
        paths[code.co_filename] = alma_names.locate(code.co_filename, FILES)
    if paths[code.co_filename] is None:
        return None
    if id(code) not in unseen:
        lines = {line for _, line in findlinestarts(code) if line}
        # A function's header runs where it is defined, not in its own frame.
        if len(lines) > 1 and code.co_name[0] != "<":
            lines.discard(code.co_firstlineno)
        unseen[id(code)] = (code, lines)
    return on_line if unseen[id(code)][1] else None


def on_line(frame: FrameType, event: str, argument: object) -> Any:
    lines = unseen[id(frame.f_code)][1]
    if event == "line" and frame.f_lineno in lines and counting:
        lines.discard(frame.f_lineno)
        report.add({"path": paths[frame.f_code.co_filename], "ran": [frame.f_lineno]})
    return on_line


def follow(test: str | None) -> None:
    """Also takes the tracer back from coverage.py, if the project runs that."""
    global counting
    counting = test is None or os.environ.get("ALMA_TEST") not in WITHOUT
    if FILES:
        threading.settrace(on_call)
        sys.settrace(on_call)


counting = True
report.add({"language": "python"})
follow(alma_probe.current_test)
