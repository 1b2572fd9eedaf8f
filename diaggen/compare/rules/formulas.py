"""A statement computes something else from the same operands, or one is missing."""

from __future__ import annotations

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.cones import Cone, Contrast
from diaggen.compare.holders import route_of
from diaggen.compare.lockstep import Pair
from diaggen.compare.mentions import definitions, index_lines
from diaggen.compare.rules.branches import did_not_run, place_in_branch, ran_in_vain, twin_pieces
from diaggen.compare.suspect import SAME_OPERANDS, Mention, Suspect
from diaggen.compare.trials import is_right_as_it_is, mending_changes, needed_shifts
from diaggen.compare.twins import SAFETY
from diaggen.flow.course import Turn
from diaggen.flow.events import IS_REAL, number
from diaggen.flow.operations import FIXED, LEAF
from diaggen.flow.run import Run
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act

_MOST_INTEGERS = 200
WOULD_DO = "would do too,"


def by_an_edit(case: Case, contrast: Contrast) -> Suspect | None:
    """One operator, changed in all its runs, gives the reference's value."""
    ours, theirs = contrast[:2]
    changes = (
        mending_changes(theirs, ours.value, contrast.slack, drops_only=bool(contrast.extra))
        if ours.value
        else []
    )
    graph, twin = theirs.graph, int(ours.graph.event[ours.top])
    changes.sort(key=lambda each: (each.edit.keeps is not None, -each.nodes[0]))
    possible = [e for e in changes if not is_right_as_it_is(case.twins, e)]
    if not possible:
        our_pieces = set(ours.graph.piece[ours.inner].tolist())
        for each in (each for each in changes if each.edit.keeps is not None):
            if (pieces := twin_pieces(case, 1, each.nodes)) and not pieces & our_pieces:
                return ran_in_vain(case, each.nodes[0], twin)
        possible = changes
    if not possible:
        return None
    best = possible[0]
    mentions = [
        Mention(int(graph.event[each.nodes[0]]), f"{WOULD_DO} {each.edit.says}", True)
        for each in possible
    ]
    remark = f"It gives the reference's value {best.edit.says}"
    return Suspect.first_of(
        "value",
        SAME_OPERANDS,
        mentions,
        twin=twin,
        remarks=[remark],
        is_sure=not is_right_as_it_is(case.twins, best),
        has_mend=best.edit.keeps is None,
    )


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
    remark = (
        f"It gives the reference's value with {number(graph.values[node] + round(shift))} for "
        f"{number(graph.values[node])}"
    )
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
    if astray := _taken_elsewhere(case, contrast, node, changes[-1].edit.keeps or 0):
        return astray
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
        for e in route_of(case, via)[:-1]
        if case.flow.meaning(e).spot.act is Act.WRITE
    ]
    loops = [each.event for each in case.port.course.steps(user) if each.turn is Turn.LOOP]
    mentions += [Mention(each, "passes that on") for each in copies[:2]]
    if holders and ours.graph.event[kept] == twin:  # one statement of the reference's has both
        mentions.insert(0, Mention(int(theirs.graph.event[holders[-1]]), "computes the rest"))
    if contrast.missing and loops:
        has_twin = bool(twin_pieces(case, 0, [node]) - pieces)  # so it is a trip that is missing
        takers = [edge.user for each in holders[-1:] for edge in theirs.edges.get(each, ())]
        has_twin |= any(
            case.twins.are_alike(node, each) and _accumulates(case.runs[0], twin) for each in takers
        )
        mentions.insert(0 if has_twin else 1, Mention(loops[-1], "is the loop around it"))
    if ours.graph.event[kept] != twin:
        mentions[:0] = place_in_branch(case, twin)
    remark = f"The reference gives the candidate's value {changes[-1].edit.says}"
    return Suspect.first_of(
        "missing", "lacks a step of the reference's", mentions, twin=twin, remarks=[remark]
    )


def by_a_statement(case: Case, pair: Pair) -> Suspect | None:
    """The candidate passes on an operand of a statement of the reference's which has no twin."""
    twins, (ours, theirs) = case.twins, case.twins.sides
    twin, made = int(ours.event[pair.ours]), [pair.ours]
    if twins.is_shared[0][pair.ours] or ours.op[pair.ours] <= FIXED or pair.via == UNKNOWN:
        return None
    for node in made:
        if ours.event[node] == twin:
            made += {int(ours.left[node]), int(ours.right[node])} - {UNKNOWN, *made}
    is_operand = (
        twins.is_telling[1][pair.theirs] and twins.are_equal(np.array(made), pair.theirs).any()
    )
    if not is_operand or twin_pieces(case, 0, [pair.ours]):
        return None
    user = pair.via if pair.user == UNKNOWN else int(theirs.event[pair.user])
    mentions = [
        Mention(user, "takes the value without it"),
        Mention(int(theirs.event[pair.theirs]), "has that value"),
    ]
    remark = (
        f"It takes {number(theirs.values[pair.theirs])}, from which the reference first "
        f"computes {number(ours.values[pair.ours])}"
    )
    return Suspect.first_of(
        "missing", "lacks a statement of the reference's", mentions, twin=twin, remarks=[remark]
    )


def _taken_elsewhere(case: Case, contrast: Contrast, step: int, kept: int) -> Suspect | None:
    """The candidate makes the operand that it lacks here, and takes the step in another element."""
    twins, (ours, theirs) = case.twins, case.twins.sides
    lacking = int((ours.right, ours.left)[kept][step])
    if lacking == UNKNOWN or not twins.is_made_by_both(0, lacking) or ours.op[lacking] == LEAF:
        return None
    nodes = twins.nodes_worth(1, ours.values[lacking], ours.slack[lacking])
    users = [user for each in nodes for user in theirs.users_of(each)]
    users = [e for e in users if not twins.is_cleared[1][e] or twins.passes_on[1][e]]
    if not users or theirs.op[users[0]] != ours.op[step] or {*users} & {*contrast.theirs.inner}:
        return None
    store = int(theirs.event[users[0]])
    if not case.flow.is_store[store] or not case.flow.place_operands(store):
        return None
    return Suspect.first_of(
        "element",
        "updates the wrong element",
        index_lines(case, store),
        twin=int(ours.event[step]),
        shown=store,
        remarks=[f"{number(ours.values[lacking])} goes to {case.spelt(1, store)}"],
    )


def _accumulates(run: Run, event: int) -> bool:
    """Whether it stands right in a loop, and takes its own target."""
    spot = run.flow.meaning(event).spot
    return any(
        run.flow.meaning(each).spot.label == spot.label for each in run.flow.value_operands(event)
    ) and any(each.turn is Turn.LOOP for each in run.course.steps(event)[-1:])


def by_its_slopes(case: Case, contrast: Contrast) -> Suspect | None:
    """With no trial to go by: the statements on the way from the leaves that count otherwise than
    in the reference, and from no other."""
    ours, theirs = contrast[:2]
    graph = theirs.graph
    alike: set[int] = set()
    unlike = set(contrast.extra)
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
    return Suspect.first_of("value", SAME_OPERANDS, mentions, twin=int(ours.graph.event[ours.top]))


def _leaves_behind(cone: Cone) -> dict[int, frozenset[int]]:
    found = {each: frozenset([each]) for each in cone.data[:256]}
    for node in cone.inner:
        found[node] = found.get(int(cone.graph.left[node]), frozenset()) | found.get(
            int(cone.graph.right[node]), frozenset()
        )
    return found
