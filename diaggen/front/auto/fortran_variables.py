"""Where in a Fortran procedure a point's variable is known, and sure to have a value."""

from __future__ import annotations

import re
from functools import cached_property

from diaggen.front.auto.columns import COUNTING_LOOP
from diaggen.front.auto.points import History
from diaggen.lang.fortran.program import FortranProgram
from diaggen.lang.fortran.references import split_at
from diaggen.lang.fortran.statements import FortranStatement
from diaggen.lang.fortran.syntax import (
    NAME,
)
from diaggen.lang.model import Function, Statement


class Variables:
    def __init__(self, program: FortranProgram, statements: list[FortranStatement]) -> None:
        """`statements` are those of one outermost procedure."""
        self._program = program
        self._statements = statements
        self._histories: dict[tuple[str, Function], History] = {}

    def knows(self, name: str, function: Function) -> bool:
        headings = self._program.procedures.get(function.name, [])
        is_declared = any(s.has(name) for each in headings for s in self._program.scopes(each))
        return is_declared or name.startswith("diag_") or name in self._names[function]

    @cached_property
    def _names(self) -> dict[Function | None, set[str]]:
        """Those that each procedure's own statements use."""
        names: dict[Function | None, set[str]] = {}
        for statement in self._statements:
            names.setdefault(statement.function, set()).update(NAME.findall(statement.text.lower()))
        return names

    def is_live(self, name: str, statement: Statement) -> bool:
        function = statement.function
        assert function
        if name.startswith("diag_"):
            return True
        regions = (each for each in statement.lineage() if each.is_closed)
        if any(name not in self._program.names_between(r.start, r.end) for r in regions):
            return False
        if (name, function) not in self._histories:
            self._histories[name, function] = self._history(name, function)
        history = self._histories[name, function]
        return history.is_live(statement, lambda setting: self._runs_before(setting, statement))

    def _runs_before(self, setting: Statement, statement: Statement) -> bool:
        block = setting.parent
        if block is None or block not in list(statement.lineage())[1:]:
            return False
        is_divided = any(
            setting.start < c.start <= statement.start for c in self._program.clauses_of(block)
        )
        conditionals = self._program.conditionals
        return not is_divided and conditionals.is_compiled_with(setting.start, statement.start)

    def _history(self, name: str, function: Function) -> History:
        history = History()
        for statement in (each for each in self._statements if each.function is function):
            loop = COUNTING_LOOP.fullmatch(statement.text) if statement.keyword == "do" else None
            if (loop and loop[1].lower() == name) or _counts_concurrently(statement, name):
                history.loops.append(statement)
            elif not statement.keyword and split_at(statement.text, "=")[0].lower() == name:
                history.settings.append(statement)
                whiles = (each for each in statement.lineage() if each.keyword == "do")
                history.loops += [each for each in whiles if _tests(each, name)]
        heading = next(each for each in self._statements if each.heads(function))
        own = next(self._program.scopes(heading)).entities.get(name)
        entity = self._program.entity(name, heading)
        if entity and "optional" in entity.attributes:
            return history
        is_argument = name in NAME.findall(heading.text.lower())
        is_constant = entity is not None and "parameter" in entity.attributes
        # A variable of its host or of a module is live if the procedure itself reads it.
        is_outer = own is None and not history.settings and name in self._names[function]
        history.is_set_on_entry = is_argument or is_constant or (is_outer and not history.loops)
        return history


def _counts_concurrently(loop: FortranStatement, name: str) -> bool:
    counter = rf"(?i)[(,:]\s*{re.escape(name)}\s*=(?!=)"
    return loop.keyword == "do concurrent" and re.search(counter, loop.text) is not None


def _tests(loop: Statement, name: str) -> bool:
    """Whether it is a `do while` whose condition reads a variable."""
    assert isinstance(loop, FortranStatement)
    return {"while", name} <= set(NAME.findall(loop.text.lower()))
