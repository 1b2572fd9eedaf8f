"""A launch does not fit its kernel: it lacks an axis, or has fewer threads than a guard lets in."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.mentions import launch_lines
from diaggen.compare.suspect import Mention, Suspect
from diaggen.flow.arithmetic import Arithmetic, NotReplayable
from diaggen.flow.calls import Launch
from diaggen.flow.inputs import Inputs, alike
from diaggen.flow.spots import Meaning
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act, Op, Term
from diaggen.trace.model import Array


def suspects(case: Case) -> Iterator[Suspect]:
    flow, events = case.flow, case.events
    names = flow.spots.column("axes", _axes_of, object)
    asking = np.flatnonzero(names.astype(bool)[events.spot] & case.port.occasions.is_inside)
    launches = flow.of_calls(flow.calls.launch, asking)
    _, firsts = np.unique(launches.astype(np.int64) << 32 | events.spot[asking], return_index=True)
    used: dict[int, dict[str, list[int]]] = {}
    for event, number in zip(asking[firsts].tolist(), launches[firsts].tolist(), strict=True):
        for name in dict.fromkeys(names[events.spot[event]].split()):
            used.setdefault(number, {}).setdefault(name, []).append(event)
    used.pop(UNKNOWN, None)
    for number, own in used.items():
        yield from _by_idle_axis(flow.calls.launches[number], own)
        yield from _by_stray_axis(case, flow.calls.launches[number], own)
    kernels = {
        flow.calls.launches[n].kernel: n
        for n in reversed(used)
        if not any("gridDim" in e for e in used[n])
    }
    for number in kernels.values() if flow.is_whole and case.is_replayed_whole else ():
        yield from _too_few_threads(case, number)


def _axes_of(meaning: Meaning) -> str:
    terms = (e for tree in (meaning.spot.value, meaning.spot.place) if tree for e in tree.walk())
    return " ".join(each.text for each in terms if each.op is Op.THREAD)


def _by_idle_axis(launch: Launch, used: dict[str, list[int]]) -> Iterator[Suspect]:
    for name, sides in ("threadIdx", launch.block), ("blockIdx", launch.grid):
        axes = {f"{name}.{axis}": side for axis, side in zip("xyz", sides, strict=True)}
        unused = [axis for axis, side in axes.items() if side > 1 and axis not in used]
        idle = [axis for axis, side in axes.items() if side == 1 and axis in used]
        twice = [axis for axis in axes if len(used.get(axis, ())) > 1]
        if unused and (idle or twice):
            axis = (idle or twice)[0]
            # Of two lines that take one axis, the first is meant for x.
            events = sorted(used[axis], reverse=unused[0] > axis)
            mentions = [Mention(each, f"goes by {axis}") for each in events]
            mentions += [Mention(launch.event, "is the launch")] * (launch.event != UNKNOWN)
            remark = f"Nothing reads {unused[0]}, which has {axes[unused[0]]} values"
            yield Suspect.first_of("element", f"goes by {axis}", mentions, remarks=[remark])


def _by_stray_axis(case: Case, launch: Launch, used: dict[str, list[int]]) -> Iterator[Suspect]:
    """One line alone goes by an axis that the launch does not have. A kernel that is written for
    any shape uses both an axis's index and its size."""
    for number, axis in enumerate("xyz"):
        names = [each for each in used if each.endswith(axis)]
        if len(names) != 1 or len(events := used[names[0]]) != 1:
            continue
        sides = launch.block if names[0].startswith(("threadIdx", "blockDim")) else launch.grid
        runs = case.events.spot == case.events.spot[events[0]]
        if (
            sides[number] == 1
            and sides[0] > 1
            and names[0][:-2] != "blockIdx"
            and case.reaches_wrong[runs].any()
        ):
            remark = f"{names[0]} never changes in this launch, and no other line goes by {axis}"
            yield Suspect("element", f"goes by {names[0]}", events[0], remarks=[remark])


def _too_few_threads(case: Case, number: int) -> Iterator[Suspect]:
    """A guard compares each thread's index with a bound that the last does not reach."""
    flow, events, launch = case.flow, case.events, case.flow.calls.launches[number]
    is_guard = flow.spots.column(
        "guard", lambda e: e.spot.act is Act.TEST and e.passage.kind == "if"
    )
    tests = np.flatnonzero(is_guard[events.spot])
    sides = [blocks * threads for blocks, threads in zip(launch.grid, launch.block, strict=True)]
    for group in alike(events, tests[flow.of_calls(flow.calls.launch, tests) == number]):
        if len(group) != np.prod(sides) or flow.meaning(int(group[0])).passage.parent is not None:
            continue
        for indices, bounds in _comparisons(case, group):
            count, bound = len(np.unique(indices)), bounds.min()
            is_index = (
                count in sides and count > 1 and (indices.min(), indices.max()) == (0, count - 1)
            )
            if (
                is_index
                and bound == bounds.max() > count
                and (lines := launch_lines(case, int(group[0])))
            ):
                remark = (
                    f"It has {count:,} threads that way, and {flow.site(int(group[0]))} lets in "
                    f"{int(bound):,}"
                )
                mentions = [*lines, Mention(int(group[0]), "is the guard")]
                yield Suspect.first_of(
                    "extent", "launches too few threads", mentions, remarks=[remark]
                )


def _comparisons(case: Case, tests: Array) -> Iterator[tuple[Array, Array]]:
    """The two sides of each that is of integers, in all the runs of one test."""
    inputs = Inputs(case.events, case.flow.spots, case.flow.calls, tests)
    for term in (inputs.meaning.spot.value or Term(Op.NAME)).walk():
        if term.op is Op.BINARY and term.text in ("<", ">="):
            with suppress(NotReplayable):
                left, right = map(Arithmetic(inputs).of, term.operands)
                if not left.is_real and not right.is_real:
                    yield left.values, right.values
