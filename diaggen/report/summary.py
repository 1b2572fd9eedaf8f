"""What is said of each output, by every report."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from diaggen.compare.layouts import sweep_by_sweep
from diaggen.compare.outputs import Part, State
from diaggen.compare.verdict import Judgement, Tally
from diaggen.flow.tables import UNKNOWN


class Wrong(NamedTuple):
    """An element."""

    part: Part
    place: int  # among the part's

    @property
    def row(self) -> np.ndarray:
        row: np.ndarray = self.part.ours.rows[self.part.own[self.place]]
        return row

    @property
    def their_row(self) -> np.ndarray | None:
        pairing = self.part.pairing
        other = self.part.other[self.place] if pairing else UNKNOWN
        return pairing.theirs.rows[other] if pairing and other != UNKNOWN else None

    @property
    def name(self) -> str:
        return self.part.ours.spelt(self.part.ours.places[self.part.own[self.place]])

    @property
    def values(self) -> tuple[float | int, float | int | None]:
        ours, row = self.part.ours.numbers[self.part.own[self.place]].item(), self.their_row
        if row is None or not row["has_value"] or not self.part.pairing:
            return ours, None
        return ours, self.part.pairing.theirs.numbers[self.part.other[self.place]].item()


class Summary(NamedTuple):
    name: str
    parts: list[Part]
    tally: Tally | None = None
    is_of_slices: bool = False

    def count(self, *states: State) -> int:
        return sum(len(each.having(*states)) for each in self.parts)

    @property
    def size(self) -> int:
        recorded = self.count(State.AGREES, State.DIFFERS, State.MISSING, State.UNCHECKED)
        return self.tally.elements if self.tally else recorded

    @property
    def wrong(self) -> int:
        return max(self.count(State.DIFFERS, State.MISSING), self.tally.wrong if self.tally else 0)

    @property
    def agrees(self) -> bool:
        return not (self.wrong or self.extra or self.count(State.UNCHECKED))

    @property
    def extra(self) -> int:
        recorded = sum(len(each.extra) for each in self.parts)
        return max(recorded, self.tally.extra if self.tally else 0)

    @property
    def partners(self) -> list[str]:
        return list(dict.fromkeys(each.pairing.theirs.name for each in self.parts if each.pairing))

    @property
    def layout(self) -> str:
        """If it is not the same on both sides."""
        if self.is_of_slices:  # a few elements fit many layouts
            return self.tally.order if self.tally else ""
        pairings = (each.pairing for each in self.parts if each.pairing)
        layouts = [e.layout for e in pairings if e.layout not in sweep_by_sweep(e.ours, e.theirs)]
        return "; ".join(dict.fromkeys(str(each) for each in layouts if each.traits()))

    @property
    def reason(self) -> str:
        return next((each.reason for each in self.parts if len(each.having(State.UNCHECKED))), "")

    def first(self, *states: State) -> Wrong | None:
        """In the reference's order."""
        found = []
        for part in self.parts:
            if len(chosen := part.having(*states)):
                found.append(
                    Wrong(part, int(chosen[part.ours.rows["holder"][part.own[chosen]].argmin()]))
                )
        return min(found, key=lambda each: int(each.row["holder"]), default=None)


def summaries(judgement: Judgement) -> Iterator[Summary]:
    for name in dict.fromkeys(each.ours.name for each in judgement.parts):
        parts = [each for each in judgement.parts if each.ours.name == name]
        yield Summary(name, parts, judgement.tallies.get(name), judgement.runs[0].flow.is_slice)


def first_of(judgement: Judgement, *states: State) -> Wrong | None:
    return Summary("", judgement.parts).first(*states)
