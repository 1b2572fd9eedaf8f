"""Local or shared memory is read before anything has stored it, and the value is used."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.fields import CODES
from diaggen.flow.events import IS_POINTER, IS_WHOLE, SPACE_SHIFT
from diaggen.flow.hazards.hazard import Hazard, by_spots
from diaggen.flow.mappings import last_writers
from diaggen.flow.parallel_links import scalar_of, scalars
from diaggen.flow.run import Run
from diaggen.flow.spots import Meaning
from diaggen.flow.tables import UNKNOWN
from diaggen.flow.transfers import Deed
from diaggen.lang.legend import Act, Link, Op
from diaggen.trace.model import Array

_CHARGE = "reads what nothing has stored"
_MOST_PLACED = 8  # reads of one spot, whose arrays are looked up


def hazards(run: Run) -> Iterator[Hazard]:
    if run.flow.is_whole:
        yield from _of_variables(run)
        yield from _of_memory(run)


def _unset_inputs(meaning: Meaning) -> list[int]:
    """The positions of the variables that it is sure to read, and that only statements set."""
    spot, legend = meaning.spot, meaning.legend
    terms = list(spot.value.walk()) if spot.value and spot.act in (Act.WRITE, Act.TEST) else []
    if any(each.op is Op.CHOICE or each.text in ("&&", "||") for each in terms):
        return []
    variables = [each for each in terms if each.op is Op.VARIABLE]
    acts = [{e.act for e in legend.spots if e.variable == int(term.text)} for term in variables]
    return [meaning.inputs[e] for e, own in zip(variables, acts, strict=True) if own == {Act.WRITE}]


def _of_variables(run: Run) -> Iterator[Hazard]:
    flow, events = run.flow, run.events
    for (own,) in by_spots(flow, _lacking_operands(run)):
        meaning = flow.meaning(int(own[0]))
        for position in _unset_inputs(meaning):
            unset = own[events.operands[events.first[own] + position] == UNKNOWN]
            is_entered = flow.spots.doing(Act.ENTER)[
                events.spot[flow.of_calls(flow.calls.entry, unset)]
            ]
            if len(unset := unset[is_entered & run.is_used[unset]]):
                name = meaning.legend.variables[int(list(meaning.inputs)[position].text)]
                yield Hazard(
                    "unwritten",
                    _CHARGE,
                    unset,
                    remark=f"`{name}` has not been set",
                    mend="Give it a first value",
                )


def _lacking_operands(run: Run) -> Array:
    events = run.events
    missing = np.r_[0, np.cumsum(events.operands == UNKNOWN)]
    return np.flatnonzero(missing[events.first + events.count] > missing[events.first])


def _of_memory(run: Run) -> Iterator[Hazard]:
    flow, events = run.flow, run.events
    is_plain = flow.is_load & IS_WHOLE[events.kind] & ~IS_POINTER[events.kind]
    reads = np.flatnonzero(is_plain & (events.source == UNKNOWN) & (events.rest == UNKNOWN))
    reads = np.union1d(reads, _of_leftovers(run, is_plain))
    filled = flow.transfers.reads[flow.transfers.contents.deed != Deed.ALLOCATION]
    reads = reads[~np.isin(reads, filled) & ~_are_only_passed(run, reads)]
    exposed = {each.home.name for each in run.exposures}
    for (own,) in by_spots(flow, reads):
        tried = own[np.linspace(0, len(own) - 1, _MOST_PLACED).astype(int)].tolist()
        if not any(_is_new(run, each, exposed) for each in dict.fromkeys(tried)):
            continue
        own = own[run.is_used[own]]
        if found := next(
            (e for e in own[: _MOST_PLACED**2].tolist() if _is_new(run, e, exposed)), None
        ):
            is_private = flow.meaning(found).spot.private_to is not None
            mend = (
                "Store it first, or make it `firstprivate`"
                if is_private
                else "Store it first, or mend the index"
            )
            yield Hazard(
                "unwritten",
                _CHARGE,
                own[own >= found],
                remark=f"It has {run.spelt(found)} = {run.value(found)}",
                mend=mend,
            )


def _is_private_scalar(meaning: Meaning) -> bool:
    return meaning.spot.private_to is not None and bool(scalar_of(meaning))


def _of_leftovers(run: Run, is_plain: Array) -> Array:
    """The reads of a private variable whose place on the stack was last another's."""
    flow, events, spots = run.flow, run.events, run.events.spot
    is_private = flow.spots.column("private scalar", _is_private_scalar)
    reads = np.flatnonzero(is_plain & is_private[spots])
    writers, names = last_writers(flow, reads), scalars(flow)
    is_others = (names[spots[writers]] != names[spots[reads]]) & (events.source[reads] < UNKNOWN)
    found: Array = reads[is_others]
    return found


def _are_only_passed(run: Run, reads: Array) -> Array:
    """An argument has an event, though its callee may only store it."""
    is_so = run.flow.spots.column(
        "only passed",
        lambda e: bool(e.spot.position) or e.passage.kind == "call" or bool(e.passage.roles),
    )
    found: Array = is_so[run.events.spot[reads]]
    return found


def _is_new(run: Run, read: int, exposed: set[str]) -> bool:
    """Whether its memory was made in the trace, and nothing unseen may have stored it since."""
    flow, meaning, home = run.flow, run.flow.meaning(read), run.homes.of(read)
    if home.name in exposed or meaning.spot.is_copy or run.homes.is_outside(read):
        return False
    array = run.homes.elements.array_of(read)
    maker = flow.meaning(array.event) if array else meaning
    if _may_store_unseen(maker) or _may_store_unseen(meaning):
        return False
    if contents := flow.transfers.contents_of(read):
        allocation = flow.transfers.all[int(contents.farthest)]
        return bool(run.mappings.is_sure(np.array(allocation.event), np.array(read)))
    if int(run.events.address[read]) >> SPACE_SHIFT == CODES["SPACE_SHARED"]:
        return True
    if array and maker.spot.act is Act.ARRAY:
        is_own = array.name in maker.routine.locals and array.name not in maker.routine.saved
        is_fresh = maker.spot.link is Link.FRESH or maker.spot.private_to is not None
        return not maker.spot.is_copy and (is_fresh or (maker.legend.is_fortran and is_own))
    return _is_private_scalar(meaning) and not array


def _may_store_unseen(meaning: Meaning) -> bool:
    routine = meaning.passage.routine
    kinds = ("assignment", "other", "call", "declaration")
    return any(
        e.is_opaque and e.kind in kinds and e.routine == routine for e in meaning.legend.passages
    )
