"""A statement computes something else from the same operands, or one is missing."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np

from diaggen.compare.case import Case, number
from diaggen.compare.cones import Cone, Contrast
from diaggen.compare.mentions import definitions
from diaggen.compare.narrowing import Pair, trials_of
from diaggen.compare.rules.branches import did_not_run, ran_in_vain, twin_pieces
from diaggen.compare.suspect import Mention, Suspect
from diaggen.compare.trials import mending_changes, needed_shifts
from diaggen.compare.twins import SAFETY
from diaggen.flow.course import Turn
from diaggen.flow.events import IS_REAL
from diaggen.flow.operations import FIXED, LEAF
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act

_MOST_INTEGERS = 200
CHARGE = "computes something else from the same operands"


def by_an_edit(case: Case, contrast: Contrast) -> Suspect | None:
    """One operator, changed in all its runs, gives the reference's value."""
    ours, theirs = contrast[:2]
    changes = (
        mending_changes(theirs, ours.value, contrast.slack, drops_only=bool(contrast.extra))
        if ours.value
        else []
    )
    if not changes:
        return None
    is_shared = case.twins.is_shared[1] & ~case.twins.passes_on[1]
    graph = theirs.graph
    has_twins = [
        bool(twin_pieces(case, 1, each.nodes))
        and is_shared[graph.piece == graph.piece[each.nodes[0]]].mean() > 0.05
        for each in changes
    ]
    order = sorted(
        range(len(changes)),
        key=lambda n: (has_twins[n], changes[n].edit.keeps is not None, -changes[n].nodes[0]),
    )
    best, twin = changes[order[0]], int(ours.graph.event[ours.top])
    if (
        has_twins[order[0]]
        and best.edit.keeps is not None
        and not twin_pieces(case, 1, best.nodes) & set(ours.graph.piece[ours.inner].tolist())
    ):
        return ran_in_vain(case, best.nodes[0], twin)
    mentions = [
        Mention(int(graph.event[changes[n].nodes[0]]), f"would do too, {changes[n].edit.says}")
        for n in order
    ]
    remark = f"It gives the reference's value {best.edit.says}"
    return Suspect.first_of("value", CHARGE, mentions, twin=twin, remarks=[remark], are_equals=True)


def by_an_integer(case: Case, contrast: Contrast) -> Suspect | None:
    """Another whole number, in place of one that the run computed, gives the reference's value."""
    ours, cone = contrast[:2]
    graph, twins = cone.graph, case.twins

    def is_computed_integer(node: int) -> bool:
        is_integer = graph.is_result[node] and not IS_REAL[case.events.kind[graph.event[node]]]
        return bool(is_integer and graph.op[node] != LEAF)

    trials = [
        edges
        for node, edges in cone.edges.items()
        if is_computed_integer(node) and node in cone.felt
    ][:_MOST_INTEGERS]
    if not trials or not twins.is_telling[0][ours.top]:
        return None
    shifts, doubts = needed_shifts(cone, trials, ours.value, contrast.slack)
    with np.errstate(invalid="ignore"):
        is_whole = (
            (np.abs(shifts - np.round(shifts)) <= SAFETY * doubts)
            & (SAFETY * doubts < 1e-3)
            & (np.abs(shifts) > 0.5)
        )
    found = [(cone.operand(trials[each][0]), shifts[each]) for each in np.flatnonzero(is_whole)]
    if not found:
        return None
    node, shift = max(found)
    mentions = [
        Mention(each, "computes an integer in it")
        for each in definitions(case, [int(graph.event[node])])
    ]
    remark = f"It gives the reference's value with {number(graph.values[node] + round(shift))} for {number(graph.values[node])}"
    mentions = mentions or [Mention(int(graph.event[node]), "")]
    return Suspect.first_of(
        "value",
        "computes another integer than the reference",
        mentions,
        twin=int(ours.graph.event[ours.top]),
        remarks=[remark],
    )


def by_a_drop(case: Case, contrast: Contrast, pair: Pair) -> Suspect | None:
    """The reference gives the candidate's value, if one of its operators is dropped."""
    ours, theirs = contrast[:2]
    changes = mending_changes(ours, theirs.value, contrast.slack, drops_only=True)
    if not changes:
        return None
    node = changes[-1].nodes[0]
    twin, kept = (
        int(ours.graph.event[node]),
        (ours.graph.left, ours.graph.right)[changes[-1].edit.keeps or 0][node],
    )
    holders = [
        each
        for each in (*theirs.inner, *theirs.leaves)
        if case.twins.are_equal(kept, each) and each in theirs.edges
    ]
    user = int(theirs.graph.event[theirs.edges[holders[-1]][0].user if holders else theirs.top])
    is_top = (
        case.twins.are_equal(kept, theirs.top)
        or not theirs.inner
        or bool(case.twins.is_shared[1][theirs.top])
    )
    if is_top and pair.via != UNKNOWN:
        user, holders = (
            pair.via if pair.user == UNKNOWN else int(theirs.graph.event[pair.user]),
            [theirs.top],
        )
    pieces = twin_pieces(case, 0, [node]) - set(theirs.graph.piece[theirs.inner].tolist())
    if pieces and (found := did_not_run(case, pieces, theirs, user, twin)):
        return found
    roots = [
        Mention(int(theirs.graph.event[each]), "has no twin")
        for each in theirs.roots[:1]
        if not holders
    ]
    mentions = [
        *roots,
        Mention(user, "takes the value without it"),
        *(Mention(int(theirs.graph.event[e]), "computes that") for e in holders[-1:]),
    ]
    vias = [theirs.via(edge) for each in holders[-1:] for edge in theirs.edges.get(each, ())[:1]]
    copies = [
        e
        for via in vias
        if via != UNKNOWN
        for e in case.route(via)[:-1]
        if case.flow.meaning(e).spot.act is Act.WRITE
    ]
    loops = [
        each.event for each in case.port.course.steps(mentions[0].event) if each.turn is Turn.LOOP
    ]
    mentions += [Mention(each, "passes that on") for each in copies[:2]]
    if contrast.missing and loops:
        mentions.insert(1, Mention(loops[-1], "is the loop around it"))
    remark = f"The reference gives the candidate's value {changes[-1].edit.says}"
    return Suspect.first_of(
        "missing", "lacks a step of the reference's", mentions, twin=twin, remarks=[remark]
    )


def by_a_constant(case: Case, contrast: Contrast, others: Iterator[Contrast]) -> Suspect | None:
    """One value of a constant gives the reference's, here and in other elements."""

    def needs(each: Contrast) -> dict[tuple[int, float], tuple[float, float, int, int]]:
        cone = each.theirs
        if cone.is_cut:
            return {}
        trials = [e for e in trials_of(cone) if cone.graph.is_uniform[cone.operand(e[0])]]
        shifts, doubts = needed_shifts(cone, trials, each.ours.value, each.slack)
        nodes = [cone.operand(e[0]) for e in trials]
        return {
            (
                int(
                    cone.graph.piece[
                        node
                        if len(trial) == len(cone.edges[node]) or len(trial) > 1
                        else trial[0].user
                    ]
                ),
                float(cone.graph.values[node]),
            ): (shift, doubt, node, trial[0].user)
            for trial, node, shift, doubt in zip(
                trials, nodes, shifts.tolist(), doubts.tolist(), strict=True
            )
        }

    graph, own = contrast.theirs.graph, needs(contrast)
    if not any(np.isfinite(shift) for shift, *_ in own.values()):
        return None
    for other in map(needs, islice((e for e in others if e.ours.value != contrast.ours.value), 2)):
        agreed = [
            own[key]
            for key in own.keys() & other.keys()
            if abs(own[key][0] - other[key][0])
            <= SAFETY * (own[key][1] + other[key][1])
            < 1e-2 * abs(own[key][0])
        ]
        if agreed:
            agreed.sort(key=lambda e: (case.is_known_constant(e[2]), e[2]))
            shift, _, node, _ = agreed[0]
            mentions = [
                line for _, _, each, user in agreed for line in constant_lines(case, each, user)
            ]
            remark = f"It gives the reference's values with {number(graph.values[node] + shift)} for {number(graph.values[node])}"
            return Suspect.first_of(
                "value",
                "has another constant than the reference",
                mentions,
                twin=int(contrast.ours.graph.event[contrast.ours.top]),
                remarks=[remark],
            )
    return None


def another_constant(case: Case, pair: Pair, cone: Cone) -> Suspect:
    ours, theirs = case.twins.sides
    roots = [line for each in cone.roots for line in constant_lines(case, each, UNKNOWN)]
    passed = (
        [
            Mention(e, "passes it on")
            for e in case.route(pair.via)[::-1]
            if case.flow.meaning(e).spot.act is Act.WRITE
        ]
        if pair.via != UNKNOWN
        else []
    )
    own = constant_lines(case, pair.theirs, pair.user)
    mentions = [*roots, own[0], *passed, *own[1:]]
    if (
        theirs.op[pair.theirs] != LEAF and case.twins.is_shared[1][pair.theirs]
    ):  # it is right for another use
        mentions = [*passed[1:], *own[::-1]]
    remark = f"It has {number(theirs.values[pair.theirs])}, where the reference has {number(ours.values[pair.ours])}"
    return Suspect.first_of(
        "value",
        "has another constant than the reference",
        mentions,
        twin=int(ours.event[pair.ours]),
        remarks=[remark],
    )


def constant_lines(case: Case, node: int, user: int) -> list[Mention]:
    graph = case.twins.sides[1]
    is_named = (
        graph.op[node] == LEAF
        and case.flow.meaning(int(graph.event[node])).spot.act is Act.PARAMETER
    )
    event = int(graph.event[user if is_named and user != UNKNOWN else node])
    return [
        Mention(event, "has the constant"),
        *([Mention(int(graph.event[user]), "uses it")] * (user != UNKNOWN)),
    ]


def by_its_slopes(case: Case, contrast: Contrast) -> Suspect | None:
    """With no trial to go by: the statements on the way from the leaves that count otherwise than in
    the reference, and from no other."""
    ours, theirs = contrast[:2]
    graph = theirs.graph
    alike, unlike = set(), set(contrast.extra)
    for own, other in contrast.common:
        weights = [
            sum(cone.weights[each] for each in leaves)
            for cone, leaves in zip((ours, theirs), (own, other), strict=True)
        ]
        (alike if abs(weights[0] - weights[1]) <= 1e-5 * abs(weights[0]) else unlike).update(other)
    behind = _leaves_behind(theirs)
    unsound = [each for each in theirs.inner if case.twins.is_unsound[1][each]] or theirs.inner[-1:]
    if not unsound:
        return None
    ranked = sorted(
        unsound,
        key=lambda e: (
            bool(behind[e] & alike) and bool(unlike),
            -len(behind[e] & unlike) * bool(alike),
            e if not alike else len(behind[e]),
        ),
    )
    if not alike:
        ranked = [*ranked[:1], unsound[-1], *ranked[1:]]
    mentions = [Mention(int(graph.event[each]), "has no twin, and goes into it") for each in ranked]
    fixed = [each for each in theirs.inner if graph.op[each] == FIXED or graph.op[each] == LEAF]
    mentions += [
        Mention(e, "computes an integer in it")
        for each in fixed[:2]
        for e in definitions(case, [int(graph.event[each])])
    ]
    return Suspect.first_of("value", CHARGE, mentions, twin=int(ours.graph.event[ours.top]))


def _leaves_behind(cone: Cone) -> dict[int, frozenset[int]]:
    found = {each: frozenset([each]) for each in cone.data[:256]}
    for node in cone.inner:
        found[node] = found.get(int(cone.graph.left[node]), frozenset()) | found.get(
            int(cone.graph.right[node]), frozenset()
        )
    return found
