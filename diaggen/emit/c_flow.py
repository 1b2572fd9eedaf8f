"""Probes of data flow in C, C++ and CUDA. The code itself is in templates/probes/flow.j2."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from diaggen.emit.legends import LegendTable
from diaggen.lang.marks import Joint, Mark, Note
from diaggen.probes import Point
from diaggen.templating import builtin_macros

_WITH_POINT = ("NAMED", "AT")


def code_around(mark: Mark, table: LegendTable, where: Callable[[Point | None], str]) -> str:
    """With a NUL in place of the code that the mark spans."""
    macros = builtin_macros("flow.j2")

    def spelt(note: Note, *more: str) -> str:
        arguments = [*note.arguments, *more]
        if note.form in _WITH_POINT:
            arguments.append(where(note.point))
        if note.spot is not None:
            arguments.insert(0, macros.spot(table.name, note.spot, table.flags_of(note.spot)))
        return str(macros.note(note.form, arguments))

    def all_spelt(notes: Sequence[Note]) -> list[str]:
        return list(map(spelt, notes))

    if mark.joint is Joint.AROUND:
        return spelt(mark.before[0], "\0")
    joined = getattr(macros, mark.joint.name.lower())
    return str(joined(all_spelt(mark.before), all_spelt(mark.after)))
