"""A line that may be at fault, and the evidence."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from diaggen.flow.tables import UNKNOWN

MOST_ALSO = 3
SAME_OPERANDS = "computes something else from the same operands"


class Mention(NamedTuple):
    """A line of the candidate's, by one of its events."""

    event: int
    role: str
    may_be_the_cause: bool = False  # as far as this one piece of evidence goes


@dataclass
class Suspect:
    kind: str
    charge: str  # what its line does, as the rest of a sentence
    event: int  # of the candidate's line
    twin: int = UNKNOWN  # an event of the reference's line
    also: Sequence[Mention] = ()
    shown: int = UNKNOWN  # the event whose values show the fault, if that is another
    remarks: list[str] = field(default_factory=list)
    count: int = 1  # of the runs, or of the outputs, that point to it
    output: int = UNKNOWN  # an event that stored a wrong output which it reaches
    is_sure: bool = True  # whether its rule accounts for what was seen, or only fits it
    has_mend: bool = False  # whether one other operator or constant in it gives the right value
    start: tuple[int, int] = UNKNOWN, UNKNOWN  # the nodes whose difference it explains
    time: int = 0  # at which the reference has what it should have made
    cause: str = ""  # if it is only rounding

    @classmethod
    def first_of(
        cls, kind: str, charge: str, mentions: Iterable[Mention], **fields: object
    ) -> Suspect:
        first, *also = mentions
        return cls(kind, charge, first.event, also=also, **fields)  # type: ignore[arg-type]

    @property
    def evidence(self) -> int:
        return self.event if self.shown == UNKNOWN else self.shown
