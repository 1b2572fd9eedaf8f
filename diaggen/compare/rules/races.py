"""Two threads touch one element with nothing to order them, and one of them stores it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.mentions import index_lines
from diaggen.compare.suspect import Mention, Suspect
from diaggen.flow.races import races
from diaggen.lang.legend import Act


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
        remarks.append("A barrier belongs between the two")
    else:
        remarks.append("No barrier orders two blocks: the kernel must not read what it stores")
    return Suspect.first_of(
        "race", "races with another thread", mentions, shown=access, remarks=remarks, count=count
    )


def _joined(case: Case, found: list[Suspect]) -> Iterator[Suspect]:
    """One missing barrier makes a race of every access between the same two barriers."""

    def stretch(each: Suspect) -> tuple[int, int]:
        call = case.events.call[each.evidence]
        kernel = case.flow.calls.launches[case.flow.calls.launch[call]].kernel
        return kernel or 0, int(case.events.barriers[each.evidence])

    firsts: dict[tuple[int, int], Suspect] = {}
    for each in found:
        if (first := firsts.setdefault(stretch(each), each)) is not each:
            first.also = [*first.also, Mention(each.event, "races too")]
    return iter(firsts.values())
