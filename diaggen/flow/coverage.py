"""Says which guard, loop or launch sets the edge of what a statement covers.

Each run of a statement has coordinates: its block, its thread and its trip of each loop around it.
Its address moves by some stride along each. So the runs at an edge tell where one more would have
gone, and taking that one's steps again finds what turned it away.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from diaggen.flow.calls import Sides
from diaggen.flow.course import Course, Step, Turn
from diaggen.flow.graph import Flow
from diaggen.flow.tables import UNKNOWN
from diaggen.trace.model import Array

_MOST_RUNS = 1500
_JUST_BEFORE = 512  # events, among which are those of other threads
_MOST_RETRACED = 60
_THREAD_AXES = 6  # three of the grid, and three of a block


class Limit(NamedTuple):
    event: int  # of a test or a loop; or of the access, if it is the launch
    is_launch: bool = False


class _Run(NamedTuple):
    event: int
    host: list[Step]  # to its launch
    own: list[Step]
    coordinates: tuple[int, ...]  # the trips on the host, the thread's axes, and its own trips
    route: tuple[object, ...]  # all the rest


class Coverage:
    def __init__(self, flow: Flow, course: Course, runs: Array, near: Array) -> None:
        """Of some runs of one access; if there are many, of those nearest to some addresses."""
        self._flow, self._course = flow, course
        addresses, near = flow.events.address[runs].view(np.int64), np.sort(near)
        after = np.searchsorted(near, addresses)
        distances = np.minimum(
            *(np.abs(near.take(n, mode="clip") - addresses) for n in (after, after - 1))
        )
        self._hosts: dict[int, list[Step]] = {}
        self._runs = {
            (each.route, each.coordinates): each
            for each in map(
                self._run, runs[np.argsort(distances, kind="stable")[:_MOST_RUNS]].tolist()
            )
        }

    def _run(self, event: int) -> _Run:
        calls, launch, host = self._flow.calls, self._course.launch_of(event), []
        own, place = self._course.steps(event), (0,) * _THREAD_AXES
        call = self._flow.events.call[event]
        if launch:
            if launch.event != UNKNOWN and launch.event not in self._hosts:
                self._hosts[launch.event] = self._course.steps(launch.event)
            host = self._hosts.get(launch.event, [])
            place = (
                *_unravelled(calls.block[call], launch.grid),
                *_unravelled(calls.thread[call], launch.block),
            )
        trips = [
            [each.ordinal for each in steps if each.turn is Turn.LOOP] for steps in (host, own)
        ]
        route = [(e.gate, e.ordinal * (e.turn is Turn.CALL)) for e in (*host, *own)]
        where = (
            self._flow.events.spot[launch.event]
            if launch and host
            else calls.launch[call]
            if launch
            else calls.root[call]
        )
        return _Run(event, host, own, (*trips[0], *place, *trips[1]), (*route, where))

    def _address(self, run: _Run) -> int:
        return int(self._flow.events.address[run.event].view(np.int64))

    def _beside(self, run: _Run, axis: int, direction: int) -> _Run | None:
        moved = list(run.coordinates)
        moved[axis] += direction
        return self._runs.get((run.route, tuple(moved)))

    def _edges(self) -> Iterator[tuple[_Run, int, int, int]]:
        """Each with an axis, the direction in which no run lies beside it, and the stride."""
        strides: dict[tuple[object, int], Counter[int]] = defaultdict(Counter)
        edges = []
        for run in self._runs.values():
            for axis in range(len(run.coordinates)):
                if after := self._beside(run, axis, 1):
                    strides[run.route, axis][self._address(after) - self._address(run)] += 1
                edges += [
                    (run, axis, each) for each in (-1, 1) if not self._beside(run, axis, each)
                ]
        for run, axis, direction in edges:
            for stride, _ in strides[run.route, axis].most_common(1):
                yield run, axis, direction, stride

    def short_of(self, wanted: Collection[int]) -> Limit | None:
        """What keeps it from some addresses."""
        reaching = [
            e[:3] for e in self._edges() if e[3] and self._address(e[0]) + e[2] * e[3] in wanted
        ]
        return self._commonest(reaching)

    def stopping_after(self, surplus: Collection[int]) -> Limit | None:
        """What should have stopped some runs, and stops the next."""
        beyond = [
            (run, axis, direction)
            for run, axis, direction, _ in self._edges()
            if run.event in surplus
            and (inner := self._beside(run, axis, -direction))
            and inner.event not in surplus
        ]
        known = sum(each.event in surplus for each in self._runs.values())
        is_by_chance = 4 * len({run.event for run, _, _ in beyond}) < known
        return None if is_by_chance else self._commonest(beyond)

    def _commonest(self, edges: list[tuple[_Run, int, int]]) -> Limit | None:
        votes: dict[object, list[Limit]] = defaultdict(list)
        for edge in edges[:: len(edges) // _MOST_RETRACED + 1]:
            if limit := self._limit(*edge):
                votes[limit.is_launch or self._flow.events.spot[limit.event]].append(limit)
        return max(votes.values(), key=len)[0] if votes else None

    def _limit(self, run: _Run, axis: int, direction: int) -> Limit | None:
        course, launch = self._course, self._course.launch_of(run.event)
        on_host = sum(each.turn is Turn.LOOP for each in run.host)
        thread: int | None = course.thread_of(run.event)
        if launch and axis < on_host:
            steps, thread = _moved(run.host, axis, direction), course.thread_of(launch.event)
        elif launch and axis < on_host + _THREAD_AXES:
            place, own = list(run.coordinates[on_host:][:_THREAD_AXES]), axis - on_host
            place[own] += direction
            if own >= 3:  # the next block may take over
                carry, place[own] = divmod(place[own], launch.block[own - 3])
                place[own - 3] += carry
            if min(place) < 0:
                return None
            if any(n >= side for n, side in zip(place, launch.grid, strict=False)):
                return Limit(run.event, is_launch=True)
            number = self._flow.calls.launch[self._flow.events.call[run.event]]
            steps, thread = (
                run.own,
                course.thread_at(
                    number, _ravelled(place[:3], launch.grid), _ravelled(place[3:], launch.block)
                ),
            )
        else:
            steps = _moved(run.own, axis - on_host - _THREAD_AXES, direction)
        stop = None if thread is None else course.retrace(steps, thread)
        if thread is not None and not stop:
            return self._choice_before(run.event)
        return Limit(stop.event) if stop and stop.turn is not Turn.CALL else None

    def _choice_before(self, access: int) -> Limit | None:
        """The test of a `?:` that has the access in one of its arms."""
        flow = self._flow
        earlier = np.arange(max(access - _JUST_BEFORE, 0), access)
        earlier = earlier[flow.events.call[earlier] == flow.events.call[access]][::-1]
        own = takewhile(
            lambda each: flow.meaning(each).passage is flow.meaning(access).passage,
            earlier.tolist(),
        )
        return next((Limit(each) for each in own if flow.meaning(each).spot.label == "?"), None)


def _moved(steps: list[Step], loop: int, direction: int) -> list[Step]:
    index = [n for n, each in enumerate(steps) if each.turn is Turn.LOOP][loop]
    return [
        *steps[:index],
        steps[index]._replace(ordinal=steps[index].ordinal + direction),
        *steps[index + 1 :],
    ]


def _unravelled(number: int, sides: Sides) -> tuple[int, int, int]:
    return number % sides[0], number // sides[0] % sides[1], number // (sides[0] * sides[1])


def _ravelled(place: list[int], sides: Sides) -> int:
    return place[0] + sides[0] * (place[1] + sides[1] * place[2])
