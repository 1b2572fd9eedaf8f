"""Says whose memory an access is to: that of the traced functions, or that of their caller."""

from __future__ import annotations

import re
from collections import defaultdict
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from diaggen.flow.elements import Elements, NamedArray
from diaggen.flow.events import HAS_VALUE, IS_EXTENT, IS_POINTER, SIZE, SPACE_SHIFT
from diaggen.flow.graph import Flow
from diaggen.flow.occasions import Occasions
from diaggen.flow.spots import Meaning
from diaggen.flow.tables import UNKNOWN
from diaggen.flow.transfers import PROCESS_SHIFT
from diaggen.lang.legend import Act, Link, Op, Term
from diaggen.trace.model import Array

_STACK, _FRAME = 1 << 20, 64  # bytes. The second are what a frame has besides its variables
_STEPS = (Op.ELEMENT, Op.MEMBER, Op.POINTEE, Op.ADDRESS, Op.CAST)


class Owner(Enum):
    CALLER = auto()
    CALLEE = auto()  # it ends with the call
    UNSURE = auto()  # the call made it, and was not seen to free it


class Home(NamedTuple):
    name: str
    owner: Owner
    start: int = 0  # if it is known
    bytes: int = 0  # the same
    routine: int = UNKNOWN  # whose parameter it is


def is_local_itself(meaning: Meaning) -> bool:
    """Whether a spot's memory is a local variable, and not something that one leads to."""
    spot, name = meaning.spot, meaning.variable_name
    if spot.private_to is not None or spot.is_copy:
        return True
    return name in meaning.routine.locals if meaning.own_place else spot.link is Link.COPY


def _handover(meaning: Meaning) -> str:
    """The names of a local and of another's object, if a statement swaps them or assigns the
    first."""
    spot = meaning.spot
    if spot.value is None or meaning.legend.is_fortran:
        return ""
    is_swap = spot.value.op is Op.CALL and spot.value.text == "swap"
    terms = spot.value.operands if is_swap else (spot.value, spot.place) * (spot.act is Act.WRITE)
    places = (
        meaning.legend.spots[int(e.text)].place if e and e.op is Op.SPOT else e for e in terms
    )
    names = [each.text for each in places if each and each.op in (Op.NAME, Op.MEMBER)]
    if is_swap:
        names.sort(key=lambda name: name not in meaning.routine.locals)
    return " ".join(names) * ([each in meaning.routine.locals for each in names] == [True, False])


class Homes:
    def __init__(self, flow: Flow, occasions: Occasions) -> None:
        self._flow = flow
        self._occasions = occasions
        self._events = flow.events
        self.elements = Elements(flow)

    def of(self, access: int) -> Home:
        address = int(self._flow.transfers.address_of(np.array([access]))[0])
        if allocated := self._allocated(address, access):
            return allocated
        array = self.elements.array_of(access)
        return self._of_array(array) if array else self._by_name(access)

    def is_outside(self, access: int) -> bool:
        """Whether it misses the array that its pointer came from, where the size of that is
        known."""
        array = self.elements.pointed_to(access)
        if not array:
            return False
        address = int(self._events.address[access]) % (1 << SPACE_SHIFT)
        home = self._allocated(array.start, access) or self._of_array(array)
        if not home.bytes:  # dynamic shared memory is declared with a start, and no end
            return (
                self._flow.meaning(array.event).spot.act is Act.ARRAY
                and address < home.start
                and not self._flow.meaning(access).legend.is_fortran
            )
        return not home.start <= address < home.start + home.bytes

    def array_meant(self, access: int) -> NamedArray | None:
        """That which its pointer came from; or in Fortran, that which it names."""
        meaning = self._flow.meaning(access)
        if not meaning.legend.is_fortran:
            return self.elements.pointed_to(access)
        place = meaning.own_place
        is_named = place and place.op is Op.ELEMENT and place.operands[0].op is Op.NAME
        call = int(self._events.call[access])
        return self.elements.named(meaning.variable_name, call, access) if is_named else None

    def misses_array(self, access: int) -> bool:
        """Old Fortran declares a dummy of any size as x(1)."""
        meaning, array = self._flow.meaning(access), self.array_meant(access)
        if not meaning.legend.is_fortran or not array:
            return bool(array) and self.is_outside(access)
        is_sized = array.past - array.low > SIZE[self._events.kind[access]]
        return bool(is_sized) and not array.low <= int(self._events.address[access]) < array.past

    def of_pointer(self, pointer: int, address: int, time: int) -> Home:
        """Of what a transfer's argument points to."""
        if allocated := self._allocated(address, time):
            return allocated
        if pointer == UNKNOWN:
            return Home("", Owner.CALLER)
        kind, spot = self._events.kind[pointer], self._flow.meaning(pointer).spot
        if not IS_EXTENT[kind] and not IS_POINTER[kind]:  # a symbol or an iterator
            return self._by_name(pointer)
        if spot.act is Act.VALUE and spot.value is None and spot.place is None:
            return self._of_bare_pointer(pointer, address)
        return self._of_array(self.elements.origin(pointer))

    def _of_bare_pointer(self, pointer: int, address: int) -> Home:
        """An argument that was recorded beside a macro has a value, but no operands."""
        meaning, events = self._flow.meaning(pointer), self._events
        names = re.findall(r"[^\W\d]\w*", meaning.spot.label) or [""]
        for earlier in reversed(self._pointers_named.get(int(events.call[pointer]), [])):
            if earlier < pointer and self._flow.meaning(earlier).spot.label in names:
                array = self.elements.origin(earlier)
                if 0 < array.start <= address % (1 << PROCESS_SHIFT):
                    return self._allocated(array.start, pointer) or self._of_array(array)
        routine = meaning.routine
        if name := next((each for each in names if each in routine.locals), None):
            return Home(name, Owner.CALLER if name in routine.views else Owner.UNSURE)
        return Home(names[0], Owner.CALLER)

    @cached_property
    def _pointers_named(self) -> dict[int, list[int]]:
        """For each call on a host, the events that gave a pointer or an array its name."""
        events, found = self._events, defaultdict(list)
        is_naming = self._flow.spots.doing(Act.PARAMETER, Act.WRITE, Act.ARRAY)[events.spot]
        chosen = np.flatnonzero(is_naming & (IS_POINTER | IS_EXTENT)[events.kind])
        for each in chosen[self._flow.of_calls(self._flow.calls.launch, chosen) < 0].tolist():
            found[int(events.call[each])].append(each)
        return found

    def _allocated(self, address: int, event: int) -> Home | None:
        transfers = self._flow.transfers
        found = transfers.allocation_at(address, int(transfers.time_of(np.array([event]))[0]))
        if not found:
            return None
        is_freed = transfers.release_of(found) < len(self._events)
        name = self._name_given(found.to_pointer)
        owner = Owner.CALLEE if is_freed else Owner.UNSURE
        owner = Owner.CALLER if self._is_callers(found.event) else owner
        return Home(name, owner, found.to, found.bytes)

    def _is_callers(self, event: int) -> bool:
        """Whether it is in traced code around the functions that are compared."""
        return bool(self._occasions.of(np.array(event)) == UNKNOWN)

    def _name_given(self, allocation: int) -> str:
        following = (self._flow.meaning(each).spot for each in range(allocation, len(self._events)))
        return next((each.label for each in following if each.act in (Act.WRITE, Act.READ)), "")

    def _of_array(self, array: NamedArray, is_again: bool = False) -> Home:
        meaning, first = self._flow.meaning(array.event), array.event
        spot, name = meaning.spot, array.name
        if spot.act is Act.PARAMETER or self._is_callers(first):
            owner = Owner.CALLER
        elif self._flow.transfers.is_released(array.start):
            owner = Owner.CALLEE
        elif spot.act is Act.ARRAY:
            is_own = name in meaning.routine.locals or spot.private_to is not None
            owner = Owner.CALLEE if is_own else Owner.CALLER
        elif spot.act is Act.WRITE and "new" in meaning.passage.text.split():
            owner = Owner.UNSURE
        elif spot.act is Act.READ and not IS_EXTENT[self._events.kind[first]]:
            # Untraced code, such as std::swap, may have put a known pointer into a variable.
            earlier = self._first_pointers.get(array.start, first)
            if earlier < first and not is_again:
                return self._of_array(self.elements.origin(earlier), is_again=True)
            owner = Owner.CALLER
        else:
            named = self._by_name(first)
            is_call = spot.value is not None and spot.value.op is Op.CALL
            name, owner = named.name if is_call or name == "value" else name, named.owner
        is_whole = IS_EXTENT[self._events.kind[first]] and array.start
        size = array.past - array.low or int(self._events.bits[first]) * bool(is_whole)
        routine = meaning.routine_number if spot.act is Act.PARAMETER else UNKNOWN
        return Home(name, owner, array.start, size, routine)

    @cached_property
    def _first_pointers(self) -> dict[int, int]:
        pointers = np.flatnonzero(IS_POINTER[self._events.kind])
        values, firsts = np.unique(self._events.bits[pointers], return_index=True)
        return dict(zip(values.tolist(), pointers[firsts].tolist(), strict=True))

    def _by_name(self, event: int) -> Home:
        """With no pointer to follow, it goes by the variable that the expression starts from."""
        meaning = self._flow.meaning(event)
        term, is_behind = meaning.spot.place or meaning.spot.value, False
        label = meaning.spot.label
        while term is not None and term.op is not Op.NAME:
            if term.op in _STEPS:
                term = term.operands[0]
            elif term.op is Op.CALL:  # of an object, or of a method of one
                is_method = term.operands and term.operands[-1].op in (Op.NAME, Op.MEMBER)
                term, is_behind = term.operands[-1] if is_method else Term(Op.NAME, term.text), True
            elif term.op is Op.SPOT and (base := self._operand(event, term)) != UNKNOWN:
                is_behind |= (
                    not HAS_VALUE[self._events.kind[base]]
                    and not IS_EXTENT[self._events.kind[base]]
                )
                event, meaning = base, self._flow.meaning(base)
                term = meaning.spot.place or meaning.spot.value
            else:
                return Home(label, Owner.CALLER)
        name = term.text if term else label
        label = name if is_behind and not label.startswith(name) else label.removesuffix(".data")
        is_local = name in meaning.routine.locals and not (
            is_behind and name in meaning.routine.views
        )
        if not is_local and not is_behind and self._is_callers_local(event):
            return Home(name, Owner.CALLEE)
        if not is_local and not (
            is_behind and int(self._events.address[event]) in self._containers
        ):
            return Home(label if label != "value" else name, Owner.CALLER)
        return Home(name, Owner.UNSURE if is_behind else Owner.CALLEE)

    def _is_callers_local(self, access: int) -> bool:
        """A struct that is passed by reference has no event. But its call is given a local by name,
        and it lies deeper in the stack than another of the traced calls' locals."""
        meaning, calls = self._flow.meaning(access), self._flow.calls
        if meaning.legend.is_fortran or calls.caller[self._events.call[access]] == UNKNOWN:
            return False
        address, top = int(self._events.address[access]), self._top_of_stack
        return -_FRAME < top - address < _STACK and meaning.routine.own_name in self._given_locals

    @cached_property
    def _top_of_stack(self) -> int:
        events, is_local = self._events, self._flow.spots.column("local itself", is_local_itself)
        addresses = events.address[events.mask(lambda at: is_local[events.spot[at]])]
        return int(addresses[addresses >> np.uint64(SPACE_SHIFT) == 0].max(initial=0))

    @cached_property
    def _given_locals(self) -> set[str]:
        """The functions that some call gives a local object."""
        terms = ((each.spot.value, each.routine.locals) for each in self._flow.spots)
        return {
            term.text
            for term, names in terms
            if term
            and term.op is Op.CALL
            and any(e.op is Op.NAME and e.text in names for e in term.operands)
        }

    @cached_property
    def handovers(self) -> dict[str, tuple[str, list[int]]]:
        """For each local object that goes whole to one of the caller's: that one, and the
        events."""
        found: dict[str, tuple[str, list[int]]] = {}
        pairs = self._flow.spots.column("handover", _handover, object)
        for event in np.flatnonzero(pairs.astype(bool)[self._events.spot]).tolist():
            local, outer = pairs[self._events.spot[event]].split()
            if not HAS_VALUE[self._events.kind[event]]:
                found.setdefault(local, (outer, []))[1].append(event)
        return found

    def _operand(self, event: int, term: Term) -> int:
        return self._events.operands_of(event)[self._flow.meaning(event).inputs[term]]

    @cached_property
    def _containers(self) -> set[int]:
        """Where the local objects lie that are no views. A callee may have a reference to one."""

        def is_container(meaning: Meaning) -> bool:
            return is_local_itself(meaning) and meaning.spot.label not in meaning.routine.views

        events = self._events
        is_own = self._flow.spots.column("container", is_container)[events.spot]
        addresses: Array = events.address[is_own & ~HAS_VALUE[events.kind]]
        return set(addresses.tolist()) - {0}
