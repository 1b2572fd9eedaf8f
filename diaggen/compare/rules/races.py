"""Two threads touch one element with nothing to order them, and one of them stores it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.mentions import index_lines
from diaggen.compare.rules.duplicates import where_threads_meet
from diaggen.compare.suspect import Mention, Suspect
from diaggen.fields import CODES
from diaggen.flow.course import Turn
from diaggen.flow.events import SPACE_SHIFT
from diaggen.flow.races import races
from diaggen.flow.tables import UNKNOWN
from diaggen.trace.model import Array

_LOOK_AHEAD = 1 << 18  # events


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
    """Those that reach a result, though this run's threads came in a good order. Old code lets the
    lanes of a warp share volatile memory with no barrier, and that works."""
    if not case.flow.calls.launches or not case.is_replayed_whole:
        return []
    texts = (text for each in case.flow.catalogue.legends for text in each.files.values())
    accesses, stores = races(case.flow, within_warps=not any("volatile" in e for e in texts))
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
    flow, calls = case.flow, case.flow.calls
    own, other = (case.events.call[each] for each in (access, store))
    who = [f"{calls.thread[each]} of block {calls.block[each]}" for each in (own, other)]
    verb = "stores" if flow.is_store[access] else "reads"
    remark = f"Thread {who[0]} {verb} {case.spelt(1, access)}, and thread {who[1]} stores it"
    mentions = [Mention(store, "stores it"), Mention(access, f"{verb} it")]
    if (meeting := _meeting(case, access, store)) != UNKNOWN:
        return Suspect.first_of(
            "element",
            "gives two threads the same element",
            [Mention(meeting, ""), *mentions, *index_lines(case, store)],
            shown=access,
            remarks=[remark],
        )
    if verb == "stores":
        mentions = [*index_lines(case, access)[:1], *mentions, *index_lines(case, store)]
        mend = "Either an index is wrong, or one of them should not run"
    elif flow.site(access) == flow.site(store):
        mend = "The update must be atomic, or a barrier must part the reads from the stores"
    elif calls.block[own] != calls.block[other]:
        mend = "No barrier orders two blocks: the kernel must not read what it stores"
    else:
        if _way_to(case, access) < _way_to(case, store):
            mentions.reverse()
        places = _places_for_barrier(case, access, store)
        mentions += places
        mend = "A barrier belongs " + (
            f"before {flow.site(places[0].event)}" if places else "between them"
        )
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


class _Stage(NamedTuple):
    """A statement around an access."""

    passage: int
    trip: int
    event: int


def _stages(case: Case, access: int) -> list[_Stage]:
    course, found = case.port.course, []
    for step in course.steps(access)[1:]:
        event = (
            course.call_site(case.events.call[step.event]) if step.turn is Turn.CALL else step.event
        )
        trip = step.ordinal if step.turn is Turn.LOOP else 0
        found.append(_Stage(case.flow.meaning(event).spot.passage, trip, event))
    return [*found, _Stage(case.flow.meaning(access).spot.passage, 0, access)]


def _way_to(case: Case, access: int) -> list[tuple[int, int]]:
    """It orders the accesses of any threads as one thread would make them."""
    return [each[:2] for each in _stages(case, access)]


def _places_for_barrier(case: Case, one: int, other: int) -> list[Mention]:
    """Where the ways to the two accesses part: before the statement that holds the later one. If
    that is in a loop's next trip, then after the statement that holds the earlier one, too."""
    flow = case.flow
    earlier, later = (
        _stages(case, e) for e in sorted((one, other), key=lambda e: _way_to(case, e))
    )
    depth = next(
        (n for n, (a, b) in enumerate(zip(earlier, later, strict=False)) if a[:2] != b[:2]), None
    )
    if depth is None:
        return []
    before = "is where the barrier belongs"
    if earlier[depth].passage != later[depth].passage or depth + 1 >= min(len(earlier), len(later)):
        return [Mention(later[depth].event, before)]
    last = flow.meaning(earlier[depth + 1].event)
    own = np.arange(earlier[-1].event, len(case.events))[:_LOOK_AHEAD]
    own = own[case.events.call[own] == case.events.call[earlier[depth + 1].event]].tolist()
    after = (
        e
        for e in own
        if flow.meaning(e).passage.parent == last.passage.parent
        and flow.meaning(e).spot.passage > last.spot.passage
    )
    return [Mention(each, before) for each in (*islice(after, 1), later[depth + 1].event)]
