"""What a traced function is told of its point, and when a coordinate must be left out."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from diaggen.front.auto.flow.chart import Depth
from diaggen.probes import EVERY, Point

_MAY_FAULT = re.compile(r"[\w$\])]\s*[(\[]|->|[/%]|(?:^|[-+*(])\s*\*")


class Tracing(NamedTuple):
    """How one function is traced."""

    is_named: bool  # if not, it is a callee, and takes its caller's point
    point: Point | None  # at its start
    has_points: bool  # whether any of its statements has one
    depth: Depth  # of its entry
    may_be_bare: bool  # whether it is to get a second body, with no probes


def leaving_out(point: Point | None, is_unknown: Callable[[str], bool]) -> Point | None:
    if point is None:
        return None
    return Point(
        *(EVERY if code and code != EVERY and is_unknown(code) else code for code in point)
    )


def safe_anywhere(point: Point | None) -> Point | None:
    """For where the program's guards do not yet hold, as in a loop's last test."""
    return leaving_out(point, lambda code: _MAY_FAULT.search(code) is not None)
