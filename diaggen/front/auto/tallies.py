"""What became of each function's statements, and the warnings for those that got no probe."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from diaggen.source.diagnostics import Code, Diagnostic
from diaggen.source.text import Position

REFUSED = "the compiler does not take it with a probe"
# Kinds of statement that never have a probe, and so are no loss:
TEXT, DERIVED_TYPE = "it stores text", "it stores a derived type"
REFERENCE, LAMBDA, STRUCT = "it binds a reference", "it makes a lambda", "it is a struct"
ARRAY, CONSTANT = "it fills an array", "it is not set when the statement runs"
_NO_LOSS = (TEXT, DERIVED_TYPE, REFERENCE, LAMBDA, STRUCT, ARRAY, CONSTANT)


@dataclass
class Tally:
    name: str
    position: Position
    globs: set[str]  # those that name it, or a function around it
    probed: list[Position] = field(default_factory=list)
    skipped: list[tuple[Position, str]] = field(default_factory=list)
    has_flow: bool = False  # so that its calls and what it returns are recorded too

    def __str__(self) -> str:
        counts = f"{len(self.probed)} of {len(self.probed) + len(self.skipped)} statements probed"
        lines = [f"{_place(self.position)}: {self.name or 'a function with no name'}: {counts}"]
        lines += [f"  {_place(position)}: skipped: {why}" for position, why in self.skipped]
        return "\n".join(lines)

    def count_as_probed(self, position: Position) -> None:
        self.skipped = [each for each in self.skipped if each[0] != position]
        self.probed.append(position)

    @property
    def lost(self) -> list[tuple[Position, str]]:
        return [each for each in self.skipped if each[1] not in _NO_LOSS]


def losses(tallies: Sequence[Tally]) -> Iterator[Diagnostic]:
    """A warning for each named function that has lost a probe or has none, and one for the rest."""
    with_probes = {each.name for each in tallies if each.probed or each.has_flow}
    fruitful = {glob for each in tallies if each.name in with_probes for glob in each.globs}
    emptied = []
    for tally in tallies:
        if tally.globs <= {"*"}:  # which takes whatever can be had
            emptied += [tally] if tally.lost and not tally.probed else []
        elif tally.lost:
            count = f"{len(tally.lost)} of the {len(tally.probed) + len(tally.lost)} statements"
            yield _loss(tally, f"{count} of `{tally.name}` are not traced")
        elif tally.name not in with_probes and not tally.globs - {"*"} <= fruitful:
            message = f"`{tally.name}` is not traced, since it assigns no number and has no `if`"
            mend = "name the functions that it calls"
            yield tally.position.diagnose(Code.NOT_TRACED, message, mend)
            fruitful |= tally.globs
    if emptied:
        others = f", nor are {len(emptied) - 1} more functions here" if emptied[1:] else ""
        yield _loss(emptied[0], f"`{emptied[0].name}` is not traced{others}")


def refused_statements(tallies: Iterable[Tally]) -> Iterator[Diagnostic]:
    for position, reason in (each for tally in tallies for each in tally.skipped):
        if reason == REFUSED:
            yield position.diagnose(Code.NOT_TRACED, f"this statement is not traced: {reason}")


def _loss(tally: Tally, summary: str) -> Diagnostic:
    position, reason = tally.lost[0]
    mend = "`diaggen check --auto` lists the others" if tally.lost[1:] else ""
    return position.diagnose(Code.NOT_TRACED, f"{summary}; for this one, {reason}", mend)


def _place(position: Position) -> str:
    return f"{position.source.name}:{position.line}"
