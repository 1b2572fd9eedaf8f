"""Picks records by point and by label, in the notation that the recorder takes too."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

import numpy as np

from diaggen.errors import DiaggenError
from diaggen.trace.model import EVERY, Trace

Selection = dict[str, range]  # for each of i, j, k and step that has one
_INTEGER = r"\s*([-+]?\d{1,10})\s*"
_TERM = re.compile(
    rf"\s*([ijk]|step)\s*=(?:\s*\*\s*|{_INTEGER}(?::{_INTEGER}(?::{_INTEGER})?)?)", re.ASCII
)


def parse_selection(text: str | None) -> Selection:
    if text is None or text.strip() == "*":
        return {}
    selection, seen = {}, set()
    for term in text.split(","):
        match = _TERM.fullmatch(term)
        name, low, high, stride = match.groups("") if match else ("",) * 4
        if not name or name in seen or (high and int(low) > int(high)) or int(stride or 1) < 1:
            raise DiaggenError(
                f"cannot read {term!r} in --select; write it as i=3,j=0:7,k=0:90:10,step=2"
            )
        seen.add(name)
        if low:
            selection[name] = range(int(low), int(high or low) + 1, int(stride or 1))
    return selection


def select(trace: Trace, selection: Selection) -> Trace:
    """Records with no point stay, as they were selected when they were printed."""
    if not selection:
        return trace
    columns = {**dict(zip("ijk", trace.point, strict=True)), "step": trace.step}
    inside = np.ones(len(trace), bool)
    for name, wanted in selection.items():
        holds = (columns[name] >= wanted.start) & (columns[name] < wanted.stop)
        if wanted.step > 1:
            holds &= (columns[name].astype(np.int64) - wanted.start) % wanted.step == 0
        inside &= holds | (columns[name] == EVERY)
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
