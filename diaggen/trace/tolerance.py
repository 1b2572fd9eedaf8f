"""When two values agree, and by how much they do not."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from diaggen.errors import DiaggenError
from diaggen.trace.model import UNTYPED_REAL, Array, Probe, Trace

# For each real type: the default rtol, the bits of its fraction, and its smallest normal exponent.
_FORMATS = {
    "bf16": (1e-2, 7, -126),
    "f16": (1e-2, 10, -14),
    "f32": (1e-4, 23, -126),
    UNTYPED_REAL: (1e-4, 52, -1022),
    "f64": (1e-10, 52, -1022),
}
_FLOOR = 0.1  # as a share of rtol times a label's scale
_OUTLYING = 0.1  # the share of a label's values that lie above its scale
_NAMES = list(_FORMATS)
EXACT = len(_NAMES)
_RTOL, _FRACTION, _LEAST_EXPONENT = map(np.array, zip(*_FORMATS.values(), (0.0, 0, 0), strict=True))


def precision(probe: Probe) -> int:
    """A rank among the types. Of a pair's two, the smaller counts."""
    return _NAMES.index(probe.type) if probe.is_real else EXACT


@dataclass(frozen=True)
class Tolerance:
    rtol: float | None = None
    atol: float | None = None
    ulp: int | None = None
    has_floors: bool = False  # in place of atol, one for each label, from the size of its values

    @classmethod
    def of(cls, rtol: float | None, atol: float | str | None, ulp: int | None) -> Tolerance:
        """As the options give it, where atol may be `auto`."""
        if atol == "auto":
            return cls(rtol, None, ulp, has_floors=True)
        try:
            return cls(rtol, None if atol is None else float(atol), ulp)
        except ValueError:
            raise DiaggenError(f"--atol takes a number or auto, not {atol!r}") from None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not 0 <= value < math.inf:
                raise DiaggenError(f"--{name} must be a finite number, 0 or more")

    @property
    def only_ulp(self) -> bool:
        return (
            self.ulp is not None and self.rtol is None and self.atol is None and not self.has_floors
        )

    def rtol_for(self, rank: int) -> float:
        return float(_RTOL[rank]) if self.rtol is None else self.rtol

    def agree(self, reference: Array, candidate: Array, ranks: Array, scale: Array | int) -> Array:
        """For pairs of finite reals. `scale` is that of their labels, if there are floors."""
        within = np.zeros(len(reference), bool)
        if not self.only_ulp:
            rtol = _RTOL[ranks] if self.rtol is None else self.rtol
            atol = self.atol or _FLOOR * rtol * scale
            within = np.abs(candidate - reference) <= atol + rtol * np.abs(reference)
        if self.ulp is not None:
            within |= ulps(reference, candidate, ranks) <= self.ulp
        return within

    def describe(self, ranks: list[int]) -> str:
        parts = []
        reals = [rank for rank in ranks if rank != EXACT]
        if reals and not self.only_ulp:
            names = ["untyped" if _NAMES[rank] == UNTYPED_REAL else _NAMES[rank] for rank in reals]
            by_type = (f"{short(_RTOL[r])} ({name})" for r, name in zip(reals, names, strict=True))
            rtol = ", ".join(by_type) if self.rtol is None else short(self.rtol)
            parts.append(
                f"rtol {rtol}, atol {'auto' if self.has_floors else short(self.atol or 0)}"
            )
        if reals and self.ulp is not None:
            parts.append(f"{'or ' * bool(parts)}{self.ulp} ulp")
        return ", ".join(parts + ["integers exactly"] * (EXACT in ranks))


def scales(trace: Trace) -> Array:
    """For each probe, a large value of its label: not the largest, which may be a sentinel."""
    labels = np.unique(trace.table(lambda probe: probe.label, str), return_inverse=True)[1]
    sizes = np.abs(trace.values)
    counted = np.flatnonzero(np.isfinite(sizes) & (sizes > 0))
    label, sizes = labels[trace.probe[counted]], sizes[counted]
    order = np.lexsort((sizes, label))
    counts = np.bincount(label, minlength=len(labels))
    places = np.cumsum(counts) - 1 - (counts * _OUTLYING).astype(int)
    by_label: Array = np.where(counts > 0, np.r_[sizes[order], 0][places], 0)
    return by_label[labels]


def short(number: float) -> str:
    """1e-4, rather than 0.0001 or 1e-04."""
    if number == 0 or not math.isfinite(number):
        return f"{number:g}"
    digits, exponent = f"{number:.5e}".split("e")
    return digits.rstrip("0").rstrip(".") + (f"e{int(exponent)}" if int(exponent) else "")


def ulps(reference: Array, candidate: Array, ranks: Array) -> Array:
    """How many steps of the narrower type lie between finite values."""
    with np.errstate(over="ignore"):
        # An untyped value was most likely a float if it fits one exactly.
        fits = (reference.astype(np.float32) == reference) | (
            candidate.astype(np.float32) == candidate
        )
    ranks = np.where((ranks == _NAMES.index(UNTYPED_REAL)) & fits, _NAMES.index("f32"), ranks)
    ours, theirs = _ordinal(reference, ranks), _ordinal(candidate, ranks)
    steps: Array = np.maximum(ours, theirs).view(np.uint64) - np.minimum(ours, theirs).view(
        np.uint64
    )
    return steps


def _ordinal(values: Array, ranks: Array) -> Array:
    """The place of the nearest value of each type, counted from zero."""
    fraction, least = _FRACTION[ranks], _LEAST_EXPONENT[ranks]
    exponent = np.where(values == 0, least, np.maximum(np.frexp(values)[1] - 1, least))
    significand = np.rint(np.ldexp(np.abs(values), fraction - exponent)).astype(np.int64)
    ordinal: Array = (((exponent - least) << fraction) + significand) * np.where(values < 0, -1, 1)
    return ordinal
