"""Both sides compute the same thing, and a statement loses the digits."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.suspect import Mention, Suspect
from diaggen.compare.twins import is_same
from diaggen.flow.events import IS_REAL, SIZE, TYPE_NAME
from diaggen.flow.operations import FIXED
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act

_MOST = 3
_LEAST = 0.005  # of the error, that a statement must make to be named
_CLEARER = 10  # how much closer replay must bring two values


def is_rounding(case: Case) -> np.ndarray:
    """For each wrong output: whether the two sides are equal there, when both are replayed."""
    ours, theirs = case.twins.sides
    own, other = (
        side.nodes_of(events) for side, events in zip(case.twins.sides, case.wrong, strict=True)
    )
    if not len(ours) or not len(theirs):
        return np.zeros(len(own), bool)
    recorded = [case.values_of(events, side) for side, events in enumerate(case.wrong)]
    with np.errstate(invalid="ignore"):
        is_closer = ~(
            np.abs(ours.values[own] - theirs.values[other]) * _CLEARER
            > np.abs(recorded[0] - recorded[1])
        )
        is_closer &= np.isfinite(theirs.values[other])
    is_equal = is_same(
        ours.values[own], theirs.values[other], ours.slack[own] + theirs.slack[other]
    )
    found: np.ndarray = (own != UNKNOWN) & (other != UNKNOWN) & is_equal
    has_grown = len(found) and found.all() and _has_grown(case, int(other.min()))
    return found if has_grown else found & is_closer


def _has_grown(case: Case, first: int) -> bool:
    """A replay is no more exact than a run in doubles. But if the first wrong output is as close as
    rounding leaves it, and no statement ran only later, rounding has grown past the tolerance."""
    twins = case.twins
    if not twins.is_shared[1][first]:
        return False
    for side, graph in enumerate(twins.sides):
        is_vague = (graph.op > FIXED) & ~twins.is_telling[side] & (graph.slack > 0)
        if not twins.is_proven[side][graph.piece[is_vague & ~twins.passes_on[side]]].all():
            return False
    return True


def suspects(case: Case, chosen: np.ndarray) -> list[Suspect]:
    """The candidate's statements, by how much of the error in some wrong outputs each makes."""
    graph = case.twins.sides[1]
    nodes = graph.nodes_of(case.wrong.theirs[chosen])
    errors = np.nan_to_num(case.values_of(case.wrong.theirs[chosen]) - graph.values[nodes])
    seeds = np.zeros(len(graph))
    seeds[nodes] = np.divide(1, errors, out=np.zeros(len(errors)), where=errors != 0)
    with np.errstate(all="ignore"):
        own = np.where(
            graph.op <= FIXED, np.nan_to_num(graph.given - graph.values), graph.own_error
        )
        shares = np.nan_to_num(graph.weights(seeds) * own) / max(len(nodes), 1)
    spots = case.events.spot[graph.event]
    totals = np.abs(np.bincount(spots, shares))
    if totals.max() < _LEAST:  # it came with the inputs, or from every step alike
        return []
    found: list[Suspect] = []
    for spot in np.argsort(-totals, kind="stable")[:_MOST].tolist():
        node = int(np.where(spots == spot, np.abs(shares), -1).argmax())
        labels = [case.flow.meaning(each.event).spot.label for each in found]
        if (
            not found
            or totals[spot] > totals.max() / 4
            or case.flow.spots[spot].spot.label in labels
        ):
            found.append(_suspect(case, node, min(float(totals[spot]), 1), len(nodes)))
    firsts: dict[str, Suspect] = {}
    for each in sorted(found, key=lambda each: each.event):
        if (first := firsts.setdefault(case.flow.meaning(each.event).spot.label, each)) is not each:
            first.also = [*first.also, Mention(each.event, "loses some too")]
    found = [each for each in found if each in firsts.values()]
    return [*_narrowing(case, found[0]), *found]


def _narrowing(case: Case, worst: Suspect) -> Iterator[Suspect]:
    """Where a port that is wide for the most part first stores a narrow real, on the way to a
    loss."""
    events, flow = case.events, case.flow
    is_narrow = IS_REAL & (SIZE[TYPE_NAME.index(case.port.working_type)] > SIZE)
    earlier = np.flatnonzero(case.port.closure(np.array([worst.event])) != UNKNOWN)
    stores = earlier[
        is_narrow[events.kind[earlier]] & flow.spots.doing(Act.WRITE)[events.spot[earlier]]
    ]
    for store in case.one_of_each_spot(stores):
        kinds = events.kind[[each for each in flow.value_operands(store) if each != UNKNOWN]]
        if IS_REAL[kinds].any() and not is_narrow[kinds].any():
            charge = (
                f"narrows `{flow.meaning(store).spot.label}` to {TYPE_NAME[events.kind[store]]}"
            )
            also = [Mention(worst.event, worst.charge), *worst.also]
            yield replace(worst, charge=charge, event=store, twin=UNKNOWN, also=also, remarks=[])
            return


def _suspect(case: Case, node: int, share: float, count: int) -> Suspect:
    graph = case.twins.sides[1]
    recorded, true = graph.recorded[node], graph.recorded[node] - graph.own_error[node]
    cause = "flushed" if recorded == 0 and true != 0 else "cancellation"
    twin = case.twins.twin[1][node]
    remark = (
        f"It makes {share:.0%} of the error, and has {recorded:.17g} for {true:.17g}"
        if graph.own_error[node]
        else f"It makes {share:.0%} of the error"
    )
    twin_event = UNKNOWN if twin == UNKNOWN else int(case.twins.sides[0].event[twin])
    charge = "flushes a tiny value to zero" if cause == "flushed" else "loses the digits"
    also = list(_narrow_variables(case, int(graph.event[node])))
    return Suspect(
        "value",
        charge,
        int(graph.event[node]),
        twin_event,
        also,
        remarks=[remark],
        count=count,
        cause=cause,
    )


def _narrow_variables(case: Case, event: int) -> Iterator[Mention]:
    """The declarations of its variables, where those are narrower than the reference's reals."""
    flow, events = case.flow, case.events
    for each in (event, *flow.value_operands(event)):
        meaning = flow.meaning(each)
        is_narrow = (
            IS_REAL[events.kind[each]] and TYPE_NAME[events.kind[each]] != case.runs[0].working_type
        )
        if is_narrow and meaning.spot.variable is not None:
            own = np.flatnonzero(events.call[: each + 1] == events.call[each]).tolist()
            first = next(e for e in own if flow.meaning(e).spot.variable == meaning.spot.variable)
            yield Mention(first, f"makes `{meaning.spot.label}` {TYPE_NAME[events.kind[each]]}")
