"""Tells which call each event belongs to, and which launch, block and thread made that call."""

from __future__ import annotations

from array import array
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from diaggen.fields import CODES
from diaggen.flow.events import Events, Window
from diaggen.flow.spots import Spots
from diaggen.flow.tables import UNKNOWN, Latest
from diaggen.lang.legend import Act
from diaggen.trace.keys import hashed, in_order, starts_of
from diaggen.trace.model import Array

Sides = tuple[int, int, int]
_Y, _Z = CODES["SIDES_Y_SHIFT"], CODES["SIDES_Z_SHIFT"]


@dataclass
class Launch:
    grid: Sides
    block: Sides
    kernel: int | None  # its routine's number, if it is traced
    event: int = UNKNOWN  # that of the statement which launched it, if that was marked
    first_threads: dict[int, int] = field(default_factory=dict)  # of each block, while it runs
    open_calls: int = 0


class Calls:
    """A column for each fact. A call is known by its place in them."""

    def __init__(self) -> None:
        self.entry = array("i")  # its first event: an entry, unless that was not recorded
        self.caller = array("i")
        self.after = array("i")  # its caller's last event before it
        self.root = array("i")  # the outermost traced call of its thread
        self.launch = array("i")  # or UNKNOWN on a host
        self.block = array("I")
        self.thread = array("i")  # within the block; or a host thread's number
        self.shares = array("i")  # for a worker in a parallel region, the call that has the region
        self.is_open = array("b")
        self.launches: list[Launch] = []

    def __len__(self) -> int:
        return len(self.entry)

    def add(self, entry: int, launch: int, block: int, thread: int, shares: int = UNKNOWN) -> int:
        call = len(self.entry)
        self.entry.append(entry)
        self.caller.append(UNKNOWN)
        self.after.append(UNKNOWN)
        self.root.append(call)
        self.launch.append(launch)
        self.block.append(block)
        self.thread.append(thread)
        self.shares.append(shares)
        self.is_open.append(True)
        return call


def column_of(facts: array[int], calls: Array) -> Array:
    """A copy, since an array that numpy is looking at cannot grow."""
    taken: Array = np.frombuffer(facts, facts.typecode)[calls] if len(calls) else np.empty(0, int)
    return taken


class CallLinker:
    def __init__(self, events: Events, spots: Spots, calls: Calls) -> None:
        self._events = events
        self._spots = spots
        self._calls = calls
        # By thread and routine, so that a lost exit harms no other.
        self._stacks: dict[int, list[int]] = {}
        self._current = Latest()  # the top of each
        self._last_entries = Latest()  # by routine
        self._last_calls = Latest()  # by thread
        self._orphans: dict[tuple[int, int], int] = {}
        self._running: dict[int, int] = {}  # each launch, by the GPU's number or the host thread
        self._announced: dict[str, list[tuple[Sides, Sides, int]]] = defaultdict(list)
        self._half_announced: dict[tuple[int, int], Sides] = {}
        self._barriers = np.zeros(0, np.int32)  # of each root so far

    def link(self, window: Window) -> None:
        details, spots = window.details, self._spots
        routines = spots.column("routine", lambda each: each.routine_number, np.int64)[window.spot]
        threads = hashed(details[name] for name in ("launch", "block", "thread")).view(np.int64)
        keys = hashed((threads, routines)).view(np.int64)
        is_turn = spots.doing(Act.ENTER, Act.LEAVE)[window.spot]
        turns = np.flatnonzero(is_turn | spots.doing(Act.LAUNCH)[window.spot])
        own, tops = self._take_turns(window, turns, keys[turns])
        turns, own, tops = (each[is_turn[turns]] for each in (turns, own, tops))

        others = np.flatnonzero(~is_turn & (window.spot >= 0))
        calls = np.full(len(keys), UNKNOWN, np.int32)
        calls[turns] = own
        calls[others] = self._current.answer(keys[turns], turns, tops, keys[others], others)
        self._current.keep(lambda _, top: top != UNKNOWN)
        entries = np.flatnonzero(spots.doing(Act.ENTER)[window.spot])
        orphans = others[calls[others] == UNKNOWN]
        entered = routines[entries], entries, calls[entries]
        latest = self._last_entries.answer(*entered, routines[orphans], orphans)
        calls[orphans] = self._adopt(window, orphans, keys[orphans], latest)
        self._events.extend(call=calls)
        self._find_callers(window, entries, calls, threads)
        lacking = np.flatnonzero(details["lacks_point"])
        for axis in self._events.i, self._events.j, self._events.k:
            axis[window.start + lacking] = axis[column_of(self._calls.entry, calls[lacking])]
        self._events.extend(barriers=self._count_barriers(window, calls))

    def _take_turns(self, window: Window, turns: Array, keys: Array) -> tuple[Array, Array]:
        """Each one's call, and that of its routine and thread afterwards."""
        own, tops, calls = [], [], self._calls
        rows = window.details[turns][
            ["bits", "address", "spot", "launch", "block", "thread"]
        ].tolist()
        for event, key, row in zip(
            (turns + window.start).tolist(), keys.tolist(), rows, strict=True
        ):
            bits, address, spot, number, block, thread = row
            act, call = self._spots[spot].spot.act, UNKNOWN
            stack = self._stacks.get(key, [])
            if act is Act.LAUNCH:
                self._announce(event, spot, number, sides_of(bits))
            elif act is Act.ENTER and thread < 0:
                call = calls.add(event, UNKNOWN, 0, ~number)
            elif act is Act.ENTER:
                launch = self._launch_of(
                    spot, number, block, thread, sides_of(bits), sides_of(address)
                )
                calls.launches[launch].open_calls += 1
                call = calls.add(event, launch, block, thread)
            elif stack:
                call = stack.pop()
                calls.is_open[call] = False
                if calls.launch[call] != UNKNOWN:
                    calls.launches[calls.launch[call]].open_calls -= 1
            if act is Act.ENTER:
                self._stacks[key] = stack = [*stack, call]
            elif not stack:
                self._stacks.pop(key, None)
            own.append(call)
            tops.append(stack[-1] if stack else UNKNOWN)
        return np.array(own, np.int32), np.array(tops, np.int32)

    def _announce(self, event: int, spot: int, thread: int, sides: Sides) -> None:
        """The sides of a launch are two events, in either order."""
        meaning = self._spots[spot]
        if meaning.spot.label == "shared":
            return
        key = thread, meaning.first_spot + meaning.spot.passage
        other = self._half_announced.pop(key, None)
        if other is None:
            self._half_announced[key] = sides
        else:
            grid, block = (sides, other) if meaning.spot.label == "grid" else (other, sides)
            self._announced[meaning.spot.callee].append((grid, block, event))

    def _launch_of(
        self, spot: int, number: int, block: int, thread: int, grid: Sides, sides: Sides
    ) -> int:
        """A graph's launches share a number, and so do all emulated ones. But no thread starts
        the same kernel twice."""
        meaning, launches = self._spots[spot], self._calls.launches
        kernel = meaning.routine_number if meaning.routine.is_kernel else None
        if (index := self._running.get(number)) is not None:
            launch = launches[index]
            is_again = kernel is not None and launch.first_threads.get(block) == thread
            is_same = kernel in (None, launch.kernel) and (launch.grid, launch.block) == (
                grid,
                sides,
            )
            if is_same and not is_again:
                if kernel is not None:
                    launch.first_threads.setdefault(block, thread)
                return index
            launch.first_threads.clear()
        launch = Launch(grid, sides, kernel, first_threads={block: thread})
        waiting = self._announced[meaning.routine.name] if kernel is not None else []
        fitting = [n for n, each in enumerate(waiting) if each[:2] == (grid, sides)]
        if fitting:  # a GPU runs them in order, and an emulator has just begun the last
            chosen = fitting[0] if number >= 0 else fitting[-1]
            launch.event = waiting[chosen][2]
            del waiting[: chosen + 1]
        launches.append(launch)
        self._running[number] = len(launches) - 1
        return len(launches) - 1

    def _adopt(self, window: Window, orphans: Array, keys: Array, latest: Array) -> Array:
        """Calls for events with no entry: a worker's, or those of a call that was not selected."""
        is_parallel = self._spots.column("parallel", lambda each: each.passage.is_parallel)
        shares = np.where(is_parallel[window.spot[orphans]], latest, UNKNOWN)
        _, firsts, which = np.unique(hashed((keys, shares)), return_index=True, return_inverse=True)
        adopted = []
        for first in firsts.tolist():
            identity, row = (int(keys[first]), int(shares[first])), window.details[orphans[first]]
            if identity not in self._orphans:
                number, thread = int(row["launch"]), int(row["thread"])
                launch = UNKNOWN if thread < 0 else self._running.get(number, UNKNOWN)
                place = launch, int(row["block"]), ~number if thread < 0 else thread
                event = window.start + int(orphans[first])
                self._orphans[identity] = self._calls.add(event, *place, identity[1])
            adopted.append(self._orphans[identity])
        calls: Array = np.array(adopted, np.int32)[which]
        return calls

    def _find_callers(self, window: Window, entries: Array, calls: Array, threads: Array) -> None:
        """A caller made its thread's last event, or called the function that did."""
        made = np.flatnonzero((calls != UNKNOWN) & ~self._spots.doing(Act.LAUNCH)[window.spot])
        last = self._last_calls.answer(
            threads[made], made, made + window.start, threads[entries], entries
        )
        facts, events, is_exit = self._calls, self._events, self._spots.doing(Act.LEAVE)
        known = last != UNKNOWN
        last = last[known]
        rows = calls[entries][known], last, events.call[last], is_exit[events.spot[last]]
        for call, event, maker, has_left in zip(*(each.tolist() for each in rows), strict=True):
            facts.after[call] = facts.after[maker] if has_left else event
            facts.caller[call] = caller = facts.caller[maker] if has_left else maker
            facts.root[call] = call if caller == UNKNOWN else facts.root[caller]
        self._last_calls.keep(lambda _, event: self._is_running(events.call[event]))

    def _is_running(self, calls: Array) -> Array:
        return column_of(self._calls.is_open, column_of(self._calls.root, calls)).astype(bool)

    def _count_barriers(self, window: Window, calls: Array) -> Array:
        counts = np.zeros(len(calls), np.int32)
        is_barrier = self._spots.doing(Act.BARRIER)[window.spot]
        if not is_barrier.any() and not len(self._barriers):
            return counts
        self._barriers = np.pad(self._barriers, (0, len(self._calls) - len(self._barriers)))
        made = np.flatnonzero(calls != UNKNOWN)
        roots, order = in_order(column_of(self._calls.root, calls[made]))
        starts, passed = starts_of(roots), is_barrier[made[order]]
        lengths, totals = np.diff(starts, append=len(roots)), np.cumsum(passed)
        totals += self._barriers[roots] - np.repeat((totals - passed)[starts], lengths)
        counts[made[order]] = totals
        self._barriers[roots[starts]] = totals[starts + lengths - 1]
        return counts


def sides_of(packed: int) -> Sides:
    return packed & (1 << _Y) - 1, packed >> _Y & (1 << _Z - _Y) - 1, packed >> _Z
