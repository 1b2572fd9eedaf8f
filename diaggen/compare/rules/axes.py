"""A kernel goes by an axis that its launch does not have, and never by one that it has."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.suspect import Mention, Suspect
from diaggen.flow.calls import Launch
from diaggen.flow.spots import Meaning
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Op


def suspects(case: Case) -> Iterator[Suspect]:
    flow, events = case.flow, case.events
    names = flow.spots.column("axes", _axes_of, object)
    asking = np.flatnonzero(names.astype(bool)[events.spot] & case.port.occasions.is_inside)
    launches = flow.of_calls(flow.calls.launch, asking)
    _, firsts = np.unique(launches.astype(np.int64) << 32 | events.spot[asking], return_index=True)
    used: dict[int, dict[str, int]] = {}
    for event, number in zip(asking[firsts].tolist(), launches[firsts].tolist(), strict=True):
        used.setdefault(number, {}).update(dict.fromkeys(names[events.spot[event]].split(), event))
    used.pop(UNKNOWN, None)
    for number, own in used.items():
        yield from _in_launch(flow.calls.launches[number], own)


def _axes_of(meaning: Meaning) -> str:
    terms = (e for tree in (meaning.spot.value, meaning.spot.place) if tree for e in tree.walk())
    return " ".join(each.text for each in terms if each.op is Op.THREAD)


def _in_launch(launch: Launch, used: dict[str, int]) -> Iterator[Suspect]:
    for name, sides in ("threadIdx", launch.block), ("blockIdx", launch.grid):
        axes = {f"{name}.{axis}": side for axis, side in zip("xyz", sides, strict=True)}
        idle = [axis for axis, side in axes.items() if side == 1 and axis in used]
        unused = [axis for axis, side in axes.items() if side > 1 and axis not in used]
        if idle and unused:
            remark = (
                f"It is always 0, and nothing reads {unused[0]}, which has {axes[unused[0]]} values"
            )
            also = [Mention(launch.event, "is the launch")] if launch.event != UNKNOWN else []
            yield Suspect(
                "element", f"goes by {idle[0]}", used[idle[0]], also=also, remarks=[remark]
            )
