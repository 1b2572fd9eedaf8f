"""Where in a C function a point's variable is known, and sure to have a value."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from diaggen.front.auto.points import History
from diaggen.lang.c.assignments import writes
from diaggen.lang.c.declarations import Declaration, Declarator, Locals, declared_by
from diaggen.lang.c.expressions import STEPPING
from diaggen.lang.c.lexer import outer_indices
from diaggen.lang.c.program import CProgram
from diaggen.lang.model import Function, Kind, Statement

_THREAD_NAMES = ("threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize")


class Variables:
    def __init__(self, program: CProgram, function: Function, locals_: Locals) -> None:
        self._program = program
        self._function = function
        self._locals = locals_
        self._histories: dict[tuple[str, Declaration | None], History] = {}

    def knows(self, name: str, function: Function) -> bool:
        is_own = name in self._locals.names or name in self._file_names
        return is_own or name.isupper() or (name in _THREAD_NAMES and function.on_device)

    @cached_property
    def _file_names(self) -> set[str]:
        program, start = self._program, self._function.start
        outside = (each for each in program.statements if each.start < start and not each.parent)
        macros = (each.macro for each in program.directives_between(0, start))
        return {*macros, *(each.declarator.name for each in declared_by(outside, program))}

    def is_live(self, name: str, statement: Statement) -> bool:
        program, function = self._program, statement.function
        assert function
        declaration = self._locals.at(name, statement.start)
        if declaration is None and self._locals.anywhere(name):
            return False
        if declaration and not program.conditionals.is_compiled_with(
            declaration.start, statement.start
        ):
            return False
        if statement.kind is Kind.SIMPLE and self._changes_on_the_way(name, statement):
            return False
        # Naming it in a lambda or a closed region that does not could break the build.
        is_outer = function.parent and declaration and declaration.function is not function
        fences = [(function.body, function.end)] if is_outer else []
        fences += [(each.start, each.end) for each in statement.lineage() if each.is_closed]
        if any(name not in program.names_between(*fence) for fence in fences):
            return False
        if (name, declaration) not in self._histories:
            self._histories[name, declaration] = self._history(name, declaration)
        history = self._histories[name, declaration]
        return history.is_live(statement, lambda setting: self._runs_before(setting, statement))

    def _changes_on_the_way(self, name: str, statement: Statement) -> bool:
        """As in `a[i++] = 0`, whose point would be read before the step or after it."""
        code = self._program.words_between(statement.start, statement.end)
        outer = [code[index] for index in outer_indices(code)]
        is_own_step = len(code) == len((name, "++", ";"))
        is_stepped = any(
            {one, other}.difference(STEPPING) == {name} and one != other
            for one, other in pairwise(code)
        )
        return (is_stepped and not is_own_step) or (writes(code, name) and not writes(outer, name))

    def _runs_before(self, setting: Statement, statement: Statement) -> bool:
        block = setting.parent
        if setting.kind is not Kind.SIMPLE:
            return setting in statement.lineage()
        if not block or block.kind is not Kind.BLOCK or block not in statement.lineage():
            return False
        is_switch = block.parent and block.parent.keyword == "switch"
        between = self._program.names_between(setting.start, statement.start) if is_switch else ()
        if "case" in between or "default" in between:
            return False
        return self._program.conditionals.is_compiled_with(setting.start, statement.start)

    def _history(self, name: str, declaration: Declaration | None) -> History:
        is_argument = (
            declaration and declaration.function and declaration.start < declaration.function.body
        )
        history = History(is_set_on_entry=bool(is_argument) or declaration is None)
        for statement in self._function.statements:
            if statement.kind is Kind.SIMPLE:
                code = self._program.words_between(statement.start, statement.end)
            else:
                code = self._program.condition_of(statement) if statement.keyword != "{" else []
            if name not in code or self._locals.at(name, statement.start) != declaration:
                continue
            is_array = declaration and declaration.declarator.extents
            is_declared = declaration and declaration.start == statement.start
            if (
                is_declared
                and declaration
                and (is_array or _is_object(declaration.declarator, code))
            ):
                history.settings.append(statement)
            elif statement.kind is Kind.LOOP:
                body = self._program.words_between(statement.start, statement.end)
                history.loops += [statement] * writes(body, name)
            elif writes(code, name) and "{" not in code[: code.index(name)]:
                history.settings.append(statement)
        history.is_set_on_entry &= declaration is not None or not history.settings
        return history


def _is_object(declarator: Declarator, code: Sequence[str]) -> bool:
    """Whether its declaration gives it arguments, as in `dim3 at(1, 2)`."""
    return any(word == declarator.name and after in "({" for word, after in pairwise(code))
