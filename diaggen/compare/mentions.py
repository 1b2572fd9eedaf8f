"""The other lines that a piece of evidence fits: those that set an index, a bound or a pointer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.suspect import Mention
from diaggen.flow.course import gate_of
from diaggen.flow.coverage import Limit
from diaggen.flow.events import IS_POINTER, IS_REAL
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act, Op, Term

_MOST_EVENTS = 300
_LOOK_BACK = 1 << 22


def _is_computed(term: Term | None) -> bool:
    return term is not None and term.op not in (Op.SPOT, Op.VARIABLE, Op.CALL, Op.NAME)


def _sets_a_value(case: Case, event: int) -> bool:
    """Not so if it only hands on that of a variable."""
    meaning = case.flow.meaning(event)
    spot, value = meaning.spot, meaning.spot.value
    if spot.act is Act.WRITE and value is not None and value.op is Op.SPOT:
        place = meaning.legend.spots[int(value.text)].place
        is_result = meaning.legend.spots[int(value.text)].act is Act.RESULT
        return spot.variable is not None and (
            is_result or (place is not None and place.op is Op.ELEMENT)
        )
    is_for_kernel = bool(spot.position) and any(
        each.event != UNKNOWN and case.flow.site(each.event) == meaning.passage.site
        for each in case.flow.calls.launches[:_MOST_EVENTS]
    )
    return (
        _is_computed(value)
        or spot.act is Act.COUNT
        or (is_for_kernel and not IS_POINTER[case.events.kind[event]])
    )


def definitions(case: Case, starts: Iterable[int]) -> Iterator[int]:
    """The events that computed some integers or pointers, and their operands: the nearest first."""
    flow, pending = case.flow, [each for each in starts if each != UNKNOWN]
    seen, spots = set(pending), set()
    for event in pending:
        spot, number = flow.meaning(event).spot, int(case.events.spot[event])
        if number in spots:  # a counter's earlier steps
            continue
        spots.add(number)
        if _sets_a_value(case, event):
            yield event
        is_data = (
            spot.place is not None and spot.place.op is Op.ELEMENT and case.events.source[event] < 0
        )
        needs = (
            []
            if IS_REAL[case.events.kind[event]] or is_data
            else flow.needs(event, with_places=False)
        )
        pending += [each for each in needs if each not in seen and len(seen) < _MOST_EVENTS]
        seen.update(needs)


def _stores_before(case: Case, event: int) -> np.ndarray:
    """The latest in its call, with its parameters."""
    earlier = np.arange(max(event - _LOOK_BACK, 0), event)
    earlier = earlier[case.events.call[earlier] == case.events.call[event]]
    is_store = case.flow.spots.doing(Act.WRITE, Act.PARAMETER)[case.events.spot[earlier]]
    latest: np.ndarray = earlier[is_store][-_MOST_EVENTS * 10 :]
    return latest


def _setting(case: Case, event: int) -> Mention:
    spot = case.flow.meaning(event).spot
    return Mention(
        event,
        f"sets `{spot.label}`" if spot.act in (Act.WRITE, Act.COUNT) else f"computes `{spot.code}`",
    )


def _is_of_thread(case: Case, event: int) -> bool:
    term = case.flow.meaning(event).spot.value
    return term is not None and any(each.op is Op.THREAD for each in term.walk())


def _is_local_index(case: Case, event: int) -> bool:
    meaning = case.flow.meaning(event)
    return meaning.passage.kind != "loop" and not _is_of_thread(case, event)


def thread_lines(case: Case, access: int) -> list[Mention]:
    """Those that take a thread's place into an address."""
    found = definitions(case, case.flow.place_operands(access) or case.events.operands_of(access))
    return [_setting(case, each) for each in found if _is_of_thread(case, each)]


def address_operands(case: Case, access: int) -> list[int]:
    """An update has the place of its own read."""
    meaning = case.flow.meaning(access)
    if meaning.spot.place and meaning.spot.place.op is Op.SPOT:
        access = case.events.operands_of(access)[meaning.inputs[meaning.spot.place]]
    return [each for each in case.flow.place_operands(access) if each != UNKNOWN]


def index_lines(case: Case, access: int, verified: set[int] | None = None) -> list[Mention]:
    """An access and the lines that its address came from, the likeliest first. A line is less
    likely if its value also went into an access that is known to be right."""
    spot = case.flow.meaning(access).spot
    is_update = spot.place is not None and spot.place.op is Op.SPOT
    if spot.place and is_update:  # which has the place of its own read
        access = case.events.operands_of(access)[case.flow.meaning(access).inputs[spot.place]]
        spot = case.flow.meaning(access).spot
    operands = case.flow.place_operands(access) or case.flow.value_operands(access)
    found = list(definitions(case, operands))
    is_sound = {
        each: bool(
            case.is_verified[each]
            or (spot.act is not Act.WRITE and not is_update and case.places_outputs[each])
        )
        or each in (verified or ())
        for each in found
    }
    doubted = [
        _setting(case, each)._replace(may_be_the_cause=_is_local_index(case, each))
        for each in found
        if not is_sound[each]
    ]
    others = [_setting(case, each) for each in found if is_sound[each]]
    own = Mention(access, f"{'stores' if spot.act is Act.WRITE else 'reads'} `{spot.code}`")
    terms = (spot.place or spot.value or Term(Op.NAME)).walk()
    if any(each.op in (Op.BINARY, Op.THREAD, Op.NUMBER, Op.CHOICE) for each in terms):
        return [own, *doubted, *others]
    place = int(bool(doubted) and case.flow.meaning(doubted[0].event).passage.kind != "loop")
    return [*doubted[:place], own, *doubted[place:], *others]


def test_lines(case: Case, test: int) -> list[Mention]:
    """A test or a loop's head, and the lines that set what it goes by."""
    meaning = case.flow.meaning(test)
    own = Mention(test, "is the loop" if meaning.passage.kind == "loop" else "is the test")
    found = [
        each
        for each in definitions(case, case.flow.value_operands(test))
        if gate_of(case.flow.meaning(each)) != gate_of(meaning)
    ]
    found.sort(key=lambda each: _is_of_thread(case, each))
    settings = [_setting(case, each) for each in found]
    term = meaning.spot.value
    while term is not None and term.op is Op.UNARY:
        term = term.operands[0]
    return [own, *settings] if _is_computed(term) else [*settings[:1], own, *settings[1:]]


def launch_lines(case: Case, entry: int, label: str = "grid") -> list[Mention]:
    """Those that set one of a launch's sizes, and the launch. `entry` is an event in the kernel."""
    launch = case.port.course.launch_of(entry)
    if not launch or launch.event == UNKNOWN:
        return []
    size = launch_size(case, launch.event, label)
    term = case.flow.meaning(size).spot.value
    names = {each.text for each in term.operands} if term else set()
    latest = {case.flow.meaning(e).spot.label: e for e in _stores_before(case, size).tolist()}
    named = [latest[each] for each in sorted(names) if each in latest]
    settings = [
        _setting(case, e)
        for e in dict.fromkeys(
            [
                *(e for e in named if case.flow.meaning(e).spot.act is Act.WRITE),
                *definitions(case, named),
            ]
        )
    ]
    settings.sort(key=lambda each: case.events.call[each.event] != case.events.call[size])
    own = Mention(launch.event, "is the launch")
    is_bare = case.flow.meaning(size).spot.code in names
    if is_bare and settings and not _sets_a_value(case, settings[0].event):
        settings[:2] = settings[1::-1]
    return [*settings[:1], own, *settings[1:]] if is_bare else [own, *settings]


def launch_size(case: Case, launched: int, label: str) -> int:
    """The event of its grid, its blocks or its shared memory; or else the one that it is given."""
    near = np.arange(max(launched - 64, 0), min(launched + 64, len(case.events)))
    near = near[case.flow.spots.doing(Act.LAUNCH)[case.events.spot[near]]].tolist()
    gate = gate_of(case.flow.meaning(launched))
    own = [
        e
        for e in near
        if gate_of(case.flow.meaning(e)) == gate and case.flow.meaning(e).spot.label == label
    ]
    return min(own, key=lambda each: abs(each - launched), default=launched)


def limit_lines(case: Case, limit: Limit) -> list[Mention]:
    if limit.is_launch:
        return launch_lines(case, limit.event) or [
            Mention(limit.event, "has too few threads, in a launch that is not traced")
        ]
    return test_lines(case, limit.event)


def pointer_lines(case: Case, access: int) -> list[Mention]:
    """Where an access got its array: the calls and the launch that handed it down, outermost
    first."""
    flow, found = case.flow, []
    pointers = [
        each
        for each in flow.place_operands(access)
        if each != UNKNOWN and IS_POINTER[case.events.kind[each]]
    ]
    while pointers:
        spot = flow.meaning(pointers[0]).spot
        if spot.position and spot.act is not Act.PARAMETER:
            found.append(Mention(pointers[0], f"passes `{spot.code}`"))
        pointers = [
            e for e in flow.needs(pointers[0], with_places=False) if IS_POINTER[case.events.kind[e]]
        ]
    launch = case.port.course.launch_of(access)
    if launch and launch.event != UNKNOWN:
        found.append(Mention(launch.event, "is the launch"))
        found += callers(case, launch.event)[::-1]
    on_host = [each for each in found if not case.port.course.launch_of(each.event)]
    return [*on_host, *(each for each in found if each not in on_host)]


def callers(case: Case, event: int) -> list[Mention]:
    """The statements whose calls led to an event in its thread, the outermost first."""
    calls, call, found = case.flow.calls, int(case.events.call[event]), []
    while calls.caller[call] != UNKNOWN:
        found.append(Mention(case.port.course.call_site(call), "calls it"))
        call = calls.caller[call]
    return found[::-1]


def setting_lines(case: Case, operands: Iterable[int]) -> list[Mention]:
    """Those that set some integers or pointers."""
    return [_setting(case, each) for each in definitions(case, operands)]
