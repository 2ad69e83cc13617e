"""Records which tests enter which functions. A tracer would double the time of the tests, so each function
is compiled with one statement more."""

from __future__ import annotations

import ast
import builtins
import json
import os
import sys
import time
from functools import partial
from importlib.machinery import SourceFileLoader
from types import CodeType

import alma_names
import alma_probe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NAME = "__alma_entered__"
LOADING, UNMARKED = (0, 0), (0, 1)

with open(os.path.join(alma_probe.PROBE, "reach.json"), encoding="utf-8") as request:
    alma_names.product.update(path for path in json.load(request) if path.endswith(".py"))
# Wrapped, so that a library which stops the clock does not find it.
now = partial(time.monotonic)
get_code = SourceFileLoader.get_code
marked: set[str] = set()


class Entered(dict):  # type: ignore[type-arg]
    """The functions that the current test has entered, by their path and lines."""

    def begin(self) -> None:
        self.numbers: dict[tuple[str, int, int], int] = {}
        self.report = alma_probe.Report(f"reach/python-{os.getpid()}-{os.urandom(4).hex()}.ndjson")
        follow(alma_probe.current_test)

    def __missing__(self, function: tuple[str, int, int]) -> None:
        if function not in self.numbers:
            number = self.numbers[function] = next(counter)
            self.report.add({"number": number, "path": function[0], "first": function[1], "last": function[2]})
        self.report.add(self.numbers[function])
        self[function] = None


def follow(test: str | None) -> None:
    entered.clear()
    entered.report.add({"test": test or "", "at": now()})


def get_marked_code(loader: SourceFileLoader, name: str) -> CodeType | None:
    file = loader.get_filename(name)
    path = alma_names.product_path(file)
    if path is None:
        return get_code(loader, name)
    tree = ast.parse(loader.get_data(file), file)
    pending: list[Any] = list(tree.body)
    for node in pending:
        # Statements only. A lambda is a part of whatever holds it.
        pending.extend(it for part in ("body", "orelse", "finalbody", "handlers", "cases") for it in getattr(node, part, ()))
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            first = min(it.lineno for it in [node, *node.decorator_list])
            mark = ast.parse(f"{NAME}[{(path, first, node.end_lineno)!r}]").body[0]
            for part in ast.walk(mark):
                ast.copy_location(part, node.body[0])
            node.body.insert(ast.get_docstring(node, clean=False) is not None, mark)
    marked.add(file)
    return compile(tree, file, "exec", dont_inherit=True)


def note_loading(event: str, given: tuple[Any, ...]) -> None:
    """A script, or a module with a loader of its own, has no marks, so nothing is known of its functions."""
    if event == "exec" and isinstance(given[0], CodeType):
        path = alma_names.product_path(given[0].co_filename)
        if path is not None:
            entered[(path, *(LOADING if given[0].co_filename in marked else UNMARKED))]


counter = iter(range(sys.maxsize))
entered = Entered()
os.makedirs(os.path.join(alma_probe.OUT, "reach"), exist_ok=True)
entered.begin()
os.register_at_fork(after_in_child=entered.begin)
setattr(builtins, NAME, entered)
SourceFileLoader.get_code = get_marked_code  # type: ignore[assignment]
sys.addaudithook(note_loading)
