"""Fails unless Python's engine gives each call the same with both patterns, on every text."""

from __future__ import annotations

import json
import re
import sys
from typing import Any

with open(sys.argv[1], encoding="utf-8") as file:
    job = json.load(file)

FLAGS = {"a": re.ASCII, "b": re.ASCII, "i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}
METHODS = {"start": "match", "whole": "fullmatch", "first": "search"}


def outcome(version: dict[str, Any], use: dict[str, Any], text: str, start: int) -> object:
    pattern, template, kept = version["compiled"], version["template"], version["kept"]
    if use["wants"] == "replaced":
        return pattern.sub((lambda match: match.group(kept) or template) if kept else template, text)
    if use["scan"] == "all":
        found = list(pattern.finditer(text, start))
    else:
        found = list(filter(None, [getattr(pattern, METHODS[use["scan"]])(text, start)]))
    return bool(found) if use["wants"] == "whether" else [(match.regs, match.lastindex) for match in found]


def main() -> None:
    flags = sum({FLAGS.get(letter, 0) for letter in job["flags"]})
    old, new = job["versions"]
    for version in old, new:
        version["compiled"] = re.compile(version["source"], flags)
    for use in job["uses"]:
        for text in job["texts"]:
            for start in range(len(text) + 1 if use["from_anywhere"] else 1):
                if outcome(old, use, text, start) != outcome(new, use, text, start):
                    sys.exit("the patterns differ on " + ascii(text))


main()
