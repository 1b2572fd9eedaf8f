"""A race in a parallel construct, or a copy that a data clause leaves out of date."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.suspect import Mention, Suspect
from diaggen.flow.events import contradicted
from diaggen.flow.hazards import bounds, copies, nonfinite, races, stale
from diaggen.flow.hazards.all import by_mends, distinct, merged
from diaggen.flow.hazards.hazard import Hazard
from diaggen.flow.homes import Owner
from diaggen.flow.mirrors import misses
from diaggen.flow.tables import UNKNOWN
from diaggen.flow.transfers import Deed
from diaggen.trace.model import Array


def suspects(case: Case) -> Iterator[Suspect]:
    if case.flow.strands.instances:
        found = [*_felt(case), *_of_mirrors(case), *_lost(case)]
        for each in found:
            case.explained[each.events] = True
        yield from map(_suspect, by_mends(case.port, found))


def first_nans(case: Case) -> Iterator[Suspect]:
    """An operand that is wrong may have caused it, so it is only a lead."""
    if np.isnan(case.values_of(case.wrong.theirs[case.wrong.theirs != UNKNOWN])).any():
        found = merged(case.port, nonfinite.hazards(case.port))
        yield from (replace(_suspect([each]), is_sure=False) for each in found[:1])


def hidden(case: Case) -> Iterator[Suspect]:
    """Those that reach a result, though they did this run no harm."""
    if case.flow.strands.instances:
        found = (
            e for e in _found(case) if (case.reaches_result | case.steers)[_felt_at(case, e)].any()
        )
        yield from map(_suspect, by_mends(case.port, found))
    outputs = [each.pairing.theirs.rows["address"] for each in case.parts if each.pairing]
    for download, allocation, count in case.port.mappings.unfilled():
        if any(((download.start <= each) & (each < download.past)).any() for each in outputs):
            name = case.flow.meaning(download.event).variable_root
            charge = f"copies back {count:,} bytes of `{name}` that nothing stored on the device"
            remark = "They take the place of what the host had there, unless that is copied in"
            also = [Mention(allocation.event, "makes the copy")]
            yield Suspect("unwritten", charge, download.event, also=also, remarks=[remark])


def _found(case: Case) -> list[Hazard]:
    run = case.port
    found = chain(bounds.unmapped(run), races.of_constructs(run), stale.hazards(run))
    return [each for each in distinct(run, found) if _is_inside(case, each)]


def _felt(case: Case) -> Iterator[Hazard]:
    """What a region stores in its own copy of a scalar reaches nothing, but is missed."""
    found, spots = _found(case), case.events.spot
    is_felt = [(case.reaches_wrong | case.steers)[_felt_at(case, each)].any() for each in found]
    missed = {spots[each.other] for each in compress(found, is_felt) if each.kind == "stale"}
    for each, is_so in zip(found, is_felt, strict=True):
        is_missed = _lacks_outputs(case) or spots[each.other] in missed
        if is_so or (is_missed and case.flow.meaning(each.other).spot.is_copy):
            yield each


def _of_mirrors(case: Case) -> list[Hazard]:
    """A library's loop has one buffer, and the code around it another."""
    if not case.flow.strands.bodies:
        return []
    found = misses(case.flow, [each for each in case.transfers if each.deed is Deed.COPY], True)
    is_wrong = case.reaches_wrong[found.reads] & ~case.is_verified[found.reads]
    return merged(case.port, copies.of_misses(case.port, found, is_wrong))


def _lost(case: Case) -> Iterator[Hazard]:
    for each in merged(case.port, stale.lost(case.port)):
        is_callers = _is_inside(case, each) and case.port.homes.of(each.event).owner is Owner.CALLER
        if is_callers and (_lacks_outputs(case) or _stores_what_is_wanted(case, each)):
            yield each


def _lacks_outputs(case: Case) -> bool:
    return bool((case.wrong.theirs == UNKNOWN).any()) or not all(e.pairing for e in case.parts)


def _is_inside(case: Case, hazard: Hazard) -> bool:
    return bool(case.port.occasions.is_inside[hazard.events].any())


def _felt_at(case: Case, hazard: Hazard) -> Array:
    """Where threads really raced, a later read may have any of their values, and no writer."""
    if hazard.kind != "race" or hazard.others is None:
        return hazard.events
    events, both = case.events, np.r_[hazard.events, hazard.others]
    doubted = np.flatnonzero(events.source < UNKNOWN)
    found: Array = np.r_[both, doubted[np.isin(contradicted(events.source[doubted]), both)]]
    return found


def _stores_what_is_wanted(case: Case, hazard: Hazard) -> bool:
    """To single precision."""
    wanted, values = case.values_of(case.wrong.ours, 0), case.values_of(hazard.events)
    return bool(np.isin(values.astype(np.float32), wanted.astype(np.float32)).any())


def _suspect(group: Sequence[Hazard]) -> Suspect:
    first, *others = group
    also = [Mention(first.place, "is where the mend belongs"), Mention(first.other, first.role)]
    also += (Mention(each.event, "does so too") for each in others)
    return Suspect(
        first.kind,
        first.charge,
        first.event,
        also=[each for each in also if each.event != UNKNOWN],
        remarks=[first.remark, first.mend],
        count=sum(len(each.events) for each in group),
    )
