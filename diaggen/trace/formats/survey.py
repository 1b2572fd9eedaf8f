"""Reads the lists that a pass of `diaggen hunt` leaves in a trace, and none of its events."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from diaggen.errors import DiaggenError
from diaggen.lang.legend import Legend, Passage, Routine, Spot
from diaggen.trace.formats.version2 import CHUNK, ENDED, HEADER, TEXT
from diaggen.trace.model import Array, text_of

NOBODY = 0xFFFFFFFF
STORER = np.dtype([("call", "<u4"), ("launch", "<u4"), ("who", "<u4")])
_ROWS = {
    b"call": np.dtype([("spot", "<u4"), ("opening", "<u4")]),
    b"runs": np.dtype(
        [("address", "<i8"), ("count", "<u4"), ("call", "<u4"), ("launch", "<u4"), ("kind", "<u4")]
    ),
    b"vals": np.dtype([("bits", "<u8"), ("spot", "<u4"), ("who", "<u4")]),
    b"need": STORER,
    b"ends": np.dtype([("call", "<u8"), ("events", "<u8")]),
    b"gaps": np.dtype([("address", "<i8"), ("bits", "<u8")]),
}


class Survey:
    """Of one process."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.faults: list[str] = []
        self.legends: dict[int, Legend] = {}  # by their first spots
        data = np.memmap(path, np.uint8, "r")
        _, _, self.rank, _, _, extent, _, ending, _, obstacle = HEADER.unpack_from(data.data)
        self.has_ended, self.is_cut = ending == ENDED, bool(obstacle)
        lists: dict[bytes, list[Array]] = defaultdict(list)
        for kind, number, content in _chunks(data[:extent]):
            if kind == b"LEGD":
                self.legends[number] = Legend.unpacked(content.tobytes())
            elif kind == b"FALT":
                self.faults.append(text_of(content.tobytes()))
            else:
                lists[kind].append(content)
        self.calls, self.runs, self.values, self.needs, self.ends, self.gaps = (
            np.concatenate([np.empty(0, np.uint8), *lists[kind]]).view(row)
            for kind, row in _ROWS.items()
        )
        self.firsts = np.cumsum(self.runs["count"], dtype=np.int64) - self.runs["count"]

    @cached_property
    def has_calls_by_chance(self) -> bool:
        """Whether several threads call one function, so that its calls come in any order."""
        spots, threads = self.calls["spot"].astype(np.int64), self.calls["opening"] >> 1
        return len(np.unique(spots << 31 | threads)) > len(np.unique(spots))

    def meanings(self) -> Iterator[tuple[int, Spot, Passage, Routine]]:
        """Each spot, with its number."""
        for first, legend in self.legends.items():
            for index, spot in enumerate(legend.spots):
                passage = legend.passages[spot.passage]
                yield first + index, spot, passage, legend.routines[passage.routine]


def surveys_in(folder: Path) -> list[Survey]:
    try:
        found = [Survey(each) for each in sorted(folder.iterdir())]
    except ValueError as cause:
        raise DiaggenError(f"a trace in {folder} is damaged: {cause}") from None
    return sorted(found, key=lambda each: each.rank)


def _chunks(data: Array) -> Iterator[tuple[bytes, int, Array]]:
    at = HEADER.size
    while at + CHUNK.size <= len(data):
        kind, size, *_ = CHUNK.unpack_from(data.data, at)
        at += CHUNK.size
        if kind in (b"LEGD", b"FALT", *_ROWS):
            number, length = TEXT.unpack_from(data.data, at)
            yield kind, number, data[at + TEXT.size :][:length]
        at += size
