"""Finds where the candidate has the reference's values and inputs."""

from __future__ import annotations

from itertools import islice

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.layouts import NOWHERE
from diaggen.flow.fields import Field
from diaggen.flow.operations import LEAF
from diaggen.flow.tables import UNKNOWN
from diaggen.trace.model import Array

_LONGEST_ROUTE = 200


def holders_of(case: Case, node: int) -> Array:
    """The candidate's events that have the value of one of the reference's nodes."""
    ours, theirs = case.twins.sides
    nodes = (
        case.twins.nodes_worth(1, ours.values[node], ours.slack[node])
        if case.twins.is_telling[0][node]
        else []
    )
    nodes = nodes or [int(case.twins.twin[0][node])] * bool(case.twins.is_shared[0][node])
    return theirs.events_with(nodes)


def route_of(case: Case, via: int) -> list[int]:
    """From an event back to the one that made its value, also through a sum with 0 and the
    like."""
    graph, found = case.twins.sides[1], list(islice(case.port.moves.path(via), _LONGEST_ROUTE))
    node = graph.node_of(found[-1])
    while node != UNKNOWN and len(found) < _LONGEST_ROUTE:
        if graph.event[node] not in found:  # as through a `?:`
            operands = np.array(case.flow.value_operands(found[-1]), np.int64)
            via = next(
                iter(operands[graph.nodes_of(operands) == node].tolist()),
                int(graph.event[node]),
            )
        elif case.twins.passes_on[1][node]:
            is_left = graph.values[graph.left[node]] == graph.values[node]
            node, via = (
                (graph.left[node], graph.left_via[node])
                if is_left
                else (graph.right[node], graph.right_via[node])
            )
        else:
            break
        found += islice(case.port.moves.path(int(via)), _LONGEST_ROUTE) if via != UNKNOWN else ()
    return found


def input_for(case: Case, leaf: int) -> tuple[Field, int] | None:
    """The candidate's array and address for an input of the reference's, read or not."""
    graph = case.twins.sides[0]
    leaf = case.twins.origin_of(0, leaf)
    flow, event = case.runs[0].flow, graph.event[[leaf]]
    if graph.op[leaf] != LEAF or not flow.events.address[event[0]]:
        return None
    address = (flow.transfers.address_of(event) + flow.displacement[event])[0]
    for pair in case.inputs:
        if len(found := np.flatnonzero(pair.ours.rows["address"] == address)):
            place, theirs = int(pair.layout(pair.ours.places[found[:1]])[0]), pair.theirs
            if place > NOWHERE // 2:
                return theirs, int(
                    theirs.rows["address"][0] + (place - theirs.places[0]) * theirs.size
                )
    return None


def unread_input(case: Case, node: int) -> str | None:
    """The name of the reference's array that a node is from, if the candidate reads none of
    it."""
    graph, flow = case.twins.sides[0], case.runs[0].flow
    event = graph.event[[case.twins.origin_of(0, node)]]
    address = (flow.transfers.address_of(event) + flow.displacement[event])[0]
    lone = (
        e
        for e in case.runs[0].boundary.inputs
        if len(e) > 1 and not any(p.ours is e for p in case.inputs)
    )
    return next((each.name for each in lone if address in each.rows["address"]), None)


def input_at(case: Case, address: int) -> Field | None:
    return next(
        (each for each in case.port.boundary.inputs if address in each.rows["address"]), None
    )


def is_amiss(case: Case, given: Field) -> bool:
    """Whether the candidate leaves elements of an input unread that the reference reads."""
    pairs = [each for each in case.inputs if each.theirs is given]
    return any(
        len(e.ours) > sum(len(p.own) for p in case.inputs if p.ours is e.ours) for e in pairs
    )


def is_read_by_others(case: Case, given: Field, read: int) -> bool:
    """Whether other statements read an input, and none of them rightly."""
    return not case.is_verified[given.rows["event"]].any()


def is_known_constant(case: Case, node: int) -> bool:
    """Whether the reference has a constant with the same value."""
    ours, theirs = case.twins.sides
    return bool(
        case.twins.is_cleared[1][node] or np.isin(theirs.values[node], ours.values[ours.is_uniform])
    )
