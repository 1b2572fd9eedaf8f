"""Reads the two traces once, and keeps what the options leave of each."""

from __future__ import annotations

import os
import re
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from diaggen.compare.point_map import PointMap
from diaggen.compare.records.shelf import Shelf, by_column
from diaggen.compare.settings import Settings
from diaggen.trace.filters import select
from diaggen.trace.model import (
    EVERY,
    POSITIONS_A_FILE,
    Array,
    Probe,
    Progress,
    Record,
    Trace,
    gathered,
)
from diaggen.trace.reading import Reading

Extent = list[tuple[int, int]]  # the least and the greatest i, j and k
_PIECE = 1 << 16
_LARGEST = 2**31 - 1
_RANK_IN_NAME = re.compile(r"rank\D?(\d{1,9})|(?<!\d)(\d{1,9})\D*?(?:\.bz2)?$", re.IGNORECASE)


class Side:
    def __init__(self, reading: Reading, settings: Settings, point_map: PointMap | None) -> None:
        self.catalogue = reading.catalogue
        self.name = self.catalogue.name
        self.shelf = Shelf(self.catalogue, by_column)
        self.firsts: dict[Probe, Record] = {}
        self._counts: Counter[int] = Counter()
        self._reading = reading
        self._selection = settings.selection
        self._point_map = point_map
        self._low, self._high = np.full(4, _LARGEST), np.full(4, EVERY)  # of i, j, k and step
        self._lock = threading.Lock()

    def read(self, files: Iterable[int], progress: Progress) -> None:
        self.shelf.fill(self._prepared(self._reading.pieces(progress, files)))

    @cached_property
    def probes(self) -> list[Probe]:
        """Those that have records, in the order of their first."""
        return sorted(self.firsts, key=lambda probe: self.firsts[probe].position)

    @cached_property
    def labels(self) -> set[str]:
        return {probe.label for probe in self.probes}

    @cached_property
    def has_points(self) -> bool:
        return any(probe.site for probe in self.probes)

    @property
    def is_automatic(self) -> bool:
        return any(probe.statement for probe in self.catalogue.probes)

    @property
    def counts(self) -> Array:
        """Of the records of each probe in the catalogue."""
        return np.array([self._counts[n] for n in range(len(self.catalogue.probes))], np.int64)

    @property
    def extent(self) -> Extent:
        ends = zip(self._low[:3].tolist(), self._high[:3].tolist(), strict=True)
        return [(low, high) if low <= high else (0, 0) for low, high in ends]

    @property
    def steps(self) -> tuple[int, int]:
        return int(self._low[3]), int(self._high[3])

    def _prepared(self, traces: Iterable[Trace]) -> Iterator[Trace]:
        for trace in gathered(map(self._ranked, traces), _PIECE):
            trace = select(self._point_map(trace) if self._point_map else trace, self._selection)
            if len(trace):
                self._note(trace)
                yield trace

    def _ranked(self, trace: Trace) -> Trace:
        """A file in a folder that does not tell its rank has the number in its name."""
        if not len(trace) or not self._reading.is_folder:
            return trace
        file = self.catalogue.files[trace.position[0] // POSITIONS_A_FILE]
        if not file.ranks and (found := _RANK_IN_NAME.search(os.path.basename(file.name))):
            file.ranks.add(int(found[1] or found[2]))
        if len(file.ranks) != 1:
            return trace
        return replace(trace, rank=np.broadcast_to(np.int32(min(file.ranks)), len(trace)))

    def _note(self, trace: Trace) -> None:
        firsts = np.full(len(self.catalogue.probes), -1)
        firsts[trace.probe[::-1]] = np.arange(len(trace))[::-1]
        has_site = self.catalogue.table(lambda probe: bool(probe.site))
        point = trace.point if has_site.all() else trace.point[:, has_site[trace.probe]]
        low = [_least(field) for field in (*point, trace.step)]
        high = [field.max(initial=EVERY) for field in (*point, trace.step)]
        counts = np.bincount(trace.probe)
        with self._lock:
            self._counts.update({n: counts[n] for n in np.flatnonzero(counts).tolist()})
            self._low, self._high = np.minimum(self._low, low), np.maximum(self._high, high)
            for first in trace.records(firsts[firsts >= 0]):
                if first.position < self.firsts.setdefault(first.probe, first).position:
                    self.firsts[first.probe] = first


def _least(coordinates: Array) -> int:
    least = coordinates.min(initial=_LARGEST)
    return int(coordinates[coordinates != EVERY].min(initial=_LARGEST) if least == EVERY else least)
