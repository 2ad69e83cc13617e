"""Builds the arguments of a call on this tree, and makes the call."""

from __future__ import annotations

import ast
import marshal
import pickle
import types

import alma_names
from alma_encode import CLASS, FUNCTION, INSTANCE, Stub, builtin_base, callbacks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    Json = dict[str, Any]


def values_of(call: Json) -> list[Json]:
    receiver = [call["receiver"]] if "receiver" in call else []
    return [*receiver, *call.get("args", ()), *(value for _, value in call.get("named", ()))]


def nodes(value: Any) -> Iterator[Json]:
    """Every mapping in a piece of JSON."""
    pending = [value]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield node
            pending.extend(node.values())
        elif isinstance(node, list):
            pending.extend(node)


def kind_of(name: str) -> Any:
    return alma_names.resolve(name if ":" in name else "builtins:" + name)


def is_attribute(cls: type, name: str) -> bool:
    """Whether it is a property, which is read and not called."""
    found = type(alma_names.member(cls, name))
    return hasattr(found, "__set__") or found.__name__.lower().replace("_", "").endswith("property")


class Decoder:
    """For the values of one call."""

    def __init__(self, call: Json, stub_calls: list[list[Any]]) -> None:
        self.call, self.stub_calls = call, stub_calls
        self.shared: dict[int, Any] = {}

    def prepare(self, receiver: Any = None) -> tuple[Callable[[], Any], list[Any]]:
        """The call, ready to be made, and its receiver and arguments."""
        call, held = self.call, [self.decode(value) for value in values_of(self.call)]
        has_receiver = "receiver" in call
        args = held[has_receiver : has_receiver + len(call.get("args", ()))]
        named = dict(zip((name for name, _ in call.get("named", ())), held[has_receiver + len(args) :]))
        if not has_receiver and receiver is None:
            function = alma_names.resolve(call["function"])
            return lambda: function(*args, **named), held
        target, name = held[0] if has_receiver else receiver, call["function"].rpartition(".")[2]
        if is_attribute(type(target), name):
            return (lambda: setattr(target, name, args[0]) if args else getattr(target, name)), held
        if alma_names.member(type(target), name) is None and not hasattr(target, name):
            raise AttributeError(name)
        return lambda: getattr(target, name)(*args, **named), held

    def decode(self, value: Json, number: int | None = None) -> Any:
        ((tag, body),) = value.items()
        if tag in ("text", "bool"):
            return body
        if tag == "shared":
            if body["id"] not in self.shared:
                self.shared[body["id"]] = self.decode(body["value"], body["id"])
            return self.shared[body["id"]]
        if tag == "ref":
            if body in self.shared:
                return self.shared[body]
            return self.decode(next(it for it in nodes(self.call) if it.get("shared", {}).get("id") == body))
        if tag in ("list", "set"):
            if body["kind"] != "list":
                return kind_of(body["kind"])([self.decode(item) for item in body["items"]])
            items: list[Any] = self.keep([], number)
            items.extend(self.decode(item) for item in body["items"])
            return items
        if tag == "map":
            mapping = self.keep(kind_of(body["kind"])(), number)
            for key, item in body["entries"]:
                mapping[self.decode(key)] = self.decode(item)
            return mapping
        if tag == "object":
            return self.instance(body["class"], body.get("args", ()), dict(body.get("fields", ())), number)
        if tag == "made":
            made = Decoder(body[0], self.stub_calls).prepare()[0]()
            for step in body[1:]:
                Decoder(step, self.stub_calls).prepare(made)[0]()
            return made
        return Stub(body, self.stub_calls) if tag == "stub" else LEAVES[tag](body)

    def keep(self, made: Any, number: int | None) -> Any:
        """Makes a container known before its items, which may lead back to it."""
        if number is not None:
            self.shared[number] = made
        return made

    def instance(self, name: str, encoded: list[Json], fields: Json, number: int | None) -> Any:
        if name == FUNCTION:
            return self.function(fields, number)
        if name == CLASS:
            bases = self.decode(fields["_bases"])
            cls = self.keep(types.new_class(self.decode(fields["_name"]), bases), number)
            for key, member in self.decode(fields["_body"]).items():
                setattr(cls, key, member)
            if hasattr(cls, "__abstractmethods__"):
                cls.__abstractmethods__ = frozenset()
            return cls
        cls = self.decode(fields.pop("__class__")) if name == INSTANCE else alma_names.resolve(name)
        args = [self.decode(arg) for arg in encoded]
        if name == "functools:partial":
            return cls(*args, **self.decode(fields["keywords"]))
        if not isinstance(cls, type) or not alma_names.is_own(cls):
            built = cls(*args)
            if "position" in fields:
                built.seek(self.decode(fields["position"]))
            return built
        base = builtin_base(cls)
        instance = self.keep(base.__new__(cls, *args), number)
        if issubclass(base, dict):
            for key, item in args[0].items():
                base.__setitem__(instance, key, item)
        elif base in (list, set):
            base.__init__(instance, *args)
        for key, field in fields.items():
            slot = alma_names.member(cls, key)
            if isinstance(slot, types.MemberDescriptorType):
                slot.__set__(instance, self.decode(field))
            else:
                object.__getattribute__(instance, "__dict__")[key] = self.decode(field)
        return instance

    def function(self, fields: Json, number: int | None) -> Any:
        module, name, is_alone, dumped = (self.decode(fields[it]) for it in ("_module", "_name", "_is_alone", "_code"))
        scope, code = vars(alma_names.resolve(module + ":")), marshal.loads(dumped)
        if name:
            namesakes = [it for other, it in alma_names.codes_of(scope["__file__"]) if other == name]
            (code,) = namesakes if is_alone else [it for it in namesakes if essence(it) == essence(code)][:1]
        cells = tuple(empty_cell() for _ in code.co_freevars)
        function = self.keep(types.FunctionType(code, scope, code.co_name, None, cells), number)
        function.__defaults__, function.__kwdefaults__ = self.decode(fields["_defaults"])
        held = self.decode(fields["_cells"])
        for variable, cell in zip(code.co_freevars, cells):
            cell.cell_contents = held[variable]
        vars(function).update(self.decode(fields["_dict"]))
        if not name and alma_names.is_own_file(code.co_filename):
            callbacks.add(function)
        return function


def essence(code: types.CodeType) -> object:
    """Equal for the same function on another line."""
    constants = [essence(it) if isinstance(it, types.CodeType) else it for it in code.co_consts]
    return code.co_code, code.co_names, code.co_freevars, constants


def empty_cell(held: object = None) -> Any:
    return ((lambda: held).__closure__ or ())[0]


LEAVES: dict[str, Callable[[Any], Any]] = {
    "atom": ast.literal_eval,
    "int": int,
    "float": float,
    "bytes": bytes.fromhex,
    "name": alma_names.resolve,
    "opaque": lambda body: pickle.loads(bytes.fromhex(body["data"])),
}
