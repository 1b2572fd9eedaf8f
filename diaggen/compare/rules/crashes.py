"""The candidate crashed, on an address that a line gave it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.mentions import setting_lines
from diaggen.compare.suspect import Mention, Suspect


def suspects(case: Case) -> Iterator[Suspect]:
    fault = case.port.fault
    if not fault:
        return
    last = Mention(fault.last, "is the last statement to run")
    if fault.last == case.flow.strands.lost_region:
        remark = "Its events are lost with the device's memory. Run it on the host to see them."
        yield Suspect("missing", "is the region that crashes", fault.last, remarks=[remark])
        return
    if not fault.access:
        yield Suspect("missing", last.role, fault.last, is_sure=False)
        return
    earlier = np.flatnonzero(case.events.spot == fault.access.first_spot + fault.access.index)
    own = [Mention(int(each), "makes the access") for each in earlier[-1:]]
    mentions = [*own, *setting_lines(case, fault.operands), last]
    yield Suspect.first_of("bounds", "leads to the access that crashes", mentions)
