"""A statement runs where its twin does not, or the other way round."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

import numpy as np

from diaggen.compare.accesses import is_by_data, reaches_store_of, stores_near
from diaggen.compare.case import Case
from diaggen.compare.cones import Cone, Contrast
from diaggen.compare.holders import route_of
from diaggen.compare.limits import shortfall
from diaggen.compare.lockstep import Pair, are_used_alike
from diaggen.compare.mentions import limit_lines, test_lines
from diaggen.compare.suspect import Mention, Suspect
from diaggen.flow.computation import Computation
from diaggen.flow.course import Turn
from diaggen.flow.events import number
from diaggen.flow.operations import MARGIN
from diaggen.flow.run import Run
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act

_NEAR, _LOOK_BACK = 40, 1 << 16  # events


def twin_pieces(case: Case, side: int, nodes: list[int]) -> set[int]:
    """The other side's pieces that make the same values as these nodes' pieces do elsewhere."""
    found = set()
    for piece in set(case.twins.sides[side].piece[nodes].tolist()):
        counts = case.twins.pieces[side].get(piece, Counter())
        found |= {
            other
            for other, count in counts.items()
            if 4 * count >= sum(counts.values()) and count > 1
        }
    return found


def doubted_tests(case: Case, tests: list[int]) -> list[Mention]:
    """The innermost first, unless one compares values that the reference never compares."""
    graph, twins = case.twins.sides[1], case.twins
    margins = np.flatnonzero(
        (graph.op == MARGIN) & twins.is_telling[1] & ~twins.has_shared_margin[1]
    )
    unshared = set(graph.event[margins].tolist())
    ranked = sorted(
        tests,
        key=lambda e: (
            e not in unshared,
            not is_by_data(case, e),
            case.flow.meaning(e).passage.kind == "loop",
            -e,
        ),
    )
    return [line for each in ranked for line in test_lines(case, each)[:2]]


def ran_in_vain(case: Case, node: int, twin: int = UNKNOWN) -> Suspect | None:
    event = int(case.twins.sides[1].event[node])
    mentions = doubted_tests(case, case.port.course.guards(event))
    own = Mention(event, "runs, and its twin does not")
    if not mentions or case.flow.meaning(mentions[0].event).passage.kind == "loop":
        return Suspect("branch", "runs where its twin does not", event, twin, mentions)
    return Suspect.first_of(
        "branch",
        "lets a statement run where its twin does not",
        [*mentions[:1], own, *mentions[1:]],
        twin=twin,
        shown=event,
        is_sure=is_by_data(case, mentions[0].event) or not _is_always_so(case, mentions[0].event),
    )


def _is_always_so(case: Case, test: int) -> bool:
    return not np.ptp(case.events.bits[case.events.spot == case.events.spot[test]])


def did_not_run(case: Case, pieces: set[int], cone: Cone, before: int, twin: int) -> Suspect | None:
    """Those pieces have run elsewhere, and not on the way to a cone's value."""
    graph, course = case.twins.sides[1], case.port.course
    runs = graph.event[np.isin(graph.piece, list(pieces))]
    if not len(runs):
        return None
    sample = int(runs[np.abs(runs - before).argmin()])
    own, steps = Mention(sample, "should have run"), course.steps(sample)
    if case.flow.is_store[before]:
        stores = stores_near(case, before, None)
        if limit := shortfall(
            case,
            np.intersect1d(stores, np.flatnonzero(reaches_store_of(case, runs))),
            case.events.address[[before]].view(np.int64),
        ):
            return Suspect.first_of(
                "extent", "covers too little", [*limit_lines(case, limit)[:3], own], twin=twin
            )
    thread, tests = course.thread_of(before), []
    for step in (each for each in steps if each.turn is Turn.TEST):
        turns = [each for each in course.turns(thread, step.gate) if each < before]
        if turns and case.events.bits[turns[-1]] != case.events.bits[step.event]:
            tests.append(turns[-1])
    if not any(is_by_data(case, each) for each in tests):
        return None
    mentions = doubted_tests(case, tests[:1])
    return Suspect.first_of(
        "branch",
        "keeps a statement from running where its twin does",
        [*mentions[:2], own, *mentions[2:]],
        twin=twin,
    )


def other_branch(case: Case, contrast: Contrast, via: int) -> Suspect | None:
    """The first unsound values of the two cones are made by statements that are not twins."""
    ours, theirs = contrast[:2]
    their_pieces, our_pieces = (
        set(each.graph.piece[each.inner + each.leaves].tolist()) for each in (theirs, ours)
    )
    for root in theirs.roots:
        twins = twin_pieces(case, 1, [root])
        is_steered = any(
            is_by_data(case, each)
            for each in case.port.course.guards(int(theirs.graph.event[root]))
        )
        if twins and is_steered and not twins & our_pieces and _is_mostly_sound(case, 1, root):
            return ran_in_vain(case, root, int(ours.graph.event[ours.top]))
    for root in ours.roots:
        twins = twin_pieces(case, 0, [root])
        if twins and not twins & their_pieces and _is_mostly_sound(case, 0, root):
            before = int(theirs.graph.event[theirs.roots[0]]) if theirs.roots else via
            return (
                did_not_run(case, twins, theirs, before, int(ours.graph.event[root]))
                if before != UNKNOWN
                else None
            )
    return None


def _is_mostly_sound(case: Case, side: int, node: int) -> bool:
    """Whether its statement's own result has twins, and not just a part of it by chance."""
    graph = case.twins.sides[side]
    runs = (graph.piece == graph.piece[node]) & case.twins.is_telling[side]
    return bool(20 * case.twins.is_shared[side][runs].sum() >= runs.sum())


def place_in_branch(case: Case, lost: int) -> list[Mention]:
    """For a statement of the reference's that is under a test: the twin of its neighbour there."""
    flow, (ours, theirs) = case.runs[0].flow, case.twins.sides
    own = flow.meaning(lost)
    if own.passage.parent is None or own.legend.passages[own.passage.parent].kind == "loop":
        return []
    near = np.arange(max(lost - _NEAR, 0), min(lost + _NEAR, len(flow.events)))
    near = near[flow.spots.doing(Act.WRITE)[flow.events.spot[near]]]
    for event in sorted(near.tolist(), key=lambda each: (each > lost, abs(each - lost))):
        passage, node = flow.meaning(event).passage, ours.node_of(event)
        is_beside = (passage.routine, passage.parent, passage.branch) == (
            own.passage.routine,
            own.passage.parent,
            own.passage.branch,
        )
        is_other = passage is not own.passage and ours.event[node] == event
        if is_beside and is_other and case.twins.is_made_by_both(0, node):
            return [Mention(int(theirs.event[case.twins.twin[0][node]]), "is next to its place")]
    return []


def overwritten(case: Case, pair: Pair) -> Suspect | None:
    """One side replaces a right value by assigning to its variable, and the other keeps it."""
    ours, theirs = case.twins.sides
    if pair.via != UNKNOWN:
        for store, before in _replacements(case.port, route_of(case, pair.via), theirs):
            if case.twins.are_equal(pair.ours, before) and case.twins.is_telling[0][pair.ours]:
                tests = [e for e in case.port.course.guards(store)[-1:] if is_by_data(case, e)]
                mentions = [*doubted_tests(case, tests)[:1], Mention(store, "replaces it")]
                kind = "branch" if tests else "value"
                return Suspect.first_of(
                    kind,
                    "replaces a value that was right",
                    mentions,
                    shown=store,
                    twin=pair.our_via,
                )
    is_lacking = not case.twins.is_made_again(*pair[:2])
    if pair.our_via != UNKNOWN and case.twins.is_telling[1][pair.theirs] and is_lacking:
        route = list(islice(case.runs[0].moves.path(pair.our_via), _NEAR))
        for store, before in _replacements(case.runs[0], route, ours):
            if case.twins.are_equal(before, pair.theirs):
                return _kept(case, pair, store)
    return None


def _replacements(run: Run, route: list[int], graph: Computation) -> Iterator[tuple[int, int]]:
    """The assignments on a value's way, each with the node of what its target held before."""
    events, is_write = run.events, run.flow.spots.doing(Act.WRITE)
    variables = run.flow.spots.column(
        "sets", lambda e: -1 if e.spot.variable is None else e.spot.variable, np.int64
    )
    for store in (each for each in route[:_NEAR] if is_write[events.spot[each]]):
        earlier = np.arange(max(store - _LOOK_BACK, 0), store)
        earlier = earlier[
            is_write[events.spot[earlier]] & (events.call[earlier] == events.call[store])
        ]
        is_same = events.address[earlier] == events.address[store]
        is_same &= variables[events.spot[earlier]] == variables[events.spot[store]]
        if is_same.any() and (before := graph.node_of(int(earlier[is_same][-1]))) != UNKNOWN:
            yield store, before


def _kept(case: Case, pair: Pair, lost: int) -> Suspect:
    graph = case.twins.sides[1]
    made = int(graph.event[pair.theirs])
    tests = [int(graph.event[e]) for e in graph.users_of(pair.theirs) if graph.op[e] == MARGIN]
    guards = case.runs[0].course.guards(lost)[-1:]
    is_guarded = any(case.runs[0].flow.meaning(each).passage.kind != "loop" for each in guards)
    mentions = [Mention(each, "tests it") for each in tests[: int(is_guarded)]]
    mentions = [*place_in_branch(case, lost), *mentions, Mention(made, "computes it")]
    mentions += [Mention(int(graph.event[pair.user]), "takes it")] * (pair.user != UNKNOWN)
    return Suspect.first_of(
        "missing", "keeps a value that the reference replaces", mentions, twin=lost
    )


def other_arm(case: Case, pair: Pair) -> Suspect | None:
    """Under a test of data, one side sets a constant where the other computes a value."""
    ours, theirs = case.twins.sides
    if ours.is_uniform[pair.ours] == theirs.is_uniform[pair.theirs]:
        return None
    made = int(ours.event[pair.ours]), int(theirs.event[pair.theirs])
    tests = [run.course.guards(event)[-1:] for run, event in zip(case.runs, made, strict=True)]
    kinds = [
        run.flow.meaning(e).passage.kind
        for run, own in zip(case.runs, tests, strict=True)
        for e in own
    ]
    if kinds != ["if", "if"] or not is_by_data(case, tests[1][0]):
        return None
    if case.flow.meaning(made[1]).passage.parent != case.flow.meaning(tests[1][0]).spot.passage:
        return None
    mentions = [*test_lines(case, tests[1][0])[:1], Mention(made[1], "runs, and its twin does not")]
    charge = "takes another branch than the reference"
    return Suspect.first_of("branch", charge, mentions, twin=tests[0][0], shown=made[1])


def constant_for_data(case: Case, pair: Pair, contrast: Contrast) -> Suspect | None:
    """An operation has one of its twin's operands, and for the other a constant out of memory, as
    when a guard pads a tile too soon."""
    for each in _constants_in_place_of_data(case, pair, contrast):
        stores = [event for event in route_of(case, each.via) if case.flow.is_store[event]]
        if not stores:
            continue
        value = number(case.twins.sides[0].values[each.ours])
        tests = case.port.course.guards(stores[-1])[-1:]
        tests = [test for test in tests if case.flow.meaning(test).passage.kind == "if"]
        own = Mention(stores[-1], "stores it")
        return Suspect.first_of(
            "branch",
            "gives a constant where the reference has data",
            [*doubted_tests(case, tests)[:1], own, Mention(each.via, "reads it")],
            twin=each.our_via,
            shown=stores[-1],
            remarks=[f"{case.spelt(1, stores[-1])} should have {value}"],
        )
    return None


def _constants_in_place_of_data(case: Case, pair: Pair, contrast: Contrast) -> Iterator[Pair]:
    twins, (ours, theirs) = case.twins, contrast[:2]
    is_read = UNKNOWN not in (pair.via, pair.user) and not ours.inner and not theirs.inner
    if is_read and theirs.graph.is_uniform[pair.theirs] and are_used_alike(twins, *pair[:2]):
        yield pair
    wanted = defaultdict(list)
    for edge in (edge for leaf in contrast.missing for edge in ours.edges.get(leaf, ())):
        if (beside := ours.operand(edge.other)) != UNKNOWN:
            wanted[ours.graph.op[edge.user], ours.graph.values[beside]].append(edge)
    constants = (each for each in theirs.edges if theirs.graph.is_uniform[each])
    for edge in (edge for each in constants for edge in theirs.edges[each]):
        beside, read = theirs.operand(edge.other), theirs.via(edge)
        if UNKNOWN in (beside, read) or not twins.is_telling[1][beside]:
            continue
        fitting = wanted[theirs.graph.op[edge.user], theirs.graph.values[beside]]
        if len(fitting) == 1 and not theirs.graph.is_uniform[beside]:
            twin = fitting[0]
            yield Pair(ours.operand(twin), theirs.operand(edge), read, edge.user, ours.via(twin))
