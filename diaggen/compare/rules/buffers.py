"""An output is copied back from one buffer, while its right values lie in another."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.compare.accesses import is_global, next_store
from diaggen.compare.case import Case
from diaggen.compare.holders import holders_of
from diaggen.compare.mentions import setting_lines
from diaggen.compare.outputs import State
from diaggen.compare.rules.copies import copy_lines
from diaggen.compare.suspect import Mention, Suspect
from diaggen.flow.tables import UNKNOWN
from diaggen.flow.transfers import Deed, Transfer

_MOST_SOUGHT = 8


def suspects(case: Case) -> Iterator[Suspect]:
    copies = {each.event: each for each in case.transfers if each.deed is Deed.COPY}
    for part in case.parts:
        wrong = part.having(State.DIFFERS)
        if not part.pairing or not len(wrong):
            continue
        sought = wrong[:: len(wrong) // _MOST_SOUGHT + 1]
        rows = part.pairing.theirs.rows[part.other[sought]]
        nodes = case.twins.sides[0].nodes_of(part.ours.rows["event"][part.own[sought]])
        if not (copy := copies.get(int(rows["holder"][0]))):
            continue
        offsets = (rows["address"] - copy.to).tolist()
        stores = [_elsewhere(case, copy, *e) for e in zip(nodes.tolist(), offsets, strict=True)]
        stores = [each for each in stores if each != UNKNOWN]
        if 2 * len(stores) > len(sought):
            mentions = [
                *copy_lines(case, copy),
                *setting_lines(case, [copy.source_pointer])[:1],
                Mention(stores[0], "stores the right values"),
            ]
            remark = f"The right values of `{part.ours.name}` are in another buffer"
            yield Suspect.first_of(
                "stale",
                "copies from the wrong buffer",
                mentions,
                remarks=[remark],
                count=len(wrong),
            )


def _elsewhere(case: Case, copy: Transfer, node: int, offset: int) -> int:
    """The store that left a value of the reference's at the same place in another allocation."""
    transfers = case.flow.transfers
    source = transfers.allocation_at(copy.source, copy.event)
    if not source or node == UNKNOWN or not case.twins.is_telling[0][node]:
        return UNKNOWN
    holders = holders_of(case, node)
    holders = holders[case.flow.is_store[holders] & (transfers.time_of(holders) < copy.event)]
    for store in holders[::-1].tolist():
        address = int(transfers.address_of(np.array([store]))[0])
        other = transfers.allocation_at(address, copy.event) if is_global(case, store) else None
        is_beside = (
            other and other != source and address - other.to == copy.source - source.to + offset
        )
        if is_beside and next_store(case, store) == UNKNOWN:
            return int(store)
    return UNKNOWN
