"""Links the values that pass from one call to another, from lane to lane, or down an array."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from diaggen.flow.arithmetic import is_conversion_of
from diaggen.flow.calls import Calls, column_of
from diaggen.flow.events import IS_EXTENT, IS_LATER_PART, IS_WHOLE, SPACE_SHIFT, Events, Window
from diaggen.flow.spots import Meaning, Spots
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.c.library import SHUFFLE
from diaggen.lang.legend import Act, Link, Op, Spot
from diaggen.trace.formats.chunks import LANES


class _Event(NamedTuple):
    number: int
    call: int
    spot: int
    kind: int
    bits: int


Value = list[_Event]  # its parts


def _takes_part(meaning: Meaning) -> bool:
    spot = meaning.spot
    is_linked = spot.link not in (Link.NONE, Link.ATOMIC, Link.FRESH)
    return is_linked or bool(spot.position) or spot.act in (Act.RETURN, Act.LEAVE, Act.LAUNCH)


class HandoverLinker:
    def __init__(self, events: Events, spots: Spots, calls: Calls) -> None:
        self._events = events
        self._spots = spots
        self._calls = calls
        # By call:
        self._arguments: dict[int, dict[int, Value]] = defaultdict(dict)  # by spot, oldest first
        self._returning: dict[int, Value] = {}
        self._returned: dict[int, deque[Value]] = defaultdict(lambda: deque(maxlen=8))
        self._copying: dict[int, tuple[Value, int]] = {}  # what its next part is a copy of
        self._series: dict[int, dict[int, list[_Event]]] = defaultdict(dict)  # by spot
        self._taken: dict[tuple[int, int], tuple[list[_Event], int]] = {}
        self._gathered: dict[tuple[int, int], tuple[int, int]] = {}  # the place and the count
        self._more_operands: list[int] = []  # of this window's gathering events
        self._of_launches: dict[int, dict[int, Value]] = {}  # the arguments, by the launch's event
        self._launching: dict[int, tuple[str, dict[int, Value]]] = {}
        self._offers: dict[tuple[int, int], dict[tuple[int, int], deque[Value]]] = defaultdict(dict)

    def link(self, window: Window) -> None:
        events, calls = self._events, self._calls
        chosen = window.start + np.flatnonzero(
            self._spots.column("handed", _takes_part)[window.spot]
        )
        chosen = chosen[events.call[chosen] != UNKNOWN]
        # The parameters of most kernels have no argument to be found, and there are many.
        is_alone = column_of(calls.caller, events.call[chosen]) == UNKNOWN
        is_given = self._spots.column(
            "given", lambda each: bool(each.spot.position) and each.spot.act is not Act.PARAMETER
        )
        if not is_given.any():
            chosen = chosen[~(is_alone & self._spots.doing(Act.PARAMETER)[events.spot[chosen]])]
        columns = (
            each[chosen].tolist() for each in (events.call, events.spot, events.kind, events.bits)
        )
        for event in map(_Event, chosen.tolist(), *columns):
            self._take(event, self._spots[event.spot])
        events.add_operands(np.array(self._more_operands))
        self._more_operands.clear()
        for launch, block in list(self._offers):
            if launch < len(calls.launches) - 1 and not calls.launches[launch].open_calls:
                del self._offers[launch, block]

    def _take(self, event: _Event, meaning: Meaning) -> None:
        spot = meaning.spot
        if spot.act is Act.PARAMETER:
            self._copy(event, lambda: self._argument_for(event, meaning))
            return
        if spot.link is Link.CALLEE and spot.act is Act.RESULT:
            self._copy(event, lambda: self._result_for(event))
        elif spot.link is Link.SHUFFLE:
            self._copy(event, lambda: self._offer_for(event, meaning))
        elif spot.link in (Link.ELEMENTWISE, Link.GATHER):
            self._take_series(event, meaning)
        elif spot.link is Link.SERIES:
            self._series[event.call].setdefault(event.spot, []).append(event)
        if spot.act is Act.RETURN:
            self._returning[event.call] = _with(self._returning.get(event.call), event)
        elif spot.act is Act.LEAVE:
            self._leave(event)
        elif spot.act is Act.LAUNCH and spot.label != "shared":
            self._launch(event, spot.callee)
        elif spot.position:
            self._give(event, spot)
        elif (
            spot.act is Act.CALL and meaning.spot.label == self._launching.get(event.call, ("",))[0]
        ):
            del self._launching[event.call]

    def _copy(self, event: _Event, find: Callable[[], Value]) -> None:
        """Links a part of a value to the same part of the one that its first part found."""
        original, index = (
            self._copying.get(event.call, ([], 0)) if IS_LATER_PART[event.kind] else (find(), 0)
        )
        self._copying[event.call] = original, index + 1
        if index < len(original):
            self._events.source[event.number] = original[index].number

    def _agree(self, original: _Event, copy: _Event) -> bool:
        if IS_EXTENT[original.kind]:  # an array that has become a pointer
            return int(self._events.address[original.number]) % (1 << SPACE_SHIFT) == copy.bits
        if original.kind == copy.kind:
            return original.bits == copy.bits
        are_whole = IS_WHOLE[original.kind] and IS_WHOLE[copy.kind]
        return bool(are_whole) and is_conversion_of(
            original.kind, original.bits, copy.kind, copy.bits
        )

    # Calls

    def _launch(self, event: _Event, kernel: str) -> None:
        """A compiler may evaluate some of its arguments before either of its sides."""
        earlier, given = self._launching.get(event.call, ("", {}))
        arguments, pending = dict(given) if earlier == kernel else {}, self._arguments[event.call]
        for spot in [each for each in pending if self._spots[each].spot.callee == kernel]:
            arguments[spot] = pending.pop(spot)
        self._of_launches[event.number] = arguments
        self._launching[event.call] = kernel, arguments

    def _give(self, event: _Event, spot: Spot) -> None:
        kernel, arguments = self._launching.get(event.call, ("", {}))
        if SHUFFLE.fullmatch(spot.callee) and spot.position == str(
            int(spot.callee.endswith("_sync"))
        ):
            self._offer(event)
            return
        if kernel != spot.callee:
            arguments = self._arguments[event.call]
        arguments[event.spot] = _with(arguments.pop(event.spot, None), event)

    def _argument_for(self, parameter: _Event, meaning: Meaning) -> Value:
        """The latest with its value and its position, and for choice with its function's name."""
        calls, name, own = self._calls, meaning.routine.own_name, meaning.spot
        if meaning.routine.is_kernel and calls.launch[parameter.call] != UNKNOWN:
            arguments = self._of_launches.get(
                calls.launches[calls.launch[parameter.call]].event, {}
            )
        else:
            arguments = self._arguments_of_statement(parameter.call)
        positions = {own.position, own.label}
        if name.startswith("operator") and name != "operator()":  # which may be a member
            positions.add(str(int(own.position) + 1))
        fitting = [
            spot
            for spot, value in reversed(arguments.items())
            if self._spots[spot].spot.position in positions and self._agree(value[0], parameter)
        ]
        best = max(fitting, key=lambda spot: self._spots[spot].spot.callee == name, default=None)
        if best is None:
            return []
        is_kept = meaning.routine.is_kernel or meaning.legend.is_fortran  # as for an elemental one
        return arguments[best] if is_kept else arguments.pop(best)

    def _arguments_of_statement(self, call: int) -> dict[int, Value]:
        """Forgets those that earlier statements gave, to calls which did not ask for them."""
        arguments = self._arguments.get(self._calls.caller[call], {})
        if arguments:
            last = self._spots[self._events.spot[self._calls.after[call]]]
            is_over = last.spot.act is Act.CALL
            is_over |= last.spot.act is Act.WRITE and last.legend.is_fortran
            for spot in list(arguments):
                if is_over or self._spots[spot].passage is not last.passage:
                    del arguments[spot]
        return arguments

    def _leave(self, event: _Event) -> None:
        call, caller = event.call, self._calls.caller[event.call]
        value = self._returning.pop(call, None) or self._parts_of(
            self._events.operands_of(event.number)
        )
        if value and caller != UNKNOWN:
            self._returned[caller].append(value)
        for table in self._arguments, self._returned, self._copying, self._series, self._launching:
            table.pop(call, None)

    def _parts_of(self, last_parts: list[int]) -> Value:
        events, value = self._events, []
        part = last_parts[0] if last_parts else UNKNOWN
        while part != UNKNOWN:
            facts = (
                int(each[part]) for each in (events.call, events.spot, events.kind, events.bits)
            )
            value.append(_Event(part, *facts))
            part = int(events.earlier[part])
        return value[::-1]

    def _result_for(self, result: _Event) -> Value:
        returned = self._returned.get(result.call, deque())
        for value in reversed(returned):
            if self._agree(value[0], result):
                returned.remove(value)
                return value
        return []

    # Lanes

    def _offers_in(self, call: int) -> dict[tuple[int, int], deque[Value]]:
        return self._offers[self._calls.launch[call], self._calls.block[call]]

    def _offer(self, event: _Event) -> None:
        """A lane may be one shuffle ahead of another that is still to record the last."""
        key = self._calls.thread[event.call], event.spot
        offers = self._offers_in(event.call).setdefault(key, deque(maxlen=2))
        offers.append(_with(offers.pop() if offers and IS_LATER_PART[event.kind] else None, event))

    def _offer_for(self, result: _Event, meaning: Meaning) -> Value:
        events, term = self._events, meaning.spot.value
        found = term and SHUFFLE.fullmatch(term.text)
        if not term or not found:
            return []
        operands = events.operands_of(result.number)
        given = [
            operands[meaning.inputs[each]] if each in meaning.inputs else UNKNOWN
            for each in term.operands
        ]
        offered, *steering = given[bool(found[2]) :]
        if offered == UNKNOWN or not steering or UNKNOWN in steering[:1]:
            return []
        choice, width = (*(int(events.bits[each]) for each in steering if each != UNKNOWN), LANES)[
            :2
        ]
        thread = self._calls.thread[result.call]
        # A cooperative group's width is in its type.
        for each in (width,) if found[2] else (32, 16, 8, 4, 2, 1):
            key = _source_thread(found[1], thread, choice, each or LANES), int(events.spot[offered])
            for value in reversed(self._offers_in(result.call).get(key, ())):
                if self._agree(value[0], result):
                    return value
        return []

    # Arrays

    def _take_series(self, event: _Event, meaning: Meaning) -> None:
        terms = list(meaning.inputs)
        spots = [meaning.first_spot + int(terms[position].text) for position in meaning.series]
        fresh = [each for spot in spots for each in self._series[event.call].pop(spot, [])]
        key = event.call, event.spot
        if meaning.spot.link is Link.GATHER:
            self._gather(event, fresh, key)
            return
        series, index = (fresh, 0) if fresh else self._taken.get(key, ([], 0))
        if not series:
            return
        # To keep an overlap right, a compiler may have gone through the elements backwards.
        parts = 1 if IS_WHOLE[event.kind] else 2
        is_one_value = len(series) <= parts
        if not index and not is_one_value and not self._agree(series[0], event):
            series = series[::-1]
        self._taken[key] = series, index + 1
        if not is_one_value and index + 1 >= len(series):
            del self._taken[key]
        element = series[index % len(series)]
        is_same = self._agree(element, event)
        if IS_WHOLE[event.kind] and meaning.spot.value in meaning.inputs:
            place = self._events.first[event.number] + meaning.series[0]
            self._events.operands[place] = element.number if is_same else UNKNOWN
        elif is_same:
            self._events.source[event.number] = element.number

    def _gather(self, event: _Event, elements: list[_Event], key: tuple[int, int]) -> None:
        """They follow its other operands. The elements of an array's result share them."""
        events = self._events
        if elements:
            operands = [*events.operands_of(event.number), *(each.number for each in elements)]
            self._gathered[key] = len(events.operands) + len(self._more_operands), len(operands)
            self._more_operands += operands
        term = self._spots[event.spot].spot.value
        if key in self._gathered and (elements or (term and term.op is Op.CALL)):
            events.first[event.number], events.count[event.number] = self._gathered[key]


def _with(value: Value | None, part: _Event) -> Value:
    return [*value, part] if value and IS_LATER_PART[part.kind] else [part]


def _source_thread(direction: str | None, thread: int, choice: int, width: int) -> int:
    own = thread % width
    other = {"up": own - choice, "down": own + choice, "xor": own ^ choice}.get(
        direction or "", choice % width
    )
    return thread - own + other if 0 <= other < width else thread
