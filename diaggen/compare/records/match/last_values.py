"""Pairs a Python program's arrays with the last value that a kernel gave each variable."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from diaggen.trace.keys import in_order, starts_of
from diaggen.trace.model import EVERY, Array, Trace


def as_arrays_see_it(kernel: Trace, axes_of: Mapping[str, str]) -> Trace:
    """The records of variables that an array is named for, each at the point of its element.

    Where an array has no k, all levels of a column are one point. A record that stands for every
    i or j belongs to an array only if that has no such axis.
    """
    kernel = kernel.where(kernel.column(lambda p: p.label in axes_of and p.type != "ptr"))
    point, is_placed = kernel.point.copy(), np.ones(len(kernel), bool)
    for coordinates, axis in zip(point, "ijk", strict=True):
        lacking = [axis not in axes_of.get(probe.label, "") for probe in kernel.catalogue.probes]
        lacks_axis = np.array(lacking, bool)[kernel.probe]
        coordinates[lacks_axis & ((coordinates == EVERY) | (axis == "k"))] = 0
        is_placed &= coordinates != EVERY
    return replace(kernel, point=point).where(is_placed)


def is_last(keys: Array) -> Array:
    """Which are the last with their key."""
    ordered, order = in_order(keys)
    found = np.zeros(len(keys), bool)
    found[order[starts_of(ordered) - 1]] = True
    return found


def are_as_many(keys: Array, others: Array) -> Array:
    """Which have a key that the others have equally often."""
    distinct, numbers = np.unique(np.r_[keys, others], return_inverse=True)
    own, other = np.split(numbers, [len(keys)])
    is_even = np.bincount(own, minlength=len(distinct)) == np.bincount(
        other, minlength=len(distinct)
    )
    found: Array = is_even[own]
    return found
