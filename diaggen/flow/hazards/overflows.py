"""A signed integer wraps, or an unsigned one does on its way into an index."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.flow.events import IS_REAL, number
from diaggen.flow.hazards.hazard import Hazard
from diaggen.flow.overflows import Overflows, overflows
from diaggen.flow.run import Run
from diaggen.flow.spots import Meaning
from diaggen.flow.tables import UNKNOWN
from diaggen.trace.keys import places_in_runs
from diaggen.trace.model import Array

_LEAST_WRAP = 256
_CUTTING = ("%", "&", ">>", "^", "min", "max", "fmod", "modulo")  # as a hash is, to fit its table


def hazards(run: Run) -> Iterator[Hazard]:
    indices: Array | None = None
    for each in overflows(run.flow, np.arange(len(run.events))):
        is_wrapped = np.abs(each.wanted - each.got) >= _LEAST_WRAP
        own = np.flatnonzero(is_wrapped & ~_reach_sign_bit(run, each))
        if len(own) and not (each.is_arithmetic and each.type.startswith("i")):
            indices = _in_indices(run) if indices is None else indices
            own = own[
                indices[each.events[own]] & (not _cuts(run.flow.meaning(int(each.events[0]))))
            ]
        if len(own):
            remark = (
                f"{number(each.wanted[own[0]])} becomes {number(each.got[own[0]])}, as {each.type}"
            )
            mend = (
                "Compute it in a wider type"
                if each.wanted[own[0]] > 0 or each.type[0] == "i"
                else "Compute it in a signed type"
            )
            yield Hazard(
                "overflow",
                "has an integer that overflows",
                each.events[own],
                remark=remark,
                mend=mend,
            )


def _operations(meaning: Meaning) -> set[str]:
    trees = filter(None, (meaning.spot.value, meaning.spot.place))
    return {each.text for tree in trees for each in tree.walk()}


def _cuts(meaning: Meaning) -> bool:
    return not _operations(meaning).isdisjoint(_CUTTING)


def _reach_sign_bit(run: Run, found: Overflows) -> Array:
    """A shift may, as `1 << lane` does for a mask."""
    if not len(found.events) or "<<" not in _operations(run.flow.meaning(int(found.events[0]))):
        return np.zeros(len(found.events), bool)
    fits: Array = (found.wanted > 0) & (found.wanted < 2.0 ** int(found.type[1:]))
    return fits


def _in_indices(run: Run) -> Array:
    """Whether each event goes uncut into the address of an access that misses its array."""
    events, flow = run.events, run.flow
    is_found = np.zeros(len(events) + 1, bool)
    is_cut = flow.spots.column("cuts", _cuts)
    fresh = np.concatenate([np.empty(0, np.int64), *run.strays])
    is_found[fresh] = is_found[UNKNOWN] = True
    while len(fresh):
        fresh = fresh[~is_cut[events.spot[fresh]]]
        counts = events.count[fresh].astype(np.int64)
        operands = events.operands[np.repeat(events.first[fresh], counts) + places_in_runs(counts)]
        earlier = np.r_[operands, events.source[fresh].clip(UNKNOWN)]
        fresh = np.unique(earlier[~is_found[earlier] & ~IS_REAL[events.kind[earlier]]])
        is_found[fresh] = True
    return is_found[:-1]
