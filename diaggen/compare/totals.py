"""A reference that is called for each block carries its totals from call to call."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from diaggen.flow.fields import Field
from diaggen.flow.run import Run
from diaggen.flow.tables import UNKNOWN


def with_final_totals(run: Run, theirs: Sequence[Field]) -> list[Field]:
    """Its outputs, without those values of a total that a port of all the blocks never has."""
    return [_final(each, run, theirs) for each in run.boundary.outputs]


def _final(ours: Field, run: Run, theirs: Sequence[Field]) -> Field:
    calls = np.unique(ours.rows["occasion"])
    alike = {each.sweeps for each in theirs if each.span == ours.span}
    tiled = {
        each.sweeps
        for each in run.boundary.outputs
        if np.array_equal(np.unique(each.rows["occasion"]), calls)
    }
    counts = [each for each in alike & tiled if ours.sweeps % each == 0]
    if not counts or ours.sweeps in counts or (ours.rows["event"] == UNKNOWN).any():
        return ours
    final = ours.folded(max(counts))
    goes_in = run.closure(final.rows["event"]) != UNKNOWN
    return final if goes_in[ours.rows["event"]].all() else ours
