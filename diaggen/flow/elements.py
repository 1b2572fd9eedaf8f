"""Says which array an access is to, and where in it."""

from __future__ import annotations

import math
from collections import defaultdict
from enum import Enum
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
_DEEPEST = 8  # of the pointers that go into an array's name, as a linked list's would without end


class Start(str, Enum):
    """What an offset counts from."""

    KNOWN = "known"
    GUESSED = "guessed"
    OWN = "own"  # it is a variable, and no array


class Element(NamedTuple):
    array: str  # as the outermost traced function names it
    offset: int  # from the array's start, in values of the size that is accessed
    start: Start


class NamedArray(NamedTuple):
    name: str
    start: int
    event: int  # its declaration, or the first that is known of its pointer
    low: int = 0  # the addresses that it is known to span
    past: int = 0


class Elements:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._events = flow.events
        self._origins: dict[int, NamedArray] = {}  # of pointers
        self._naming: list[int] = []
        self._visible: dict[int, list[NamedArray]] = {UNKNOWN: []}  # from a call, outermost first

    def is_access(self, chosen: Array | slice) -> Array:
        events = self._events
        acts = self._flow.spots.doing(Act.READ, Act.WRITE, Act.RESULT, Act.COUNT)
        is_placed: Array = (events.address[chosen] != 0) & HAS_VALUE[events.kind[chosen]]
        return is_placed & acts[events.spot[chosen]]

    def of(self, access: int) -> Element:
        """By the declared array that holds it, or else by where its pointer came from. With
        neither, as through a view, the array starts at the lowest element that its name reached."""
        spot = self._flow.meaning(access).spot
        address, size = self._address(access), int(SIZE[self._events.kind[access]])
        if array := self.array_of(access):
            return Element(array.name, (address - array.start) // size, Start.KNOWN)
        start = self._address(self._flow.parts(access)[0])
        if self._is_scalar(access, start):
            return Element(spot.label, (address - start) // size, Start.OWN)
        start = self._lowest[self._name_of(access)]
        return Element(spot.label, (address - start) // size, Start.GUESSED)

    def array_of(self, access: int) -> NamedArray | None:
        address, label = self._address(access), self._flow.meaning(access).spot.label
        declared = self._arrays_around(int(self._events.call[access]))
        array = next((each for each in declared if each.low <= address < each.past), None)
        array = array or self.pointed_to(access)
        return array or next((each for each in reversed(declared) if each.name == label), None)

    def declared(self, name: str, call: int) -> NamedArray | None:
        """The outermost array that holds the one which a call knows by a name."""
        arrays = self._arrays_around(call)
        own = next((each for each in reversed(arrays) if each.name == name), None)
        return own and next((each for each in arrays if each.low <= own.start < each.past), own)

    def named(self, name: str, call: int, access: int) -> NamedArray | None:
        """The array that an access's own call declares by a name. It may have had several."""
        shared = self._flow.calls.shares[call]
        own = self._arrays_around(call)[
            len(self._arrays_around(self._flow.calls.caller[call if shared < 0 else shared])) :
        ]
        fitting = [each for each in own if each.name == name]
        holders = (each for each in fitting if each.low <= self._address(access) < each.past)
        is_private = self._flow.meaning(access).spot.private_to is not None
        return next(holders, fitting[0] if len(fitting) == 1 and not is_private else None)

    def _is_scalar(self, access: int, start: int) -> bool:
        meaning = self._flow.meaning(access)
        place = meaning.spot.place
        if place is not None and place.op is Op.SPOT:
            place = meaning.legend.spots[int(place.text)].place
        if place is None or any(each.op not in (Op.NAME, Op.MEMBER) for each in place.walk()):
            return False
        may_be_array = meaning.legend.is_fortran and not meaning.spot.is_scalar
        return not may_be_array or start == self._lowest[self._name_of(access)]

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

    def _arrays_around(self, call: int) -> list[NamedArray]:
        calls, chain = self._flow.calls, [call]
        while chain[-1] not in self._visible:
            shares = calls.shares[chain[-1]]
            chain.append(calls.caller[chain[-1]] if shares == UNKNOWN else shares)
        for outer, inner in pairwise(reversed(chain)):
            self._visible[inner] = self._visible[outer] + self._declared_by(inner)
        return self._visible[call]

    def _declared_by(self, call: int) -> list[NamedArray]:
        events, parts = self._events, []
        for event in self._declarations.get(call, ()):
            if IS_EXTENT[events.kind[event]]:
                parts.append([event])
            elif parts:
                parts[-1].append(event)
        return list({each._replace(event=0): each for each in map(self._array_at, parts)}.values())

    def _array_at(self, parts: list[int]) -> NamedArray:
        """Fortran's have an extent and a stride for each dimension, and may have gaps."""
        size, *layout = self._events.bits[parts].view(np.int64).tolist()
        name, start = self._flow.meaning(parts[0]).spot.label, self._address(parts[0])
        reaches = [
            (extent - 1) * stride for extent, stride in zip(layout[::2], layout[1::2], strict=False)
        ]
        if not size or not reaches:
            return NamedArray(name, start, parts[0], start, start + size)
        low, high = start + sum(min(n, 0) for n in reaches), start + sum(max(n, 0) for n in reaches)
        return NamedArray(name, start, parts[0], low, high + size // math.prod(layout[::2]))

    def pointed_to(self, access: int) -> NamedArray | None:
        meaning, operands = self._flow.meaning(access), self._events.operands_of(access)
        base = meaning.spot.place
        if base is not None and base.op is Op.SPOT:  # an update has the place of its own read
            read = operands[meaning.inputs[base]]
            return None if read == UNKNOWN else self.pointed_to(read)
        while base is not None and base.op in (Op.ELEMENT, Op.MEMBER, Op.POINTEE):
            base = base.operands[0]
        terms: list[Term] = [] if base is None or base.op is Op.CALL else list(base.walk())
        pointer = self._pointer_among(
            [operands[meaning.inputs[each]] for each in terms if each in meaning.inputs]
        )
        origin = None if pointer is None else self.origin(pointer)
        return origin if origin and origin.start else None

    def _pointer_among(self, operands: list[int]) -> int | None:
        kinds = self._events.kind
        known = (each for each in operands if each != UNKNOWN)
        return next((e for e in known if IS_EXTENT[kinds[e]] or TYPE_NAME[kinds[e]] == "ptr"), None)

    def origin(self, pointer: int) -> NamedArray:
        """Goes back through copies and offsets, to the first name that the pointer had."""
        chain = [pointer]
        while chain[-1] not in self._origins:
            earlier = self._made_from(chain[-1])
            if earlier is None:
                self._origins[chain[-1]] = self._first_origin(chain[-1])
            else:
                chain.append(earlier)
        for older, newer in pairwise(reversed(chain)):
            origin = self._origins[older]
            self._origins[newer] = origin._replace(name=origin.name or self._given_name(newer))
        origin = self._origins[pointer]
        return origin._replace(name=origin.name or self._flow.meaning(pointer).spot.label)

    def _made_from(self, pointer: int) -> int | None:
        flow, spot = self._flow, self._flow.meaning(pointer).spot
        if copied := flow.copied(Bytes(pointer)):
            return self._pointer_among([copied.event])
        if IS_EXTENT[self._events.kind[pointer]] and spot.place:  # a row
            return self._pointer_among(flow.place_operands(pointer))
        is_computed = spot.value is not None and spot.value.op is not Op.CALL
        return self._pointer_among(flow.value_operands(pointer)) if is_computed else None

    def _first_origin(self, pointer: int) -> NamedArray:
        place, name = self._flow.meaning(pointer).spot.place, self._given_name(pointer)
        is_one_of_many = place is not None and any(e.op is Op.ELEMENT for e in place.walk())
        if IS_EXTENT[self._events.kind[pointer]]:
            # A row such as `list[n].row` does not say where the rows start.
            return NamedArray(name, 0 if is_one_of_many else self._address(pointer), pointer)
        if is_one_of_many and self._events.address[pointer] and len(self._naming) < _DEEPEST:
            self._naming.append(pointer)
            name = f"{name}[{self.of(pointer).offset}]"
            self._naming.pop()
        return NamedArray(name, int(self._events.bits[pointer]), pointer)

    def _given_name(self, event: int) -> str:
        spot = self._flow.meaning(event).spot
        return spot.label * (spot.act in _NAMING)
