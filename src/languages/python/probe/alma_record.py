"""Keeps a bounded set of the calls that the tests make to each function of the product."""

from __future__ import annotations

import json
import os
import re
import sys
import threading
from dis import findlinestarts

import alma_names
import alma_probe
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
RESUMABLE = 0x20 | 0x80 | 0x200  # A generator, a coroutine, or both.
VARARGS, VARKEYWORDS = 0x4, 0x8
UNCALLABLE = ("__del__", "__getattr__", "__getattribute__", "__init_subclass__", "__set_name__", "__setstate__")
EXAMPLES = {"int": [0, 2], "float": [0.5], "bool": [True, False], "str": ["", "a"]}
DIGITS, LETTERS = re.compile(r"\d+"), re.compile(r"[A-Za-z]+")

with open(os.path.join(alma_probe.PROBE, "calls.json"), encoding="utf-8") as request:
    wanted = json.load(request)
alma_names.product.update(path for path in wanted["files"] if path.endswith(".py"))
os.makedirs(os.path.join(alma_probe.OUT, "calls"), exist_ok=True)
report = alma_probe.Report(f"calls/python-{os.getpid()}-{os.urandom(4).hex()}.ndjson")
FOLDER = os.path.relpath(os.getcwd(), alma_probe.REPO)
_dumps = json.dumps


class Progress:
    """Counts the times that watched code ran, so that a call can tell what ran within it."""

    clock = 0
    last_entered: dict[int, int] = {}  # noqa: RUF012
    new_lines = 0
    spent = 0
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
        key = hash((text, bool(entered), call["public"]))
        count, most = (self.kept_reaching, 300) if entered else (len(self.kept), 40)
        if key in self.kept or (count >= most and not is_new):
            return
        # Which characters a text has, but not which words or numbers, nor how often.
        outline = LETTERS.sub("a", DIGITS.sub("0", re.sub(r"\\u(..)..", r"<\1>", text[-2000:])))
        shape = hash((frozenset(outline), len(text).bit_length(), outline.count("{"), bool(entered)))
        if is_new or count < most // 3 or shape not in self.shapes:
            self.kept.add(key)
            self.shapes.add(shape)
            self.kept_reaching += bool(entered)
            announce()
            report.add({"call": {**call, "entered": entered}})


functions: dict[int, Function | None] = {}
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


def copy_call(function: Function, frame: FrameType, copier: Copier, is_direct: bool) -> Json | None:
    code, variables, module = frame.f_code, frame.f_locals, frame.f_globals["__name__"]
    names = list(code.co_varnames[: code.co_argcount])
    qualified = function.name or f"{type(variables[names[0]]).__qualname__}.__init__"
    if "<locals>" in qualified or code.co_name == "<lambda>":
        cells = {name: variables[name] for name in code.co_freevars}
        receiver = copier.function(code, frame.f_globals, cells, (None, None), {})
        call = {"function": f"{module}:{qualified}.<locals>.__call__", "receiver": receiver, "public": False}
        return {**call, **copy_arguments(frame, names, None, copier)}

    *owners, name = qualified.split(".")
    owner: Any = sys.modules[module]
    for part in owners:
        owner = alma_names.member(owner, part)
    if owners and name.startswith("__") and not name.endswith("__"):
        name = f"_{owners[-1].lstrip('_')}{name}"
    defined, call = alma_names.member(owner, name), {}
    if defined is None:
        return None
    if owners and (name == "__new__" or not isinstance(defined, staticmethod)):
        first = variables[names.pop(0)]
        is_of_class = name == "__new__" or isinstance(defined, classmethod)
        cls = first if is_of_class else type(first)
        class_name = alma_names.class_name(cls)
        if name in ("__init__", "__new__"):
            if not class_name or alma_names.member(cls, name) is not defined:
                return None
            target = class_name
        else:
            target = f"{class_name or alma_names.class_name(owner)}.{name}"
            if not is_of_class:
                call["receiver"] = copier.encode(first)
        if class_name and alma_names.product_path(alma_names.file_of(cls.__module__)):
            module, qualified = cls.__module__, f"{cls.__qualname__}.{name}"
    else:
        target = f"{alma_names.home(module, qualified.split('.')[0])[0]}:{'.'.join([*owners, name])}"
    package, is_offered = alma_names.home(module, qualified.split(".")[0])
    is_hidden = any(alma_names.is_private(part) for part in f"{package}.{qualified}.{name}".split("."))
    # A method that the constructor calls meets half an object.
    is_public = not is_hidden and (is_offered or is_direct) and name != "__post_init__"
    return {**call, "function": target, "public": is_public, **copy_arguments(frame, names, defined, copier)}


def copy_arguments(frame: FrameType, positional: list[str], defined: Any, copier: Copier) -> Json:
    """An argument that has a default is passed by name, and only if it is not that default."""
    code, variables = frame.f_code, frame.f_locals
    rest = list(code.co_varnames[code.co_argcount + code.co_kwonlyargcount :])
    extra: Any = variables[rest.pop(0)] if code.co_flags & VARARGS else ()
    keywords = variables[rest.pop(0)] if code.co_flags & VARKEYWORDS else {}
    for link in ("__func__", "__wrapped__", "__wrapped__", "__wrapped__"):
        defined = defined if getattr(defined, "__code__", None) is code else getattr(defined, link, defined)
    defaults: Json = {}
    if getattr(defined, "__code__", None) is code:
        defaults.update(defined.__kwdefaults__ or {})
        if not extra and not getattr(code, "co_posonlyargcount", 0):
            defaults.update(zip(reversed(positional), reversed(defined.__defaults__ or ())))
    required = [name for name in positional if name not in defaults]
    optional = [*positional[len(required) :], *code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount]]
    given = {
        name: variables[name] for name in optional if name not in defaults or variables[name] is not defaults[name]
    }
    args = [copier.encode(value) for value in [*(variables[name] for name in required), *extra]]
    named = [[name, copier.encode(value)] for name, value in {**given, **keywords}.items()]
    if copier.room < 0:
        raise OverflowError
    hints = [
        [name, copier.encode(example)]
        for name, default in defaults.items()
        if not name.startswith("_")
        for example in examples(default, defined, name)
    ]
    return {"args": args, "named": named, "hints": hints}


def examples(default: object, function: Any, name: str) -> list[Any]:
    if type(default) is bool:
        return [not default]
    if type(default) in (int, float, str):
        return [default]
    annotation = function.__annotations__.get(name, "")
    words = re.sub(r"<class '|'>|typing\.|Optional\[|Union\[|\]$", "", str(annotation))
    return [it for word in re.split(r" *[|,] *", words) for it in EXAMPLES.get(word, [])] if "[" not in words else []


def on_call(frame: FrameType, event: str, argument: object) -> Any:
    function = functions.get(id(frame.f_code), False)
    if function is None:
        return None
    try:
        if isinstance(function, Function):
            return enter(function, frame)
        codes.append(frame.f_code)
        functions[id(frame.f_code)] = None
        function = functions[id(frame.f_code)] = function_of(frame)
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
    call = None
    if function.is_recorded and frame.f_lasti == function.start and function.spent < OUTER_BUDGET + function.budget:
        is_direct = is_from_a_test(frame)
        budget = max(function.budget, OUTER_BUDGET * is_direct) >> Progress.spent // HALVING
        if function.spent <= budget + function.budget // 64:
            copier = Copier(ROOM)
            try:
                call = copy_call(function, frame, copier, is_direct)
            except Exception:  # noqa: BLE001
                call = None
            function.spent += COST_OF_A_TRY + ROOM - copier.room
            Progress.spent += ROOM - copier.room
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
                function.keep(call, entered or (None if is_lazy else []), Progress.new_lines > new_lines)
            except Exception:  # noqa: BLE001
                function.is_recorded = False
            call = None
        return on_event

    return on_event


def follow(test: str | None) -> None:
    """Also takes the tracer back from coverage.py, if the project runs that."""
    if alma_names.product:
        threading.settrace(on_call)
        sys.settrace(on_call)


follow(None)
