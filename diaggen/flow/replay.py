"""Computes a value again from its slice, in higher precision and with its derivatives.

The run keeps its recorded course: tests, integers and addresses are as they were. So are its
sources: the reals that the trace cannot compute, such as inputs and the results of opaque calls.
"""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from diaggen.flow.arithmetic import WIDEST, Arithmetic, NotReplayable, Number, converted, number_of
from diaggen.flow.events import SIZE, TYPE_NAME
from diaggen.flow.graph import Bytes, Flow, postorder
from diaggen.flow.inputs import Inputs
from diaggen.flow.tables import UNKNOWN
from diaggen.trace.model import REAL_TYPES, Array


class _PreciseInputs(Inputs):
    def __init__(self, flow: Flow, event: int, values: dict[int, np.longdouble]) -> None:
        super().__init__(flow.events, flow.spots, flow.calls, np.array([event]))
        self._values = values

    def number_of(self, operands: Array) -> Number:
        recorded, event = super().number_of(operands), int(operands[0])
        if event not in self._values:
            return recorded
        return Number(WIDEST, np.array([self._values[event]]), {event: 1})


class Replay:
    """It remembers what it has computed, so the slices of several values share their work."""

    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._values: dict[int, np.longdouble] = {}
        self._computed: set[int] = set()
        self._slopes: dict[int, dict[int, float]] = {}  # by the reals that each was made from

    def value(self, event: int) -> np.longdouble:
        for each in postorder(event, self._needs_of_new):
            if each not in self._values:
                self._compute(each)
        return self._values[event]

    def derivatives(self, event: int) -> dict[int, float]:
        """Those of its value, by each real that it was made from. A source has no slopes itself."""
        self.value(event)
        found: dict[int, float] = defaultdict(float, {event: 1.0})
        for each in reversed(list(postorder(event, self._slopes.__getitem__))):
            for operand, slope in self._slopes[each].items():
                found[operand] += found[each] * slope if found[each] and slope else 0.0
        return dict(found)

    def is_source(self, event: int) -> bool:
        self.value(event)
        return event not in self._computed

    def _is_real(self, event: int) -> bool:
        return event != UNKNOWN and TYPE_NAME[self._flow.events.kind[event]] in REAL_TYPES

    def _original(self, event: int) -> int | None:
        """The real of which it is a copy, though its bytes may have travelled in a struct."""
        flow, kinds = self._flow, self._flow.events.kind
        piece = flow.copied(Bytes(event))
        is_handed = piece is not None and not flow.events.address[piece.event]
        while piece is not None:
            is_same_size = SIZE[kinds[piece.event]] == SIZE[kinds[event]]
            if self._is_real(piece.event) and not piece.offset and (is_same_size or is_handed):
                return piece.event
            piece, is_handed = flow.copied(piece), False
        return None

    def _needs_of_new(self, event: int) -> list[int]:
        if event in self._values or not self._is_real(event):
            return []
        original = self._original(event)
        needed = self._flow.value_operands(event) if original is None else [original]
        return list(filter(self._is_real, needed))

    def _compute(self, event: int) -> None:
        events = self._flow.events
        kind = TYPE_NAME[events.kind[event]]
        number = number_of(kind, events.bits[event : event + 1])
        if self._is_real(event):
            number = self._recomputed(event, kind) or number
        self._values[event] = converted(number, WIDEST).values[0]
        self._slopes[event] = {
            key: float(np.ravel(slope)[0]) for key, slope in number.slopes.items()
        }

    def _recomputed(self, event: int, kind: str) -> Number | None:
        original = self._original(event)
        if original is not None:
            number = Number(WIDEST, np.array([self._values[original]]), {original: 1})
        else:
            inputs = _PreciseInputs(self._flow, event, self._values)
            try:
                number = Arithmetic(inputs, is_precise=True).of_spot(inputs.meaning.spot, kind)
            except NotReplayable:
                return None
        self._computed.add(event)
        return number
