"""Makes a batch of calls on this tree, and says what each did."""

from __future__ import annotations

import io
import json
import os
import re
import resource
import signal
import sys
import time
import warnings
from collections import Counter
from itertools import islice

import alma_names
import alma_probe
from alma_decode import Decoder
from alma_encode import ADDRESS, MAX_DRAINED, Viewer, drain, fields_of
from alma_source import Writer
from alma_still import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

    Json = dict[str, Any]

ROOM = 5000
MEMORY = 1 << 30
MAX_TIMEOUTS = 3
# About the calls that compiling a pattern makes.
STEPS_FOR_A_CHARACTER = 5
# Not 0, which a call may exit with.
SERVED = 93
TIMED_OUT = b'{"lost":"timeout"}\n'
IMMUTABLE = (str, int, float, bool, bytes, type(None))
_cpu_time, _write, _dumps = time.process_time, os.write, json.JSONEncoder(separators=(",", ":")).encode


class Timeout(BaseException):
    pass


class Tracer:
    """Notes which watched code a call runs."""

    def __init__(self, watch: list[Json]) -> None:
        self.watch = watch
        self.files = {span["file"] for span in watch}
        self.paths: dict[str, str | None] = {}
        self.spans: dict[int, tuple[CodeType, list[int]]] = {}
        self.entered: set[int] = set()
        self.branches: set[tuple[int, int, int]] = set()
        self.reported: set[tuple[int, int, int]] = set()
        self.steps = 0
        alma_probe.skip_tracing_of_patterns(self.count_pattern)

    def count_pattern(self, length: int) -> None:
        self.steps += STEPS_FOR_A_CHARACTER * length

    def spans_of(self, code: CodeType) -> list[int]:
        if code.co_filename not in self.paths:
            self.paths[code.co_filename] = alma_names.locate(code.co_filename, self.files)
        path = self.paths[code.co_filename] if code.co_flags & alma_names.IS_FUNCTION else None
        spans = enumerate(self.watch)
        return [at for at, it in spans if it["file"] == path and it["first"] <= code.co_firstlineno <= it["last"]]

    def on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        self.steps += 1
        code = frame.f_code
        if id(code) not in self.spans:
            self.spans[id(code)] = (code, self.spans_of(code))
        spans = self.spans[id(code)][1]
        if not spans:
            return None
        self.entered.update(spans)
        span, previous = spans[0], 0

        def on_line(frame: FrameType, event: str, argument: object) -> Any:
            nonlocal previous
            self.steps += 1
            line = frame.f_lineno or 0
            self.branches.add((span, line, previous))
            previous = line
            return on_line

        return on_line

    def take(self, counts: bool) -> Json:
        new = self.branches - self.reported if counts else set()
        taken = {"entered": sorted(self.entered), "branches": sorted(new), "steps": self.steps}
        self.reported |= new
        self.entered, self.branches, self.steps = set(), set(), 0
        return taken


class Printed(io.TextIOWrapper):
    """Stands for stdout and stderr from before any import, since a logger keeps the stream that it first met."""

    def __init__(self) -> None:
        self.held = io.BytesIO()
        super().__init__(self.held, encoding="utf-8", errors="backslashreplace", write_through=True)

    def close(self) -> None:
        pass

    def take(self) -> str:
        text = self.held.getvalue()[:10_000].decode(errors="replace")
        self.held.seek(0)
        self.held.truncate()
        return text


def settle(result: Any) -> Any:
    """Awaits what is to be awaited, and drains a generator, so that its code runs within the call."""
    if hasattr(type(result), "__await__") or hasattr(type(result), "__anext__"):
        import asyncio

        async def awaited() -> Any:
            if hasattr(type(result), "__await__"):
                return await result
            items = []
            async for item in result:
                items.append(item)
                if len(items) == MAX_DRAINED:
                    break
            return Drained(items)

        return asyncio.run(awaited())
    is_iterator = hasattr(type(result), "__next__") and not isinstance(result, io.IOBase)
    return Drained(drain(result)) if is_iterator else result


class Drained:
    def __init__(self, items: list[Any]) -> None:
        self.items = items

    def __repr__(self) -> str:
        return f"iter({self.items!r})"


def view(value: Any, may_drain: bool = True) -> Json:
    viewer = Viewer(ROOM, may_drain)
    if isinstance(value, Drained):
        return {"list": {"kind": "iterator", "items": viewer.each(value.items)}}
    return viewer.encode(value)


def disturb(value: Any, source: str, depth: int = 0) -> list[str]:
    """Changes what a caller may change in a result. Returns the lines that do the same."""
    if type(value) in IMMUTABLE or depth > 3:
        return []
    parts: list[tuple[str, Any]] = []
    if isinstance(value, dict):
        parts = [(f"[{key!r}]", item) for key, item in islice(value.items(), 5)]
    elif isinstance(value, (list, tuple)):
        parts = [(f"[{index}]", item) for index, item in enumerate(value[:3])]
    elif alma_names.is_own(type(value)) and not isinstance(value, type):
        parts = [(f".{name}", item) for name, item in fields_of(value).items() if not name.startswith("_")]
    lines = [line for step, item in parts for line in disturb(item, source + step, depth + 1)]
    if type(value) is dict:
        value["changed"] = "changed"
        lines.append(f"{source}['changed'] = 'changed'")
    elif type(value) in (list, set):
        method = "append" if type(value) is list else "add"
        getattr(value, method)("changed")
        lines.append(f"{source}.{method}('changed')")
    return lines


def shown(value: Any) -> str:
    try:
        text = f"{type(value).__name__}: {value}" if isinstance(value, BaseException) else repr(value)
    except Exception as error:  # noqa: BLE001
        text = f"<{type(value).__name__}, whose repr raises {type(error).__name__}>"
    return ADDRESS.sub("", text[:2000]).encode(errors="backslashreplace").decode()


def is_misuse(error: BaseException) -> bool:
    return isinstance(error, (TypeError, AttributeError)) or (type(error) is ValueError and "to unpack" in str(error))


class Server:
    def __init__(self, batch: Json) -> None:
        self.seconds = batch["seconds"]
        self.tracer, self.world, self.printed = Tracer(batch["watch"]), World(batch["seed"]), Printed()
        self.edited, self.reads_change = {os.path.basename(path) for path in batch["edited"]}, False
        if hasattr(sys, "addaudithook"):  # It came with Python 3.8.
            sys.addaudithook(self.note_read)
        self.replies = os.open(os.path.join(os.environ["ALMA_OUT"], "replies.ndjson"), os.O_WRONLY | os.O_APPEND)
        self.timeouts: Counter[str] = Counter()
        self.has_expired = False
        sys.stdout = sys.stderr = self.printed

    def note_read(self, event: str, given: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(given[0], (str, os.PathLike)) and os.path.basename(given[0]) in self.edited:
            reader = sys._getframe(1).f_globals.get("__name__", "")
            # Imports, tracebacks and the driver itself read source too.
            self.reads_change |= not reader.startswith(("importlib", "_frozen_importlib", "tokenize", "alma_"))

    def expire(self, number: int, frame: FrameType | None) -> None:
        self.has_expired = True
        raise Timeout

    def serve(self, requests: list[Json]) -> None:
        with open("/proc/self/statm", encoding="ascii") as usage:
            most = int(usage.read().split()[0]) * resource.getpagesize() + MEMORY
        resource.setrlimit(resource.RLIMIT_AS, (most, most))
        signal.signal(signal.SIGPROF, self.expire)
        # Where a warning comes from is no part of behaviour, and neither are the interpreter's own.
        warnings.simplefilter("always")
        for category in (DeprecationWarning, PendingDeprecationWarning, ResourceWarning, SyntaxWarning, RuntimeWarning):
            warnings.simplefilter("ignore", category)
        vars(warnings)["showwarning"] = lambda message, category, *rest, **named: print(category.__name__)
        process = os.getpid()
        self.world.reset()
        for request in requests:
            reply = self.answer_in_time(request)
            if self.world.reset():
                reply["random"] = True
            if os.getpid() != process:
                os._exit(0)
            _write(self.replies, _dumps(reply).encode() + b"\n")

    def answer_in_time(self, request: Json) -> Json:
        if self.timeouts[request["function"]] >= MAX_TIMEOUTS:
            return {"lost": "skipped"}
        self.has_expired = False
        try:
            try:
                # Ends the process if the call waits for something, or cannot be interrupted.
                signal.setitimer(signal.ITIMER_REAL, self.seconds * 4)
                signal.setitimer(signal.ITIMER_PROF, self.seconds, 0.05)
                reply = self.answer(request)
            finally:
                sys.settrace(None)
                signal.setitimer(signal.ITIMER_PROF, 0)
                signal.setitimer(signal.ITIMER_REAL, 0)
        except Timeout:
            reply = {}
        except MemoryError:
            reply = {"lost": "memory"}
        except RecursionError:
            reply = {"lost": "stack"}
        except Exception as error:  # noqa: BLE001
            # A value that the driver cannot handle is not the call's fault.
            reply = {"unmade": shown(error)}
        if self.has_expired or reply.get("lost") == "memory":
            self.timeouts[request["function"]] += 1
        return {"lost": "timeout"} if self.has_expired else reply

    def attempt(self, call: Callable[[], Any]) -> tuple[Any, BaseException | None]:
        try:
            return settle(call()), None
        except (Timeout, MemoryError, RecursionError):
            raise
        except BaseException as error:  # noqa: BLE001
            return None, error

    def answer(self, request: Json) -> Json:
        stub_calls: list[list[Any]] = []
        self.reads_change = False
        self.tracer.take(counts=False)
        # The constructors that build the arguments count as part of the call.
        sys.settrace(self.tracer.on_call)
        try:
            call, held = Decoder(request, stub_calls).prepare()
        except (Exception, SystemExit) as error:  # noqa: BLE001
            return {"unmade": shown(error)}
        self.printed.take()
        started = _cpu_time()
        result, raised = self.attempt(call)
        sys.settrace(None)
        micros = round((_cpu_time() - started) * 1e6)
        reply: Json = {"micros": micros, **self.tracer.take(counts=raised is None or not is_misuse(raised))}
        reply["printed"] = self.printed.take()
        if raised is None:
            reply["result"] = view(result)
        else:
            code = f"({raised.code})" if isinstance(raised, SystemExit) and isinstance(raised.code, int) else ""
            reply["error"] = {"class": type(raised).__name__ + code, "misuse": is_misuse(raised)}
        reply["after"] = [{"atom": ""} if type(it) in IMMUTABLE else view(it, may_drain=False) for it in held]
        reply["effects"] = [
            {"list": {"kind": "call", "items": Viewer(100, may_drain=False).each(it)}} for it in stub_calls[:200]
        ]
        text: Json = {"result": shown(result if raised is None else raised)} if request.get("show") else {}
        if request.get("again") and raised is None:
            text["disturb"] = disturb(result.items if isinstance(result, Drained) else result, "result")
            if text["disturb"] or alma_names.is_own(type(result)):
                text["disturb"] += overwrite_field(result)
                result, raised = self.attempt(call)
                reply["again"] = view(result) if raised is None else {"atom": f"raises {type(raised).__name__}"}
                text["again"] = shown(result if raised is None else raised)
        reply["reads_change"] = self.reads_change
        if request.get("show"):
            reply["shown"] = {**text, **as_source(request)}
        return {key: value for key, value in reply.items() if value}


def as_source(call: Json) -> Json:
    writer = Writer()
    try:
        return {"call": writer.call(call), "setup": writer.imports + writer.lines}
    except Exception:  # noqa: BLE001
        return {"call": call["function"].rpartition(":")[2] + "(...)"}


def overwrite_field(result: Any) -> list[str]:
    names = [name for name, held in fields_of(result).items() if not name.startswith("_") and type(held) in IMMUTABLE]
    try:
        setattr(result, names[0], "changed")
    except Exception:  # noqa: BLE001
        return []
    return [f"result.{names[0]} = 'changed'"]


def import_modules(lines: list[bytes]) -> None:
    """Imports now whatever the calls name, so that no call is charged for it."""
    names = set(re.findall(rb'"(?:function|class|name)":"([\w.]+):|"_module",\{"text":"([\w.]+)"', b"".join(lines)))
    for module in sorted({b"".join(pair).decode() for pair in names} - {"alma"}):
        try:
            alma_names.resolve(module + ":")
        except (Exception, SystemExit):  # noqa: BLE001, S112
            continue


def main() -> int:
    inputs = os.environ["ALMA_IN"]
    with open(os.path.join(inputs, "batch.json"), encoding="utf-8") as file:
        batch = json.load(file)
    with open(os.path.join(inputs, "requests.ndjson"), "rb") as requests:
        answered = list(islice(requests, int(os.environ["ALMA_SKIP"])))
        lines = requests.readlines()
    sys.path[:] = dict.fromkeys(folder for context in batch["contexts"] for folder in context["path"])
    alma_names.product.update(path for context in batch["contexts"] for path in context["files"])
    server = Server(batch)
    with open(os.path.join(os.environ["ALMA_OUT"], "replies.ndjson"), "rb") as replies:
        server.timeouts.update(json.loads(it)["function"] for it, reply in zip(answered, replies) if reply == TIMED_OUT)
    import_modules(lines)
    sequences: list[list[Json]] = []
    for request in map(json.loads, lines):
        if request.get("fresh") or not sequences:
            sequences.append([])
        sequences[-1].append(request)
    for sequence in sequences:
        child = os.fork()
        if child == 0:
            status = 1
            try:
                server.serve(sequence)
                status = SERVED
            finally:
                os._exit(status)
        status = os.waitpid(child, 0)[1]
        if os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGALRM:
            _write(server.replies, TIMED_OUT)
            return 0
        if not os.WIFEXITED(status) or os.WEXITSTATUS(status) != SERVED:
            return 1
    return 0


if __name__ == "__main__":
    os._exit(main())
