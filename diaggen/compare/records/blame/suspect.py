"""A statement that may be at fault, and the evidence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from diaggen.compare.records.blame.events import Event
from diaggen.compare.records.blame.scene import Scene
from diaggen.compare.records.match.statements import Statement


class Suspect(NamedTuple):
    kind: str
    reference: Statement | None
    candidate: Statement | None
    score: float
    points: int = 0
    spread: int = 0  # how many statements inherit its clearest event
    events: Sequence[Event] = ()  # the clearest first
    scenes: Sequence[Scene | None] = (None, None)  # of that one, on each side
    rounding: str | None = None  # its cause, if it is only that

    @property
    def scene(self) -> Scene | None:
        return self.scenes[1] or self.scenes[0]

    @property
    def statement(self) -> Statement:
        statement = self.candidate or self.reference
        assert statement
        return statement
