"""Works out what a program was about to touch when it crashed.

An event follows its access, so the one that faults has none. But its statement is in the legend,
and its operands are in the trace.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from diaggen.flow.arithmetic import Arithmetic, NotReplayable
from diaggen.flow.events import SIZE, SPACE_SHIFT
from diaggen.flow.graph import Flow
from diaggen.flow.inputs import Inputs
from diaggen.flow.spots import Meaning
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act, Op, Term
from diaggen.trace.model import Array

_MOST_THREADS = 4096
_PAGE = 4096  # bytes. Memory that near to what was touched is taken to exist


class Fault(NamedTuple):
    last: int  # the last event of its thread
    access: Meaning | None = None  # that came next, if it can be told
    operands: tuple[int, ...] = ()
    subscript: int = 0
    start: int = 0  # what the index counts from
    size: int = 0  # of an element, if that is known

    @property
    def address(self) -> int:
        return (self.start + self.subscript * (self.size or 1)) % (1 << 64)


class _PendingInputs(Inputs):
    def __init__(self, flow: Flow, last: int, meaning: Meaning, operands: list[int]) -> None:
        super().__init__(flow.events, flow.spots, flow.calls, np.array([last]))
        self.meaning, self._operands = meaning, operands

    def _at(self, position: int) -> Array:
        return np.array([self._operands[position]])


def fault_of(flow: Flow) -> Fault | None:
    """On a GPU every thread stops, so it is the first that was about to leave known memory."""
    events, calls = flow.events, flow.calls
    running = np.flatnonzero(calls.is_open)
    if not flow.catalogue.losses or not len(running):
        return None
    running = np.setdiff1d(running, np.array(calls.caller)[running])
    chosen = np.flatnonzero(np.isin(events.call, running[-_MOST_THREADS:]))
    chosen = chosen[np.argsort(events.call[chosen], kind="stable")]
    histories = np.split(chosen, np.flatnonzero(np.diff(events.call[chosen])) + 1)
    touched = np.unique(events.address[flow.is_load | flow.is_store] % (1 << SPACE_SHIFT) // _PAGE)
    sizes = _element_sizes(flow)
    for history in sorted(histories, key=lambda each: -each[-1]):
        for fault in _pending(flow, history, sizes):
            is_allocated = flow.transfers.allocation_at(fault.address, len(events))
            if not is_allocated and not (touched == fault.address // _PAGE).any():
                return fault
    return Fault(int(chosen.max()))


def _pending(flow: Flow, history: Array, sizes: dict[str, int]) -> Iterator[Fault]:
    """The accesses that may have come next in a call with these events."""
    last = int(history[-1])
    meaning, spots = flow.meaning(last), flow.events.spot[history]
    lasts = dict(zip(spots.tolist(), history.tolist(), strict=True))
    variables = {flow.meaning(each).spot.variable: each for each in sorted(lasts.values())}
    for passage in meaning.spot.passage, _next_passage(flow, last):
        for index in (n for n, e in enumerate(meaning.legend.spots) if e.passage == passage):
            access = flow.spots[meaning.first_spot + index]
            operands = [
                variables.get(int(term.text), UNKNOWN)
                if term.op is Op.VARIABLE
                else lasts.get(meaning.first_spot + int(term.text), UNKNOWN)
                for term in access.inputs
            ]
            if fault := _placed(flow, last, access, operands, sizes.get(access.spot.label, 0)):
                yield fault


def _next_passage(flow: Flow, last: int) -> int | None:
    """The next with any events. After a test, that is in the branch which it chose."""
    meaning = flow.meaning(last)
    passages, own = meaning.legend.passages, meaning.spot.passage
    skipped = None
    if meaning.spot.act is Act.TEST:
        skipped = own, int(bool(flow.events.bits[last]))

    def is_skipped(number: int | None) -> bool:
        while number is not None and (passages[number].parent, passages[number].branch) != skipped:
            number = passages[number].parent
        return number is not None

    later = {each.passage for each in meaning.legend.spots if each.passage > own}
    same = (n for n in sorted(later) if passages[n].routine == meaning.passage.routine)
    return next((each for each in same if not is_skipped(each)), None)


def _placed(flow: Flow, last: int, access: Meaning, operands: list[int], size: int) -> Fault | None:
    place = access.spot.place
    while place is not None and place.op is Op.MEMBER:
        place = place.operands[0]
    if place is None or place.op not in (Op.ELEMENT, Op.POINTEE) or access.legend.is_fortran:
        return None
    inputs = _PendingInputs(flow, last, access, operands)
    subscripts: tuple[Term, ...] = place.operands[1:]
    try:
        with np.errstate(all="ignore"):
            arithmetic = Arithmetic(inputs, pointee_bytes=size or 1)
            start = int(arithmetic.of(place.operands[0]).values[0])
            index = sum(int(arithmetic.of(each).values[0]) for each in subscripts)
    except NotReplayable:
        return None
    known = tuple(each for each in operands[access.value_count :] if each != UNKNOWN)
    return Fault(last, access, known, index, start, size)


def _element_sizes(flow: Flow) -> dict[str, int]:
    """By the name of each array that has been touched."""
    events, accesses = flow.events, np.flatnonzero(flow.is_load | flow.is_store)
    firsts = accesses[np.unique(events.spot[accesses], return_index=True)[1]].tolist()
    return {flow.meaning(each).spot.label: int(SIZE[events.kind[each]]) for each in firsts}
