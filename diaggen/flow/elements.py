"""Says which array an access is to, and where in it."""

from __future__ import annotations

import math
from collections import defaultdict
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from diaggen.flow.events import HAS_VALUE, IS_EXTENT, SIZE, SPACE_SHIFT, TYPE_NAME
from diaggen.flow.graph import Bytes, Flow
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act, Op, Term
from diaggen.trace.model import Array

_NAMING = (Act.PARAMETER, Act.WRITE, Act.READ, Act.ARRAY)


class Element(NamedTuple):
    array: str  # as the outermost traced function names it
    offset: int  # from the array's start, in values of the size that is accessed


class _Array(NamedTuple):
    name: str
    start: int
    low: int = 0  # the addresses that it is known to span
    past: int = 0


class Elements:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._events = flow.events
        self._origins: dict[int, _Array] = {}  # of pointers
        self._visible: dict[int, list[_Array]] = {UNKNOWN: []}  # from a call, outermost first

    def is_access(self, chosen: Array | slice) -> Array:
        events = self._events
        acts = self._flow.spots.doing(Act.READ, Act.WRITE, Act.RESULT, Act.COUNT)
        is_placed: Array = (events.address[chosen] != 0) & HAS_VALUE[events.kind[chosen]]
        return is_placed & acts[events.spot[chosen]]

    def of(self, access: int) -> Element:
        """By the declared array that holds it, or else by where its pointer came from. With
        neither, as through a view, the array starts at the lowest element that its name reached."""
        events, spot = self._events, self._flow.meaning(access).spot
        address = self._address(access)
        declared = self._arrays_around(int(events.call[access]))
        array = next((each for each in declared if each.low <= address < each.past), None)
        array = array or self._pointed_to(access)
        array = array or next(
            (each for each in reversed(declared) if each.name == spot.label), None
        )
        if array is None:
            first = self._address(self._flow.parts(access)[0])
            start = first if self._is_scalar(access) else self._lowest[self._name_of(access)]
            array = _Array(spot.label, start)
        return Element(array.name, (address - array.start) // int(SIZE[events.kind[access]]))

    def _is_scalar(self, access: int) -> bool:
        """In Fortran, a bare name may be a whole array."""
        meaning = self._flow.meaning(access)
        place = meaning.spot.place
        if place is not None and place.op is Op.SPOT:
            place = meaning.legend.spots[int(place.text)].place
        is_bare = place is not None and all(e.op in (Op.NAME, Op.MEMBER) for e in place.walk())
        return is_bare and not meaning.legend.is_fortran

    def _address(self, event: int) -> int:
        return int(self._events.address[event]) % (1 << SPACE_SHIFT)

    def _name_of(self, access: int) -> tuple[int, str]:
        meaning = self._flow.meaning(access)
        return meaning.routine_number, meaning.spot.label

    @cached_property
    def _lowest(self) -> dict[tuple[int, str], int]:
        events, spots = self._events, self._flow.spots
        accesses = np.flatnonzero(self.is_access(np.s_[:]))
        of_spots = np.full(len(spots), 1 << SPACE_SHIFT, np.uint64)
        np.minimum.at(
            of_spots, events.spot[accesses], events.address[accesses] % np.uint64(1 << SPACE_SHIFT)
        )
        lowest: dict[tuple[int, str], int] = {}
        for meaning, address in zip(spots, of_spots.tolist(), strict=True):
            name = meaning.routine_number, meaning.spot.label
            lowest[name] = min(lowest.get(name, address), address)
        return lowest

    @cached_property
    def _declarations(self) -> dict[int, list[int]]:
        """The events of each call that say where an array lies."""
        found = defaultdict(list)
        chosen = np.flatnonzero(self._flow.spots.doing(Act.ARRAY)[self._events.spot])
        for event, call in zip(chosen.tolist(), self._events.call[chosen].tolist(), strict=True):
            found[call].append(event)
        return found

    def _arrays_around(self, call: int) -> list[_Array]:
        calls, chain = self._flow.calls, [call]
        while chain[-1] not in self._visible:
            shares = calls.shares[chain[-1]]
            chain.append(calls.caller[chain[-1]] if shares == UNKNOWN else shares)
        for outer, inner in pairwise(reversed(chain)):
            self._visible[inner] = self._visible[outer] + self._declared_by(inner)
        return self._visible[call]

    def _declared_by(self, call: int) -> list[_Array]:
        events, parts = self._events, []
        for event in self._declarations.get(call, ()):
            if IS_EXTENT[events.kind[event]]:
                parts.append([event])
            elif parts:
                parts[-1].append(event)
        return list(dict.fromkeys(map(self._array_at, parts)))

    def _array_at(self, parts: list[int]) -> _Array:
        """Fortran's have an extent and a stride for each dimension, and may have gaps."""
        size, *layout = self._events.bits[parts].view(np.int64).tolist()
        name, start = self._flow.meaning(parts[0]).spot.label, self._address(parts[0])
        reaches = [
            (extent - 1) * stride for extent, stride in zip(layout[::2], layout[1::2], strict=False)
        ]
        if not size or not reaches:
            return _Array(name, start, start, start + size)
        low, high = start + sum(min(n, 0) for n in reaches), start + sum(max(n, 0) for n in reaches)
        return _Array(name, start, low, high + size // math.prod(layout[::2]))

    def _pointed_to(self, access: int) -> _Array | None:
        meaning, operands = self._flow.meaning(access), self._events.operands_of(access)
        base = meaning.spot.place
        if base is not None and base.op is Op.SPOT:  # an update has the place of its own read
            read = operands[meaning.inputs[base]]
            return None if read == UNKNOWN else self._pointed_to(read)
        while base is not None and base.op in (Op.ELEMENT, Op.MEMBER, Op.POINTEE):
            base = base.operands[0]
        terms: list[Term] = [] if base is None or base.op is Op.CALL else list(base.walk())
        pointer = self._pointer_among(
            [operands[meaning.inputs[each]] for each in terms if each in meaning.inputs]
        )
        origin = None if pointer is None else self._origin(pointer)
        return origin if origin and origin.start else None

    def _pointer_among(self, operands: list[int]) -> int | None:
        kinds = self._events.kind
        known = (each for each in operands if each != UNKNOWN)
        return next((e for e in known if IS_EXTENT[kinds[e]] or TYPE_NAME[kinds[e]] == "ptr"), None)

    def _origin(self, pointer: int) -> _Array:
        """Goes back through copies and offsets, to the first name that the pointer had."""
        flow, chain = self._flow, [pointer]
        while chain[-1] not in self._origins:
            event, spot = chain[-1], flow.meaning(chain[-1]).spot
            copied = flow.copied(Bytes(event))
            is_row = IS_EXTENT[self._events.kind[event]] and spot.place
            is_computed = spot.value is not None and spot.value.op is not Op.CALL
            operands = (
                flow.place_operands(event)
                if is_row
                else flow.value_operands(event)
                if is_computed
                else []
            )
            earlier = self._pointer_among([copied.event] if copied else operands)
            if earlier is None:
                is_extent = IS_EXTENT[self._events.kind[event]]
                start = self._address(event) if is_extent else int(self._events.bits[event])
                # One row of many, as `list[n].row` is, does not say where they start.
                is_one_of_many = is_row and any(e.op is Op.ELEMENT for e in is_row.walk())
                start = 0 if is_one_of_many else start
                self._origins[event] = _Array(spot.label * (spot.act in _NAMING), start)
            else:
                chain.append(earlier)
        for older, newer in pairwise(reversed(chain)):
            origin, spot = self._origins[older], flow.meaning(newer).spot
            self._origins[newer] = origin._replace(
                name=origin.name or spot.label * (spot.act in _NAMING)
            )
        origin = self._origins[pointer]
        return origin._replace(name=origin.name or flow.meaning(pointer).spot.label)
