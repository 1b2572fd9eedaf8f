"""Tells memory that a construct's threads or iterations share from that which each has anew.

A loop that runs on one thread has its private variables at one address, so the address alone does
not tell. What is not shown to be shared counts as private.
"""

from __future__ import annotations

import numpy as np

from diaggen.flow.calls import column_of
from diaggen.flow.graph import Flow
from diaggen.flow.homes import Homes
from diaggen.flow.spots import Meaning
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act, Op
from diaggen.trace.model import Array

_MOST_ARGUMENTS, _MOST_STEPS = 256, 2000
_STEPS = (Op.ELEMENT, Op.MEMBER, Op.POINTEE, Op.ADDRESS, Op.CAST, Op.BINARY)


def _is_made_by_each_call(meaning: Meaning) -> bool:
    name, routine = meaning.variable_name, meaning.routine
    return name in routine.locals and name not in routine.saved and name not in routine.captured


def _private_to(meaning: Meaning) -> int:
    return UNKNOWN if meaning.spot.private_to is None else meaning.spot.private_to


def are_private(flow: Flow, accesses: Array, boundaries: Array) -> Array:
    """By the variables that they name. `boundaries` has an event for each, before which it would
    have had to be there."""
    spots, events = flow.spots, flow.events
    spot, opening = events.spot[accesses], events.spot[boundaries]
    routines = spots.column("routine", lambda each: each.routine_number, np.int64)
    passages = spots.column("passage", lambda each: each.spot.passage, np.int64)
    owners = spots.column("private to", _private_to, np.int64)[spot]
    entries = column_of(flow.calls.entry, events.call[accesses])
    is_later_call = (entries >= boundaries) & spots.doing(Act.ENTER)[events.spot[entries]]
    is_inner = (routines[spot] == routines[opening]) & (owners >= passages[opening])
    is_local = spots.column("made by each call", _is_made_by_each_call)[spot] | (owners != UNKNOWN)
    found: Array = is_inner | (is_later_call & is_local) | np.isin(accesses, flow.strands.partials)
    return found


class Sharing:
    def __init__(self, flow: Flow, homes: Homes) -> None:
        self._flow, self._events, self._homes = flow, flow.events, homes

    def is_shown(self, access: int, boundary: int) -> bool:
        """Whether its memory was there before an event, by its array or by its first name."""
        array = self._homes.elements.array_of(access)
        if array and array.event < boundary:
            return True
        if array and self._flow.meaning(array.event).spot.act is Act.ARRAY:
            meaning = self._flow.meaning(array.event)
            is_private = meaning.spot.private_to is not None
            return not is_private and self._is_of_older_name(array.name, array.event, boundary)
        event, name = self._root_of(array.event if array else access)
        return bool(name) and self._is_of_older_name(name, event, boundary)

    def _root_of(self, event: int) -> tuple[int, str]:
        """The name that an access starts from, through members, pointers and views."""
        meaning = self._flow.meaning(event)
        if meaning.spot.act is Act.PARAMETER:
            return event, meaning.spot.label
        term = meaning.spot.place or meaning.spot.value
        while term is not None and term.op is not Op.NAME:
            if term.op in _STEPS:
                term = term.operands[0]
            elif term.op is Op.CALL and self._events.address[event]:
                last = term.operands[-1] if term.operands else term
                if last.op not in (Op.NAME, Op.MEMBER):
                    return event, term.text
                term = last
            elif term in meaning.inputs:
                base = self._events.operands_of(event)[meaning.inputs[term]]
                return self._root_of(base) if base != UNKNOWN else (event, "")
            else:
                return event, ""
        return event, term.text if term else ""

    def _is_of_older_name(self, name: str, event: int, boundary: int) -> bool:
        flow, meaning = self._flow, self._flow.meaning(event)
        routine, call = meaning.routine, int(self._events.call[event])
        if name in routine.saved:
            return True
        if name in routine.captured:
            declarer = meaning.routine_number - meaning.passage.routine + routine.captured[name]
            while (
                call != UNKNOWN and flow.meaning(flow.calls.entry[call]).routine_number != declarer
            ):
                call = max(flow.calls.caller[call], flow.calls.shares[call])
            return call == UNKNOWN or self._entry_of(call) < boundary
        if self._entry_of(call) < boundary:
            return not are_private(flow, np.array([event]), np.array([boundary]))[0]
        if name in routine.references and name != "this":
            return self._is_of_older_argument(call, event, boundary)
        is_member = "this" in routine.references and call not in flow.strands.bodies
        return name not in routine.locals and not is_member

    def _entry_of(self, call: int) -> int:
        """A worker has the variables of the call whose region it is in."""
        calls, entry = self._flow.calls, self._flow.calls.entry[call]
        is_worker = self._flow.meaning(entry).spot.act is not Act.ENTER
        return calls.entry[calls.shares[call]] if is_worker and calls.shares[call] >= 0 else entry

    def _is_of_older_argument(self, call: int, event: int, boundary: int) -> bool:
        """Fortran's caller notes a scalar just before it passes that."""
        events, after = self._events, self._flow.calls.after[call]
        noted = np.arange(max(after - _MOST_ARGUMENTS, 0), after + 1)
        noted = noted[(events.address[noted] == events.address[event]) & self._flow.is_load[noted]]
        noted = noted[events.call[noted] == self._flow.calls.caller[call]]
        return bool(len(noted)) and self.is_shown(int(noted[-1]), boundary)

    def goes_by_thread(self, access: int, boundary: int) -> bool:
        """Whether it is a thread's own variable, or its address or its guard may rest on a thread's
        number, as an unseen function gave that."""
        flow = self._flow
        if flow.meaning(access).spot.is_threads_own:
            return True
        pending = [*flow.place_operands(access), *self._tests_around(access)]
        pending += flow.value_operands(access) if flow.is_load[access] else ()
        updated = (e for e in flow.value_operands(access) if e >= 0 and self._is_at(e, access))
        pending += updated
        seen: set[int] = set()
        while pending and len(seen) < _MOST_STEPS:
            if (event := pending.pop()) >= boundary and event not in seen:
                seen.add(event)
                spot = flow.meaning(event).spot
                is_call = spot.act is Act.RESULT and spot.value and spot.value.op is Op.CALL
                if is_call and self._events.source[event] < 0 and not self._events.address[event]:
                    return True
                is_elements_value = flow.is_load[event] and flow.place_operands(event)
                pending += flow.place_operands(event) if is_elements_value else flow.needs(event)
        return False

    def _is_at(self, event: int, access: int) -> bool:
        return bool(self._events.address[event] == self._events.address[access])

    def _tests_around(self, access: int) -> list[int]:
        events, meaning = self._events, self._flow.meaning(access)
        near = np.arange(max(access - _MOST_STEPS, 0), access)
        is_test = self._flow.spots.doing(Act.TEST)[events.spot[near]]
        tests = near[is_test & (events.call[near] == events.call[access])].tolist()
        lasts = {self._flow.meaning(each).spot.passage: each for each in tests}
        found, parent = [], meaning.passage.parent
        while parent is not None:
            found += [lasts[parent]] if parent in lasts else []
            parent = meaning.legend.passages[parent].parent
        return found
