"""A race in a parallel construct, or a copy that a data clause leaves out of date."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.suspect import Mention, Suspect
from diaggen.flow.hazards import bounds, copies, races, stale
from diaggen.flow.hazards.all import merged
from diaggen.flow.hazards.hazard import Hazard
from diaggen.flow.homes import Owner
from diaggen.flow.mirrors import misses
from diaggen.flow.transfers import Deed
from diaggen.flow.tables import UNKNOWN
from diaggen.trace.model import Array


def suspects(case: Case) -> Iterator[Suspect]:
    if not case.flow.strands.instances:
        return
    is_short = bool((case.wrong.theirs == UNKNOWN).any()) or any(not e.pairing for e in case.parts)
    found = _found(case)
    felt = [e for e in found if (case.reaches_wrong | case.steers)[_both(e)].any()]
    # What a region stores in its own copy reaches nothing, but is missed.
    missed = {case.events.spot[each.other] for each in felt if each.kind == "stale"}
    for each in found:
        is_lost = case.flow.meaning(each.other).spot.is_copy
        if any(each is e for e in felt) or (is_lost and (is_short or case.events.spot[each.other] in missed)):
            case.explained[each.events] = True
            yield _suspect(each)
    yield from map(_suspect, _of_mirrors(case))
    for each in merged(case.port, stale.lost(case.port)):
        if (
            _is_inside(case, each)
            and (is_short or _is_near(case, each))
            and _is_callers(case, each)
        ):
            yield _suspect(each)


def hidden(case: Case) -> Iterator[Suspect]:
    """Those that reach a result, though they did this run no harm."""
    if case.flow.strands.instances:
        yield from (_suspect(e) for e in _found(case) if (case.reaches_result | case.steers)[_both(e)].any())
    for download, allocation, count in case.port.mappings.unfilled():
        name = case.flow.meaning(download.event).variable_root
        if name not in case.flow.meaning(download.event).routine.locals or any(
            e.ours.name == name or (e.pairing and e.pairing.theirs.name == name) for e in case.parts
        ):
            charge = (
                f"copies back {count:,} bytes of `{name}` that nothing has stored on the device"
            )
            remark = "They take the place of what the host had there, unless it is copied in first"
            yield Suspect(
                "unwritten",
                charge,
                download.event,
                also=[Mention(allocation.event, "makes the copy")],
                remarks=[remark],
            )


def _of_mirrors(case: Case) -> Iterator[Hazard]:
    """A library's loop has one buffer, and the code around it another."""
    if case.flow.strands.bodies:
        found = misses(case.flow, [e for e in case.transfers if e.deed is Deed.COPY], True)
        is_wrong = case.reaches_wrong[found.reads] & ~case.is_verified[found.reads]
        case.explained[found.reads[is_wrong]] = True
        yield from merged(case.port, copies.of_misses(case.port, found, is_wrong))


def _found(case: Case) -> list[Hazard]:
    run = case.port
    found = chain(bounds.unmapped(run), races.of_constructs(run), stale.hazards(run))
    return [each for each in merged(run, found) if _is_inside(case, each)]


def _is_inside(case: Case, hazard: Hazard) -> bool:
    return bool(case.port.occasions.is_inside[hazard.events].any())


def _both(hazard: Hazard) -> Array:
    is_race = hazard.kind == "race" and hazard.others is not None
    return np.r_[hazard.events, hazard.others] if is_race else hazard.events


def _is_near(case: Case, hazard: Hazard) -> bool:
    """Whether it stores a value that a wrong output should have."""
    values, right = case.values_of(hazard.events), np.sort(case.values_of(case.wrong.ours, 0))
    places = np.searchsorted(right, values).clip(1, max(len(right) - 1, 1))
    nearest = (right.take(places - each, mode="clip") for each in (0, 1)) if len(right) else ()
    return any(np.isclose(values, each, rtol=1e-6, atol=0).any() for each in nearest)


def _is_callers(case: Case, hazard: Hazard) -> bool:
    return case.port.homes.of(hazard.event).owner is Owner.CALLER


def _suspect(hazard: Hazard) -> Suspect:
    also = [Mention(hazard.place, "is where the mend belongs"), Mention(hazard.other, hazard.role)]
    return Suspect(
        hazard.kind,
        hazard.charge,
        hazard.event,
        also=[each for each in also if each.event != UNKNOWN],
        remarks=[hazard.remark, hazard.mend],
        count=len(hazard.events),
    )
