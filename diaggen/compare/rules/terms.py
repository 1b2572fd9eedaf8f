"""A term is lost, counted twice, or is one too many."""

from __future__ import annotations

from collections import Counter
from itertools import islice

import numpy as np

from diaggen.compare.accesses import is_by_data, is_global, next_store
from diaggen.compare.case import Case
from diaggen.compare.cones import Cone, Contrast
from diaggen.compare.holders import input_for
from diaggen.compare.limits import shortfall
from diaggen.compare.mentions import index_lines, limit_lines, test_lines
from diaggen.compare.rules.copies import last_into
from diaggen.compare.rules.extents import ran_too_often
from diaggen.compare.suspect import Mention, Suspect
from diaggen.flow.computation import Computation
from diaggen.flow.course import Turn
from diaggen.flow.events import number
from diaggen.flow.operations import ADD, COPY, LEAF, MAXIMUM, MINIMUM, NEGATE, SUBTRACT
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Link

_LONGEST_PATH = 50
_MOST_FOLLOWED = 20_000
_MOST_TIMES = 1024
_GATHERING = (ADD, SUBTRACT, MINIMUM, MAXIMUM, COPY)


def _hops(case: Case, cone: Cone, nodes: list[int]) -> list[list[int]]:
    """For each use of some nodes, the events that brought it, from the use backwards."""
    vias = (cone.via(edge) for node in nodes[-1500:] for edge in cone.edges.get(node, ()))
    return [
        list(islice(case.port.moves.path(via), _LONGEST_PATH))
        for via in islice(vias, 600)
        if via != UNKNOWN
    ]


def _loops_around(case: Case, event: int) -> list[Mention]:
    loops = [each.event for each in case.port.course.steps(event) if each.turn is Turn.LOOP]
    return [line for each in loops[::-1][:2] for line in test_lines(case, each)[:2]]


def lost(case: Case, contrast: Contrast, may_guess: bool) -> Suspect | None:
    twins, cone = case.twins, contrast.theirs
    ours, theirs = twins.sides
    missing = sorted(contrast.missing, key=lambda each: ours.op[each] == LEAF)
    remark = (
        f"{len(missing):,} of the reference's terms never get here, such as "
        f"{number(ours.values[missing[0]])}"
    )
    fields = {
        "twin": int(ours.event[contrast.ours.edges[missing[0]][0].user])
        if missing[0] in contrast.ours.edges
        else UNKNOWN,
        "remarks": [remark],
    }
    made = [
        node
        for each in missing[:200]
        for node in twins.nodes_worth(1, ours.values[each], ours.slack[each])[:8]
    ]
    sure, guessed = _stranded(case, cone, [each for each in made if theirs.op[each] != LEAF])
    sums = [
        e
        for e in cone.inner
        if theirs.op[e] in (ADD, SUBTRACT) and theirs.is_result[e] and twins.is_unsound[1][e]
    ]
    adding = int(theirs.event[sums[0]]) if sums else UNKNOWN
    if not guessed and sums and (loops := _loops_around(case, adding)):
        guessed = [*loops[:1], Mention(adding, "adds the others"), *loops[1:]]
    mentions = guessed if may_guess else sure or _unread(case, contrast)
    if not mentions:
        return None
    return Suspect.first_of("extent", "loses a term", mentions, is_sure=not may_guess, **fields)


def _stranded(case: Case, cone: Cone, made: list[int]) -> tuple[list[Mention], list[Mention]]:
    """The candidate has computed the terms, and this follows them as far as they get. It gives
    the lines that are known to stop them, and else those that might."""
    graph = cone.graph
    within = {*cone.inner, *cone.leaves}
    pieces = {graph.piece[each] for each in within}
    pending = [each for each in made if graph.piece[each] in pieces]
    seen, ends = set(pending), []
    for node in pending:
        users = [
            e
            for e in graph.users_of(node)
            if graph.op[e] in _GATHERING and graph.piece[e] in pieces
        ]
        ends += [] if users else [node]
        pending += [each for each in users if each not in seen and len(seen) < _MOST_FOLLOWED]
        seen.update(users)
    ends = [each for each in ends if each not in within and not case.twins.is_shared[1][each]] or [
        e for e in ends if e not in within
    ]
    if not ends:
        return [], []
    piece = Counter(graph.piece[ends].tolist()).most_common(1)[0][0]
    ends = [each for each in ends if graph.piece[each] == piece][:200]
    lasts = [int(graph.events_with(each).max(initial=graph.event[each])) for each in ends]
    stored = np.array([each for each in lasts if case.flow.is_store[each]], np.int64)
    paths = _hops(case, cone, [each for each in sorted(within) if graph.piece[each] == piece])
    reads = np.array(sorted({e for path in paths for e in path if case.flow.is_load[e]}), np.int64)
    own = Mention(lasts[0], "has it last")
    if (
        len(stored)
        and is_global(case, int(stored[0]))
        and graph.op[ends[0]] == ADD
        and case.reaches_wrong[stored].all()
    ):
        return index_lines(case, int(stored[0])), []  # it goes into the sum of another element
    stored = stored[~np.isin(stored, case.events.source)]
    if (
        len(stored)
        and (overwriter := next_store(case, int(stored[0]))) != UNKNOWN
        and case.events.spot[overwriter] != case.events.spot[stored[0]]
    ):
        return [Mention(overwriter, "overwrites it"), own, *_loops_around(case, lasts[0])], []
    if (
        len(stored)
        and len(reads)
        and (limit := shortfall(case, reads, case.events.address[stored].view(np.int64)))
    ):
        return [*limit_lines(case, limit)[:2], own, *index_lines(case, int(reads[0]))], []
    users = sorted(
        {
            edge.user
            for each in within
            if graph.piece[each] == piece
            for edge in cone.edges.get(each, ())
        }
    )
    nexts = [Mention(int(graph.event[each]), "takes the others") for each in users[::-1]]
    is_shuffled = any(
        case.flow.meaning(each).spot.link is Link.SHUFFLE for path in paths for each in path
    )
    loops = _loops_around(case, int(graph.event[ends[0]]))
    if is_shuffled:
        return [*loops[:1], own, *nexts[:1], *loops[1:]], []
    if not nexts:
        return [], [own, *loops]
    return [], [*_loops_around(case, nexts[0].event)[:1], nexts[0], own, *loops]


def _unread(case: Case, contrast: Contrast) -> list[Mention]:
    """This finds the inputs of the lost terms, and asks why the reads of their arrays fall
    short."""
    ours, theirs = case.twins.sides
    cone, flow = contrast.theirs, case.flow
    wanted = [input_for(case, leaf) for leaf in _leaves_of(ours, contrast.missing)]
    leaves = _leaves_of(theirs, cone.data, 4000)
    reads = np.array(
        [each for each in theirs.event[leaves].tolist() if flow.is_load[each]], np.int64
    )
    originals = flow.transfers.address_of(reads) + flow.displacement[reads]
    for field in {id(each[0]): each[0] for each in wanted if each}.values():
        own = reads[np.isin(originals, field.rows["address"])]
        addresses = np.setdiff1d(
            [each[1] for each in wanted if each and each[0] is field], originals
        )
        if (
            len(own)
            and len(addresses)
            and (limit := shortfall(case, own, addresses - flow.displacement[own[-1]]))
        ):
            return [*limit_lines(case, limit)[:3], *index_lines(case, int(own[-1]))]
    return []


def _leaves_of(graph: Computation, nodes: list[int], most: int = 400) -> list[int]:
    """The nearest, by the number of steps."""
    pending, seen, leaves = list(nodes), set(nodes), []
    for node in pending:
        if graph.op[node] == LEAF:
            leaves.append(node)
        elif len(seen) < 10 * most:
            operands = {int(graph.left[node]), int(graph.right[node])} - seen - {UNKNOWN}
            seen |= operands
            pending += sorted(operands)
    return [each for each in leaves if not graph.is_uniform[each]][:most]


def misplaced(case: Case, contrast: Contrast) -> Suspect | None:
    """A right term is added into an element that data chooses, and the reference adds it
    elsewhere."""
    cone, graph = contrast.theirs, contrast.theirs.graph
    for term in (e for e in contrast.extra[:4] if graph.op[e] != LEAF and e in cone.edges):
        user = cone.edges[term][0].user
        while graph.op[user] in (COPY, NEGATE) and user in cone.edges:
            user = cone.edges[user][0].user
        store = int(graph.event[user])
        is_stored_sum = case.flow.is_store[store] and graph.op[user] in _GATHERING
        if is_stored_sum and _is_missed_elsewhere(case, term) and is_by_data(case, store):
            remark = (
                f"The reference does not add {number(graph.values[term])} to {case.spelt(1, store)}"
            )
            lines = index_lines(case, store)
            return Suspect.first_of(
                "element", "adds to the wrong element", lines, shown=store, remarks=[remark]
            )
    return None


def _is_missed_elsewhere(case: Case, term: int) -> bool:
    """Whether the reference has the term too, and puts it into a value that the candidate lacks."""
    twins, (ours, theirs) = case.twins, case.twins.sides
    same = twins.nodes_worth(0, theirs.values[term], theirs.slack[term])
    return any(not twins.is_cleared[0][user] for each in same for user in ours.users_of(each))


def surplus(case: Case, contrast: Contrast) -> Suspect | None:
    cone, graph = contrast.theirs, contrast.theirs.graph
    remark = (
        f"It takes {len(contrast.extra):,} terms that the reference does not, such as "
        f"{number(graph.values[contrast.extra[0]])}"
    )
    if any(each not in cone.edges for each in contrast.extra):
        return None
    user = int(graph.event[cone.edges[contrast.extra[0]][0].user])
    if found := _left_over(case, cone, contrast.extra, remark):
        return found
    leaves = graph.event[_leaves_of(graph, contrast.extra[:20], 20)].tolist()
    reads = [
        each
        for path in _hops(case, cone, contrast.extra[:40])
        for each in path
        if case.flow.is_load[each]
    ]
    reads = [each for each in reads or leaves if case.flow.is_load[each]]
    if not reads:
        return Suspect(
            "value", "takes a term too many", user, also=_loops_around(case, user), remarks=[remark]
        )
    found = ran_too_often(
        case,
        np.array([e for e in reads if case.events.spot[e] == case.events.spot[reads[0]]]),
        remark,
    )
    found.also = [*found.also[:2], Mention(user, "takes it"), *found.also[2:]]
    return found


def _left_over(case: Case, cone: Cone, extra: list[int], remark: str) -> Suspect | None:
    """A sum starts from what an earlier launch, or an earlier trip, left in its place."""
    if len(extra) > 1:
        return None
    edge = cone.edges[extra[0]][0]
    user, via = int(cone.graph.event[edge.user]), cone.via(edge)
    made = int(cone.graph.event[extra[0]])
    if via == UNKNOWN or case.events.spot[made] != case.events.spot[user]:
        return None
    launch, own = case.port.course.launch_of(user), Mention(user, "adds to it")
    mentions = [*_loops_around(case, user)[:1], own]
    if launch and launch.event != UNKNOWN and launch is not case.port.course.launch_of(made):
        fill = last_into(
            case, int(case.events.address[user]), int(case.events.address[user]) + 1, launch.event
        )
        mentions = [
            Mention(launch.event, "is the launch"),
            own,
            *([Mention(fill.event, "clears it")] if fill else []),
        ]
    return Suspect.first_of(
        "stale", "starts a sum that has not been cleared", mentions, shown=user, remarks=[remark]
    )


def repeated(case: Case, contrast: Contrast) -> Suspect | None:
    """Where a value counts a whole number of times as much as in the reference."""
    twice = []
    for own, other in contrast.common:
        ours, theirs = (
            sum(cone.weights[each] for each in leaves)
            for cone, leaves in zip(contrast[:2], (own, other), strict=True)
        )
        if (
            ours
            and abs(theirs / ours - round(theirs / ours)) < 1e-6
            and 1 < round(theirs / ours) <= _MOST_TIMES
        ):
            twice.append((other, round(theirs / ours)))
    users = [
        edge.user
        for leaves, _ in twice[:1]
        for each in leaves
        for edge in contrast.theirs.edges.get(each, ())
    ]
    if not twice or not users:
        return None
    event = int(contrast.theirs.graph.event[users[-1]])
    remark = f"{number(contrast.theirs.graph.values[twice[0][0][0]])} counts {twice[0][1]} times"
    taker, loops = Mention(event, "takes it"), _loops_around(case, event)
    launch = case.port.course.launch_of(event)
    threads = {case.port.course.thread_of(int(contrast.theirs.graph.event[each])) for each in users}
    mentions = [*loops[:1], taker, *loops[1:]] if launch and len(threads) > 1 else [taker, *loops]
    return Suspect.first_of("extent", "counts a term more than once", mentions, remarks=[remark])
