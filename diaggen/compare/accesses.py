"""Questions about the candidate's reads and stores."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.compare.case import Case
from diaggen.flow.events import IS_POINTER, IS_REAL, SPACE_SHIFT
from diaggen.flow.tables import UNKNOWN
from diaggen.flow.transfers import Transfer
from diaggen.lang.legend import Act, Op
from diaggen.trace.model import Array

_NEAR = 1 << 16  # bytes, for an array whose ends are not known
_MOST_SAMPLED = 400


def stores_within(case: Case, start: int, past: int) -> Array:
    addresses = case.flow.transfers.address_of(case.stores)
    found: Array = case.stores[(start <= addresses) & (addresses < past)]
    return found


def stores_near(case: Case, access: int, allocation: Transfer | None) -> Array:
    """Those to its array, or to the one that it is a copy of."""
    if allocation:
        return stores_within(case, allocation.to, allocation.past)
    home, address = case.port.homes.of(access), int(case.events.address[access])
    space = address >> SPACE_SHIFT << SPACE_SHIFT
    start = home.start or address - space - _NEAR
    addresses = case.events.address[case.stores] - np.uint64(space + start)
    stores = case.stores[addresses < (home.bytes or address - space - start + _NEAR)]
    return with_same_owner(case, stores, access)


def with_same_owner(case: Case, chosen: Array, access: int) -> Array:
    """Those of its block, if it is to shared memory; or of its thread, if to local."""
    calls, space = case.flow.calls, int(case.events.address[access]) >> SPACE_SHIFT
    for facts in (calls.launch, calls.block, calls.thread)[: (0, 2, 3)[space]]:
        chosen = chosen[case.flow.of_calls(facts, chosen) == facts[case.events.call[access]]]
    return chosen


def reads_with_no_writer(case: Case) -> Iterator[tuple[Array, list[int]]]:
    """The runs of each such read that reach a wrong output, and an even sample of them."""
    if not case.flow.is_whole:
        return
    events = case.events
    reads = np.flatnonzero(
        case.flow.is_load & case.reaches_wrong & (events.source < 0) & ~case.explained
    )
    reads = reads[~case.is_verified[reads] | (events.bits[reads] == 0)]
    for first in case.one_of_each_spot(reads):
        own = reads[events.spot[reads] == events.spot[first]]
        yield own, own[:: len(own) // _MOST_SAMPLED + 1].tolist()


def is_address_by_data(case: Case, access: int) -> bool:
    """Whether a real, or an element of an array, went into it."""
    operands = [each for each in case.flow.place_operands(access) if each != UNKNOWN]
    behind = [
        e for each in operands for e in case.flow.slice(each, with_places=False)[-_MOST_SAMPLED:]
    ]
    places = (
        case.flow.meaning(each).spot.place
        for each in behind
        if case.flow.is_load[each] and not IS_POINTER[case.events.kind[each]]
    )
    is_of_element = any(each is not None and each.op is Op.ELEMENT for each in places)
    return is_of_element or bool(IS_REAL[case.events.kind[behind]].any())


def next_store(case: Case, store: int) -> int:
    """At its address."""
    later = stores_near(case, store, None)
    later = later[(later > store) & (case.events.address[later] == case.events.address[store])]
    return int(later[0]) if len(later) else UNKNOWN


def is_global(case: Case, access: int) -> bool:
    return not int(case.events.address[access]) >> SPACE_SHIFT


def offset_of(case: Case, access: int) -> int:
    return case.port.homes.elements.of(access).offset


def are_in_one_array(case: Case, one: int, other: int) -> bool:
    calls, homes = case.flow.calls, [case.port.homes.of(each) for each in (one, other)]
    owners = (calls.launch, calls.block, calls.thread)[
        : (0, 2, 3)[int(case.events.address[one]) >> SPACE_SHIFT]
    ]
    is_same = homes[0].start == homes[1].start if homes[0].start else homes[0].name == homes[1].name
    return is_same and all(e[case.events.call[one]] == e[case.events.call[other]] for e in owners)


def is_by_data(case: Case, event: int) -> bool:
    """Whether a test, or an address, goes by reals or by what is in memory, and not just by
    indices."""
    is_test = case.flow.meaning(event).spot.act is Act.TEST
    operands = np.array(case.events.operands_of(event), np.int64)
    operands = operands[
        (operands != UNKNOWN)
        & (
            is_test
            | ~IS_REAL[case.events.kind[operands]]
            | (case.events.address[operands] == case.events.address[event])
        )
    ]
    pending, seen = operands.tolist(), set()
    for each in pending:
        meaning, is_own = (
            case.flow.meaning(each),
            case.events.address[each] == case.events.address[event] != 0,
        )
        is_element = (
            meaning.spot.act is Act.READ
            and meaning.spot.place is not None
            and meaning.spot.place.op is Op.ELEMENT
        )
        if not is_own and (is_element or IS_REAL[case.events.kind[each]]):
            return True
        needs = (
            case.flow.place_operands(each) if is_own else case.flow.needs(each, with_places=False)
        )
        pending += [e for e in needs if e != UNKNOWN and case.events.spot[e] not in seen]
        seen.update(case.events.spot[needs].tolist())
    return False


def is_by_reals(case: Case, test: int) -> bool:
    """Such a test is a branch, and sets no extent."""
    if case.flow.meaning(test).spot.act is not Act.TEST:
        return False
    operands = np.array(case.flow.value_operands(test), np.int64)
    return bool(IS_REAL[case.events.kind[operands[operands != UNKNOWN]]].any())


def is_computed_from(case: Case, event: int, earlier: int) -> bool:
    return bool(case.port.closure(np.array([event]))[earlier] != UNKNOWN)


def reaches_store_of(case: Case, runs: Array) -> Array:
    """Which events are stores of what some events computed."""
    found = np.zeros(len(case.events), bool)
    found[case.stores] = np.isin(case.port.moves.origins(case.stores), runs)
    return found
