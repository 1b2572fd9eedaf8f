"""Links what parallel constructs hand on unseen: copies of variables, and reductions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from diaggen.flow.atomic_statements import link_atomics
from diaggen.flow.calls import column_of
from diaggen.flow.events import IS_REAL, IS_WHOLE, SIZE, SPACE_SHIFT, have_same_bytes, real_values
from diaggen.flow.spots import Meaning
from diaggen.flow.strands import Strands
from diaggen.flow.tables import UNKNOWN, Latest
from diaggen.flow.transfers import Linked
from diaggen.lang.legend import Act, Link, Op, Role
from diaggen.trace.keys import hashed, in_order
from diaggen.trace.model import Array

_FOLDS: dict[str, Callable[[Array], float]] = {
    "sum": np.sum,
    "product": np.prod,
    "maxval": np.max,
    "minval": np.min,
}


def link_parallel_code(flow: Linked, strands: Strands) -> None:
    if strands.instances:
        link_atomics(flow, strands)
        _link_reductions(flow, strands)
        _link_copies(flow)
    if flow.calls.launches and any(each.does(Role.CALLS) for each in strands.instances):
        _link_mirrors(flow)


def scalar_of(meaning: Meaning) -> str:
    """The variable that a spot reads or writes whole, with its outermost function."""
    spot, place = meaning.spot, meaning.own_place
    is_whole = place is not None and place.op is Op.NAME and spot.act is not Act.MOVE
    if not is_whole and spot.act is not Act.PARAMETER:
        return ""
    return _within_function(meaning, place.text if place else spot.label)


def _within_function(meaning: Meaning, name: str) -> str:
    return f"{meaning.first_spot} {meaning.routine.name} {name}"


def scalars(flow: Linked) -> Array:
    """A number for each spot's, from 1."""
    names: dict[str, int] = {"": 0}
    return flow.spots.column(
        "scalar", lambda e: names.setdefault(scalar_of(e), len(names)), np.int64
    )


def is_constructs_own(meaning: Meaning) -> bool:
    return meaning.spot.private_to is not None or meaning.spot.is_copy


def last_by_name(flow: Linked, stores: Array, reads: Array) -> Array:
    """Among some stores, the last to the variable of each read."""
    names, spot = scalars(flow), flow.events.spot
    return Latest().answer(names[spot[stores]], stores, stores, names[spot[reads]], reads)


def _link_copies(flow: Linked) -> None:
    """A thread, a region or a lambda may have its own copy of a variable, made as it started."""
    events, spots = flow.events, flow.spots

    def may_be_copy(meaning: Meaning) -> bool:
        return meaning.passage.is_parallel or meaning.variable_name in meaning.routine.captured

    is_named = (scalars(flow) != 0)[events.spot] & IS_WHOLE[events.kind]
    is_original = is_named & ~spots.column("construct's own", is_constructs_own)[events.spot]
    is_given = spots.doing(Act.PARAMETER)[events.spot] & (events.address != 0)
    reads = np.flatnonzero(
        is_named
        & flow.is_load
        & (events.source < 0)
        & spots.column("may be copy", may_be_copy)[events.spot]
    )
    originals = last_by_name(flow, np.flatnonzero(is_original & (flow.is_store | is_given)), reads)
    is_outside = ~spots.column("may be copy", may_be_copy)[events.spot]
    originals = np.maximum(originals, _stores_by_callees(flow, is_outside, reads))
    shifts = events.address[originals].view(np.int64) - events.address[reads].view(np.int64)
    is_same = have_same_bytes(events, reads, originals, shifts) & (shifts != 0)
    events.source[reads[is_same]] = originals[is_same]
    flow.displacement[reads[is_same]] = shifts[is_same]


def _handed_scalar(meaning: Meaning) -> str:
    """The variable whose address a spot has: as its own, or in C as its value."""
    term = meaning.spot.value
    if meaning.spot.act is Act.VALUE and term and term.op is Op.ADDRESS:
        return _within_function(meaning, term.operands[0].text)
    return scalar_of(meaning) if meaning.spot.act is Act.READ else ""


def _stores_by_callees(flow: Linked, is_outside: Array, reads: Array) -> Array:
    """For each read of a copy, the last store at the address that its original was handed by."""
    events = flow.events
    names = flow.spots.column("lent name", lambda e: hash(_handed_scalar(e)), np.int64)[events.spot]
    given = np.flatnonzero(is_outside & np.isin(names, names[reads]))
    handed = Latest().answer(names[given], given, given, names[reads], reads)
    addresses = events.address.view(np.int64)
    asked = np.where(flow.is_load[handed], addresses[handed], events.bits[handed].view(np.int64))
    asked[handed == UNKNOWN] = 0
    stores = np.flatnonzero(flow.is_store & np.isin(addresses, asked[asked != 0]))
    return Latest().answer(addresses[stores], stores, stores, asked, reads)


def _link_mirrors(flow: Linked) -> None:
    """A library copies its arrays to the GPU and back unseen, but a real that is no round number
    shows which store on the other side it came from."""
    events = flow.events
    fraction = np.where(SIZE[events.kind] == 8, np.uint64((1 << 32) - 1), np.uint64((1 << 12) - 1))
    is_global = events.address >> np.uint64(SPACE_SHIFT) == 0
    is_telling = IS_REAL[events.kind] & (events.bits & fraction != 0) & is_global
    reads = np.flatnonzero(is_telling & flow.is_load & (events.source < 0))
    stores = np.flatnonzero(is_telling & flow.is_store)

    def keys(chosen: Array, is_flipped: bool) -> Array:
        is_on_gpu = column_of(flow.calls.launch, events.call[chosen]) != UNKNOWN
        return hashed((events.bits[chosen], is_on_gpu ^ is_flipped)).view(np.int64)

    found = Latest().answer(keys(stores, False), stores, stores, keys(reads, True), reads)
    reads, found = reads[found != UNKNOWN], found[found != UNKNOWN]
    events.source[reads] = found
    flow.displacement[reads] = (events.address[found] - events.address[reads]).view(np.int64)


def _link_reductions(flow: Linked, strands: Strands) -> None:
    events, spots = flow.events, flow.spots
    results = np.flatnonzero((spots.doing(Act.WRITE) & spots.linked(Link.GATHER))[events.spot])
    if not len(results):
        return
    runs = defaultdict(list)
    for each in strands.instances:
        runs[id(each.meaning.passage), each.thread].append(each)
    closings = {key: np.array([e.closing for e in own]) for key, own in runs.items()}
    named, lent = scalars(flow)[events.spot], strands.partials
    of_variable = {
        each: np.flatnonzero(named == each) for each in np.unique(named[results]).tolist()
    }
    threads = strands.threads_of(results).tolist()
    _gather_in_blocks(flow, results[np.equal(threads, UNKNOWN)], lent)
    for result, thread in zip(results.tolist(), threads, strict=True):
        key = id(spots[events.spot[result]].passage), thread
        if key not in runs or not IS_WHOLE[events.kind[result]]:
            continue
        run = runs[key][max(int(np.searchsorted(closings[key], result)) - 1, 0)]
        own = lent if run.does(Role.CALLS) else of_variable[int(named[result])]
        own = own[slice(*np.searchsorted(own, (run.opening, run.closing)))]
        _gather(flow, result, own, run.does(Role.CALLS))


def _gather_in_blocks(flow: Linked, results: Array, lent: Array) -> None:
    """On a GPU each thread of a team gets the result, of the parts made since its last."""
    events, calls = flow.events, flow.calls

    def teams_of(chosen: Array) -> Array:
        return hashed(column_of(each, events.call[chosen]) for each in (calls.launch, calls.block))

    keys = hashed((events.call[results], events.spot[results])).view(np.int64)
    lasts = Latest().answer(keys, results + 1, results, keys, results)
    is_read = np.isin(results, events.source) & IS_WHOLE[events.kind[results]]
    teams, order = in_order(teams_of(lent))
    cases = results[is_read].tolist(), lasts[is_read], teams_of(results[is_read])
    for result, last, team in zip(*cases, strict=True):
        own = lent[order[np.searchsorted(teams, team) : np.searchsorted(teams, team, "right")]]
        _gather(flow, result, own[(last < own) & (own < result)], is_of_any_name=True)


def _gather(flow: Linked, result: int, accesses: Array, is_of_any_name: bool) -> None:
    """Its operands become the threads' last parts, if those account for its value."""
    events = flow.events
    reads, stores = accesses[flow.is_load[accesses]], accesses[flow.is_store[accesses]]
    _link_by_value(flow, reads[events.source[reads] < 0], stores)
    ends = stores[~np.isin(stores, events.source[reads]) | ~_is_stored_again(flow, stores)]
    before = [each for each in events.operands_of(result) if each != UNKNOWN]
    labels = [flow.spots[each].spot.label for each in events.spot[ends].tolist()]
    groups = [ends[np.array(labels) == each] for each in set(labels)] if is_of_any_name else [ends]
    term = flow.spots[events.spot[result]].spot.value
    fold, wanted = _FOLDS.get(term.text if term else ""), real_values(events, np.array([result]))[0]
    for own in groups:
        for parts in [*before, *own.tolist()], own.tolist(), own[-1:].tolist():
            values = real_values(events, np.array(parts, np.int64))
            slack = 1e-4 * np.abs(values).sum() * IS_REAL[events.kind[result]]
            if parts and (not fold or abs(fold(values) - wanted) <= slack):
                operands = [*events.operands_of(result), *parts]
                events.first[result] = events.add_operands(np.array(operands))
                events.count[result] = len(operands)
                return


def _is_stored_again(flow: Linked, stores: Array) -> Array:
    """At the same address. A maximum is read many times after its last store."""
    addresses = flow.events.address[stores][::-1]
    is_last = np.zeros(len(stores), bool)
    is_last[np.unique(addresses, return_index=True)[1]] = True
    return ~is_last[::-1]


def _link_by_value(flow: Linked, reads: Array, stores: Array) -> None:
    """On a GPU, each thread's part has the same address."""
    events = flow.events
    reads = reads[events.bits[reads] != 0]
    keys, asked = (events.bits[each].view(np.int64) for each in (stores, reads))
    found = Latest().answer(keys, stores, stores, asked, reads)
    events.source[reads[found != UNKNOWN]] = found[found != UNKNOWN]
