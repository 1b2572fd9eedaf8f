"""When two values agree, and by how much they do not."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from diaggen.errors import DiaggenError
from diaggen.trace.model import UNTYPED_REAL, Array, Probe

# For each real type: the default rtol, the bits of its fraction, and its smallest normal exponent.
_FORMATS = {
    "bf16": (1e-2, 7, -126),
    "f16": (1e-2, 10, -14),
    "f32": (1e-4, 23, -126),
    UNTYPED_REAL: (1e-4, 52, -1022),
    "f64": (1e-10, 52, -1022),
}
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

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not 0 <= value < math.inf:
                raise DiaggenError(f"--{name} must be a finite number, 0 or more")

    @property
    def only_ulp(self) -> bool:
        return self.ulp is not None and self.rtol is None and self.atol is None

    def rtol_for(self, rank: int) -> float:
        return float(_RTOL[rank]) if self.rtol is None else self.rtol

    def agree(self, reference: Array, candidate: Array, ranks: Array) -> Array:
        """For pairs of finite reals."""
        within = np.zeros(len(reference), bool)
        if not self.only_ulp:
            rtol = _RTOL[ranks] if self.rtol is None else self.rtol
            within = np.abs(candidate - reference) <= (self.atol or 0) + rtol * np.abs(reference)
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
            parts.append(f"rtol {rtol}, atol {short(self.atol or 0)}")
        if reals and self.ulp is not None:
            parts.append(f"{'or ' * bool(parts)}{self.ulp} ulp")
        return ", ".join(parts + ["integers exactly"] * (EXACT in ranks))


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
