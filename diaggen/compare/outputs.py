"""Judges each output of the reference, element by element."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import islice

import numpy as np

from diaggen.compare.closeness import Closeness
from diaggen.compare.inputs import InputPair
from diaggen.compare.layouts import SAME
from diaggen.compare.pairing import Pairing
from diaggen.compare.tolerance import Tolerance
from diaggen.flow.arithmetic import number_of
from diaggen.flow.fields import Field
from diaggen.flow.run import Run
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act, Op
from diaggen.trace.model import Array

_LONGEST_PATH = 64


class State(IntEnum):
    """Of an element."""

    AGREES = 0
    DIFFERS = 1
    MISSING = 2  # the candidate does not store it
    UNCHECKED = 3
    SPARE = 4  # a halo or padding, for which the candidate's layout has no room
    LEFT_OUT = 5  # by the user's options
    UNRECORDED = 6  # the candidate stores it, and its trace is a slice without that store


@dataclass
class Part:
    """The elements of an output that lie in one array of the candidate's, or in none."""

    ours: Field
    own: Array
    states: Array
    pairing: Pairing | None = None
    other: Array = field(default_factory=lambda: np.empty(0, int))
    extra: Array = field(
        default_factory=lambda: np.empty(0, int)
    )  # what only the candidate changes
    reason: str = ""  # why some are unchecked
    precision: int | None = None
    given: Field | None = None  # the candidate's input, which it should have changed
    hidden: int = 0  # how many of those that are left out differ
    goes_further: bool = False  # whether the candidate stores past the reference's last element
    passed: int = 0  # how many more it stores, which may have had those values before
    may_be_a_bug: bool = False  # that some are unchecked
    is_left_on_device: bool = False

    def having(self, *states: State) -> Array:
        """Places among its own elements."""
        return np.flatnonzero(np.isin(self.states, states))


class Judge:
    def __init__(
        self, runs: Sequence[Run], inputs: Sequence[InputPair], tolerance: Tolerance
    ) -> None:
        self._runs = runs
        self._inputs = inputs
        self._tolerance = tolerance

    def lone(self, ours: Field, given: Sequence[InputPair]) -> Part:
        """An output for which the candidate changes no array."""
        own = np.arange(len(ours))
        part = Part(
            ours, own, np.where(self._is_as_given(ours, own), State.AGREES, State.UNCHECKED)
        )
        if self._runs[1].flow.is_slice:
            part.states[:] = State.UNRECORDED
            return part
        part.reason = "the candidate changes no array like it"
        part.may_be_a_bug = not given and self._runs[1].flow.is_whole
        if given and self._runs[1].is_read_only(given[0].theirs):
            part.reason = f"the candidate only reads `{given[0].theirs.name}`, which is const"
        elif given and self._runs[1].flow.is_whole:
            part.states[part.states == State.UNCHECKED], part.given = State.MISSING, given[0].theirs
        return part

    def paired(self, pairing: Pairing) -> Part:
        if not pairing.is_borne_out:
            part = self.paired(pairing._replace(is_borne_out=True))
            if not len(part.having(State.DIFFERS, State.MISSING)):
                part.states[:], part.pairing, part.may_be_a_bug = State.UNCHECKED, pairing, True
                alias = f"--alias {pairing.ours.name}={pairing.theirs.name}"
                part.reason = (
                    f"its values are all in `{pairing.theirs.name}`, but {pairing.layout}, as no "
                    f"input is; if that is meant, give {alias}"
                )
                return part
            pairing = pairing._replace(layout=pairing.expected, is_borne_out=True)
        ours, theirs, own, other = pairing.ours, pairing.theirs, pairing.own, pairing.other
        is_close, is_there = (
            Closeness(self._tolerance, ours, theirs, [e.working_type for e in self._runs]),
            other != UNKNOWN,
        )
        states = np.where(is_close(own, other) & is_there, State.AGREES, State.DIFFERS)
        states[~is_there] = State.MISSING
        part = Part(ours, own, states, pairing, other, precision=is_close.precision)
        if pairing.layout != SAME:
            self._mark_spare(part, pairing)
        self._mark_absent(part)
        self._mark_unknown(part, theirs)
        return part

    def _mark_spare(self, part: Part, pairing: Pairing) -> None:
        places = pairing.layout(part.ours.places[part.own])
        origins = self._runs[0].origins_of(part.ours.rows[part.own])
        order = np.lexsort((-origins, part.states != State.AGREES, places))
        is_crowded = np.zeros(len(places), bool)
        is_crowded[order[1:]] = np.diff(places[order]) == 0
        is_outside = (places < 0) | (places > pairing.theirs.places[-1])
        for each in np.flatnonzero(
            (is_crowded | is_outside) & (part.states != State.AGREES)
        ).tolist():
            if self._is_filler(part.ours, int(part.own[each])):
                part.states[each] = State.SPARE
            elif is_crowded[each]:
                part.states[each] = State.UNCHECKED
                part.reason = f"`{pairing.theirs.name}` has no room for them"

    def _is_filler(self, ours: Field, index: int, side: int = 0) -> bool:
        """Whether it is a constant or a copy of an input, or of another element of its array."""
        run, row = self._runs[side], ours.rows[index]
        if row["event"] == UNKNOWN:
            return True
        path = list(islice(run.moves.path(int(row["event"])), _LONGEST_PATH))
        low, high = ours.rows["address"].min(), ours.rows["address"].max()
        addresses = run.flow.transfers.address_of(np.array(path))
        is_copy = ((low <= addresses) & (addresses <= high) & (addresses != row["address"])).any()
        return bool(is_copy) or not run.flow.value_operands(path[-1])

    def _is_as_given(self, ours: Field, own: Array, side: int = 0) -> Array:
        rows = ours.rows[own]
        given = self._runs[side].boundary.given_at(rows["address"])
        is_same: Array = given["has_value"] & rows["has_value"] & (given["bits"] == rows["bits"])
        return is_same & (ours.sweeps == 1)

    def _mark_absent(self, part: Part) -> None:
        absent = part.having(State.MISSING)
        part.states[absent[self._is_as_given(part.ours, part.own[absent])]] = State.AGREES
        absent = part.having(State.MISSING)
        flow = self._runs[1].flow
        if flow.is_slice and part.pairing:
            theirs, places = (
                part.pairing.theirs,
                part.pairing.layout(part.ours.places[part.own[absent]]),
            )
            addresses = theirs.rows["address"][0] + (places - theirs.places[0]) * theirs.size
            part.states[absent[flow.are_unrecorded(addresses)]] = State.UNRECORDED
            absent = part.having(State.MISSING)
        if not flow.is_whole and not flow.is_slice and len(absent):
            part.states[absent] = State.UNCHECKED
            part.reason = "the candidate's trace is not of the whole run, and has no store to them"
        elif len(absent) and not part.ours.values[part.own[absent]].any():
            part.states[absent] = State.UNCHECKED
            part.reason = "the reference clears them, and the candidate leaves them as they were"

    def _mark_unknown(self, part: Part, theirs: Field) -> None:
        """A copy of an input that no traced code read is right if it is of the right element."""
        unknown = part.having(State.DIFFERS)
        ours, other = part.ours.rows[part.own[unknown]], theirs.rows[part.other[unknown]]
        is_unknown = ~(ours["has_value"] & other["has_value"]) & ~other["is_garbage"]
        if not self._runs[1].flow.is_whole and not self._runs[1].flow.is_slice:
            is_unknown |= other["is_garbage"]
        for each, own_row, other_row in zip(
            unknown[is_unknown], ours[is_unknown], other[is_unknown], strict=True
        ):
            sources = (
                self._runs[0].input_copied_to(own_row, part.ours.size),
                self._runs[1].input_copied_to(other_row, theirs.size),
            )
            if sources[0] is not None and sources[0] == sources[1]:
                part.states[each] = State.AGREES
            elif sources[0] is not None or not self._runs[1].flow.is_whole or sources[1] is None:
                part.states[each] = State.UNCHECKED
                part.reason = "a copy brought them from memory that no traced code stored or read"

    def mark_extra(self, part: Part, parts: Sequence[Part]) -> None:
        """What the candidate changes in the reference's array, where the reference does not."""
        pairing = part.pairing
        if pairing and self._runs[1].flow.is_slice:
            self._mark_extra_in_slice(part, pairing)
        if not pairing or not pairing.is_borne_out or not all(e.flow.is_whole for e in self._runs):
            return
        ours, theirs = pairing.ours, pairing.theirs
        given = [e for e in self._runs[0].boundary.inputs if e.name == ours.name and e.sweeps == 1]
        is_known = ours.is_start_known and all(each.is_start_known for each in given)
        past = max(ours.extent, *(int(e.places[-1]) + 1 for e in (ours, *given[:is_known])))
        if past > 64 * (len(ours) + sum(map(len, given))) or not is_known:
            return
        is_only = (
            sum(e.pairing is not None and e.pairing.theirs.rows is theirs.rows for e in parts) == 1
        )
        is_plain = pairing.layout == SAME and ours.sweeps == theirs.sweeps
        part.goes_further = is_only and is_plain and theirs.places[-1] >= past
        alone = np.setdiff1d(np.arange(past), ours.places)
        found = theirs.find(pairing.layout(alone))
        taken = [e.other for e in parts if e.pairing and e.pairing.theirs.rows is theirs.rows]
        is_extra = (found != UNKNOWN) & ~np.isin(found, np.concatenate([part.other, *taken]))
        alone, found = alone[is_extra], found[is_extra]
        rows, values = theirs.rows[found], theirs.values[found]
        before = np.zeros(len(alone))  # where that is unknown, only clearing passes
        for each in given:
            before = np.where(each.find(alone) == UNKNOWN, before, each.values[each.find(alone)])
        is_kept = np.isclose(values, before, rtol=1e-6, atol=0) | self._is_as_given(
            theirs, found, 1
        )
        is_kept |= ~rows["has_value"] & ~rows["is_garbage"]
        part.extra = found[~is_kept]
        were_read = [each.find(alone) != UNKNOWN for each in given]
        were_read.append(self._is_as_given(theirs, found, 1) | ~rows["has_value"])
        part.passed = int((is_kept & ~np.any(were_read, axis=0)).sum())

    def _mark_extra_in_slice(self, part: Part, pairing: Pairing) -> None:
        """What an element held is seldom recorded there, so a constant or a copy passes, and so
        does whatever may be padding."""
        ours, theirs, flow = pairing.ours, pairing.theirs, self._runs[0].flow
        if pairing.layout != SAME or not (ours.is_start_known and theirs.is_start_known):
            return
        addresses = ours.rows["address"][0] + (theirs.places - ours.places[0]) * ours.size
        is_alone = (ours.find(theirs.places) == UNKNOWN) & ~flow.are_unrecorded(addresses)
        found = np.flatnonzero(is_alone & (ours.sweeps == theirs.sweeps == 1))
        given = self._runs[0].boundary.given_at(addresses[found])
        before = number_of(ours.type, given["bits"]).values
        is_filler = np.array([self._is_filler(theirs, each, 1) for each in found.tolist()], bool)
        is_same = np.isclose(theirs.values[found], before, rtol=1e-6, atol=0)
        is_kept = np.where(
            given["has_value"], is_same, is_filler | (theirs.places[found] > ours.places[-1])
        )
        part.extra = found[~(is_kept | self._is_as_given(theirs, found, 1))]


def is_status(run: Run, ours: Field) -> bool:
    """Whether it is a result that is always a literal, such as a 0 for success."""
    spots = [run.flow.spots[each].spot for each in np.unique(run.events.spot[ours.rows["event"]])]
    return all(
        e.act is Act.RETURN and e.value is not None and e.value.op is Op.NUMBER for e in spots
    )
