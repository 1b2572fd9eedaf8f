"""Two threads touch one element with nothing to order them, and one of them stores it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.mentions import index_lines
from diaggen.compare.suspect import Mention, Suspect
from diaggen.flow.course import Turn
from diaggen.flow.races import races
from diaggen.lang.legend import Act

_LOOK_AHEAD = 1 << 18  # events


def suspects(case: Case) -> Iterator[Suspect]:
    accesses, stores = races(case.flow)
    is_store = case.flow.spots.doing(Act.WRITE)[case.events.spot[accesses]]
    matters = case.reaches_wrong[accesses] | (is_store & case.reaches_wrong[stores])
    accesses, stores, is_store = accesses[matters], stores[matters], is_store[matters]
    case.explained[accesses] = case.explained[stores[is_store]] = True
    _, firsts, counts = np.unique(case.events.spot[accesses], return_index=True, return_counts=True)
    found = [
        _suspect(case, int(accesses[n]), int(stores[n]), count)
        for n, count in zip(firsts, counts.tolist(), strict=True)
    ]
    yield from _joined(case, sorted(found, key=lambda each: each.evidence))


def _suspect(case: Case, access: int, store: int, count: int) -> Suspect:
    flow, calls = case.flow, case.flow.calls
    own, other = (case.events.call[each] for each in (access, store))
    who = [f"thread {calls.thread[each]} of block {calls.block[each]}" for each in (own, other)]
    verb = "stores" if flow.meaning(access).spot.act is Act.WRITE else "reads"
    remarks = [
        f"T{who[0][1:]} {verb} {case.spelt(1, access)}, and {who[1]} stores it at {flow.site(store)}"
    ]
    mentions = [Mention(access, f"{verb} it"), Mention(store, "stores it")]
    if flow.site(access) == flow.site(store) and verb == "reads":
        remarks.append(
            "The update must be atomic, or a barrier must part the reads from the stores"
        )
    elif verb == "stores":
        mentions = [*index_lines(case, access)[:1], *mentions, *index_lines(case, store)]
        remarks.append("Either an index is wrong, or one of them should not run")
    elif calls.block[own] == calls.block[other]:
        places = _places_for_barrier(case, access, store)
        mentions[2:2] = places
        remarks.append(
            f"A barrier belongs before {flow.site(places[0].event)}"
            if places
            else "A barrier belongs between the two"
        )
    else:
        remarks.append("No barrier orders two blocks: the kernel must not read what it stores")
    return Suspect.first_of(
        "race", "races with another thread", mentions, shown=access, remarks=remarks, count=count
    )


def _places_for_barrier(case: Case, one: int, other: int) -> list[Mention]:
    """Where the ways to the two accesses part: before the statement that holds the later one. If
    that is in a loop's next trip, then after the statement that holds the earlier one, too."""
    course, flow = case.port.course, case.flow

    def way(access: int) -> list[tuple[int, int, int]]:
        """For each statement around it: its number, its trip and an event of it."""
        found = []
        for step in course.steps(access)[1:]:
            event = (
                course.call_site(case.events.call[step.event])
                if step.turn is Turn.CALL
                else step.event
            )
            found.append(
                (flow.meaning(event).spot.passage, step.ordinal * (step.turn is Turn.LOOP), event)
            )
        return [*found, (flow.meaning(access).spot.passage, 0, access)]

    earlier, later = sorted((way(one), way(other)), key=lambda steps: [each[:2] for each in steps])
    depth = next(
        (n for n, (a, b) in enumerate(zip(earlier, later, strict=False)) if a[:2] != b[:2]), None
    )
    if depth is None:
        return []
    before = "is where the barrier belongs"
    if earlier[depth][0] != later[depth][0] or depth + 1 >= min(len(earlier), len(later)):
        return [Mention(later[depth][2], before)]
    last = flow.meaning(earlier[depth + 1][2])
    own = np.arange(earlier[-1][2], len(case.events))[:_LOOK_AHEAD]
    own = own[case.events.call[own] == case.events.call[earlier[depth + 1][2]]].tolist()
    after = (
        e
        for e in own
        if flow.meaning(e).passage.parent == last.passage.parent
        and flow.meaning(e).spot.passage > last.spot.passage
    )
    return [Mention(each, before) for each in (*islice(after, 1), later[depth + 1][2])]


def _joined(case: Case, found: list[Suspect]) -> Iterator[Suspect]:
    """One missing barrier makes a race of every access between the same two barriers."""

    def stretch(each: Suspect) -> tuple[int, int]:
        call = case.events.call[each.evidence]
        kernel = case.flow.calls.launches[case.flow.calls.launch[call]].kernel
        places = (case.flow.meaning(e.event).spot.passage for e in each.also if "barrier" in e.role)
        return kernel or 0, next(places, -1 - int(case.events.barriers[each.evidence]))

    firsts: dict[tuple[int, int], Suspect] = {}
    for each in found:
        if (first := firsts.setdefault(stretch(each), each)) is not each:
            first.also = [*first.also, Mention(each.event, "races too")]
    return iter(firsts.values())
