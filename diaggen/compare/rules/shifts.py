"""A statement reads as many elements as another stored, but all of them some way off."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.compare.accesses import is_address_by_data, reads_with_no_writer, with_same_owner
from diaggen.compare.case import Case
from diaggen.compare.mentions import index_lines
from diaggen.compare.suspect import Mention, Suspect
from diaggen.flow.events import SPACE_SHIFT
from diaggen.trace.model import Array


def suspects(case: Case) -> Iterator[Suspect]:
    """A stencil that lacks its halo reads like that too, but its other runs are right."""
    events = case.events
    for _, (read, *_) in reads_with_no_writer(case):
        runs = np.flatnonzero((events.spot == events.spot[read]) & case.flow.is_load)
        launches = case.flow.of_calls(case.flow.calls.launch, runs)
        runs = runs[launches == case.flow.calls.launch[events.call[read]]]
        served = runs[events.source[runs] >= 0]
        if not len(served) or case.is_verified[served].mean() >= 0.5:
            continue
        sample = int(served[np.abs(served - read).argmin()])
        stores = case.stores[events.spot[case.stores] == events.spot[events.source[sample]]]
        stores, own = (with_same_owner(case, each, sample) for each in (stores, runs))
        is_off = read in own and _is_shifted(case, own, stores)
        if is_off and not is_address_by_data(case, read) and not _go_astray(case, stores):
            case.explained[runs] = True
            left_out = int(stores[~np.isin(_addresses(case, stores), _addresses(case, own))][0])
            remark = (
                f"It takes {case.spelt(1, read)}, which nothing has stored, and never "
                f"{case.spelt(1, left_out)}"
            )
            mentions = index_lines(case, read)
            mentions.insert(1, Mention(left_out, "stores the elements", may_be_the_cause=True))
            yield Suspect.first_of(
                "element",
                "reads the wrong element",
                mentions,
                shown=read,
                remarks=[remark],
                count=len(runs),
            )


def _go_astray(case: Case, stores: Array) -> bool:
    """Whether it is rather the stores that are off, since they hit another's elements."""
    accesses, others = case.port.races
    is_of_two_stores = case.flow.is_store[accesses]
    return bool(np.isin(stores, np.r_[accesses[is_of_two_stores], others[is_of_two_stores]]).any())


def _addresses(case: Case, accesses: Array) -> Array:
    """An access just outside its array may be taken for one to another space."""
    found: Array = case.events.address[accesses].view(np.int64) % (1 << SPACE_SHIFT)
    return found


def _is_shifted(case: Case, reads: Array, stores: Array) -> bool:
    taken, stored = (np.unique(_addresses(case, each)) for each in (reads, stores))
    return bool(len(taken) == len(stored) and np.ptp(taken - stored) == 0 and taken[0] != stored[0])
