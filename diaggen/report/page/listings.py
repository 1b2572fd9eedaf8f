"""The text that was traced, as the page lists it: file by file, around the lines with probes."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from diaggen.report.page.colours import Piece, coloured
from diaggen.report.page.lines import Line
from diaggen.report.sources import source_lines, split_site
from diaggen.trace.export import printable
from diaggen.trace.model import Catalogue

_CONTEXT = 12  # lines around each probe
_LONGEST_STATEMENT = 60  # lines
_GONE = "It was not found, so its statements are shown from the trace."
_CHANGED = (
    "It has changed since the run, or is another file, so its statements are shown from the trace."
)


class Row(NamedTuple):
    number: int
    pieces: list[Piece]


class Block(NamedTuple):
    """The rows of one statement, or one row with no probe."""

    rows: list[Row]
    line: Line | None = None
    follows_gap: bool = False


class Listing(NamedTuple):
    name: str
    notice: str
    blocks: list[Block]


def listings(lines: Mapping[str, Line], catalogue: Catalogue) -> Iterator[Listing]:
    files: dict[str, dict[int, Line]] = defaultdict(dict)
    for site, line in lines.items():
        file, number = split_site(site)
        files[file][number] = line
    for file, probed in files.items():
        traced = {each.files[file] for each in catalogue.legends if file in each.files}
        is_traced = len(traced) == 1
        text = traced.pop() if is_traced else "\n".join(source_lines(file, catalogue.name))
        source = _Source(text, file)
        lengths = {number: source.length_of(number, line) for number, line in probed.items()}
        if is_traced or (text and all(lengths.values())):
            yield Listing(file, "", list(source.blocks(probed, lengths)))
        else:
            yield Listing(file, _CHANGED if text else _GONE, list(_from_trace(probed, file)))


def _from_trace(probed: Mapping[int, Line], file: str) -> Iterator[Block]:
    for number, line in sorted(probed.items()):
        texts = map(printable, line.statements or line.labels)
        yield Block([Row(number, list(coloured(each, file))) for each in texts], line)


def _squeezed(code: str) -> str:
    return re.sub(r"[\s&\\]", "", code).lower()


class _Source:
    def __init__(self, text: str, file: str) -> None:
        text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).expandtabs(4)
        self._rows: list[list[Piece]] = [[], []]  # by their numbers, from 1
        for piece in coloured(text, file):
            for index, part in enumerate(piece.text.split("\n")):
                if index:
                    self._rows.append([])
                if part:
                    self._rows[-1].append(Piece(printable(part), piece.kind))

    def _code(self, number: int) -> str:
        pieces = self._rows[number] if number < len(self._rows) else []
        return _squeezed("".join(each.text for each in pieces if each.kind != "comment"))

    def length_of(self, number: int, line: Line) -> int:
        """How many lines its statements take from there, or 0 if that line does not start them."""
        if not 0 < number < len(self._rows):
            return 0
        if line.statements:
            lengths = [self._length(number, each) for each in line.statements]
            return max(lengths) if all(lengths) else 0
        text = _squeezed("".join(each.text for each in self._rows[number]))
        return any(each in text for each in ("diag", "{{", *map(_squeezed, line.labels)))

    def _length(self, number: int, statement: str) -> int:
        """A trace gives each variable of a declaration the type, so the target may be left out."""
        whole, joined = _squeezed(statement.removesuffix("...")), ""
        after_target = whole[max(whole.find("="), 0) :]
        for length in range(1, _LONGEST_STATEMENT + 1):
            joined += self._code(number + length - 1)
            if any(0 <= joined.find(e) < len(self._code(number)) for e in (whole, after_target)):
                return length
        return 0

    def blocks(self, probed: Mapping[int, Line], lengths: Mapping[int, int]) -> Iterator[Block]:
        near = {n + step for n in probed for step in range(-_CONTEXT, lengths[n] + _CONTEXT)}
        past = 1
        for number in sorted(each for each in near if 0 < each < len(self._rows) or each in probed):
            if number < past and number not in probed:
                continue
            end = number + max(lengths.get(number, 1), 1)
            end = next((each for each in range(number + 1, end) if each in probed), end)
            rows = [
                Row(n, self._rows[n] if n < len(self._rows) else []) for n in range(number, end)
            ]
            yield Block(rows, probed.get(number), number > past)
            past = end
