"""Takes apart a variable as it is written, such as `state%t(:, k)`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from diaggen.lang.fortran.syntax import NAME
from diaggen.lang.trees import Node, Shape

_CALLED = re.compile(rf"({NAME.pattern})\s*\(")


class Part(NamedTuple):
    name: str  # in lower case
    subscripts: tuple[str, ...]
    code: str  # as it was written


def closing(text: str, opening: int) -> int:
    """The index of the bracket that closes the one at `opening`, or else the text's length."""
    depth = 0
    for bracket in re.compile(r"[][()]").finditer(text, opening):
        depth += 1 if bracket[0] in "([" else -1
        if not depth:
            return bracket.start()
    return len(text)


def split_at(text: str, separator: str) -> list[str]:
    """The parts of `text` between the separators that no bracket encloses."""
    parts, start, depth = [], 0, 0
    for mark in re.finditer(rf"[][(){separator}]", text):
        depth += (mark[0] in "([") - (mark[0] in ")]")
        if mark[0] == separator and not depth:
            parts.append(text[start : mark.start()].strip())
            start = mark.end()
    return [*parts, text[start:].strip()]


def parts_of(variable: Node, code: str) -> list[Part]:
    """`code` is the text that the tree was parsed from."""
    parts: list[Part] = []
    start = variable.start
    for step in variable.path():
        if step.shape in (Shape.NAME, Shape.MEMBER):
            start = step.end - len(step.text)
            parts.append(Part(step.text, (), code[start : step.end]))
        else:
            subscripts = tuple(code[each.start : each.end] for each in step.operands[1:])
            parts[-1] = Part(parts[-1].name, subscripts, code[start : step.end])
    return parts


def subscripted(statement: str) -> Iterator[tuple[str, list[str]]]:
    """Each name that brackets follow, with what they hold; in lower case and with no blanks."""
    for match in _CALLED.finditer(statement := statement.lower()):
        inside = statement[match.end() : closing(statement, match.end() - 1)]
        yield match[1], split_at("".join(inside.split()), ",")
