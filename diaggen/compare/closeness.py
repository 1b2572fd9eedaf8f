"""The user's tolerance, as it applies to one output."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from diaggen.compare.tolerance import (
    AUTO,
    EXACT,
    FLOOR,
    Rule,
    Tolerance,
    coarsest,
    default_rtol,
    is_flushed,
    scales_of,
    ulps,
)
from diaggen.flow.fields import Field
from diaggen.trace.filters import label_matcher
from diaggen.trace.model import Array


class Closeness:
    def __init__(
        self, tolerance: Tolerance, ours: Field, theirs: Field, working: Sequence[str] = ()
    ) -> None:
        """`working` has the types that the sides compute in, which may be narrower than these."""
        self._tolerance = tolerance = tolerance.with_floors()
        self._ours, self._theirs = ours, theirs
        self.precision = coarsest(ours.type, theirs.type)
        if self.precision != EXACT:
            self.precision = min(self.precision, coarsest("f64", *working))
        rtol, atol = map(self._ruled, (tolerance.rtol, tolerance.atol))
        self._is_by_ulp_alone = rtol is None and atol is None and tolerance.ulp is not None
        self.rtol = default_rtol(self.precision) if rtol is None else rtol
        self._is_floored = atol == AUTO
        self.atol = atol or 0
        if self._is_floored:
            self.atol = FLOOR * self.rtol * (tolerance.scales.get(ours.name) or scale_of(ours))

    def _ruled(self, rules: Sequence[Rule]) -> float | None:
        names = self._ours.name, self._theirs.name
        fitting = [v for g, v in rules if g is None or any(map(label_matcher([g]), names))]
        return fitting[-1] if fitting else None

    def __call__(self, own: Array, other: Array) -> Array:
        """Whether the elements with these indices agree."""
        has_values = self._ours.rows["has_value"][own] & self._theirs.rows["has_value"][other]
        agrees: Array = has_values & self._are_close(own, other)
        return agrees

    def _are_close(self, own: Array, other: Array) -> Array:
        if self.precision == EXACT:
            ours, theirs = self._ours.numbers[own], self._theirs.numbers[other]
            is_same: Array = ours.astype(np.int64) == theirs.astype(np.int64)
            return is_same
        ours, theirs = self._ours.values[own], self._theirs.values[other]
        is_close: Array = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
        if self._tolerance.bitwise:
            is_close &= (np.signbit(ours) == np.signbit(theirs)) | np.isnan(ours)
            return is_close
        precisions = np.full(len(ours), self.precision)
        finite = np.flatnonzero(np.isfinite(ours) & np.isfinite(theirs))
        ours, theirs, precisions = ours[finite], theirs[finite], precisions[finite]
        if not self._is_by_ulp_alone:
            with np.errstate(over="ignore"):
                is_close[finite] |= np.abs(theirs - ours) <= self.atol + self.rtol * np.abs(ours)
        if self._tolerance.ulp is not None:
            is_close[finite] |= ulps(ours, theirs, precisions) <= self._tolerance.ulp
        if self._is_floored:
            is_close[finite] |= is_flushed(ours, theirs, precisions)
        return is_close


def scale_of(field: Field) -> float:
    return float(scales_of(np.zeros(len(field), np.int64), field.values, 1)[0])


def relative_errors(ours: Array, theirs: Array) -> Array:
    """Of values that differ, so none is 0; and none is more than 1."""
    with np.errstate(all="ignore"):
        errors = np.nan_to_num(np.abs(theirs - ours) / np.abs(ours), nan=1)
    clipped: Array = errors.clip(np.finfo(np.float32).tiny, 1)
    return clipped
