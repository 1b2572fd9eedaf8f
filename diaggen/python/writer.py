"""Writes a reference's arrays as a binary trace."""

from __future__ import annotations

import operator
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import Any

from diaggen.errors import DiaggenError, file_error
from diaggen.python.arrays import parts_of
from diaggen.python.destination import refuse_other_file
from diaggen.trace.formats import writing


class TraceWriter:
    """A trace whose records are the elements of arrays. Use it in a `with`, or close it.

    If its block raises, the trace is left as one that did not end, and so never agrees.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = os.fspath(path)
        self._sites: dict[tuple[str, str], int] = {}
        self._step = 0
        refuse_other_file(self._path)
        with self._writing():
            self._file = open(self._path, "wb")  # noqa: SIM115
            self._write_header(has_ended=False)

    def log(self, label: str, array: Any, axes: str | None = None) -> None:
        """Records each element, at the point that its indices give, with the caller's line as site.

        `axes` has one of i, j and k for each axis of the array. A coordinate left out is 0.
        """
        if not isinstance(label, str) or label.split() != [label] or "\0" in label:
            raise DiaggenError(f"a label must be a word with no white space, not {label!r}")
        parts = parts_of(array)
        axes = _checked_axes(label, axes, next(iter(parts.values())).bits.shape)
        caller = sys._getframe(1)
        place = f"{caller.f_code.co_filename}:{caller.f_lineno}".replace("\n", "?")
        site = f"{label} {place}\n{caller.f_code.co_name}"
        with self._writing():
            if (site, axes) not in self._sites:
                self._sites[site, axes] = len(self._sites) + 1
                self._file.write(writing.array_site(len(self._sites), site, axes))
            for part, (kind, bits) in parts.items():
                number = self._sites[site, axes]
                self._file.writelines(writing.records(number, part, kind, bits, axes, self._step))
            self._write_header(has_ended=False)

    def step(self, number: int) -> None:
        """Says that this step starts, as DIAG_STEP does. Until then it is step 0."""
        if not hasattr(number, "__index__") or not -(2**31) <= number < 2**31:
            raise DiaggenError(f"a step must be a 32-bit integer, not {number!r}")
        self._step = operator.index(number)

    def close(self) -> None:
        self.__exit__(None, None, None)

    def __enter__(self) -> TraceWriter:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None
    ) -> None:
        if not self._file.closed:
            with self._writing(), self._file:
                self._write_header(has_ended=kind is None)

    def _write_header(self, has_ended: bool) -> None:
        """It takes in all that has been written, so the file is whole between any two calls."""
        extent = max(self._file.tell(), writing.HEADER_SIZE)
        self._file.seek(0)
        self._file.write(writing.header(extent, has_ended))
        self._file.seek(extent)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        if hasattr(self, "_file") and self._file.closed:
            raise DiaggenError(f"the trace {self._path} has been closed")
        try:
            yield
        except OSError as cause:
            raise file_error("write", self._path, cause) from None


def _checked_axes(label: str, axes: str | None, shape: tuple[int, ...]) -> str:
    if axes is None and len(shape) < 2:
        return "i"[: len(shape)]
    if len(shape) > 3:
        raise DiaggenError(f"`{label}` has shape {shape}, and a point has three axes; reshape it")
    is_distinct = isinstance(axes, str) and len(set(axes) & set("ijk")) == len(axes)
    if not (axes is not None and is_distinct and len(axes) == len(shape)):
        raise DiaggenError(
            f"`{label}` has shape {shape}, so axes needs {len(shape)} of the letters i, j and k, "
            f"each once, as in axes={'kji'[3 - len(shape) :]!r}; not {axes!r}"
        )
    return axes
