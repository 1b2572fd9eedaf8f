"""Evaluates a cone again with one thing changed, for many such changes at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from diaggen.compare.cones import Cone, Edge
from diaggen.compare.twins import SAFETY, Twins
from diaggen.flow.operations import (
    ADD,
    COPY,
    DIVIDE,
    FIXED,
    MAXIMUM,
    MINIMUM,
    MULTIPLY,
    NEGATE,
    SUBTRACT,
    applied,
)
from diaggen.trace.model import Array

_ROUNDS = 6
_FEWEST_RIGHT = 4  # runs, for a formula to be right
_CLEARER = 100  # how much closer than before a trial must bring a value, at the least


class Edit(NamedTuple):
    """Another operation in place of one."""

    says: str  # what would mend the line
    computes: Callable[[Array, Array], Array]
    keeps: int | None = None  # the operand that is left, if it only drops the other


_DROPS = (
    Edit("without its right operand", lambda a, b: a, 0),
    Edit("without its left operand", lambda a, b: b, 1),
)
_EDITS = {
    ADD: (
        Edit("with - for +", np.subtract),
        Edit("with its left operand negated", lambda a, b: b - a),
        Edit("with * for +", np.multiply),
        *_DROPS,
    ),
    SUBTRACT: (
        Edit("with + for -", np.add),
        Edit("with its operands exchanged", lambda a, b: b - a),
        _DROPS[0],
        Edit("without its left operand", lambda a, b: -b, 1),
    ),
    MULTIPLY: (Edit("with / for *", np.divide), Edit("with + for *", np.add), *_DROPS),
    DIVIDE: (
        Edit("with * for /", np.multiply),
        Edit("with its operands exchanged", lambda a, b: b / a),
        _DROPS[0],
    ),
    MINIMUM: (Edit("with max for min", np.fmax), *_DROPS),
    MAXIMUM: (Edit("with min for max", np.fmin), *_DROPS),
    NEGATE: (Edit("without its minus", lambda a, b: a, 0),),
    COPY: (),
}
_OF_FUNCTIONS = (Edit("without its function", lambda a, b: a, 0),)


class Change(NamedTuple):
    """Of every run of one piece of the source."""

    nodes: list[int]
    edit: Edit


def _evaluated(
    cone: Cone,
    width: int,
    edits: dict[int, list[tuple[int, Edit]]],
    shifts: dict[Edge, tuple[Array, Array]],
) -> Array:
    """Its value in each of so many trials. `shifts` are added to some operands in some of them."""
    graph = cone.graph
    values: dict[int, Array] = {}
    lasts = {operand: node for node, _, *operands in cone.program for operand in operands}
    with np.errstate(all="ignore"):
        for node, op, *operands in cone.program:
            is_changed = node in edits or (node, 0) in shifts or (node, 1) in shifts
            if op == FIXED or not (is_changed or operands[0] in values or operands[1] in values):
                continue
            given = [values[each] if each in values else graph.values[each] for each in operands]
            for side in (0, 1) if is_changed else ():
                given[side] = np.full(width, given[side])
                if moved := shifts.get(Edge(node, side)):
                    given[side][moved[0]] += moved[1]
            values[node] = result = applied(op, *given) + np.zeros(
                width if is_changed or op > DIVIDE else 1
            )
            for lane, edit in edits.get(node, ()):
                result[lane] = edit.computes(given[0][lane], given[1][lane])
            for each in operands:
                if lasts[each] == node:
                    values.pop(each, None)
    return np.broadcast_to(values.get(cone.top, cone.value), width)


def _negated(op: int, left: Array, right: Array) -> Array:
    negated: Array = -applied(op, left, right)
    return negated


def hits(results: Array, cone: Cone, wanted: float, slack: float) -> Array:
    with np.errstate(invalid="ignore"):
        errors = np.abs(results - wanted)
        is_hit: Array = (errors <= SAFETY * slack) & ~(errors * _CLEARER > abs(cone.value - wanted))
    return is_hit


def mending_changes(
    cone: Cone, wanted: float, slack: float, drops_only: bool = False
) -> list[Change]:
    """Those that give a cone the wanted value."""
    by_piece = defaultdict(list)
    for node in cone.inner:
        if cone.graph.op[node] > FIXED:
            by_piece[int(cone.graph.piece[node]), int(cone.graph.op[node])].append(node)
    changes = [
        Change(nodes, edit)
        for (_, op), nodes in by_piece.items()
        for edit in _EDITS.get(op, _OF_FUNCTIONS)
        if edit.keeps is not None or not drops_only
    ]
    for (_, op), nodes in by_piece.items() if not drops_only else ():
        if cone.graph.is_result[nodes[0]]:
            changes.append(Change(nodes, Edit("negated", partial(_negated, op))))
    edits = defaultdict(list)
    for lane, change in enumerate(changes):
        for node in change.nodes:
            edits[node].append((lane, change.edit))
    is_hit = hits(_evaluated(cone, len(changes), edits, {}), cone, wanted, slack)
    return [changes[each] for each in np.flatnonzero(is_hit)]


def is_right_as_it_is(twins: Twins, change: Change) -> bool:
    """Whether its piece's runs give as many of the reference's values now as they would after."""
    graph = twins.sides[1]
    piece = graph.piece[change.nodes[0]]
    if twins.is_proven[1][piece]:
        return True
    runs = np.flatnonzero((graph.piece == piece) & twins.is_telling[1] & ~twins.passes_on[1])
    with np.errstate(all="ignore"):
        edited = change.edit.computes(
            graph.values[graph.left[runs]], graph.values[graph.right[runs]]
        )
    after = twins.has_value(0, edited, graph.slack[runs]).sum() * (change.edit.keeps is None)
    return bool(twins.is_shared[1][runs].sum() >= max(after, _FEWEST_RIGHT))


def needed_shifts(
    cone: Cone, trials: Sequence[Sequence[Edge]], wanted: float, slack: float
) -> tuple[Array, Array]:
    """For each set of operands: by how much they would all have to move to give the cone the wanted
    value, or NaN; and how exactly that is known."""
    lanes = defaultdict(list)
    for lane, edges in enumerate(trials):
        for edge in edges:
            lanes[edge].append(lane)
    chosen = {edge: np.array(own) for edge, own in lanes.items()}
    slopes = np.array([sum(map(cone.weight_of, edges)) for edges in trials], np.float64)
    shifts, errors = np.zeros(len(trials)), np.full(len(trials), cone.value - wanted)
    with np.errstate(all="ignore"):
        for _ in range(_ROUNDS):  # of the secant method
            is_open = np.abs(errors) > slack
            if not (is_open & np.isfinite(shifts) & (slopes != 0)).any():
                break
            steps = np.where(is_open, -errors / slopes, 0)
            shifts += steps
            results = _evaluated(
                cone, len(trials), {}, {e: (own, shifts[own]) for e, own in chosen.items()}
            )
            is_measured = is_open & (np.abs(errors) > SAFETY * SAFETY * slack)
            slopes = np.where(is_measured, (results - wanted - errors) / steps, slopes)
            errors = results - wanted
        return np.where(np.abs(errors) <= SAFETY * slack, shifts, np.nan), (
            slack + np.abs(errors)
        ) / np.abs(slopes)


def is_all_in(cone: Cone, leaves: Sequence[int], wanted: float, slack: float) -> bool:
    """Whether it has the wanted value once some of its leaves count for nothing."""
    graph, values = cone.graph, set(cone.graph.values[list(leaves)].tolist())
    shifts = {
        edge: (np.zeros(1, int), -graph.values[[leaf]])
        for leaf in cone.leaves
        if graph.values[leaf] in values
        for edge in cone.edges.get(leaf, ())
    }
    is_chosen = any(graph.op[edge.user] in (MINIMUM, MAXIMUM) for edge in shifts)
    return is_chosen or bool(hits(_evaluated(cone, 1, {}, shifts), cone, wanted, slack)[0])
