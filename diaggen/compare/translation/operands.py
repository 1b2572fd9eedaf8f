"""What one run of a statement took, and who had stored that."""

from __future__ import annotations

from collections.abc import Iterator

from diaggen.compare.inputs import plain_name
from diaggen.flow.graph import Flow
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act

_SETTING = (Act.WRITE, Act.COUNT, Act.PARAMETER)


def operands_of(flow: Flow, statement: int) -> list[int]:
    """Its reads, the events that set its variables, and what its callees gave."""
    return list(_leaves(flow, flow.value_operands(statement)))


def subscripts_of(flow: Flow, statement: int) -> dict[str, int]:
    """The same for what went into the addresses of its store and of its reads, by name."""
    reads = [e for e in operands_of(flow, statement) if flow.meaning(e).spot.act is Act.READ]
    parts = [part for each in (statement, *reads) for part in flow.place_operands(each)]
    return {name_of(flow, each): each for each in _leaves(flow, parts)}


def _leaves(flow: Flow, events: list[int]) -> Iterator[int]:
    for each in events:
        act = None if each == UNKNOWN else flow.meaning(each).spot.act
        if act is Act.READ or act in _SETTING or (act is Act.RESULT and _has_origin(flow, each)):
            yield each
        elif act and act is not Act.TYPE:
            yield from _leaves(flow, flow.value_operands(each))


def _has_origin(flow: Flow, result: int) -> bool:
    """As that of a followed function has, or of a view."""
    return bool(flow.events.source[result] >= 0 or flow.events.address[result])


def writer_of(flow: Flow, operand: int) -> int:
    """The statement that made it, or UNKNOWN."""
    while operand >= 0 and flow.meaning(operand).spot.act not in (Act.WRITE, Act.RETURN):
        source = int(flow.events.source[operand])
        is_argument = flow.meaning(operand).spot.act is Act.VALUE
        passed = flow.value_operands(operand) if is_argument else []
        operand = passed[0] if source < 0 and len(passed) == 1 else source
    return max(operand, UNKNOWN)


def name_of(flow: Flow, event: int) -> str:
    return plain_name(flow.meaning(event).spot.label)
