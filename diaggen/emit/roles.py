"""What each spot of a legend sets and needs, as the recorder reads that in `diaggen hunt`.

It is u32 words: the number of slots; a row for each spot and one more, as `diag_role` has it; and
the slots that the spots use. A slot is a variable, a test or a loop's bounds, and 0 is none.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from itertools import accumulate, chain

from diaggen.fields import CODES
from diaggen.lang.c.library import memory_roles
from diaggen.lang.legend import Act, Legend, Link, Op, Spot, Term

_ROLES = {Act.ENTER: "ENTRY", Act.LEAVE: "EXIT", Act.TEST: "TEST"}
_PARTS = (Op.ELEMENT, Op.MEMBER)


class Roles:
    def __init__(self, legend: Legend) -> None:
        self._legend = legend
        self._arrays = {each.variable for each in legend.spots if each.act is Act.ARRAY}
        self._first_test = 1 + len(legend.variables)
        self._first_bounds = self._first_test + len(legend.passages)
        self._loops: list[int] = []  # for each passage, one more than the innermost around it
        for each in legend.passages:
            parent = each.parent
            is_loop = parent is not None and legend.passages[parent].kind == "loop"
            self._loops.append(
                0 if parent is None else parent + 1 if is_loop else self._loops[parent]
            )

    def packed(self) -> bytes:
        spots = self._legend.spots
        uses = [sorted(set(self._uses(each))) for each in spots]
        firsts = list(accumulate(map(len, uses), initial=0))
        rows = [(*self._row(each), first) for each, first in zip(spots, firsts, strict=False)]
        slots = self._first_bounds + len(self._legend.passages)
        words = [slots, *chain(*rows), 0, 0, 0, 0, 0, firsts[-1], *chain(*uses)]
        return struct.pack(f"<{len(words)}I", *words)

    def _is_head(self, spot: Spot) -> bool:
        return self._legend.passages[spot.passage].kind == "loop"

    def _row(self, spot: Spot) -> tuple[int, ...]:
        is_head = self._is_head(spot)
        stretch = 2 * spot.passage + 1 if is_head else 2 * self._loops[spot.passage]
        sets = 0 if spot.variable is None else 1 + spot.variable
        guards = 0
        if spot.act in (Act.TEST, Act.COUNT):
            guards = self._first_test + spot.passage
        elif is_head and spot.act is Act.VALUE and self._legend.is_fortran:
            guards = self._first_bounds + spot.passage
        takes_series = spot.link is Link.ELEMENTWISE
        return CODES[f"ROLE_{self._role(spot)}"], stretch, sets, guards, takes_series

    def _role(self, spot: Spot) -> str:
        if spot.value and spot.value.op is Op.CALL and "to" in memory_roles(spot.value.text):
            return "TRANSFER"
        if spot.act in (Act.WRITE, Act.COUNT) and spot.variable is None:
            return "LOCAL_STORE" if self._is_local(spot) else "STORE"
        if spot.act in (Act.READ, Act.RESULT):
            return "LOAD" if spot.place and spot.place.op is Op.NAME else "ELEMENT_LOAD"
        return _ROLES.get(spot.act, "OTHER")

    def _is_local(self, spot: Spot) -> bool:
        """Whether its memory is a local variable, and not something that one leads to."""
        legend, place = self._legend, spot.place
        if place and place.op is Op.SPOT:  # an update has the place of its own read
            place = legend.spots[int(place.text)].place
        while place and place.op in _PARTS:
            place = place.operands[0]
        if place and place.op is Op.VARIABLE:
            return int(place.text) in self._arrays
        routine = legend.routines[legend.passages[spot.passage].routine]
        return bool(place and place.op is Op.NAME and place.text in routine.locals)

    def _uses(self, spot: Spot) -> Iterator[int]:
        parent = self._legend.passages[spot.passage].parent
        if parent is not None and spot.act is not Act.READ:  # an ELSE IF reads before its IF tests
            yield self._first_test + parent
        if spot.act is Act.COUNT:
            yield self._first_bounds + spot.passage
        terms: Iterator[Term] = chain(*(e.walk() for e in (spot.value, spot.place) if e))
        variables = {int(each.text) for each in terms if each.op is Op.VARIABLE}
        # A counter has its own value, so the trips before it are not needed for that.
        yield from (1 + e for e in variables if e != spot.variable or not self._is_head(spot))
