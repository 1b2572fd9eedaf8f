"""Keeps a new trace from replacing a file that is something else."""

from __future__ import annotations

import os

from diaggen.errors import DiaggenError
from diaggen.trace.reading import Reading


def refuse_other_file(path: str) -> None:
    """An empty file may be replaced, and so may any named as a trace, however damaged."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        return
    real = os.path.realpath(path)
    if not (real.endswith(".diag") or _is_trace(real)):
        raise DiaggenError(
            f"{path} is no trace, and would be overwritten; name another file, or delete it first"
        )


def _is_trace(path: str) -> bool:
    reading = Reading(path)
    try:
        has_records = any(map(len, reading.pieces(lambda _: None)))
    except DiaggenError:
        has_records = False
    return has_records or reading.catalogue.files[0].is_binary
