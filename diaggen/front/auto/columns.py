"""Finds the dimensions of a Fortran array assignment that a point's variables run over."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from diaggen.lang.edits import Sweep
from diaggen.lang.fortran.program import FortranProgram
from diaggen.lang.fortran.references import Part, split_at, subscripted
from diaggen.lang.fortran.statements import FortranStatement

COUNTING_LOOP = re.compile(r"do\s*,?\s*([\w$]+)\s*=(.*)", re.IGNORECASE)


class Columns:
    """Judges by how one procedure subscripts its arrays, declares them and writes its loops."""

    def __init__(self, program: FortranProgram, statements: Sequence[FortranStatement]) -> None:
        self._program = program
        self._ranks: dict[str, int] = {}
        self._dimensions: dict[tuple[str, str], set[int]] = defaultdict(set)  # by array, subscript
        self._extents: dict[str, set[str]] = defaultdict(set)  # by subscript
        self._counters: dict[str, set[str]] = defaultdict(set)  # by bounds, as `1:n`
        for statement in statements:
            if loop := COUNTING_LOOP.fullmatch(statement.text):
                self._counters[_plain(":".join(split_at(loop[2], ",")))].add(loop[1].lower())
            is_heading = statement.function and statement.function.start == statement.start
            is_use = not (statement.declares or is_heading)
            for name, subscripts in subscripted(statement.text) if is_use else ():
                self._note_use(name, subscripts, statement)

    def _note_use(self, name: str, subscripts: list[str], statement: FortranStatement) -> None:
        self._ranks[name] = len(subscripts)
        entity = self._program.entity(name, statement.parent)
        for dimension, subscript in enumerate(subscripts):
            self._dimensions[name, subscript].add(dimension)
            if entity and len(entity.extents) == len(subscripts):
                self._extents[subscript].add(entity.extents[dimension])

    def swept(
        self,
        parts: list[Part],
        bound: list[Part],
        variables: Iterable[str],
        statement: FortranStatement,
    ) -> tuple[str, tuple[Sweep, ...]]:
        """The target with a counter in each such dimension, and the loops for those.

        It judges by the `parts` as they were written, and makes its code from those in `bound`.
        """
        codes = [part.code for part in bound]
        for index, part in enumerate(parts):
            entity = self._program.entity(part.name, statement.parent) if not index else None
            extents = entity.extents if entity else ()
            rank = len(extents) if entity else self._ranks.get(part.name, 0)
            written = list(part.subscripts or [":"] * rank)
            subscripts = list(bound[index].subscripts or written)
            array = "%".join([*codes[:index], part.code.partition("(")[0]])
            sweeps: list[Sweep] = []
            for variable in variables:
                dimension = self._dimension_of(variable, part.name, written, extents)
                bounds = [] if dimension is None else split_at(subscripts[dimension], ":")
                if dimension is not None and len(bounds) > 1:
                    first, last, stride = (*bounds, "")[:3]
                    sweeps.append(Sweep(variable, array, dimension + 1, (first, last, stride)))
                    subscripts[dimension] = sweeps[-1].counter
            if sweeps:
                target = "%".join([f"{array}({', '.join(subscripts)})", *codes[index + 1 :]])
                return target, tuple(sweeps)
        return "%".join(codes), ()

    def _dimension_of(
        self, variable: str, array: str, subscripts: list[str], extents: Sequence[str]
    ) -> int | None:
        """The first kind of evidence that there is decides, and only if it names one dimension."""
        by_use = self._dimensions[array, variable]
        known = {each for each in self._extents[variable] if not each.endswith((":", "*"))}
        by_extent = {n for n, extent in enumerate(extents) if extent in known}
        by_bounds = {n for n, s in enumerate(subscripts) if self._counters[_plain(s)] == {variable}}
        found = by_use or by_extent or by_bounds
        return min(found) if len(found) == 1 and min(found) < len(subscripts) else None


def _plain(code: str) -> str:
    return "".join(code.lower().split())
