"""All that the rules know about two runs whose outputs differ."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property

import numpy as np

from diaggen.compare.inputs import InputPair, starts_late
from diaggen.compare.outputs import Part, State
from diaggen.compare.samples import Outputs, sampled, tests_of_reals, with_its_tests
from diaggen.compare.twins import Twins
from diaggen.flow.computation import Computation
from diaggen.flow.events import IS_REAL, SPACE_SHIFT, real_values
from diaggen.flow.operations import LEAF
from diaggen.flow.run import Run
from diaggen.flow.tables import UNKNOWN
from diaggen.flow.transfers import Transfer
from diaggen.lang.legend import Act
from diaggen.trace.model import Array

_MOST_EVENTS = 1_500_000  # of a trace that is replayed whole
_MOST_PLACED = 50_000


class Case:
    def __init__(
        self, runs: Sequence[Run], inputs: Sequence[InputPair], parts: Sequence[Part]
    ) -> None:
        self.runs, self.inputs, self.parts = runs, inputs, parts
        self.port = runs[1]
        self.flow, self.events = self.port.flow, self.port.events
        self.is_replayed_whole = all(len(each.events) <= _MOST_EVENTS for each in runs)
        self.horizon = self._first_spoilt_call()
        self.wrong = self._outputs(State.DIFFERS, State.MISSING)
        self.right = self._outputs(State.AGREES)
        if not self.is_replayed_whole and len(self.wrong.ours):
            self.wrong, self.right = sampled(self.flow, self.wrong, self.right)
        self.explained = np.zeros(
            len(self.events), bool
        )  # the accesses and values that a rule has blamed

    def _first_spoilt_call(self) -> float:
        """The reference's first to get other inputs after a wrong output. Code that is not traced
        may have made those from that, so nothing from there on says where the fault is."""
        wrong = (e.ours.rows[e.own[e.having(State.DIFFERS, State.MISSING)]] for e in self.parts)
        first = min((each["occasion"].min() for each in wrong if len(each)), default=np.inf)
        calls = (e.ours.rows["occasion"][e.own[~e.is_same]] for e in self.inputs)
        return min((int(e[e > first].min()) for e in calls if (e > first).any()), default=np.inf)

    def _outputs(self, *states: State) -> Outputs:
        found = [np.empty((2, 0), np.int64)]
        for part in self.parts:
            chosen = part.having(*states)
            chosen = chosen[part.ours.rows["occasion"][part.own[chosen]] < self.horizon]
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
    def reaches_result(self) -> Array:
        """Any store that outlasts its kernel counts, as a value may go on unseen, in a struct."""
        is_lasting = self.events.address[self.stores] >> np.uint64(SPACE_SHIFT) == 0
        found: Array = self.port.closure(self.stores[is_lasting]) != UNKNOWN
        return found

    @cached_property
    def steers(self) -> Array:
        """Whether an event goes into a test."""
        tests = np.flatnonzero(self.flow.spots.doing(Act.TEST)[self.events.spot])
        found: Array = self.port.closure(tests) != UNKNOWN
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
        if starts_late(self.runs):
            self._undo_drift(sides[1])
        twins = Twins(sides)
        twins.bind(*(side.nodes_of(events) for side, events in zip(sides, self.right, strict=True)))
        return twins

    def _undo_drift(self, theirs: Computation) -> None:
        """Both are replayed from the reference's inputs, so that earlier rounding hides no twin."""
        leaves = np.flatnonzero(theirs.op == LEAF)
        reads = theirs.event[leaves]
        addresses = self.flow.transfers.address_of(reads) + self.flow.displacement[reads]
        held = list(zip(addresses.tolist(), theirs.given[leaves].tolist(), strict=True))
        wanted: dict[tuple[int, float], float] = {}
        for pair in self.inputs:
            own, other = pair.own[pair.is_same], pair.other[pair.is_same]
            places = pair.theirs.rows["address"][other].tolist(), pair.theirs.values[other].tolist()
            wanted.update(zip(zip(*places, strict=True), pair.ours.values[own], strict=True))
        theirs.given[leaves] = [wanted.get(each, each[1]) for each in held]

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

    @cached_property
    def stores(self) -> Array:
        return np.flatnonzero(self.flow.is_store & self.port.occasions.is_inside)

    def spelt(self, side: int, access: int) -> str:
        return self.runs[side].spelt(access)

    def value(self, side: int, event: int) -> str:
        return self.runs[side].value(event)
