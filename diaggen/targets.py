"""What differs among the languages of the C family that probes are written in."""

from __future__ import annotations

from typing import NamedTuple


class Target(NamedTuple):
    suffixes: tuple[str, ...]
    runtime: tuple[str, ...]  # its parts, in templates/probes/runtime/
    automatic_runtime: str
    has_variadic_macros: bool = True
    is_all_device_code: bool = False  # so that a function needs no word to say so


# By the name that --lang gives. One generated file serves as C, C++, CUDA and HIP.
TARGETS = {
    "c": Target(
        suffixes=(),
        runtime=(
            *("opening", "cuda", "hip", "selectors", "linkage"),
            *("scalars", "c_values", "cpp_values", "printing", "probe", "closing"),
        ),
        automatic_runtime="automatic",
    ),
    "opencl": Target(
        suffixes=(".cl",),
        runtime=("opening", "opencl", "selectors", "opencl_values", "opencl_printing", "closing"),
        automatic_runtime="opencl_automatic",
        has_variadic_macros=False,
        is_all_device_code=True,
    ),
}
