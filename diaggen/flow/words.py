"""A struct is recorded as words with no type. This is for those that no member's event explains."""

from __future__ import annotations

import numpy as np

from diaggen.trace.model import Array

_LEAST, _MOST = 1e-25, 1e25  # an integer or a pointer, taken for a real, is hardly ever between


def as_values(bits: Array, sizes: Array) -> tuple[Array, Array]:
    """Each as a float64; and whether it looks like a real."""
    with np.errstate(invalid="ignore"):
        singles = bits.astype(np.uint32).view(np.float32).astype(np.float64)
        reals = np.where(sizes == 8, bits.view(np.float64), singles)
        is_real = (sizes >= 4) & (np.abs(reals) > _LEAST) & (np.abs(reals) < _MOST)
    integers = np.where(sizes == 8, bits.view(np.int64), bits.astype(np.uint32).view(np.int32))
    return np.where(is_real, reals, integers), is_real


def guessed_type(bits: int, size: int) -> str:
    _, is_real = as_values(np.array([bits], np.uint64), np.array([size]))
    return f"{'f' if is_real[0] or (not bits and size >= 4) else 'i'}{8 * size}"
