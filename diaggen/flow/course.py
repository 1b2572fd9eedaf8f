"""Why a statement ran: the launch, the calls, the trips of loops and the tests that led to it."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from diaggen.flow.calls import Launch
from diaggen.flow.graph import Flow
from diaggen.flow.occasions import Occasions
from diaggen.flow.spots import Meaning
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import OPAQUE, Act, Legend, Spot
from diaggen.trace.keys import hashed
from diaggen.trace.model import Array

Gate = tuple[int, int]  # a statement: its legend's first spot, and its number there


class Turn(Enum):
    CALL = auto()
    LOOP = auto()
    TEST = auto()


class Step(NamedTuple):
    turn: Turn
    gate: Gate
    event: int
    ordinal: int  # among its gate's events since the step before


def gate_of(meaning: Meaning) -> Gate:
    return meaning.first_spot, meaning.spot.passage


def _is_turning(meaning: Meaning) -> bool:
    is_own_test = meaning.spot.act is Act.TEST and meaning.spot.label != "?"
    return is_own_test or meaning.spot.act in (Act.COUNT, Act.ENTER)


def _are_repeated(flow: Flow, turning: Array) -> Array:
    """Loops that a directive joins all record their counters at each trip of the innermost."""
    events, spots = flow.events, flow.spots
    is_repeated = np.zeros(len(turning), bool)
    if flow.strands.instances:
        is_outer = spots.column("joined", _is_outer_of_joined)[events.spot[turning]]
        own = np.flatnonzero(is_outer)
        keys = hashed((events.call[turning[own]], events.spot[turning[own]]))
        order = np.argsort(keys, kind="stable")
        own, keys = own[order], keys[order]
        bits = events.bits[turning[own]]
        is_repeated[own[1:]] = (keys[1:] == keys[:-1]) & (bits[1:] == bits[:-1])
    return is_repeated


def _is_outer_of_joined(meaning: Meaning) -> bool:
    def is_joined(spot: Spot) -> bool:
        return spot.act is Act.COUNT and spot.value == OPAQUE

    inner = (e for e in meaning.legend.spots[meaning.index + 1 :][:1] if is_joined(e))
    passages = meaning.legend.passages
    return is_joined(meaning.spot) and any(
        passages[e.passage].parent == meaning.spot.passage for e in inner
    )


class Course:
    def __init__(self, flow: Flow, occasions: Occasions) -> None:
        self._flow = flow
        self._events = flow.events
        self._parents = occasions.parent
        turning = np.flatnonzero(flow.spots.column("turning", _is_turning)[flow.events.spot])
        turning = turning[~_are_repeated(flow, turning)]
        roots = flow.of_calls(flow.calls.root, turning)
        order = np.argsort(roots, kind="stable")
        self._roots, self._turning = roots[order].astype(np.int64), turning[order]
        self._sorted: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # by thread
        self._turns: dict[tuple[int, Gate], list[int]] = {}
        self._gates: dict[Gate, list[int]] = {}
        self._exits: dict[int, dict[tuple[int | None, int, int], list[int]]] = {}
        self._entered: dict[int, tuple[Step, ...]] = {}

    def thread_of(self, event: int) -> int:
        """Its outermost call."""
        return self._flow.calls.root[int(self._events.call[event])]

    def launch_of(self, event: int) -> Launch | None:
        number = self._flow.calls.launch[self._events.call[event]]
        return None if number == UNKNOWN else self._flow.calls.launches[number]

    def turns(self, thread: int, gate: Gate) -> list[int]:
        """The events of one test, loop or entry."""
        if (thread, gate) not in self._turns:
            gates, events = self._by_gate(thread)
            key = gate[0] << 32 | gate[1]
            self._turns[thread, gate] = events[
                slice(*np.searchsorted(gates, (key, key + 1)))
            ].tolist()
        return self._turns[thread, gate]

    def _by_gate(self, thread: int) -> tuple[np.ndarray, np.ndarray]:
        if thread not in self._sorted:
            own = self._turning[slice(*np.searchsorted(self._roots, (thread, thread + 1)))]
            keys = self._flow.spots.column(
                "gate", lambda e: e.first_spot << 32 | e.spot.passage, np.int64
            )
            gates = keys[self._events.spot[own]]
            order = np.argsort(gates, kind="stable")
            self._sorted[thread] = gates[order], own[order]
        return self._sorted[thread]

    def gates(self, meaning: Meaning) -> list[int]:
        """The statements of its function that decide whether it runs, the outermost first."""
        key = gate_of(meaning)
        if key not in self._gates:
            passages, number, found = meaning.legend.passages, meaning.spot.passage, []
            if (
                meaning.passage.kind == "launch"
            ):  # its statement has another passage, with its place
                same = [n for n, each in enumerate(passages) if each.site == meaning.passage.site]
                number = max(same, key=lambda n: (passages[n].kind != "launch", n))
            exits = self._exits_in(meaning.first_spot, meaning.legend)
            while number is not None:
                passage = passages[number]
                before = exits.get((passage.parent, passage.branch, passage.routine), [])
                found += [each for each in reversed(before) if each < number]
                found += [] if passage.parent is None else [passage.parent]
                number = passage.parent  # type: ignore[assignment]
            self._gates[key] = found[::-1]
        return self._gates[key]

    def _exits_in(self, key: int, legend: Legend) -> dict[tuple[int | None, int, int], list[int]]:
        """The tests that may jump past the rest of their block, by that block."""
        if key not in self._exits:
            found = self._exits[key] = defaultdict(list)
            jumping = {each.parent for each in legend.passages if each.kind in ("jump", "return")}
            for number in sorted(each for each in jumping if each is not None):
                passage = legend.passages[number]
                if passage.kind == "if":
                    found[passage.parent, passage.branch, passage.routine].append(number)
        return self._exits[key]

    def steps(self, event: int) -> list[Step]:
        """Within its own thread."""
        meaning, thread = self._flow.meaning(event), self.thread_of(event)
        steps = list(self._steps_into(int(self._events.call[event])))
        since = steps[-1].event
        for number in self.gates(meaning):
            turns = self.turns(thread, (meaning.first_spot, number))
            first, past = bisect_right(turns, since), bisect_left(turns, event)
            if first < past:
                since = turns[past - 1]
                turn = Turn.LOOP if meaning.legend.passages[number].kind == "loop" else Turn.TEST
                steps.append(Step(turn, (meaning.first_spot, number), since, past - 1 - first))
        return steps

    def _steps_into(self, call: int) -> tuple[Step, ...]:
        if call not in self._entered:
            calls = self._flow.calls
            entry, thread = calls.entry[call], calls.root[call]
            gate, outer = gate_of(self._flow.meaning(entry)), []
            if calls.caller[call] != UNKNOWN:
                outer = self.steps(self.call_site(call))
            turns = self.turns(thread, gate)
            ordinal = (
                bisect_left(turns, entry) - bisect_right(turns, outer[-1].event) if outer else 0
            )
            self._entered[call] = (*outer, Step(Turn.CALL, gate, entry, ordinal))
        return self._entered[call]

    def call_site(self, call: int) -> int:
        """An event of the statement that made a call: its caller's first after it, or else its
        last."""
        calls = self._flow.calls
        own = self._by_call[1][
            slice(*np.searchsorted(self._by_call[0], (calls.caller[call], calls.caller[call] + 1)))
        ]
        following = int(np.searchsorted(own, calls.entry[call]))
        return int(own[following]) if following < len(own) else calls.after[call]

    @cached_property
    def _by_call(self) -> tuple[np.ndarray, np.ndarray]:
        def may_follow_call(meaning: Meaning) -> bool:
            return meaning.spot.act in (Act.RESULT, Act.CALL) or meaning.passage.is_opaque

        chosen = np.flatnonzero(
            self._flow.spots.column("follows", may_follow_call)[self._events.spot]
        )
        order = np.argsort(self._events.call[chosen], kind="stable")
        return self._events.call[chosen[order]].astype(np.int64), chosen[order]

    def guards(self, event: int) -> list[int]:
        """The events of the tests and loops around it, in its thread and then on the host."""
        found = [each.event for each in self.steps(event) if each.turn is not Turn.CALL]
        launch = self.launch_of(event)
        is_marked = launch is not None and launch.event != UNKNOWN
        return self.guards(launch.event) + found if launch and is_marked else found

    def retrace(self, steps: list[Step], thread: int) -> Step | None:
        """Takes the same steps in some thread. Gives the first that it did not take, with the event
        that turned it away if there is one."""
        since, until = UNKNOWN, len(self._events)
        for step in steps:
            turns = self.turns(thread, step.gate)
            first, past = bisect_right(turns, since), bisect_left(turns, until)
            if not 0 <= step.ordinal < past - first:
                return (
                    step._replace(event=turns[first if step.ordinal < 0 else past - 1])
                    if first < past
                    else step
                )
            place = first + step.ordinal
            since, until = turns[place], turns[place + 1] if place + 1 < past else until
            is_test = self._flow.meaning(since).spot.act is Act.TEST
            if is_test and bool(self._events.bits[since]) != bool(self._events.bits[step.event]):
                return step._replace(event=since)
        return None

    def thread_at(self, launch: int, block: int, thread: int) -> int | None:
        return self._threads.get((launch, block, thread))

    @cached_property
    def _threads(self) -> dict[tuple[int, int, int], int]:
        calls = self._flow.calls
        facts = zip(calls.launch, calls.block, calls.thread, calls.root, strict=True)
        return {(launch, block, thread): root for launch, block, thread, root in facts}
