"""Two threads touch one element with nothing to order them, and one of them stores it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.mentions import index_lines
from diaggen.compare.rules.duplicates import where_threads_meet
from diaggen.compare.suspect import Mention, Suspect
from diaggen.fields import CODES
from diaggen.flow.barriers import places_for_barrier, way_to
from diaggen.flow.events import SPACE_SHIFT
from diaggen.flow.hazards.races import mend_in_kernel, remark_in_kernel, verb_of
from diaggen.flow.kernel_races import races
from diaggen.flow.tables import UNKNOWN
from diaggen.trace.model import Array


def suspects(case: Case) -> Iterator[Suspect]:
    accesses, stores = case.port.races
    is_store = case.flow.is_store[accesses]
    matters = case.reaches_wrong[accesses] | (is_store & case.reaches_wrong[stores])
    # A library's function of a whole warp takes the other lanes' values unseen.
    is_shared = case.events.address[accesses] >> np.uint64(SPACE_SHIFT) == CODES["SPACE_SHARED"]
    matters |= is_shared & ~is_store & (case.events.bits[accesses] != case.events.bits[stores])
    matters &= case.port.occasions.is_inside[accesses]
    case.explained[accesses[matters]] = case.explained[stores[matters & is_store]] = True
    return _suspects(case, accesses[matters], stores[matters])


def hidden(case: Case) -> list[Suspect]:
    """Those that reach a result, though this run's threads came in a good order."""
    if not case.flow.calls.launches or not case.is_replayed_whole:
        return []
    accesses, stores = races(case.flow, is_wary=True)
    if not len(accesses):
        return []
    matters = case.reaches_result[accesses] & ~case.flow.is_store[accesses]
    return list(_suspects(case, accesses[matters], stores[matters]))


def _suspects(case: Case, accesses: Array, stores: Array) -> Iterator[Suspect]:
    spots = case.events.spot[accesses].astype(np.int64) << 32 | case.events.spot[stores]
    _, firsts, counts = np.unique(spots, return_index=True, return_counts=True)
    # One missing barrier makes a race of every access between the same two barriers.
    stretches: dict[object, list[Suspect]] = defaultdict(list)
    for first, count in sorted(
        zip(firsts.tolist(), counts.tolist(), strict=True), key=lambda e: accesses[e[0]]
    ):
        access, store = int(accesses[first]), int(stores[first])
        launch = case.port.course.launch_of(access)
        stretch = launch and launch.kernel, int(case.events.barriers[access])
        stretches[stretch].append(replace(_suspect(case, access, store), count=count))
    for found in stretches.values():
        nearest, *others = sorted(found, key=lambda each: _distance(case, each))
        nearest.also = [*nearest.also, *(Mention(each.event, "races too") for each in others)]
        yield nearest


def _distance(case: Case, race: Suspect) -> int:
    """In statements. Across the end of a loop, the farthest apart in the text are the nearest."""
    first, second = (case.flow.meaning(e).spot.passage for e in (race.event, race.also[0].event))
    return second - first


def _suspect(case: Case, access: int, store: int) -> Suspect:
    flow, verb = case.flow, verb_of(case.port, access)
    remark = remark_in_kernel(case.port, access, store)
    mentions = [Mention(store, "stores it"), Mention(access, f"{verb} it")]
    if (meeting := _meeting(case, access, store)) != UNKNOWN:
        return Suspect.first_of(
            "element",
            "gives two threads the same element",
            [Mention(meeting, ""), *mentions, *index_lines(case, store)],
            shown=access,
            remarks=[remark],
        )
    mend, place = mend_in_kernel(case.port, access, store)
    if flow.is_store[access]:
        mentions = [*index_lines(case, access)[:1], *mentions, *index_lines(case, store)]
    elif place != UNKNOWN:
        if way_to(case.port, access) < way_to(case.port, store):
            mentions.reverse()
        places = places_for_barrier(case.port, access, store)
        mentions += (Mention(each, "is where the barrier belongs") for each in places)
    return Suspect.first_of(
        "race", "races with another thread", mentions, shown=access, remarks=[remark, mend]
    )


def _meeting(case: Case, access: int, store: int) -> int:
    """Threads that add to one total share an element by design. They do not if others get none."""
    stores = case.flow.is_store[access]
    if not stores and case.flow.site(access) == case.flow.site(store):
        own_reads = case.flow.value_operands(store)
        store = next(
            (e for e in own_reads if case.events.spot[e] == case.events.spot[access]), store
        )
    is_short = (case.wrong.theirs == UNKNOWN).any()
    return where_threads_meet(case, access, store) if is_short else UNKNOWN
