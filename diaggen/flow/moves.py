"""Follows values back through everything that only moved them: loads, stores, calls and copies."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.fields import CODES
from diaggen.flow.events import (
    HAS_VALUE,
    IS_LATER_PART,
    IS_REAL,
    IS_WHOLE,
    IS_WORD,
    SIZE,
    SPACE_SHIFT,
    real_values,
)
from diaggen.flow.graph import Bytes, Flow
from diaggen.flow.occasions import Occasions
from diaggen.flow.spots import Meaning
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act, Link, Op
from diaggen.trace.model import Array

_JUST_BEFORE = 2048  # events, among which are those of other threads
_MOST_BIT_STEPS, _COARSEST = 40, 2.0**-7  # of a rounding that a program does by hand
_LOOK_BACK, _MOST_GIVEN = 1 << 22, 1 << 12  # events before a launch, and those of its callers


def _is_bare(meaning: Meaning) -> bool:
    value = meaning.spot.value
    is_own_copy = meaning.spot.act not in (Act.COUNT, Act.LEAVE)
    return value is not None and value.op in (Op.SPOT, Op.VARIABLE) and is_own_copy


def _is_handed(meaning: Meaning) -> bool:
    is_linked = meaning.spot.link in (Link.CALLEE, Link.SHUFFLE, Link.ELEMENTWISE)
    return is_linked or meaning.spot.act is Act.PARAMETER


def _is_named(meaning: Meaning) -> bool:
    place = meaning.spot.place
    if meaning.spot.act is Act.PARAMETER:
        return meaning.routine.is_kernel
    is_plain = place is not None and all(each.op in (Op.NAME, Op.MEMBER) for each in place.walk())
    return is_plain and meaning.spot.act is Act.READ


class Moves:
    def __init__(self, flow: Flow, occasions: Occasions) -> None:
        self._flow = flow
        self._events = flow.events
        self._occasions = occasions
        self._chased: dict[tuple[int, int], Bytes] = {}
        self._given: dict[
            int, dict[tuple[int, int], Bytes]
        ] = {}  # to each launch, by size and bits

    def priors(self, chosen: Array) -> Array:
        """The event whose whole value each has, perhaps converted; or UNKNOWN."""
        events, spots = self._events, self._flow.spots
        spot, kind, source = events.spot[chosen], events.kind[chosen], events.source[chosen]
        address = events.address[chosen].view(np.int64) + self._flow.displacement[chosen]
        is_same = (events.address[source].view(np.int64) == address) & (
            SIZE[events.kind[source]] == SIZE[kind]
        )
        is_linked = (source >= 0) & (is_same | spots.column("is handed", _is_handed)[spot])
        priors = np.where(is_linked & (events.rest[chosen] == UNKNOWN), source, UNKNOWN)
        bare = np.flatnonzero(~is_linked & spots.column("bare", _is_bare)[spot])
        priors[bare] = self._same_parts(chosen[bare], events.operands[events.first[chosen[bare]]])
        changed = np.flatnonzero(
            (priors != UNKNOWN)
            & (events.kind[priors] != kind)
            & ~IS_REAL[kind]
            & IS_WHOLE[kind]
            & IS_WHOLE[events.kind[priors]]
        )
        is_cut = real_values(events, chosen[changed]) != real_values(events, priors[changed])
        priors[changed[is_cut]] = UNKNOWN  # as an integer that is too narrow has it
        is_inside = (priors != UNKNOWN) & (self._occasions.of(priors) != UNKNOWN)
        return np.where(is_inside & HAS_VALUE[events.kind[priors]], priors, UNKNOWN)

    def _same_parts(self, copies: Array, operands: Array) -> Array:
        events, found = self._events, self.aligned(copies, operands)
        is_whole = IS_WHOLE[events.kind[copies]] & IS_WHOLE[events.kind[found]]
        is_same = (events.bits[found] == events.bits[copies]) & (
            SIZE[events.kind[found]] == SIZE[events.kind[copies]]
        )
        return np.where((operands != UNKNOWN) & (is_whole | is_same), found, UNKNOWN)

    def aligned(self, users: Array, operands: Array) -> Array:
        """An operand is the last part of its value. This gives the one at each user's own place."""
        events, found = self._events, operands.copy()
        several = np.flatnonzero(
            ~IS_WHOLE[events.kind[users]] & ~IS_WHOLE[events.kind[operands]] & (operands != UNKNOWN)
        )
        if len(several):
            back = self._indices(operands[several]) - self._indices(users[several])
            for step in range(int(back.max())):
                moving = several[back > step]
                found[moving] = events.earlier[found[moving]]
        return found

    def _indices(self, parts: Array) -> Array:
        indices, parts = np.zeros(len(parts), np.int64), parts.copy()
        moving = np.flatnonzero(IS_LATER_PART[self._events.kind[parts]])
        while len(moving := moving[self._events.earlier[parts[moving]] != UNKNOWN]):
            parts[moving] = self._events.earlier[parts[moving]]
            indices[moving] += 1
        return indices

    def origins(self, chosen: Array) -> Array:
        """As far back as whole values go."""
        origins, moving = chosen.astype(np.int64), np.arange(len(chosen))
        while len(moving):
            priors = self.priors(origins[moving])
            moving, priors = moving[priors != UNKNOWN], priors[priors != UNKNOWN]
            origins[moving] = priors
        return origins

    def step_back(self, piece: Bytes, size: int) -> Bytes | None:
        """For a value that travels among the words of a struct."""
        earlier = (
            self._flow.copied(piece)
            or self._converted(piece)
            or self._given_to_kernel(piece, size)
            or self._made_just_before(piece, size)
        )
        is_inside = earlier and self._occasions.of(np.array(earlier.event)) != UNKNOWN
        return earlier if is_inside else None

    def unpacked(self, piece: Bytes, size: int) -> Bytes:
        """Back to where it was last a value of its own, or else to the first word that held it."""
        chain, kinds = [piece], self._events.kind
        while chain[-1] not in self._chased and (earlier := self.step_back(chain[-1], size)):
            chain.append(earlier)
            if not IS_WORD[kinds[earlier.event]] and (
                SIZE[kinds[earlier.event]] <= size or not earlier.offset
            ):
                break
        found = self._chased.get(chain[-1], chain[-1])
        self._chased.update(dict.fromkeys(chain[:-1], found))
        return found

    def path(self, event: int) -> Iterator[int]:
        """From an event back to the one that computed its value, or that read it as an input."""
        size, piece = int(SIZE[self._events.kind[event]]), Bytes(event)
        seen = set()
        while piece.event not in seen:
            seen.add(piece.event)
            yield piece.event
            is_whole = (
                SIZE[self._events.kind[piece.event]] == size
                or IS_WHOLE[self._events.kind[piece.event]]
            )
            prior = int(self.priors(np.array([piece.event]))[0])
            if prior != UNKNOWN:
                size = int(SIZE[self._events.kind[prior]]) if is_whole else size
                piece = Bytes(prior, piece.offset)
            elif earlier := self.step_back(piece, size):
                is_own = not IS_WORD[self._events.kind[earlier.event]]
                piece, size = (
                    earlier,
                    int(SIZE[self._events.kind[earlier.event]]) if is_own else size,
                )

    def _converted(self, piece: Bytes) -> Bytes | None:
        """An opaque function that gives back just what it was given, as one that widens a pair
        does."""
        events, event = self._events, piece.event
        term = self._flow.meaning(event).spot.value
        if (
            term is None
            or term.op is not Op.CALL
            or not IS_REAL[events.kind[event]]
            or not events.bits[event]
        ):
            return None
        given = [
            part
            for each in self._flow.value_operands(event)
            if each != UNKNOWN
            for part in self._flow.parts(each)
        ]
        values = real_values(events, np.array([event, *given]))
        same = [
            e
            for e, value in zip(given, values[1:], strict=True)
            if value == values[0] and IS_REAL[events.kind[e]]
        ]
        return Bytes(same[min(len(self._flow.parts(event)), len(same)) - 1]) if same else None

    def before_rounding(self, read: int) -> int:
        """For a real that was stored as bits: the one that those were made from, if it is nearly
        the same."""
        events, pending = self._events, [read]
        for event in pending:
            if len(pending) > _MOST_BIT_STEPS:
                break
            pending += self._flow.needs(event, with_places=False)
        values = real_values(events, np.array(pending))
        is_near = IS_REAL[events.kind[pending]] & np.isclose(
            values, values[0], rtol=_COARSEST, atol=0
        )
        return next((each for each in np.array(pending)[is_near].tolist() if each != read), UNKNOWN)

    def real_behind(self, event: int) -> int:
        """For bits that pass through an integer, as in a compare-and-swap: the real that had
        them."""
        events, pending = self._events, [event]
        for each in pending:
            is_same = each != event and events.bits[each] == events.bits[event] != 0
            if is_same and IS_REAL[events.kind[each]]:
                return each
            if (is_same or each == event) and len(pending) < _MOST_BIT_STEPS:
                pending += self._flow.needs(each, with_places=False)
        return UNKNOWN

    def is_of_temporary(self, chosen: Array) -> Array:
        found: Array = self._flow.spots.doing(Act.READ)[self._events.spot[chosen]]
        found &= (self._events.address[chosen] == 0) & (self._events.count[chosen] > 0)
        return found

    def _made_just_before(self, piece: Bytes, size: int) -> Bytes | None:
        """A struct that is made in the middle of a statement may have no event. Its members then go
        by their bits, among the last events of the call that made it."""
        events, calls, event = self._events, self._flow.calls, piece.event
        spot, call = self._flow.meaning(event).spot, int(events.call[event])
        bits = int(events.bits[event]) >> 8 * piece.offset & (1 << 8 * size) - 1
        is_given = (
            spot.act is Act.PARAMETER
            and not IS_WHOLE[events.kind[event]]
            and calls.caller[call] != UNKNOWN
        )
        is_listed = (
            spot.value is not None
            and spot.value.op in (Op.LIST, Op.CALL, Op.CAST)
            and IS_WORD[events.kind[event]]
        )
        is_copied_unseen = (
            spot.act is Act.READ
            and events.source[event] < 0
            and int(events.address[event]) >> SPACE_SHIFT == CODES["SPACE_LOCAL"]
        )
        if not bits or not (
            is_given or is_listed or is_copied_unseen or self.is_of_temporary(np.array(event))
        ):
            return None
        past = calls.after[call] + 1 if is_given else event
        start = max(past - _JUST_BEFORE, 0)
        same = start + np.flatnonzero(events.bits[start:past] == np.uint64(bits))
        same = same[
            (self._flow.of_calls(calls.root, same) == calls.root[call])
            & (SIZE[events.kind[same]] == size)
            & (events.spot[same] != events.spot[event])
        ]
        return Bytes(int(same[-1])) if len(same) else None

    def may_be_given(self, chosen: Array) -> Array:
        """Whether each is a kernel's read of a real, by a plain name, with no known writer."""
        events, flow = self._events, self._flow
        is_named = flow.spots.column("named", _is_named)[events.spot[chosen]]
        is_lone: Array = (
            is_named & (events.source[chosen] == UNKNOWN) & IS_REAL[events.kind[chosen]]
        )
        is_lone[is_lone] = flow.launching_events(chosen[is_lone]) != UNKNOWN
        return is_lone

    def _given_to_kernel(self, piece: Bytes, size: int) -> Bytes | None:
        """No thread records a kernel's structs or a lambda's captures, so they go by their bits."""
        events, flow, event = self._events, self._flow, piece.event
        if events.source[event] != UNKNOWN or not _is_named(flow.meaning(event)):
            return None
        launch = flow.calls.launch[events.call[event]]
        launched = UNKNOWN if launch == UNKNOWN else flow.calls.launches[launch].event
        if launched == UNKNOWN or flow.transfers.contents_of(event):
            return None
        bits = int(events.bits[event]) >> 8 * piece.offset & (1 << 8 * size) - 1
        if launched not in self._given:
            self._given[launched] = self._host_values(launched)
        return self._given[launched].get((size, bits)) if bits else None

    def _host_values(self, launched: int) -> dict[tuple[int, int], Bytes]:
        events, call, calls = self._events, int(self._events.call[launched]), []
        while call != UNKNOWN:
            calls.append(call)
            call = self._flow.calls.caller[call]
        start = max(self._flow.calls.entry[calls[-1]], launched - _LOOK_BACK)
        window = np.arange(start, launched)
        chosen = window[
            np.isin(events.call[window], calls) & (IS_REAL | IS_WORD)[events.kind[window]]
        ]
        found = {}
        for event in chosen[-_MOST_GIVEN:].tolist():
            bits, size = int(events.bits[event]), int(SIZE[events.kind[event]])
            found[size, bits] = Bytes(event)
            if size == 8 and IS_WORD[events.kind[event]]:
                found |= {(4, bits >> 8 * n & 0xFFFFFFFF): Bytes(event, n) for n in (0, 4)}
        return found
