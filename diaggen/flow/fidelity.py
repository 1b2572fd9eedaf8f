"""Computes each event again from its recorded operands, in the program's own precision.

On a build with no fused or reordered arithmetic, that gives the recorded bits if the trees and the
operands are right.
"""

from __future__ import annotations

from collections import Counter
from enum import Enum

import numpy as np

from diaggen.flow.arithmetic import Arithmetic, NotReplayable, Number, bits_of, converted, number_of
from diaggen.flow.events import HAS_VALUE, IS_WHOLE, SIZE, TYPE_NAME
from diaggen.flow.graph import Bytes, Flow
from diaggen.flow.inputs import Inputs, alike
from diaggen.flow.maths import FUNCTIONS
from diaggen.flow.spots import Meaning
from diaggen.lang.legend import Act, Link, Op
from diaggen.trace.model import Array

_WINDOW = 1 << 20
_LIBRARY_ULPS = 16  # by which one library's exp or pow may differ from another's


class Outcome(Enum):
    SAME = "same"
    DIFFERENT = "different"
    UNKNOWN = "unknown"  # something in it is opaque, or was not recorded


def is_statement(meaning: Meaning) -> bool:
    """An assignment, a test, a return or the step of a loop."""
    return (
        meaning.spot.act in (Act.WRITE, Act.TEST, Act.RETURN)
        and meaning.spot.link is not Link.ATOMIC
    )


def _is_computed(meaning: Meaning) -> bool:
    spot = meaning.spot
    is_opaque_call = spot.value is not None and spot.value.op is Op.CALL
    is_part = spot.act in (Act.VALUE, Act.RESULT) and spot.value is not None and not is_opaque_call
    return is_statement(meaning) or (is_part and spot.link is not Link.CALLEE)


def outcomes(flow: Flow) -> Counter[tuple[int, Outcome]]:
    """How many events of each spot had each."""
    events, found = flow.events, Counter[tuple[int, Outcome]]()
    is_computed = flow.spots.column("computed", _is_computed)
    for start in range(0, len(events), _WINDOW):
        window = np.s_[start : start + _WINDOW]
        chosen = np.flatnonzero(is_computed[events.spot[window]] & HAS_VALUE[events.kind[window]])
        for group in alike(events, start + chosen):
            spot = int(events.spot[group[0]])
            try:
                same = int(_are_reproduced(flow, group).sum())
            except NotReplayable:
                same = sum(_is_accounted_for(flow, each) for each in group.tolist())
                found[spot, Outcome.UNKNOWN] += len(group) - same
            else:
                found[spot, Outcome.DIFFERENT] += len(group) - same
            found[spot, Outcome.SAME] += same
    return +found


def _is_accounted_for(flow: Flow, event: int) -> bool:
    """Whether its bytes are another event's, or those of a literal in its list."""
    term = flow.meaning(event).spot.value
    if flow.copied(Bytes(event)):
        return True
    if term is None or term.op is not Op.LIST:
        return False
    literals = [0.0, *(float(each.text) for each in term.walk() if each.op is Op.NUMBER)]
    with np.errstate(all="ignore"):
        spellings = [
            np.array([*literals, *(-n or n for n in literals)]).astype(t)
            for t in ("f4", "f8", "i4", "i8")
        ]
    word = int(flow.events.bits[event]).to_bytes(SIZE[flow.events.kind[event]], "little")
    return any(word in each.tobytes() for each in spellings)


def _are_reproduced(flow: Flow, group: Array) -> Array:
    kind = flow.events.kind[group[0]]
    if not IS_WHOLE[kind]:
        raise NotReplayable
    inputs = Inputs(flow.events, flow.spots, flow.calls, group)
    recorded, spot = number_of(TYPE_NAME[kind], flow.events.bits[group]), inputs.meaning.spot

    def computed(pointee_bytes: int = 1) -> Number:
        number = Arithmetic(inputs, pointee_bytes=pointee_bytes).of_spot(spot, recorded.type)
        number = converted(number, recorded.type)
        return number._replace(values=np.broadcast_to(number.values, len(group)).copy())

    number = computed()
    if recorded.type == "ptr":  # one size must do for all of them
        start = computed(0).values
        steps, moved = ((each.values - start).view(np.int64) for each in (number, recorded))
        first = np.argmax(steps != 0)
        number = computed(max(int(moved[first] // (steps[first] or 1)), 1))
    is_same: Array = bits_of(number) == bits_of(recorded)
    if recorded.is_real:
        with np.errstate(all="ignore"):
            is_same |= np.isnan(number.values) & np.isnan(recorded.values)
            is_same |= (number.values == 0) & (recorded.values == 0)  # min and max may take either
            if spot.act is Act.RESULT and _calls_library(inputs.meaning):
                error = np.abs(number.values - recorded.values)
                is_same |= error <= _LIBRARY_ULPS * np.spacing(np.abs(recorded.values))
    return is_same


def _calls_library(meaning: Meaning) -> bool:
    terms = meaning.spot.value.walk() if meaning.spot.value else ()
    return any(
        each.text == "**"
        or (each.op is Op.MATHS and each.text in FUNCTIONS and not FUNCTIONS[each.text].is_exact)
        for each in terms
    )
