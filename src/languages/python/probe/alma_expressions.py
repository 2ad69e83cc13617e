"""Records whether parts of a line run: an operand that may be skipped, or a call that may be mocked."""

from __future__ import annotations

import os
from types import CodeType, FunctionType

import alma_probe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType
    from typing import Any

report = alma_probe.Report("lines/python.ndjson")
MISSING = object()


def is_mock(value: object) -> bool:
    if type(value) is FunctionType:
        value = vars(value).get("mock")  # Made by autospec.
    is_library = any(kind.__module__ in ("unittest.mock", "mock.mock") for kind in type(value).__mro__)
    return is_library and getattr(value, "_mock_wraps", None) is None


def attribute(owner: object, name: str) -> object:
    """Runs none of the program's code, as getattr would for a property."""
    try:
        own = object.__getattribute__(owner, "__dict__")
    except AttributeError:
        own = {}
    kinds = owner.__mro__ if issubclass(type(owner), type) else type(owner).__mro__  # type: ignore[attr-defined]
    return next((names[name] for names in (own, *map(vars, kinds)) if name in names), MISSING)


def offsets(code: CodeType, operand: dict[str, Any]) -> Iterator[int]:
    start, end = tuple(operand["start"]), tuple(operand["end"])
    for index, (line, last, column, after) in enumerate(code.co_positions()):
        if None not in (line, last, column, after) and start <= (line, column) < (last, after) <= end:
            yield 2 * index


def has_code(code: CodeType, operand: dict[str, Any]) -> bool:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return any(True for _ in offsets(code, operand)) or any(has_code(each, operand) for each in inner)


class Watch:
    """The expressions in one piece of code that have yet to run."""

    def __init__(self, code: CodeType, path: str, lines: set[int], wanted: dict[str, Any]) -> None:
        self.test_files = wanted["test_files"]
        self.calls: dict[int, dict[str, Any]] = {}
        self.operands: dict[int, set[int]] = {}
        self.mocked: set[int] = set()
        for index, expression in enumerate(wanted["expressions"]):
            if expression["path"] != path:
                continue
            if expression["callee"]:
                if expression["start"][0] in lines:
                    self.calls[index] = expression
            elif hasattr(code, "co_positions"):  # Columns came with Python 3.11.
                if code.co_name == "<module>":
                    # What the compiler folded away runs with its line.
                    report.add({"expression": index, "ran": not has_code(code, expression)})
                found = set(offsets(code, expression))
                if found:
                    self.operands[index] = found

    def on_opcode(self, offset: int) -> None:
        for index in [index for index, found in list(self.operands.items()) if offset in found]:
            self.operands.pop(index, None)
            report.add({"expression": index, "ran": True})

    def on_line(self, frame: FrameType) -> None:
        for index, call in list(self.calls.items()):
            is_real = self.is_real(frame, call) if call["start"][0] == frame.f_lineno else None
            if is_real:
                self.calls.pop(index, None)
                report.add({"expression": index, "ran": True})
            elif is_real is not None and index not in self.mocked:
                self.mocked.add(index)
                report.add({"expression": index, "ran": False})

    def is_real(self, frame: FrameType, call: dict[str, Any]) -> bool | None:
        """None when the callee's first name is not bound in this frame."""
        first, *rest = call["callee"].split(".")
        scopes = (frame.f_locals, frame.f_globals, frame.f_builtins)
        value = next((scope[first] for scope in scopes if first in scope), MISSING)
        if value is MISSING:
            return None
        for name in rest:
            if is_mock(value):
                break
            value = attribute(value, name)
        if is_mock(value):
            return False
        if call["is_global"] and type(value) is FunctionType:
            file = os.path.relpath(os.path.realpath(value.__code__.co_filename), alma_probe.REPO)
            return file not in self.test_files
        return True
