"""A statement has another constant than the reference."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.cones import Cone, Contrast
from diaggen.compare.holders import is_known_constant, route_of
from diaggen.compare.lockstep import Pair
from diaggen.compare.narrowing import trials_of
from diaggen.compare.suspect import Mention, Suspect
from diaggen.compare.trials import needed_shifts
from diaggen.compare.twins import SAFETY
from diaggen.flow.events import IS_REAL, number
from diaggen.flow.operations import LEAF
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act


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
        agreed = [e for e in agreed if not case.twins.is_proven[1][graph.piece[e[3]]]]
        if agreed:
            agreed.sort(key=lambda e: (is_known_constant(case, e[2]), e[2]))
            shift, _, node, _ = agreed[0]
            mentions = [
                line for _, _, each, user in agreed for line in constant_lines(case, each, user)
            ]
            remark = (
                f"It gives the reference's values with {number(graph.values[node] + shift)} for "
                f"{number(graph.values[node])}"
            )
            return Suspect.first_of(
                "value",
                "has another constant than the reference",
                mentions,
                twin=int(contrast.ours.graph.event[contrast.ours.top]),
                has_mend=True,
                remarks=[remark],
            )
    return None


def another_constant(case: Case, pair: Pair, cone: Cone) -> Suspect:
    ours, theirs = case.twins.sides
    roots = [line for each in cone.roots for line in constant_lines(case, each, UNKNOWN)]
    passed = (
        [
            Mention(e, "passes it on")
            for e in route_of(case, pair.via)[::-1]
            if case.flow.meaning(e).spot.act is Act.WRITE
        ]
        if pair.via != UNKNOWN
        else []
    )
    own = constant_lines(case, pair.theirs, pair.user)
    mentions = [*roots, own[0], *passed, *own[1:]]
    is_made_by_both = theirs.op[pair.theirs] != LEAF and case.twins.is_shared[1][pair.theirs]
    if is_made_by_both or case.twins.is_borne_out[1][pair.theirs]:  # it is right for another use
        mentions = [*passed[1:], *own[::-1]]
    remark = (
        f"It has {number(theirs.values[pair.theirs])}, where the reference has "
        f"{number(ours.values[pair.ours])}"
    )
    return Suspect.first_of(
        "value",
        "has another constant than the reference",
        mentions,
        twin=int(ours.event[pair.ours]),
        has_mend=bool(ours.values[pair.ours] and theirs.values[pair.theirs]),
        remarks=[remark],
        is_sure=bool(
            case.twins.is_telling[0][pair.ours]
            or IS_REAL[case.events.kind[theirs.event[pair.theirs]]]
        ),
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
