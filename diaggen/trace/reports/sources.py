"""Finds the source lines that a trace's sites name."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress


def split_site(site: str | None) -> tuple[str, int]:
    file, _, line = (site or "").rpartition(":")
    return file, int(line) if line.isdecimal() and len(line) < 10 else 0


def source_lines(file: str, trace_name: str) -> Iterator[str]:
    """None, unless the file is here or beside the trace."""
    places = (file, os.path.join(os.path.dirname(trace_name), file))
    if path := next(filter(os.path.isfile, places), None):
        with suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as source:
            yield from (line.expandtabs(4).rstrip() for line in source)
