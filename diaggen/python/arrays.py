"""Any library's array as the bits that a trace holds. No such library is imported."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from diaggen.errors import DiaggenError
from diaggen.trace.model import Array


class Values(NamedTuple):
    type: str
    bits: Array  # uint32, or uint64 for a wide type


def parts_of(array: Any) -> dict[str, Values]:
    """By what each adds to the label: a complex number has two."""
    is_bfloat16 = "bfloat16" in str(getattr(array, "dtype", ""))
    try:
        numbers = _as_numpy(array)
    except (TypeError, ValueError, RuntimeError) as cause:
        raise DiaggenError(f"cannot log this {type(array).__name__}: {cause}") from None
    if is_bfloat16:  # which is the upper half of a float32
        return {"": Values("bf16", numbers.astype(np.float32).view(np.uint32) >> np.uint32(16))}
    if numbers.dtype.kind == "c":
        return {".re": _values(numbers.real), ".im": _values(numbers.imag)}
    return {"": _values(numbers)}


def _as_numpy(array: Any) -> Array:
    kind = str(getattr(array, "dtype", ""))
    if hasattr(array, "detach"):  # a tensor, whose narrowest types numpy lacks
        array = array.detach().cpu()
        if "bfloat16" in kind or "float8" in kind:
            array = array.float()
        elif hasattr(array, "resolve_conj"):
            array = array.resolve_conj().resolve_neg()
    elif hasattr(array, "__cuda_array_interface__") and hasattr(array, "get"):
        array = array.get()
    if np.ma.is_masked(array):
        raise DiaggenError("cannot log a masked array; give it values with .filled()")
    numbers = np.asarray(array)
    # As in a kernel, fp8 widens exactly to f16, but for the one kind whose range that lacks.
    return (
        numbers.astype(np.float32 if "e8m0" in kind else np.float16)
        if "float8" in kind
        else numbers
    )


def _values(numbers: Array) -> Values:
    kind, size = numbers.dtype.kind, min(numbers.dtype.itemsize, 8)
    if kind not in "biuf":
        raise DiaggenError(f"cannot log values of type {numbers.dtype}, which are no numbers")
    word = np.uint64 if size == 8 else np.uint32
    if kind == "f":
        return Values(f"f{8 * size}", numbers.astype(f"f{size}").view(f"u{size}").astype(word))
    return Values("bool" if kind == "b" else f"{kind}{8 * size}", numbers.astype(word))
