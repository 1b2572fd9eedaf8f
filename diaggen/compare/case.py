"""All that the rules know about two runs whose outputs differ."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import islice

import numpy as np

from diaggen.compare.inputs import InputPair
from diaggen.compare.layouts import NOWHERE
from diaggen.compare.outputs import Part, State
from diaggen.compare.samples import Outputs, sampled, tests_of_reals, with_its_tests
from diaggen.compare.twins import Twins
from diaggen.flow.computation import Computation
from diaggen.flow.elements import Start
from diaggen.flow.events import IS_REAL, SPACE_SHIFT, real_values
from diaggen.flow.fields import Field
from diaggen.flow.operations import LEAF
from diaggen.flow.run import Run
from diaggen.flow.tables import UNKNOWN
from diaggen.flow.transfers import Transfer
from diaggen.lang.legend import Act, Op
from diaggen.trace.model import Array

_MOST_EVENTS = 1_500_000  # of a trace that is replayed whole
_MOST_PLACED = 50_000
_LONGEST_ROUTE = 200
_NEAR = 1 << 16  # bytes, for an array whose ends are not known


class Case:
    def __init__(
        self, runs: Sequence[Run], inputs: Sequence[InputPair], parts: Sequence[Part]
    ) -> None:
        self.runs, self.inputs, self.parts = runs, inputs, parts
        self.port = runs[1]
        self.flow, self.events = self.port.flow, self.port.events
        self.is_replayed_whole = all(len(each.events) <= _MOST_EVENTS for each in runs)
        self.wrong = self._outputs(State.DIFFERS, State.MISSING)
        self.right = self._outputs(State.AGREES)
        if not self.is_replayed_whole and len(self.wrong.ours):
            self.wrong, self.right = sampled(self.flow, self.wrong, self.right)
        self.explained = np.zeros(
            len(self.events), bool
        )  # the accesses and values that a rule has blamed

    def _outputs(self, *states: State) -> Outputs:
        found = [np.empty((2, 0), np.int64)]
        for part in self.parts:
            chosen = part.having(*states)
            theirs = np.full(len(chosen), UNKNOWN)
            if part.pairing:
                other = part.other[chosen]
                theirs = np.where(
                    other == UNKNOWN, UNKNOWN, part.pairing.theirs.rows["event"][other]
                )
            found.append(np.array([part.ours.rows["event"][part.own[chosen]], theirs]))
        return Outputs(*np.concatenate(found, axis=1))

    @cached_property
    def end(self) -> int:
        """One past the candidate's last event. Its trace may hold the reference's too."""
        return int(self.port.occasions.ends().max())

    @cached_property
    def transfers(self) -> list[Transfer]:
        return [
            each for each in self.flow.transfers.all if self.port.occasions.is_inside[each.event]
        ]

    @cached_property
    def extra(self) -> Array:
        """The stores to elements that the reference leaves alone."""
        rows = (each.pairing.theirs.rows[each.extra] for each in self.parts if each.pairing)
        return np.concatenate([np.empty(0, np.int32), *(each["event"] for each in rows)])

    @cached_property
    def towards_wrong(self) -> Array:
        """For each event of the candidate, the next on its way to a wrong output, or UNKNOWN."""
        outputs, graph = np.r_[self.wrong.theirs, self.extra], self.twins.sides[1]
        towards, is_wrong = self.port.closure(outputs), np.zeros(len(graph) + 1, bool)
        is_wrong[graph.nodes_of(outputs)] = True
        nodes = np.flatnonzero(graph.ancestry(is_wrong[:-1]))
        # The computation has followed values through structs, where the events alone lose them.
        found = np.r_[graph.event[nodes], graph.left_via[nodes], graph.right_via[nodes]]
        more = self.port.closure(found[(found != UNKNOWN) & (towards[found] == UNKNOWN)])
        return np.where(towards == UNKNOWN, more, towards)

    @cached_property
    def reaches_right(self) -> Array:
        found: Array = (
            self.port.closure(self.right.theirs[self.values_of(self.right.theirs) != 0]) != UNKNOWN
        )
        return found

    @cached_property
    def places_outputs(self) -> Array:
        """Whether an event went into the address of an output."""
        stores = np.r_[self.wrong.theirs, self.right.theirs]
        stores = stores[stores != UNKNOWN]
        operands = [
            each
            for store in stores[:: len(stores) // _MOST_PLACED + 1].tolist()
            for each in self.flow.place_operands(store)
        ]
        found: Array = (
            self.port.closure(np.array(operands, np.int64), through_reals=False) != UNKNOWN
        )
        return found

    @cached_property
    def reaches_wrong(self) -> Array:
        """After a crash, anything might have."""
        reaches: Array = (self.towards_wrong != UNKNOWN) | self.has_crashed
        return reaches

    @cached_property
    def has_crashed(self) -> bool:
        return self.port.fault is not None

    @cached_property
    def twins(self) -> Twins:
        sides = []
        for run, wrong, right in zip(self.runs, self.wrong, self.right, strict=True):
            wanted = np.r_[wrong, right]
            if self.is_replayed_whole:
                is_real = IS_REAL[run.events.kind] & run.occasions.is_inside
                wanted = np.r_[wanted, np.flatnonzero(is_real), tests_of_reals(run)]
            else:
                wanted = with_its_tests(run, wanted)
            summed = (e.pairing.theirs.terms for e in self.parts if e.pairing and run is self.port)
            sums = [
                row
                for terms in summed
                if terms is not None
                for row in terms[(terms != UNKNOWN).all(axis=1)]
            ]
            sides.append(Computation(run.flow, run.moves, wanted, sums))
        twins = Twins(sides)
        twins.bind(*(side.nodes_of(events) for side, events in zip(sides, self.right, strict=True)))
        return twins

    def with_values(self, pins: Mapping[int, int]) -> Case:
        """As if some of the candidate's nodes had had the values of some of the reference's."""
        ours, theirs = self.twins.sides
        mended = copy(self)
        mended.twins = Twins([ours, theirs.pinned(list(pins), ours.values[list(pins.values())])])
        for name in "is_verified", "_is_felt":
            vars(mended).pop(name, None)
        return mended

    @cached_property
    def is_verified(self) -> Array:
        """Whether an event of the candidate went into a value that the reference has too."""
        twins, side = self.twins, self.twins.sides[1]
        is_sound = twins.is_cleared[1] & ~twins.passes_on[1] & ~side.is_uniform
        vias = np.r_[
            side.left_via[is_sound & (side.slopes[0] != 0)],
            side.right_via[is_sound & (side.slopes[1] != 0)],
        ]
        right = self.right.theirs[self.values_of(self.right.theirs) != 0]
        is_verified: Array = self.port.closure(np.r_[vias, right], through_reals=False) != UNKNOWN
        return is_verified

    @cached_property
    def _is_felt(self) -> list[Array]:
        found = []
        for graph, wrong in zip(self.twins.sides, self.wrong, strict=True):
            is_wrong = np.zeros(len(graph) + 1, bool)
            is_wrong[graph.nodes_of(wrong)] = True
            found.append(np.r_[np.isfinite(graph.resolution(is_wrong[:-1])), False])
        return found

    def is_felt(self, side: int, chosen: Array) -> Array:
        """Whether a wrong output would be another, if each event's value were."""
        is_felt: Array = self._is_felt[side][self.twins.sides[side].nodes_of(chosen)]
        return is_felt

    def explained_nodes(self) -> Array:
        """The candidate's that took a value from what a rule has blamed."""
        graph, users = self.twins.sides[1], self.towards_wrong
        is_marked = np.r_[self.explained, False]
        fresh = np.flatnonzero(self.explained & (users != UNKNOWN))
        while len(fresh):  # to the first use of each that has a node
            fresh = np.unique(users[fresh[graph.nodes_of(fresh) == UNKNOWN]])
            fresh = fresh[~is_marked[fresh]]
            is_marked[fresh] = True
        found = is_marked[graph.event] | is_marked[graph.left_via] | is_marked[graph.right_via]
        moved = graph.nodes_of(np.flatnonzero(is_marked[:-1]))
        moved = moved[moved != UNKNOWN]
        found[moved[~self.twins.is_cleared[1][moved]]] = True
        for vias in graph.left_via, graph.right_via:
            users, vias = np.flatnonzero(vias != UNKNOWN), vias[vias != UNKNOWN].astype(np.int64)
            while len(vias) and is_marked.any():
                vias = self.port.moves.priors(vias)
                users, vias = users[vias != UNKNOWN], vias[vias != UNKNOWN]
                found[users[is_marked[vias]]] = True
        is_found: Array = found
        return is_found

    def values_of(self, chosen: Array, side: int = 1) -> Array:
        return real_values(self.runs[side].events, chosen)

    def one_of_each_spot(self, chosen: Array) -> list[int]:
        firsts: list[int] = np.sort(
            chosen[np.unique(self.events.spot[chosen], return_index=True)[1]]
        ).tolist()
        return firsts

    # The candidate's memory

    @cached_property
    def stores(self) -> Array:
        return np.flatnonzero(self.flow.is_store & self.port.occasions.is_inside)

    def stores_within(self, start: int, past: int) -> Array:
        addresses = self.flow.transfers.address_of(self.stores)
        found: Array = self.stores[(start <= addresses) & (addresses < past)]
        return found

    def stores_near(self, access: int, allocation: Transfer | None) -> Array:
        """Those to its array, or to the one that it is a copy of."""
        if allocation:
            return self.stores_within(allocation.to, allocation.past)
        home, address = self.port.homes.of(access), int(self.events.address[access])
        space = address >> SPACE_SHIFT << SPACE_SHIFT
        start = home.start or address - space - _NEAR
        addresses = self.events.address[self.stores] - np.uint64(space + start)
        stores = self.stores[addresses < (home.bytes or address - space - start + _NEAR)]
        calls = self.flow.calls
        for facts in (calls.launch, calls.block, calls.thread)[: (0, 2, 3)[address >> SPACE_SHIFT]]:
            stores = stores[self.flow.of_calls(facts, stores) == facts[self.events.call[access]]]
        return stores

    def next_store(self, store: int) -> int:
        """At its address."""
        later = self.stores_near(store, None)
        later = later[(later > store) & (self.events.address[later] == self.events.address[store])]
        return int(later[0]) if len(later) else UNKNOWN

    def is_global(self, access: int) -> bool:
        return not int(self.events.address[access]) >> SPACE_SHIFT

    def offset_of(self, access: int) -> int:
        return self.port.homes.elements.of(access).offset

    def are_in_one_array(self, one: int, other: int) -> bool:
        calls, homes = self.flow.calls, [self.port.homes.of(each) for each in (one, other)]
        owners = (calls.launch, calls.block, calls.thread)[
            : (0, 2, 3)[int(self.events.address[one]) >> SPACE_SHIFT]
        ]
        is_same = (
            homes[0].start == homes[1].start if homes[0].start else homes[0].name == homes[1].name
        )
        return is_same and all(
            e[self.events.call[one]] == e[self.events.call[other]] for e in owners
        )

    def is_by_data(self, event: int) -> bool:
        """Whether a test, or an address, goes by reals or by what is in memory, and not just by
        indices."""
        is_test = self.flow.meaning(event).spot.act is Act.TEST
        operands = np.array(self.events.operands_of(event), np.int64)
        operands = operands[
            (operands != UNKNOWN)
            & (
                is_test
                | ~IS_REAL[self.events.kind[operands]]
                | (self.events.address[operands] == self.events.address[event])
            )
        ]
        pending, seen = operands.tolist(), set()
        for each in pending:
            meaning, is_own = (
                self.flow.meaning(each),
                self.events.address[each] == self.events.address[event] != 0,
            )
            is_element = (
                meaning.spot.act is Act.READ
                and meaning.spot.place is not None
                and meaning.spot.place.op is Op.ELEMENT
            )
            if not is_own and (is_element or IS_REAL[self.events.kind[each]]):
                return True
            needs = (
                self.flow.place_operands(each)
                if is_own
                else self.flow.needs(each, with_places=False)
            )
            pending += [e for e in needs if e != UNKNOWN and self.events.spot[e] not in seen]
            seen.update(self.events.spot[needs].tolist())
        return False

    def is_computed_from(self, event: int, earlier: int) -> bool:
        return bool(self.port.closure(np.array([event]))[earlier] != UNKNOWN)

    def reaches_store_of(self, runs: Array) -> Array:
        """Which events are stores of what some events computed."""
        found = np.zeros(len(self.events), bool)
        found[self.stores] = np.isin(self.port.moves.origins(self.stores), runs)
        return found

    # The reference's values in the candidate

    def holders_of(self, node: int) -> Array:
        """The candidate's events that have the value of one of the reference's nodes."""
        ours, theirs = self.twins.sides
        nodes = (
            self.twins.nodes_worth(1, ours.values[node], ours.slack[node])
            if self.twins.is_telling[0][node]
            else []
        )
        nodes = nodes or [int(self.twins.twin[0][node])] * bool(self.twins.is_shared[0][node])
        return theirs.events_with(nodes)

    def route(self, via: int) -> list[int]:
        """From an event back to the one that made its value, also through a sum with 0 and the
        like."""
        graph, found = self.twins.sides[1], list(islice(self.port.moves.path(via), _LONGEST_ROUTE))
        node = graph.node_of(found[-1])
        while node != UNKNOWN and len(found) < _LONGEST_ROUTE:
            if graph.event[node] not in found:  # as through a `?:`
                operands = np.array(self.flow.value_operands(found[-1]), np.int64)
                via = next(
                    iter(operands[graph.nodes_of(operands) == node].tolist()),
                    int(graph.event[node]),
                )
            elif self.twins.passes_on[1][node]:
                is_left = graph.values[graph.left[node]] == graph.values[node]
                node, via = (
                    (graph.left[node], graph.left_via[node])
                    if is_left
                    else (graph.right[node], graph.right_via[node])
                )
            else:
                break
            found += (
                islice(self.port.moves.path(int(via)), _LONGEST_ROUTE) if via != UNKNOWN else ()
            )
        return found

    def input_for(self, leaf: int) -> tuple[Field, int] | None:
        """The candidate's array and address for an input of the reference's, read or not."""
        graph = self.twins.sides[0]
        leaf = self.twins.origin_of(0, leaf)
        flow, event = self.runs[0].flow, graph.event[[leaf]]
        if graph.op[leaf] != LEAF or not flow.events.address[event[0]]:
            return None
        address = (flow.transfers.address_of(event) + flow.displacement[event])[0]
        for pair in self.inputs:
            if len(found := np.flatnonzero(pair.ours.rows["address"] == address)):
                place, theirs = int(pair.layout(pair.ours.places[found[:1]])[0]), pair.theirs
                if place > NOWHERE // 2:
                    return theirs, int(
                        theirs.rows["address"][0] + (place - theirs.places[0]) * theirs.size
                    )
        return None

    def unread_input(self, node: int) -> str | None:
        """The name of the reference's array that a node is from, if the candidate reads none of
        it."""
        graph, flow = self.twins.sides[0], self.runs[0].flow
        event = graph.event[[self.twins.origin_of(0, node)]]
        address = (flow.transfers.address_of(event) + flow.displacement[event])[0]
        lone = (
            e
            for e in self.runs[0].boundary.inputs
            if len(e) > 1 and not any(p.ours is e for p in self.inputs)
        )
        return next((each.name for each in lone if address in each.rows["address"]), None)

    def input_at(self, address: int) -> Field | None:
        return next(
            (each for each in self.port.boundary.inputs if address in each.rows["address"]), None
        )

    def is_amiss(self, given: Field) -> bool:
        """Whether the candidate leaves elements of an input unread that the reference reads."""
        pairs = [each for each in self.inputs if each.theirs is given]
        return any(
            len(e.ours) > sum(len(p.own) for p in self.inputs if p.ours is e.ours) for e in pairs
        )

    def is_read_by_others(self, given: Field, read: int) -> bool:
        """Whether other statements read an input, and none of them rightly."""
        return not self.is_verified[given.rows["event"]].any()

    def is_known_constant(self, node: int) -> bool:
        """Whether the reference has a constant with the same value."""
        ours, theirs = self.twins.sides
        return bool(
            self.twins.is_cleared[1][node]
            or np.isin(theirs.values[node], ours.values[ours.is_uniform])
        )

    def spelt(self, side: int, access: int) -> str:
        """Its element, or else its expression."""
        run = self.runs[side]
        spot = run.flow.meaning(access).spot
        if not run.homes.elements.is_access(np.array(access)):
            return spot.label if spot.act is Act.WRITE else spot.code or spot.label
        array, offset, start = run.homes.elements.of(access)
        return (
            array
            if start is Start.OWN and not offset
            else f"{array}[{'~' * (start is Start.GUESSED)}{offset}]"
        )

    def value(self, side: int, event: int) -> str:
        return number(float(real_values(self.runs[side].events, np.array([event]))[0]))


def number(value: float) -> str:
    return f"{value:.0f}" if abs(value) < 2**63 and value == round(value) else f"{value:.7g}"
