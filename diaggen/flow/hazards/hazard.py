"""One finding, and the words that the finders share."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from diaggen.flow.graph import Flow
from diaggen.flow.tables import UNKNOWN
from diaggen.trace.keys import in_order, starts_of
from diaggen.trace.model import Array


@dataclass
class Hazard:
    kind: str
    charge: str  # what its line does, as the rest of a sentence
    events: Array  # all that it does so, the first first
    other: int = UNKNOWN  # an event of the line that it meets
    role: str = ""  # of that line
    remark: str = ""  # on its first event
    mend: str = ""
    place: int = UNKNOWN  # an event of the line where the mend belongs, if that is a third
    others: Array | None = None  # for each of its events, if there are several

    @property
    def event(self) -> int:
        return int(self.events[0])


def by_spots(flow: Flow, *rows: Array) -> Iterator[tuple[Array, ...]]:
    """The columns of some rows of events, in groups that have the same spots, earliest first."""
    keys = np.zeros(len(rows[0]), np.int64)
    for row in rows:
        keys = keys * (len(flow.spots) + 1) + flow.events.spot[row] + 1
    ordered, order = in_order(keys)
    groups = np.split(order, starts_of(ordered)[1:]) if len(order) else []
    groups = [each[np.argsort(rows[0][each], kind="stable")] for each in groups]
    for own in sorted(groups, key=lambda each: rows[0][each[0]]):
        yield tuple(row[own] for row in rows)
