"""Doubts an output that the candidate fills more often than the reference does."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from diaggen.compare.closeness import Closeness
from diaggen.compare.outputs import Part, State
from diaggen.compare.tolerance import Tolerance
from diaggen.flow.events import HAS_VALUE, IS_POINTER, SPACE_SHIFT
from diaggen.flow.fields import Field
from diaggen.flow.run import Run
from diaggen.lang.legend import Act
from diaggen.trace.model import Array

_MOST_TRIED = 8  # pairs of calls


def doubt_repeats(part: Part, parts: Sequence[Part], port: Run, tolerance: Tolerance) -> None:
    if not part.pairing or len(part.having(State.DIFFERS, State.MISSING)):
        return
    theirs = part.pairing.theirs
    whole = next((e for e in port.boundary.outputs if e.includes(theirs)), theirs)
    if whole.sweeps <= part.ours.sweeps:
        return
    compared = np.concatenate(
        [
            e.pairing.theirs.rows[e.other]
            for e in parts
            if e.pairing and whole.includes(e.pairing.theirs)
        ]
    )
    if reason := _last_is_left_out(part, whole, compared) or _disagree(
        whole, compared, port, tolerance
    ):
        part.states[part.states == State.AGREES], part.reason = State.UNCHECKED, reason


def _last_is_left_out(part: Part, whole: Field, compared: Array) -> str:
    """It is a step too many, unless it only repeats the one before."""
    last = whole.rows[whole.places // whole.span == whole.sweeps - 1]
    is_compared = np.isin(last["occasion"], compared["occasion"]).any()
    is_repeat = np.isin(last["bits"], compared["bits"]).all()
    if is_compared or is_repeat or not np.isin(last["address"], compared["address"]).any():
        return ""
    return (
        f"the candidate fills `{whole.name}` {whole.sweeps:,} times, and the reference has nothing "
        "to compare its last values with"
    )


def _disagree(whole: Field, compared: Array, port: Run, tolerance: Tolerance) -> str:
    """An earlier call is a step on the way, unless it was given just what a later one was."""
    calls, kept = whole.rows["occasion"], np.unique(compared["occasion"])
    is_close = Closeness(tolerance, whole, whole, [port.working_type])
    for first in np.setdiff1d(calls[calls < kept[-1]], kept)[-_MOST_TRIED:].tolist():
        second = int(kept[np.searchsorted(kept, first)])
        own, other = (np.flatnonzero(calls == each) for each in (first, second))
        offsets = whole.places % whole.span
        _, *common = np.intersect1d(offsets[own], offsets[other], return_indices=True)
        alone = np.r_[np.delete(own, common[0]), np.delete(other, common[1])]
        is_same = is_close(own[common[0]], other[common[1]]).all() and not whole.values[alone].any()
        if not is_same and _are_given_the_same(port, first, second):
            return (
                f"the candidate's calls {first + 1} and {second + 1} were given the same data and "
                f"left different values in `{whole.name}`, so only one of them can be right"
            )
    return ""


def _are_given_the_same(run: Run, first: int, second: int) -> bool:
    events, occasions = run.events, run.occasions
    reads, scalars = [], []
    for number in first, second:
        own = np.flatnonzero(occasions.of(slice(None)) == number)
        own = own[HAS_VALUE[events.kind[own]] & ~IS_POINTER[events.kind[own]]]
        is_given = run.flow.spots.doing(Act.PARAMETER)[events.spot[own]]
        scalars.append(set(events.bits[own[is_given & occasions.is_outermost[events.call[own]]]]))
        own = own[run.flow.is_load[own] & (events.address[own] >> np.uint64(SPACE_SHIFT) == 0)]
        own = own[events.bits[own] != 0]  # which may be there from a clearing that is not traced
        makers = np.where(events.source[own] < 0, -1, occasions.of(events.source[own].clip(0)))
        if ((first <= makers) & (makers < number)).any():
            return False
        reads.append(np.unique(events.bits[own[makers != number]]))
    common = len(np.intersect1d(reads[0], reads[1]))
    return scalars[0] == scalars[1] and common == min(map(len, reads)) > 0
