"""Says what a name of a Fortran procedure is, and tells its own scalars from its memory.

A scalar is its own if every change of it is recorded, as in c_locals.py.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Mapping, Sequence

from diaggen.front.auto.columns import COUNTING_LOOP
from diaggen.front.auto.flow.chart import Variables
from diaggen.lang.fortran import intrinsics
from diaggen.lang.fortran.declarations import Entity
from diaggen.lang.fortran.program import FortranProgram
from diaggen.lang.fortran.references import closing, split_at
from diaggen.lang.fortran.statements import FortranStatement
from diaggen.lang.fortran.syntax import NAME
from diaggen.lang.model import Function, Statement
from diaggen.lang.trees import Node, Shape

_HARMLESS = {"intent", "intent(in)", "intent(out)", "intent(inout)", "value"}
_SHARING = ("common", "pointer")
_IN_HEADINGS = ("real", "logical", "kind", "len")  # a scope takes those for names that it knows
_OUTPUT = re.compile(r"(?:if ?\(.*\) ?)?(?:print\b|write ?\()")
_BESIDE_EQUALS = re.compile(r"([\w$]+) ?=(?!=) ?([\w$]*)")


class Locals:
    def __init__(
        self,
        program: FortranProgram,
        statements: Sequence[FortranStatement],
        macros: Mapping[str, Sequence[str]],
    ) -> None:
        """`statements` are those of one outermost procedure."""
        self._program = program
        self._macros = macros
        self.headings = {
            each.function: each
            for each in statements
            if each.function and each.heads(each.function)
        }
        self.formulas = {
            (each.function, NAME.findall(each.text.lower())[0]): _expanded(each, program)
            for each in statements
            if each.keyword == "statement function"
        }
        self._results = {function: self._result_of(function) for function in self.headings}
        self._assigned = {
            name
            for each in statements
            for name in re.findall(r"(?<![%\w$])([\w$]+) ?=(?!=)", each.text.lower())
        }
        self._changed: set[str] = set()  # perhaps, by code that is not traced

    def _result_of(self, function: Function) -> tuple[str, Entity] | None:
        heading = self.headings[function]
        if heading.keyword != "function":
            return None
        named = re.search(r"\)\s*result\s*\(\s*([\w$]+)", heading.text.lower())
        name = named[1] if named else function.name
        is_number = function.qualifiers.isdisjoint(("character", "type", "class"))
        declared = next(self._program.scopes(heading)).entities.get(name)
        return name, declared or Entity("real" if is_number else "type")

    def result_name(self, function: Function | None) -> str:
        result = self._results.get(function) if function else None
        return result[0] if result else ""

    def dummies(self, function: Function) -> list[str]:
        text = self.headings[function].text.lower() if function in self.headings else ""
        found = re.search(rf"(?:subroutine|function)\s*{re.escape(function.name)}\s*\(", text)
        inside = text[found.end() : closing(text, found.end() - 1)] if found else ""
        return split_at(inside, ",") if inside.strip() else []

    def _names_of(
        self, function: Function, is_named: bool, traced: Container[Function]
    ) -> list[str]:
        """Its local variables, and a traced host's. A named function's result is its caller's."""
        scopes = list(self._program.scopes(self.headings[function]))
        assigned = {name for name in self._assigned if not any(each.has(name) for each in scopes)}
        names = set() if any(each.is_open for each in scopes) else assigned  # typed implicitly
        for each, scope in reversed(list(zip(function.lineage(), scopes, strict=False))):
            own = scope.entities.items() if each in traced else ()
            names |= {name for name, entity in own if entity.attributes.isdisjoint(_SHARING)}
            names -= {*self.dummies(each), self.result_name(each) * is_named}
        return sorted(names)

    def variables_of(
        self, function: Function, is_named: bool, traced: Container[Function]
    ) -> Variables:
        heading, names = self.headings[function], self._names_of(function, is_named, traced)
        own = next(self._program.scopes(heading))
        saved = [name for name in names if is_saved(self.entity(name, heading) or Entity())]
        host = function.parent
        declarers = {name: host for name in names if host and not own.has(name)}
        return Variables(names, (), saved, self.dummies(function), declarers)

    def entity(self, name: str, statement: Statement) -> Entity | None:
        result = statement.function and self._results.get(statement.function)
        if result and result[0] == name:
            return result[1]
        return self._program.entity(name, scope_of(statement))

    def is_array(self, name: str, statement: Statement) -> bool:
        entity = self.entity(name, statement)
        return entity is not None and entity.is_array

    def is_own(self, name: str, statement: Statement) -> bool:
        entity, function = self.entity(name, statement), statement.function
        if not entity or not is_number(entity) or entity.is_array or entity.attributes - _HARMLESS:
            return False
        assert function
        constructs = (each for each in scope_of(statement).lineage() if each.function is function)
        scopes = zip(constructs, self._program.scopes(scope_of(statement)), strict=False)
        is_local = any(each.entities.get(name) is entity for _, each in scopes)
        if not is_local and name != self.result_name(function):
            return False
        return "intent(in)" in entity.attributes or name not in self._changed

    def is_intrinsic(self, name: str, statement: Statement) -> bool:
        entity = self.entity(name, statement)
        is_imported = any(
            name in each.imported for each in self._program.scopes(scope_of(statement))
        )
        is_imported &= name not in _IN_HEADINGS
        is_users = is_imported or name in self._program.procedures or self.formula(name, statement)
        is_hidden = entity is not None and "intrinsic" not in entity.attributes
        is_standards = name.startswith(("c_", "ieee_", "omp_"))
        return intrinsics.is_intrinsic(name) and (is_standards or not (is_users or is_hidden))

    def formula(self, name: str, statement: Statement) -> str:
        """The definition of a statement function."""
        around = statement.function.lineage() if statement.function else ()
        return next(filter(None, (self.formulas.get((each, name)) for each in around)), "")

    def note_untraced(self, text: str, statement: Statement) -> None:
        hidden = (body for name in NAME.findall(text) for body in self._macros.get(name, ()))
        code = " ".join([text, *hidden]).lower()
        names = NAME.findall(code)
        if _OUTPUT.match(code):
            names = [name for pair in _BESIDE_EQUALS.findall(code) for name in pair]
        self.note_changed(names, statement)

    def note_changed(self, names: Iterable[str], statement: Statement | None = None) -> None:
        """Within its loop, a counter cannot be."""
        self._changed.update({*names} - counters_around(statement))

    def note_set(self, name: str, statement: Statement) -> None:
        """To set a dummy is to write the caller's memory."""
        entity = self.entity(name, statement)
        is_dummy = statement.function and name in self.dummies(statement.function)
        if is_dummy and not (entity and "value" in entity.attributes):
            self.note_changed([name])

    def note_tree(self, tree: Node, statement: Statement) -> None:
        if tree.shape is Shape.ASSIGNMENT and tree.operands[0].shape is Shape.NAME:
            self.note_set(tree.operands[0].text, statement)
        for node in tree.walk():
            if node.shape is not Shape.CALL:
                continue
            callee, *arguments = node.operands
            is_named = callee.shape is Shape.NAME
            if is_named and self.is_intrinsic(callee.text, statement):
                continue
            if not (is_named and self.formula(callee.text, statement)):
                given = (
                    each.operands[0] if each.shape is Shape.KEYWORD else each for each in arguments
                )
                self.note_changed(
                    (each.text for each in given if each.shape is Shape.NAME), statement
                )


def _expanded(formula: FortranStatement, program: FortranProgram) -> str:
    """With the macros that its own file defines, as one that is included several ways has."""
    bodies: dict[str, str | None] = {}
    for each in program.directives:
        if each.macro and each.start < formula.start:
            is_sure = program.conditionals.is_compiled_with(each.start, formula.start)
            body = each.rest.strip().removeprefix(each.macro)
            bodies[each.macro] = (
                body if is_sure and each.word == "define" and body[:1] != "(" else None
            )
    return NAME.sub(
        lambda name: name[0] if (body := bodies.get(name[0])) is None else body, formula.text
    )


def is_number(entity: Entity) -> bool:
    return (
        entity.type not in ("character", "type", "procedure")
        and "external" not in entity.attributes
    )


def is_saved(entity: Entity) -> bool:
    return not entity.attributes.isdisjoint(("save", "common"))


def scope_of(statement: Statement) -> Statement:
    """The construct whose names it knows. A heading knows those of its own procedure."""
    function = statement.function
    is_heading = function and isinstance(statement, FortranStatement) and statement.heads(function)
    return statement if is_heading or not statement.parent else statement.parent


def counter_of(statement: Statement) -> str:
    assert isinstance(statement, FortranStatement)
    loop = COUNTING_LOOP.fullmatch(statement.text) if statement.keyword == "do" else None
    return loop[1].lower() if loop else ""


def counters_around(statement: Statement | None) -> set[str]:
    around = list(statement.lineage())[1:] if statement else ()
    return {counter_of(each) for each in around if each.keyword == "do"}
