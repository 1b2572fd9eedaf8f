"""Expands the terms of some events into operations, for all the events of a spot at once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np

from diaggen.flow.arithmetic import Arithmetic, NotReplayable
from diaggen.flow.events import IS_POINTER, IS_REAL, IS_WHOLE, SIZE, real_values
from diaggen.flow.graph import Flow
from diaggen.flow.inputs import Inputs
from diaggen.flow.moves import Moves
from diaggen.flow.operations import ARITY, CODE, COPY, FIXED, LEAF, MARGIN, NEGATE
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act, Op, Term
from diaggen.trace.model import REAL_TYPES, Array

NODE = np.dtype(
    [
        ("op", "u1"),
        ("left", "<i4"),  # a node; or at first an event, as `of_event` gives it
        ("right", "<i4"),
        ("event", "<i4"),
        ("piece", "<i4"),  # the part of the source that it is a run of
        ("given", "<f8"),  # the value of a leaf, or of a fixed node
        ("size", "u1"),  # of the real that a leaf was, or 0 if it is exact
    ]
)
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_FOLDS = {"sum": "+", "product": "*", "maxval": "max", "minval": "min", "dot_product": "+"}


def of_event(number: Array) -> Array:
    """How an operand names an event, until that has a node. It undoes itself."""
    return -2 - number


class Expander:
    def __init__(self, flow: Flow, moves: Moves) -> None:
        self._flow = flow
        self._events = flow.events
        self._moves = moves
        self._made: list[Array] = []
        self._count = 0
        self.pieces: dict[tuple[int, Term | None], int] = {}  # by spot and term

    def nodes(self) -> Array:
        return np.concatenate([np.empty(0, NODE), *self._made])

    def expand(self, group: Array) -> Array:
        """Gives the node of each event, which must be alike, or the event that it stands for."""
        self._group = group
        self._inputs = Inputs(self._events, self._flow.spots, self._flow.calls, group)
        self._arithmetic = Arithmetic(self._inputs)
        spot, kind = self._inputs.meaning.spot, self._events.kind[group[0]]
        recorded = real_values(self._events, group)
        size = int(SIZE[kind]) * bool(IS_REAL[kind] or not IS_WHOLE[kind])
        if spot.value is None or spot.act is Act.COUNT:
            return self._add(LEAF, None, given=recorded, size=size)
        try:
            with np.errstate(all="ignore"):
                return self._of(spot.value)
        except NotReplayable:
            return self._fixed(spot.value, recorded, size)

    def total(self, terms: Array) -> int:
        """The node of the sum of some events."""
        self._group = terms[-1:]
        return int(
            reduce(lambda a, b: self._add(CODE["+"], None, a, b), of_event(terms)[:, None])[0]
        )

    def _add(
        self,
        op: int,
        term: Term | None,
        *operands: Array,
        given: Array | float = np.nan,
        size: int = 0,
    ) -> Array:
        nodes = np.empty(len(self._group), NODE)
        key = int(self._events.spot[self._group[0]]), term
        nodes["op"], nodes["piece"] = op, self.pieces.setdefault(key, len(self.pieces))
        nodes["left"], nodes["right"] = (*operands, UNKNOWN, UNKNOWN)[:2]
        nodes["event"], nodes["given"], nodes["size"] = self._group, given, size
        self._made.append(nodes)
        self._count += len(nodes)
        return np.arange(self._count - len(nodes), self._count)

    def _operand(self, term: Term) -> Array:
        """A struct of numbers may be computed on member by member, as a pack is."""
        operands = self._inputs.operand_events(term)
        if operands[0] == UNKNOWN or IS_POINTER[self._events.kind[operands[0]]]:
            raise NotReplayable
        if not IS_WHOLE[self._events.kind[operands[0]]]:
            operands = self._moves.aligned(self._group, operands)
        return of_event(operands)

    def _of(self, term: Term) -> Array:
        operands, name = term.operands, term.text
        if term.op in (Op.SPOT, Op.VARIABLE):
            return self._operand(term)
        if term.op is Op.NUMBER:
            kind = self._arithmetic.of(term).type
            return self._add(
                LEAF, term, given=float(name), size=int(kind[-2:]) // 8 if kind in REAL_TYPES else 0
            )
        if term.op is Op.CHOICE:
            return self._chosen(*operands)
        if term.op is Op.CAST and self._arithmetic.type_of(operands[1]) in REAL_TYPES:
            return self._add(COPY, term, self._of(operands[0]))
        if term.op is Op.UNARY and name in "+-":
            return self._add(NEGATE if name == "-" else COPY, term, self._of(operands[0]))
        if term.op is Op.BINARY and name in CODE and (name != "/" or self._is_real(term)):
            return self._add(CODE[name], term, *map(self._of, operands))
        if term.op is Op.MATHS and (name in _FOLDS or name in CODE or name == "clamp"):
            return self._function(term)
        if term.op in (Op.CALL, Op.OPAQUE, Op.LIST, Op.NAME):
            raise NotReplayable
        return self._fixed(term, self._arithmetic.of(term).values)

    def _is_real(self, term: Term) -> bool:
        return not IS_WHOLE[self._events.kind[self._group[0]]] or self._arithmetic.of(term).is_real

    def _chosen(self, test: Term, if_so: Term, if_not: Term) -> Array:
        holds = np.broadcast_to(self._arithmetic.of(test).values != 0, len(self._group))
        if holds.all() or not holds.any():
            return self._of(if_so if holds[0] else if_not)
        return np.where(holds, self._of(if_so), self._of(if_not))

    def _function(self, term: Term) -> Array:
        name = term.text

        def folded(op: str, nodes: Sequence[Array]) -> Array:
            if not nodes:
                raise NotReplayable
            return reduce(lambda a, b: self._add(CODE[op], term, a, b), nodes)

        if name in _FOLDS:
            series = [list(map(of_event, self._inputs.series_events(e))) for e in term.operands]
            if name == "dot_product":
                series = [[folded("*", each) for each in zip(*series, strict=False)]]
            return folded(_FOLDS[name], series[0])
        given = list(map(self._of, term.operands))
        if name == "fma" and len(given) == 3:
            product = Term(Op.BINARY, "*", term.operands[:2])
            return folded("+", [self._add(CODE["*"], product, *given[:2]), given[2]])
        if name == "clamp" and len(given) == 3:
            return folded("min", [folded("max", given[:2]), given[2]])
        if name in ("min", "max"):
            return folded(name, given)
        if (
            name not in CODE
            or len(given) != (1 if name == "convert" else ARITY[CODE[name]])
            or name == "fma"
        ):
            raise NotReplayable
        return self._add(CODE[name], term, *given)

    def _fixed(self, term: Term, values: Array, size: int = 0) -> Array:
        """It is not computed again, but it keeps what it was made from."""
        needs = self._needs(term) or [np.array(UNKNOWN)]
        joined = reduce(lambda a, b: self._add(FIXED, None, a, b, given=0), needs[:-1] or needs)
        last = needs[-1:] * (len(needs) > 1)
        return self._add(
            FIXED if needs[0].ndim else LEAF, term, joined, *last, given=values, size=size
        )

    def _needs(self, term: Term) -> list[Array]:
        try:
            if term.op in (Op.SPOT, Op.VARIABLE):
                return [self._operand(term)]
            if term.op is Op.BINARY and term.text in _COMPARISONS:
                return [self._add(MARGIN, term, *map(self._of, term.operands))]
            if term.op is Op.CAST:
                return [self._of(term.operands[0])]
        except NotReplayable:
            pass
        return [need for each in term.operands for need in self._needs(each)]
