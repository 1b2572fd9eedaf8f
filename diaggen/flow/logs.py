"""The arrays that a Python program logged, as if they were its outputs."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.flow.arithmetic import Number, bits_of, converted
from diaggen.flow.fields import Field, entries
from diaggen.flow.graph import Flow
from diaggen.trace.model import REAL_TYPES

_START = 8  # of an array that has no address


def logged_fields(flow: Flow) -> Iterator[Field]:
    """Each step has a sweep, with the last that was logged in it."""
    events, catalogue = flow.events, flow.catalogue
    for label, axes in catalogue.array_axes.items():
        is_own = np.array([each.label == label for each in catalogue.probes], bool)
        own = np.flatnonzero(is_own[events.probe])
        if not len(own):
            continue
        type_, bits = catalogue.probes[events.probe[own[-1]]].type, events.bits[own]
        indices = [getattr(events, axis)[own] for axis in dict.fromkeys(axes)] or [
            np.zeros(len(own), int)
        ]
        offsets = np.ravel_multi_index(indices, [int(each.max()) + 1 for each in indices])
        if type_ in REAL_TYPES:
            bits = bits_of(converted(Number("f64", bits.view(np.float64)), type_))
        steps = np.unique(events.step[own], return_inverse=True)[1]
        rows = entries(
            len(own),
            address=_START + offsets,
            start=_START,
            occasion=steps,
            bits=bits,
            has_value=True,
        )
        yield Field.of(label, type_, 1, rows, int(offsets.max()) + 1, is_input=False)
