"""What float() makes of many numbers, but twice as fast on those that probes print."""

from __future__ import annotations

import numpy as np

from diaggen.trace.model import Array

# %.17e with no sign, as the least and the greatest byte at each place.
_LEAST = np.frombuffer(b"0.00000000000000000e+00\0", np.uint8)
_RANGE = np.frombuffer(b"9.99999999999999999e-99\0", np.uint8) - _LEAST
_PLACE_VALUES = np.array([10**17, 0, *(10**n for n in range(16, -1, -1))])
_SCALES = np.array([f"1e{exponent - 17}" for exponent in range(-99, 100)]).astype(np.longdouble)
_HAS_SPARE_BITS = np.finfo(np.longdouble).nmant >= 63


def parse_reals(numbers: list[bytes]) -> Array:
    """None may hold a NUL. Raises ValueError where float() does."""
    width = len(_LEAST)
    rows = np.array(numbers, f"S{width + 1}").view(np.uint8).reshape(-1, width + 1)
    negative = rows[:, 0] == ord("-")
    digits = np.where(negative[:, None], rows[:, 1:], rows[:, :-1]) - _LEAST
    exponent_sign = 1 - digits[:, 20].astype(np.int64)  # a comma, between + and -, gives 0
    sure = (digits <= _RANGE).all(axis=1) & (exponent_sign != 0) & _HAS_SPARE_BITS
    if not sure.any():
        return np.fromiter(map(float, numbers), np.float64)

    exponent = exponent_sign * (10 * digits[:, 21] + digits[:, 22])
    wide = (digits[:, :19] @ _PLACE_VALUES) * _SCALES.take(exponent + 99, mode="clip")
    values: Array = wide.astype(np.float64)
    # `wide` is off by a thousandth of a step at most, so far from a tie it rounds rightly.
    sure &= np.abs((wide - values).astype(np.float64)) <= np.spacing(np.abs(values)) / 5
    np.negative(values, out=values, where=negative)
    others = np.flatnonzero(~sure)
    values[others] = [float(numbers[n]) for n in others.tolist()]
    return values
