"""Undoes what a launcher does to its ranks' output: it tags it, and cuts and joins it anywhere."""

from __future__ import annotations

import re
from collections import defaultdict

import numpy as np

from diaggen.trace.model import Array

# Each has the rank, and the stream if it names one.
_OPEN_MPI = re.compile(rb"\[[\w.@-]+,(\d{1,9})\](?:\[[\w.:-]+\])?<(std\w{3,4})>:")
_OPEN_MPI_5 = re.compile(_OPEN_MPI.pattern + b" ")
# A label may end like MPICH's tag, but then the whole field of a value follows it.
_MPICH = re.compile(rb"(?:(?<!\S)|(?!\[\d+\] (?:.{20}|.{25})(?: @| ?$)))\[(\d{1,9})\] ()", re.M)
_SLURM = re.compile(rb"^ *(\d{1,9}): ()", re.M)
_SAMPLED_LINES = 200


class Untangler:
    def __init__(self, tag: re.Pattern[bytes]) -> None:
        self._tag = tag
        self._writer = b"0", b""
        self._unfinished: dict[tuple[bytes, bytes], bytes] = defaultdict(bytes)

    @classmethod
    def for_lines(cls, lines: bytes) -> Untangler | None:
        """None, unless their records are tagged."""
        if found := _OPEN_MPI.search(lines):
            is_spaced = b">: ZAP" in lines and b">:ZAP" not in lines
            return cls(_OPEN_MPI_5 if is_spaced else found.re)
        records = [line for line in lines.split(b"\n", _SAMPLED_LINES)[:-1] if b"ZAP" in line]
        for tag in _MPICH, _SLURM:
            ranks = [start[1] for start in map(tag.match, records) if start]
            if len(ranks) == len(records) > len(set(ranks)):  # line numbers would not repeat
                return cls(tag)
        return None

    def untangle(self, lines: bytes) -> tuple[bytes, Array]:
        """As many lines, each one rank's own and with no tags; and the rank of each."""
        start, *rest = self._tag.split(lines)
        writers = [self._writer, *zip(rest[::3], rest[1::3], strict=True)]
        whole, ranks = [], []
        for writer, text in zip(writers, [start, *rest[2::3]], strict=True):
            finished, end, unfinished = text.rpartition(b"\n")
            if end:
                whole += [self._unfinished.pop(writer, b""), finished, end]
                ranks += [int(writer[0])] * text.count(end)
            if unfinished:
                self._unfinished[writer] += unfinished
        self._writer = writers[-1]
        return b"".join(whole), np.array(ranks, np.int32)

    def leftovers(self) -> list[bytes]:
        """The lines that some rank began and never ended."""
        return list(self._unfinished.values())
