"""A statement of the reference's has runs that its twin never makes, though the operands are
there."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from diaggen.compare.accesses import are_in_one_array, is_by_reals, with_same_owner
from diaggen.compare.case import Case
from diaggen.compare.limits import shortfall
from diaggen.compare.mentions import limit_lines
from diaggen.compare.rules.branches import twin_pieces
from diaggen.compare.suspect import Mention, Suspect
from diaggen.flow.events import number
from diaggen.flow.tables import UNKNOWN
from diaggen.trace.model import Array

_MOST_STATEMENTS, _MOST_RUNS = 3, 8
_LONGEST_PATH = 20


def suspects(case: Case) -> Iterator[Suspect]:
    twins, (ours, theirs) = case.twins, case.twins.sides
    is_wrong = np.zeros(len(ours) + 1, bool)
    is_wrong[ours.nodes_of(case.wrong.ours)] = True
    roots = np.flatnonzero(twins.is_root[0] & ours.ancestry(is_wrong[:-1]))
    spots = case.events.spot[theirs.event]
    firsts = np.sort(roots[np.unique(ours.piece[roots], return_index=True)[1]])
    for first in firsts[:_MOST_STATEMENTS].tolist():
        own = roots[ours.piece[roots] == ours.piece[first]]
        is_twin = np.isin(theirs.piece, list(twin_pieces(case, 0, [first])))
        # With a wrong index, the twin would have run as often, on other operands.
        in_its_statement = np.isin(spots, spots[is_twin]) & twins.is_root[1]
        if not is_twin.any() or 2 * np.count_nonzero(in_its_statement) >= len(own):
            continue
        tried = own[:: len(own) // _MOST_RUNS + 1].tolist()
        found = list(filter(None, (_skipped(case, each, is_twin) for each in tried)))
        if len({case.flow.site(each.event) for each in found}) == 1 and 4 * len(found) >= len(
            tried
        ):
            yield replace(found[0], count=len(own))


def _skipped(case: Case, root: int, is_twin: Array) -> Suspect | None:
    twins, (ours, theirs) = case.twins, case.twins.sides
    for operand in (int(ours.left[root]), int(ours.right[root])):
        if operand == UNKNOWN or ours.is_uniform[operand] or not twins.is_telling[0][operand]:
            continue
        nodes = twins.nodes_worth(1, ours.values[operand], ours.slack[operand])
        if not nodes or any(is_twin[theirs.users_of(each)].any() for each in nodes):
            continue
        holders = theirs.events_with(nodes)
        for store in holders[case.flow.is_store[holders]][::-1][:_MOST_RUNS].tolist():
            reads = _reads_beside(case, store, is_twin)
            if case.events.address[store] in case.events.address[reads]:
                continue
            limit = shortfall(case, reads, case.events.address[[store]].view(np.int64))
            if limit and not is_by_reals(case, limit.event):
                remark = (
                    f"The reference takes {number(ours.values[operand])} here. It is in "
                    f"{case.spelt(1, store)}, which {case.flow.site(int(reads[0]))} never gets to"
                )
                mentions = [*limit_lines(case, limit)[:3], Mention(int(reads[0]), "would take it")]
                return Suspect.first_of(
                    "extent",
                    "covers too little",
                    mentions,
                    twin=int(ours.event[root]),
                    shown=int(reads[0]),
                    remarks=[remark],
                )
    return None


def _reads_beside(case: Case, store: int, is_twin: Array) -> Array:
    """Those that bring the twin its operands from the array that a store goes to."""
    theirs, flow = case.twins.sides[1], case.flow
    vias = np.r_[theirs.left_via[is_twin], theirs.right_via[is_twin]]
    reads = np.unique(vias[vias != UNKNOWN])
    for _ in range(_LONGEST_PATH):
        earlier = np.where(flow.is_load[reads], UNKNOWN, case.port.moves.priors(reads))
        reads = np.where(earlier == UNKNOWN, reads, earlier)
    reads = reads[flow.is_load[reads]]
    reads = with_same_owner(case, reads, store)
    spots = [e for e in case.one_of_each_spot(reads) if are_in_one_array(case, e, store)]
    found: Array = reads[np.isin(case.events.spot[reads], case.events.spot[spots])]
    return found
