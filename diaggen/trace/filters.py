"""Picks records by point and by label, in the notation that the recorder takes too."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

import numpy as np

from diaggen.errors import DiaggenError
from diaggen.trace.model import Trace

Selection = dict[int, tuple[int, int]]  # an inclusive range for each axis that has one
_TERM = re.compile(
    r"\s*([ijk])\s*=\s*(?:\*|([-+]?\d{1,10})(?:\s*:\s*([-+]?\d{1,10}))?)\s*", re.ASCII
)


def parse_selection(text: str | None) -> Selection:
    if text is None or text.strip() == "*":
        return {}
    selection, seen = {}, set()
    for term in text.split(","):
        match = _TERM.fullmatch(term)
        if not match or match[1] in seen or (match[3] and int(match[2]) > int(match[3])):
            raise DiaggenError(f"cannot read {term!r} in --select; write it as i=3,j=0:7,k=*")
        seen.add(match[1])
        if match[2]:
            selection["ijk".index(match[1])] = int(match[2]), int(match[3] or match[2])
    return selection


def select(trace: Trace, selection: Selection) -> Trace:
    """Records with no point stay, as they were selected when they were printed."""
    if not selection:
        return trace
    inside = np.ones(len(trace), bool)
    for axis, (low, high) in selection.items():
        inside &= (trace.point[axis] >= low) & (trace.point[axis] <= high)
    return trace.where(inside | trace.column(lambda probe: probe.site is None))


def label_matcher(globs: Sequence[str]) -> Callable[[str], bool]:
    """Only `*` and `?` are special, since labels are full of brackets."""
    wild = {"*": ".*", "?": "."}
    patterns = ["".join(wild.get(c) or re.escape(c) for c in re.sub(r"\*+", "*", g)) for g in globs]
    return lambda label: any(re.fullmatch(pattern, label) for pattern in patterns)


def with_labels(trace: Trace, wanted: Callable[[str], bool]) -> Trace:
    if all(wanted(probe.label) for probe in trace.probes):
        return trace
    return trace.where(trace.column(lambda probe: wanted(probe.label)))
