"""Two threads or iterations touch one element with nothing to order them, and one stores it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.flow.barriers import places_for_barrier
from diaggen.flow.construct_races import Races, construct_races
from diaggen.flow.hazards.hazard import Hazard, by_spots
from diaggen.flow.kernel_races import races
from diaggen.flow.run import Run
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import PARALLEL_CALL_KIND, Op, Role, Term

_OPERATORS = {"+": "+", "-": "+", "*": "*", "max": "max", "min": "min", "&&": "&&", "||": "||"}


def hazards(run: Run) -> Iterator[Hazard]:
    yield from of_constructs(run)
    for accesses, stores in sorted(
        by_spots(run.flow, *races(run.flow, is_wary=True)), key=lambda e: run.flow.is_store[e[0][0]]
    ):
        access, store = int(accesses[0]), int(stores[0])
        mend, place = mend_in_kernel(run, access, store)
        remark = remark_in_kernel(run, access, store)
        yield Hazard(
            "race",
            "races with another thread",
            accesses,
            store,
            "stores it",
            remark,
            mend,
            place,
            stores,
        )


def verb_of(run: Run, access: int) -> str:
    return "stores" if run.flow.is_store[access] else "reads"


def remark_in_kernel(run: Run, access: int, store: int) -> str:
    calls = run.flow.calls
    who = [f"{calls.thread[e]} of block {calls.block[e]}" for e in run.events.call[[access, store]]]
    return (
        f"Thread {who[0]} {verb_of(run, access)} {run.spelt(access)}, and thread {who[1]} stores it"
    )


def mend_in_kernel(run: Run, access: int, store: int) -> tuple[str, int]:
    """With the event of the statement that a barrier belongs before, if one does."""
    flow = run.flow
    if flow.is_store[access]:
        return "Either an index is wrong, or one of them should not run", UNKNOWN
    if flow.site(access) == flow.site(store):
        return (
            "The update must be atomic, or a barrier must part the reads from the stores",
            UNKNOWN,
        )
    if len(set(flow.of_calls(flow.calls.block, np.array([access, store])).tolist())) > 1:
        return "No barrier orders two blocks: the kernel must not read what it stores", UNKNOWN
    place = next(iter(places_for_barrier(run, access, store)), UNKNOWN)
    where = "between them" if place == UNKNOWN else f"before {flow.site(place)}"
    return f"A barrier belongs {where}", place


def of_constructs(run: Run) -> Iterator[Hazard]:
    """A read says more than a second store, and an iteration more than a thread."""
    flow, seen = run.flow, set[object]()
    found = sorted(
        construct_races(flow, run.homes),
        key=lambda e: (flow.is_store[e.accesses[0]], not e.is_of_iterations, e.accesses[0]),
    )
    for each in found:
        access, store = int(each.accesses[0]), int(each.stores[0])
        if flow.is_store[access] and (flow.site(store), flow.meaning(store).spot.label) in seen:
            continue
        seen.update((flow.site(e), flow.meaning(e).spot.label) for e in (access, store))
        who = "iteration" if each.is_of_iterations else "thread"
        remark = f"One {who} {verb_of(run, access)} {run.spelt(access)}, and another stores it"
        mend, place = _mend(run, each)
        yield Hazard(
            "race",
            f"races with another {who}",
            each.accesses,
            store,
            "stores it",
            remark,
            mend,
            place,
            each.stores,
        )


def _mend(run: Run, found: Races) -> tuple[str, int]:
    flow, access, store = run.flow, int(found.accesses[0]), int(found.stores[0])
    construct, name = found.construct, flow.meaning(store).spot.label
    is_library = construct.meaning.passage.kind == PARALLEL_CALL_KIND
    site, facts = flow.site(construct.opening), flow.strands.columns
    strands = flow.strands.of(np.array([access, store]))
    loops = [
        flow.strands.instances[e] if e != UNKNOWN else None for e in np.take(facts.loop, strands)
    ]
    is_one_loop = all(loops) and len({id(e.meaning.passage) for e in loops if e}) == 1
    is_one_body = flow.meaning(access).routine is flow.meaning(store).routine
    is_teams = is_library and construct.does(Role.DIVIDES) and not is_one_body
    if is_teams or not (
        found.is_of_iterations or is_one_loop or flow.site(access) == flow.site(store)
    ):
        return _barrier(run, access, store)
    is_one_element = len(np.unique(run.events.address[found.stores])) * 2 <= len(
        found.stores
    ) or not run.flow.place_operands(store)
    if operator := _updating(run, store):
        if (
            run.flow.place_operands(store)
            and flow.meaning(store).variable_name != run.spelt(store)
            and not run.spelt(store) == name
        ):
            return "The update must be atomic", UNKNOWN
        clause = "a parallel reduction" if is_library else f"reduction({operator}:{name})"
        return f"{site} needs {clause}", construct.opening
    if is_one_element and _is_stored_first(run, found):
        clause = f"its own `{name}` in each iteration" if is_library else f"private({name})"
        return f"{site} needs {clause}", construct.opening
    if flow.is_store[access]:
        return "Either an index is wrong, or one of them should not run", construct.opening
    mend = "the iterations depend on each other. Store to another array, or run this loop in order"
    return f"At {site}, {mend}", construct.opening


def _barrier(run: Run, access: int, store: int) -> tuple[str, int]:
    """After the construct that holds the one which comes first in the text."""
    flow = run.flow
    first, second = sorted((access, store), key=lambda each: flow.meaning(each).spot.passage)
    thread = flow.strands.threads_of(np.array([first]))[0]
    holders = (
        e
        for e in reversed(flow.strands.instances)
        if e.thread == thread and e.opening < first < e.closing and not e.does(Role.GUARDS)
    )
    holder = next(holders, None)
    if holder and not holder.does(Role.FORKS) and not holder.does(Role.JOINS):
        return f"A barrier belongs after {flow.site(holder.opening)} has ended", holder.opening
    return f"A barrier belongs between them, before {flow.site(second)}", UNKNOWN


def _updating(run: Run, store: int) -> str:
    """The operator, if a store's value is its own element's old one with something added."""
    events, meaning = run.events, run.flow.meaning(store)
    operands, term = events.operands_of(store), meaning.spot.value
    while term and term.op is Op.SPOT:  # as a function's result is
        result = operands[meaning.inputs[term]]
        if result == UNKNOWN or run.flow.is_load[result]:
            return ""
        meaning, operands = run.flow.meaning(result), events.operands_of(result)
        term = meaning.spot.value

    def holds_old(each: Term, operator: str) -> bool:
        if each in meaning.inputs:
            operand = operands[meaning.inputs[each]]
            return operand != UNKNOWN and events.address[operand] == events.address[store]
        return _operator_of(each) == operator and any(holds_old(e, operator) for e in each.operands)

    operator = _operator_of(term) if term else ""
    return operator if term and operator and holds_old(term, operator) else ""


def _operator_of(term: Term) -> str:
    is_known = term.op in (Op.BINARY, Op.MATHS)
    return _OPERATORS.get(term.text.removeprefix("f"), "") if is_known else ""


def _is_stored_first(run: Run, found: Races) -> bool:
    """Whether an iteration stores the element before it reads that."""
    events, strands = run.events, run.flow.strands
    access = int(found.accesses[0])
    if run.flow.is_store[access]:
        return not run.flow.place_operands(access)
    earlier = np.arange(found.construct.opening, access)
    earlier = earlier[
        (events.address[earlier] == events.address[access]) & run.flow.is_store[earlier]
    ]
    return bool(
        (
            strands.iterations(earlier, found.construct)
            == strands.iterations(np.array([access]), found.construct)
        ).any()
    )
