"""Writes a call as Python that a person can paste."""

from __future__ import annotations

import ast
import keyword
import marshal
import re

import alma_names
from alma_decode import LEAVES, is_attribute, nodes
from alma_encode import FUNCTION, builtin_base

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

OPERATORS = {
    "__eq__": "==",
    "__ne__": "!=",
    "__lt__": "<",
    "__le__": "<=",
    "__gt__": ">",
    "__ge__": ">=",
    "__add__": "+",
}


def definition_of(function: Json) -> str | None:
    """The source of a function that a test defines, if no other begins on its line."""
    code = marshal.loads(bytes.fromhex(function["_code"]["bytes"]))
    if "text" in function["_name"] or not hasattr(ast, "unparse"):
        return None
    with open(code.co_filename, "rb") as file:
        tree = ast.parse(file.read())
    defined = (it for it in ast.walk(tree) if isinstance(it, (ast.Lambda, ast.FunctionDef, ast.AsyncFunctionDef)))
    found = [
        it for it in defined if (it.lineno, getattr(it, "name", "<lambda>")) == (code.co_firstlineno, code.co_name)
    ]
    return ast.unparse(found[0]) if len(found) == 1 else None


class Writer:
    def __init__(self) -> None:
        self.imports: list[str] = []
        self.lines: list[str] = []
        self.variables: set[str] = set()

    def name(self, name: str) -> str:
        module, _, qualified = name.rpartition(":")
        if module in ("", "builtins"):
            return qualified
        line = f"from {module} import {qualified.split('.')[0]}" if qualified else f"import {module}"
        if line not in self.imports:
            self.imports.append(line)
        return qualified or module

    def assign(self, hint: str, source: str) -> str:
        stem = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", re.split("[:.]", hint)[-1]).lower()
        taken = keyword.iskeyword(stem) or hint.endswith(stem)
        count = 1
        while (stem if count == 1 and not taken else f"{stem}{count}") in self.variables:
            count += 1
        variable = stem if count == 1 and not taken else f"{stem}{count}"
        self.variables.add(variable)
        self.lines.append(f"{variable} = {source}")
        return variable

    def call(self, call: Json, receiver: str = "") -> str:
        values = Values(self, call)
        receiver = values.write(call["receiver"]) if "receiver" in call else receiver
        args = [values.write(arg) for arg in call.get("args", ())]
        listed = ", ".join([*args, *(f"{name}={values.write(value)}" for name, value in call.get("named", ()))])
        if not receiver:
            return f"{self.name(call['function'])}({listed})"
        owner, _, method = call["function"].rpartition(".")
        if method in OPERATORS and len(args) == 1:
            return f"{receiver} {OPERATORS[method]} {args[0]}"
        if "<locals>" not in owner and is_attribute(alma_names.resolve(owner), method):
            return f"{receiver}.{method} = {args[0]}" if args else f"{receiver}.{method}"
        return f"{receiver}.{method}({listed})"


class Values:
    """Of one call."""

    def __init__(self, writer: Writer, call: Json) -> None:
        self.writer, self.call = writer, call
        self.shared: dict[int, str] = {}

    def write(self, value: Json, number: int | None = None) -> str:
        ((tag, body),) = value.items()
        if tag == "shared":
            if body["id"] not in self.shared:
                self.shared[body["id"]] = "..."
                hint = body["value"]["made"][0]["function"] if "made" in body["value"] else "Shared"
                source = self.write(body["value"], body["id"])
                self.shared[body["id"]] = source if source.isidentifier() else self.writer.assign(hint, source)
            return self.shared[body["id"]]
        if tag == "ref":
            return self.write(next(it for it in nodes(self.call) if it.get("shared", {}).get("id") == body))
        if tag in ("list", "set"):
            items = ", ".join(self.write(item) for item in body["items"])
            if body["kind"] == "tuple":
                return f"({items},)" if len(body["items"]) == 1 else f"({items})"
            return f"[{items}]" if tag == "list" else f"{body['kind']}([{items}])"
        if tag == "map":
            entries = ", ".join(f"{self.write(key)}: {self.write(item)}" for key, item in body["entries"])
            return f"{{{entries}}}" if body["kind"] == "dict" else f"{self.writer.name(body['kind'])}({{{entries}}})"
        if tag == "object":
            return self.instance(body["class"], body.get("args", ()), dict(body.get("fields", ())), number)
        if tag == "made":
            source = self.writer.call(body[0])
            if len(body) > 1:
                source = self.writer.assign(body[0]["function"], source)
                for step in body[1:]:
                    self.writer.lines.append(self.writer.call(step, source))
            return source
        if tag == "name":
            return self.writer.name(body)
        if tag == "stub":
            return f"(lambda *args, **named: print('callback{body}', *args))"
        if tag == "opaque":
            loaded = LEAVES[tag](body)
            if isinstance(loaded, re.Pattern):
                return f"{self.writer.name('re:')}.compile({loaded.pattern!r}, {loaded.flags})"
            return f"{self.writer.name('pickle:')}.loads({bytes.fromhex(body['data'])!r})"
        if tag == "float" and body[-1].isalpha():
            return f"float({body!r})"
        return str(body) if tag in ("atom", "int", "float") else repr(LEAVES[tag](body) if tag == "bytes" else body)

    def instance(self, name: str, encoded: list[Json], fields: Json, number: int | None) -> str:
        definition = definition_of(fields) if name == FUNCTION else None
        if definition:
            for variable, held in fields["_cells"].get("map", {}).get("entries", ()):
                self.writer.lines.append(f"{variable['text']} = {self.write(held)}")
            if definition.startswith("lambda"):
                return f"({definition})"
            self.writer.lines.append(definition)
            return definition.partition("(")[0].split()[-1]
        if name.startswith("alma:"):
            return self.writer.assign("Local", f"...  # the {name[5:]} that the test defines")
        args = [self.write(arg) for arg in encoded]
        if name == "functools:partial" and fields["keywords"].get("map", {}).get("entries", True):
            args.append("**" + self.write(fields["keywords"]))
        cls, written = alma_names.resolve(name), self.writer.name(name)
        if not isinstance(cls, type) or not alma_names.is_own(cls):
            return f"{written}({', '.join(args)})"
        base = builtin_base(cls)
        if base in (str, int, float, bytes) and not fields:
            return f"{written}({args[0]})"
        new = self.writer.name(alma_names.class_name(base) or "")
        variable = self.writer.assign(name, f"{new}.__new__({', '.join([written, *args])})")
        if number is not None:
            self.shared[number] = variable
        if issubclass(base, (dict, list, set)):
            self.writer.lines.append(f"{new}.__init__({variable}, {args[0]})")
        pairs = [(key, self.write(field)) for key, field in fields.items()]
        if any("__slots__" in vars(it) and vars(it)["__slots__"] for it in cls.__mro__):
            self.writer.lines += [f"object.__setattr__({variable}, {key!r}, {source})" for key, source in pairs]
        elif pairs:
            self.writer.lines.append(f"vars({variable}).update({', '.join(f'{key}={it}' for key, it in pairs)})")
        return variable
