"""A NaN is made from numbers, and reaches an output."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.flow.events import IS_REAL, real_values
from diaggen.flow.hazards.hazard import Hazard, by_spots
from diaggen.flow.run import Run
from diaggen.flow.tables import UNKNOWN
from diaggen.trace.keys import places_in_runs
from diaggen.trace.model import Array

_MOST_SHOWN = 6


def hazards(run: Run) -> Iterator[Hazard]:
    flow, events = run.flow, run.events
    outputs = np.concatenate(
        [np.empty(0, np.int64), *(e.rows["event"] for e in run.boundary.outputs)]
    )
    spoilt = _having(run, outputs[outputs != UNKNOWN], np.isnan)
    if not len(spoilt):
        return
    nans = _having(run, np.flatnonzero(run.closure(spoilt) != UNKNOWN), np.isnan)
    counts = events.count[nans].astype(np.int64)
    operands = events.operands[np.repeat(events.first[nans], counts) + places_in_runs(counts)]
    is_blameless = (operands == UNKNOWN) | np.isin(operands, nans)
    is_conditional = flow.spots.column("looks back", lambda each: any(each.conditional))
    is_blameless &= (operands != UNKNOWN) | ~is_conditional[np.repeat(events.spot[nans], counts)]
    makers = np.setdiff1d(
        nans[(counts > 0) & ~flow.is_load[nans] & (events.source[nans] < 0)],
        np.repeat(nans, counts)[is_blameless],
    )
    for (own,) in by_spots(flow, makers):
        maker = int(own[0])
        given = [each for each in flow.value_operands(maker) if each != UNKNOWN]
        infinite = _having(run, np.array(flow.slice(maker, with_places=False)), np.isinf)
        if len(infinite) and flow.is_load[infinite[0]]:
            continue  # it was given an infinity
        remark = (
            f"It has {', '.join(f'{run.spelt(e)} = {run.value(e)}' for e in given[:_MOST_SHOWN])}"
        )
        other = int(infinite[0]) if len(infinite) else UNKNOWN
        yield Hazard(
            "nonfinite",
            "makes a NaN that reaches an output",
            own,
            other,
            "makes an infinity",
            remark,
        )


def _having(run: Run, chosen: Array, test: np.ufunc) -> Array:
    reals = chosen[IS_REAL[run.events.kind[chosen]]]
    found: Array = reals[test(real_values(run.events, reals))]
    return found
