"""Doubts an output that a candidate leaves on the device, though it was to bring it back."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from diaggen.compare.inputs import InputPair
from diaggen.compare.outputs import Part, State
from diaggen.flow.events import IS_POINTER
from diaggen.flow.fields import Field
from diaggen.flow.mirrors import is_on_far_side
from diaggen.flow.run import Run
from diaggen.flow.tables import UNKNOWN
from diaggen.flow.transfers import Deed, Transfer
from diaggen.lang.c.library import runtime_roles
from diaggen.lang.legend import Act


def doubt_leftover(part: Part, given: Sequence[InputPair], port: Run) -> None:
    """A function may be handed both an array and its buffer on the device. If it makes the uploads
    itself, then the right values in the buffer are not yet the caller's."""
    if not part.pairing or len(part.having(State.DIFFERS, State.MISSING)):
        return
    theirs = part.pairing.theirs
    uploads = [each for each in port.flow.transfers.all if _is_upload(port, each)]
    if not uploads or not is_on_far_side(port.flow, theirs.rows["holder"]).all():
        return
    if name := _original_of(theirs, given, uploads, port) or _unused_array(port):
        part.states[:], part.may_be_a_bug, part.is_left_on_device = State.UNCHECKED, True, True
        part.reason = (
            f"its values are all in `{theirs.name}`, on the device, and nothing brings them to "
            f"`{name}`; if that is meant, give --alias {part.ours.name}={theirs.name}"
        )


def _is_upload(port: Run, copy: Transfer) -> bool:
    meaning = port.flow.meaning(copy.event)
    roles = runtime_roles(meaning.spot.value.text) if meaning.spot.value else []
    is_traced = port.occasions.of(np.array(copy.event)) != UNKNOWN
    is_upwards = "to" in roles and "HostToDevice" in meaning.passage.text
    is_upwards |= bool(port.flow.strands.bodies)  # a library's copy does not say which way it goes
    return bool(copy.deed is Deed.COPY and is_traced and is_upwards)


def _original_of(
    buffer: Field, given: Sequence[InputPair], uploads: list[Transfer], port: Run
) -> str:
    """The array that the reference would have changed in place, if the buffer is a copy of it."""
    inside = buffer.rows["address"][0]
    sources = [range(e.source, e.source_past) for e in uploads if e.to <= inside < e.past]
    for original in (each.theirs for each in given):
        start = int(original.rows["address"][0])
        if any(start in each for each in sources) and not port.is_read_only(original):
            return original.name
    return ""


def _unused_array(port: Run) -> str:
    """A pointer that a host function could have stored through, and does nothing with."""
    flow, events = port.flow, port.events
    is_writable = flow.spots.column(
        "writable parameter",
        lambda e: e.spot.act is Act.PARAMETER and not (e.spot.is_read_only or e.routine.is_kernel),
    )
    pointers = np.flatnonzero(events.mask(lambda at: is_writable[events.spot[at]]))
    pointers = pointers[IS_POINTER[events.kind[pointers]] & (events.bits[pointers] != 0)]
    for each in pointers[port.occasions.is_outermost[events.call[pointers]]].tolist():
        holders = np.flatnonzero(events.bits == events.bits[each])
        is_alone = np.count_nonzero(events.call[holders] == events.call[each]) == 1
        if is_alone and each not in events.operands:
            return flow.meaning(each).spot.label
    return ""
