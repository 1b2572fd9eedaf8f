"""Puts included files into their includer's text, and after its expansion takes them out again.

So a statement in an included file is read as part of its function, while the compiler still sees
an inclusion: Fortran's `include`, for one, keeps its file from the preprocessor.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from diaggen.launcher.units import INCLUDE, Unit
from diaggen.source.text import LINE, Source
from diaggen.source.traced import Traced

_BOUNDARY = re.compile(r"(?:!|//)diaggen inclusion (\d+) (starts|ends)\s*")


class Inclusion(NamedTuple):
    line: str  # that asked for it
    path: str
    is_directive: bool


class Inclusions:
    def __init__(self, unit: Unit, read: Callable[[str], Source | None]) -> None:
        self._unit = unit
        self._read = read
        self._comment = "//" if unit.source.lang == "c" else "!"
        self._inclusions: list[Inclusion] = []

    def spliced(
        self,
        text: Traced,
        is_wanted: Callable[[int], bool] = lambda _: True,
        within: tuple[str, ...] = (),
    ) -> Traced:
        """`is_wanted` chooses among the text's own inclusions, by their offsets."""
        parts, copied = [], 0
        for line in INCLUDE.finditer(text):
            position = text.position(line.start())
            is_inclusion = bool(line["hash"]) or self._unit.source.lang != "c"
            if not is_inclusion or not is_wanted(line.start()):
                continue
            path = self._unit.find(line, position.source.name)
            if not path or os.path.realpath(path) in within or not (source := self._read(path)):
                continue
            boundary = f"{self._comment}diaggen inclusion {len(self._inclusions)}"
            self._inclusions.append(Inclusion(line[0], path, bool(line["hash"])))
            # A reader must still see a directive, before which the runtime has to go.
            opening = f"{boundary} starts\n" + (f"{line[0]}\n" if line["hash"] else "")
            inner = self.spliced(Traced.of(source), within=(*within, os.path.realpath(path)))
            parts += [text.cut(copied, line.start()), Traced.made_at(position, opening), inner]
            parts.append(Traced.made_at(position, f"\n{boundary} ends"))
            copied = line.end()
        return Traced.concatenate([*parts, text.cut(copied, len(text))]) if parts else text

    def stretches_hidden_from_cpp(self, text: str) -> list[range]:
        starts, stretches = {}, []
        for boundary in _BOUNDARY.finditer(text):
            if boundary[2] == "starts":
                starts[boundary[1]] = boundary.start()
            elif not self._inclusions[int(boundary[1])].is_directive:
                stretches.append(range(starts[boundary[1]], boundary.start()))
        return stretches

    def separated(self, text: str, include: Callable[[Inclusion, str], str]) -> str:
        """`include` stores an inclusion's new text, and gives the line that includes that."""
        open_texts: list[list[str]] = [[]]
        for line in LINE.findall(text):
            boundary = _BOUNDARY.fullmatch(line)
            if not boundary:
                open_texts[-1].append(line)
            elif boundary[2] == "starts":
                open_texts.append([])
            else:
                inclusion, lines = self._inclusions[int(boundary[1])], open_texts.pop()
                if inclusion.is_directive:
                    del lines[: next(n for n, each in enumerate(lines) if INCLUDE.match(each)) + 1]
                has_probes = any("diag_" in each.lower() for each in lines)
                new = include(inclusion, "".join(lines)) if has_probes else inclusion.line
                open_texts[-1].append(f"{new}\n")
        return "".join(open_texts[0])
