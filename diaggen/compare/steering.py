"""Tells whether a real that was wrong already has decided a test or an index."""

from __future__ import annotations

import numpy as np

from diaggen.compare.case import Case
from diaggen.flow.events import IS_REAL
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act

_MOST_EVENTS = 400


def is_steered_wrongly(case: Case, event: int) -> bool:
    """If so, what its statement does is an effect, and no cause."""
    flow, twins = case.flow, case.twins
    is_test = flow.meaning(event).spot.act is Act.TEST
    pending = [*case.port.course.guards(event), *flow.place_operands(event), *[event] * is_test]
    seen, reals = {UNKNOWN}, []
    for each in pending:
        if each not in seen and len(seen) < _MOST_EVENTS:
            seen.add(each)
            if IS_REAL[case.events.kind[each]] and flow.meaning(each).spot.act is not Act.VALUE:
                reals.append(each)
            else:
                pending += flow.needs(each)
    nodes = twins.sides[1].nodes_of(np.array(reals, np.int64))
    nodes = nodes[nodes != UNKNOWN]
    is_wrong = twins.is_unsound[1][nodes] & ~twins.is_own_temporary[1][twins.sides[1].piece[nodes]]
    return bool(is_wrong.any())
