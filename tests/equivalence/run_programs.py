"""Runs each program of programs.json, and prints its number and what it did."""

import json
import re
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

log: list[str] = []


def note(value: object) -> object:
    log.append(re.sub(r" at 0x\w+", "", ascii(value)))
    return value


def show(function: Callable[..., object], *arguments: object) -> None:
    try:
        note(function(*arguments))
    except Exception as error:
        note(type(error))


def scratch(text: str) -> str:
    Path("scratch").write_text(text)
    return "scratch"


warnings.simplefilter("ignore")
for number, program in enumerate(json.loads(Path("programs.json").read_bytes())):
    log.clear()
    sys.argv = ["program"]
    try:
        exec(program, {"note": note, "show": show, "scratch": scratch})
        print(number, log)
    except Exception:
        print(number, "invalid")
