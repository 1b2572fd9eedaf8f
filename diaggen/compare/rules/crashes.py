"""The candidate stopped in the middle of a statement."""

from __future__ import annotations

from collections.abc import Iterator

from diaggen.compare.case import Case
from diaggen.compare.suspect import Suspect


def suspects(case: Case) -> Iterator[Suspect]:
    if case.has_crashed:
        yield Suspect("missing", "is the last statement to run", len(case.events) - 1)
