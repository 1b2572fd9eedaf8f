"""Finds each event's operands: the events of its own call that its terms name."""

from __future__ import annotations

import numpy as np

from diaggen.fields import CODES
from diaggen.flow.calls import Calls, column_of
from diaggen.flow.events import IS_LATER_PART, IS_WHOLE, Events, Window
from diaggen.flow.spots import Meaning, Spots
from diaggen.flow.tables import UNKNOWN, Latest
from diaggen.lang.legend import Act, Op, Term
from diaggen.trace.keys import places_in_runs
from diaggen.trace.model import Array

_SLOT_BITS = 24
_GAP_SLOTS = {
    CODES[name]: (1 << _SLOT_BITS) - CODES[name] for name in ("GAP_OTHER_POINTS", "GAP_ANYTHING")
}


def _variable_slot(meaning: Meaning) -> int:
    variable = meaning.spot.variable
    return UNKNOWN if variable is None else meaning.slot_of(Term(Op.VARIABLE, str(variable)))


class OperandLinker:
    def __init__(self, events: Events, spots: Spots, calls: Calls) -> None:
        self._events = events
        self._spots = spots
        self._calls = calls
        self._slots = Latest()  # by call and slot
        self._gaps = Latest()
        self._has_gaps = False

    def link(self, window: Window) -> None:
        events, spots = self._events, self._spots
        calls = events.call[window.start :].astype(np.int64)
        counts = spots.column("inputs", lambda each: len(each.inputs), np.int64)
        firsts, count = np.cumsum(counts) - counts, counts[window.spot]
        users = np.repeat(np.arange(len(calls)), count)
        inputs = np.repeat(firsts[window.spot], count) + places_in_runs(count)
        slots = spots.input_column("slots", lambda e: [*map(e.slot_of, e.inputs)], np.int64)[inputs]
        is_variable = spots.input_column(
            "variables", lambda e: [t.op is Op.VARIABLE for t in e.inputs], bool
        )[inputs]
        is_conditional = spots.input_column("conditional", lambda e: [*e.conditional], bool)[inputs]

        # An event asks for the last one at its own spot, too, if it may need that.
        own_slots = spots.column("index", lambda each: each.index, np.int64)[window.spot]
        looks_back = spots.column("looks back", lambda each: any(each.conditional))[window.spot]
        looking = np.flatnonzero((looks_back | ~IS_WHOLE[window.kind]) & (window.spot >= 0))
        shares = column_of(self._calls.shares, calls[users]) if len(self._calls) else users
        sharing = np.flatnonzero(is_variable & (shares != UNKNOWN))
        questions = [
            (calls[users], slots, users),
            (calls[looking], own_slots[looking], looking),
            (shares[sharing].astype(np.int64), slots[sharing], users[sharing]),
        ]
        operands, previous, shared = self._answers(window, calls, own_slots, questions)
        operands[sharing] = np.where(operands[sharing] == UNKNOWN, shared, operands[sharing])
        is_later = IS_LATER_PART[window.kind[looking]]
        events.earlier[window.start + looking[is_later]] = previous[is_later]

        last_run = np.full(len(calls), UNKNOWN)
        last_run[looking[~is_later]] = previous[~is_later]
        operands[is_conditional & (operands < last_run[users])] = UNKNOWN
        self._forget_across_gaps(window, calls, users, operands, is_variable)
        first = events.add_operands(operands) + np.cumsum(count) - count
        events.extend(first=first, count=count)
        self._share_among_parts(window.start + looking[is_later])

    def _answers(
        self,
        window: Window,
        calls: Array,
        own_slots: Array,
        questions: list[tuple[Array, Array, Array]],
    ) -> list[Array]:
        variables = self._spots.column("variable", _variable_slot, np.int64)[window.spot]
        # A variable's slot is no spot's, so each key still has its places in order.
        own, setting = np.flatnonzero(window.spot >= 0), np.flatnonzero(variables != UNKNOWN)
        places = np.r_[own, setting]
        keys = calls[places] << _SLOT_BITS | np.r_[own_slots[own], variables[setting]]
        asked = np.concatenate([call << _SLOT_BITS | slot for call, slot, _ in questions])
        asked_places = np.concatenate([place for _, _, place in questions])
        found = self._slots.answer(keys, places, places + window.start, asked, asked_places)
        self._slots.keep(self._is_of_open_call)
        return np.split(found, np.cumsum([len(place) for _, _, place in questions])[:-1])

    def _is_of_open_call(self, keys: Array, _: Array) -> Array:
        return column_of(self._calls.is_open, keys >> _SLOT_BITS).astype(bool)

    def _forget_across_gaps(
        self, window: Window, calls: Array, users: Array, operands: Array, is_variable: Array
    ) -> None:
        """A statement that was not recorded may have changed a variable since."""
        gaps = np.flatnonzero(window.details["gap"])
        self._has_gaps |= len(gaps) > 0
        if not self._has_gaps:
            return
        spots, asking = self._spots, np.flatnonzero(is_variable & (operands != UNKNOWN))
        setters = self._events.spot[operands[asking]]
        may_move = self._variables_with_points()[setters]
        gap_slots = np.array([0, *_GAP_SLOTS.values()])[
            window.details["gap"][gaps].clip(max=len(_GAP_SLOTS))
        ]
        asked = np.concatenate(
            [calls[users[asking]] << _SLOT_BITS | slot for slot in _GAP_SLOTS.values()]
        )
        # A gap comes before the event that tells of it.
        setting = calls[gaps] << _SLOT_BITS | gap_slots, gaps, gaps + window.start
        found = self._gaps.answer(*setting, asked, np.tile(users[asking] + 1, len(_GAP_SLOTS)))
        self._gaps.keep(self._is_of_open_call)
        of_points, of_anything = np.split(found, len(_GAP_SLOTS))
        is_fixed = spots.doing(Act.TYPE, Act.ARRAY)[setters]
        is_stale = (may_move & (of_points > operands[asking])) | (
            ~is_fixed & (of_anything > operands[asking])
        )
        operands[asking[is_stale]] = UNKNOWN

    def _variables_with_points(self) -> Array:
        """Of each spot: whether a selection may pass over a statement that sets its variable."""
        selectable: dict[int, set[int | None]] = {}

        def may_move(meaning: Meaning) -> bool:
            legend = meaning.legend
            if meaning.first_spot not in selectable:
                setters = (each for each in legend.spots if legend.passages[each.passage].has_point)
                selectable[meaning.first_spot] = {each.variable for each in setters}
            return meaning.spot.variable in selectable[meaning.first_spot]

        return self._spots.column("may move", may_move)

    def _share_among_parts(self, later: Array) -> None:
        """All the parts of a value have the operands of its first."""
        events = self._events
        first = later.copy()
        while len(moving := np.flatnonzero(events.earlier[first] != UNKNOWN)):
            first[moving] = events.earlier[first[moving]]
        events.first[later] = events.first[first]
