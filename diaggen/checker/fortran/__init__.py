"""The checks that are particular to Fortran."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from diaggen.checker.regions import closed_regions, unlisted
from diaggen.checker.subject import Coverage, Subject
from diaggen.lang.fortran.declarations import Entity
from diaggen.lang.fortran.effects import Effects
from diaggen.lang.fortran.program import FortranProgram
from diaggen.lang.fortran.syntax import NAME, free_names, on_one_line, parse_expression, text_of
from diaggen.lang.model import UNCLOSED, Place, Program, Statement
from diaggen.lang.placing import PlacedProbe
from diaggen.probes import SELECTORS
from diaggen.source.diagnostics import Code, Diagnostic, abridge, nearest

_TEXTS = "string_literal concatenation_expression trim adjustl adjustr char achar repeat".split()
_UNPRINTABLE = {
    "character": "probe a comparison, or its ichar",
    "type": "probe each component by itself",
}
# The grammar lacks macros and some extensions, so its refusal proves nothing without one of these.
_PLAINLY_MALFORMED = re.compile(r"!|[-+*/,=]\s*$|^[\w%\s]+=(?!=)")
_NUMBER_AS_TYPE = re.compile(r"type ?\( ?(?:real|integer|logical|complex|double)", re.IGNORECASE)


class _Finding(NamedTuple):
    code: Code
    message: str
    mend: str
    is_certain: bool = False


def check_fortran(
    subject: Subject, program: Program, coverage: Coverage
) -> tuple[list[Diagnostic], Coverage]:
    assert isinstance(program, FortranProgram)
    checker = _Checker(program, Effects(program, subject.text, subject.options.include_dirs))
    diagnostics, parsed = [], 0
    for placed in subject.probes:
        nodes = {code: parse_expression(on_one_line(code)) for code in placed.code()}
        parsed += all(nodes.values())
        for code, node in nodes.items():
            position = placed.site.call.position(code)
            diagnostics += [
                position.diagnose(fault, message, mend).as_doubt(unless=is_certain)
                for fault, message, mend, is_certain in checker.findings(code, node, placed)
            ]
        if closed_regions(placed.surroundings):
            names = [n for node in nodes.values() if node for n in checker.variables(node, placed)]
            diagnostics += [found.as_doubt() for found in unlisted(placed, names, program)]
    caveat = "Fortran is parsed a statement at a time"
    return diagnostics, coverage._replace(parsed=parsed, caveat=caveat)


def _is_plainly_malformed(code: str) -> bool:
    depth = 0
    for character in code:
        depth += (character == "(") - (character == ")")
        if depth < 0:
            break
    return depth != 0 or _PLAINLY_MALFORMED.search(code) is not None


class _Checker:
    def __init__(self, program: FortranProgram, effects: Effects) -> None:
        self._program = program
        self._effects = effects
        self._used: dict[Statement, set[str]] = {}
        self._macros = {each.macro.lower() for each in program.directives}
        self._macros.update(selector.lower() for selector in SELECTORS)

    def variables(self, node: Node, placed: PlacedProbe) -> Iterator[str]:
        """The names in an expression that are not known to be constants or functions."""
        uncalled = free_names(node, called=False)
        for name in free_names(node):
            entity = self._program.entity(name, placed.surroundings.construct) or Entity()
            is_constant = "parameter" in entity.attributes or name in self._macros
            if not is_constant and (entity.is_array or name in uncalled):
                yield name

    def findings(self, code: str, node: Node | None, placed: PlacedProbe) -> Iterator[_Finding]:
        if node is None:
            message = f"`{abridge(code)}` is not an expression"
            mend = "write one whole Fortran expression" + ", with /= for !=" * ("!=" in code)
            yield _Finding(Code.EXPRESSION, message, mend, _is_plainly_malformed(code))
            return
        if placed.surroundings.place is not Place.STATEMENT:
            return
        if callee := self._effects.first_unsafe_call(node, placed.surroundings.construct):
            message = f"`{callee}` may change something, and runs only when the probe fires"
            mend = (
                "probe a variable that holds the value; or for an array, a section such as a(k:k)"
            )
            yield _Finding(Code.UNCERTAIN_EFFECT, message, mend)
        yield from self._unknown_names(node, placed)
        if code in placed.probe.expressions:
            yield from self._wrong_type(code, node, placed)

    def _wrong_type(self, code: str, node: Node, placed: PlacedProbe) -> Iterator[_Finding]:
        variable = node.named_children[0] if node.type == "call_expression" else node
        entity = self._program.entity(text_of(variable), placed.surroundings.construct)
        if variable.type == "derived_type_member_expression":
            entity = self._program.component(text_of(variable.named_children[-1]))
        is_text = node.type in _TEXTS or (not entity and text_of(variable) in _TEXTS)
        kind = "character" if is_text else entity.type if entity else ""
        is_whole = variable is node or text_of(node).rstrip(" )").endswith(":")
        if kind in _UNPRINTABLE:
            message = f"`{abridge(code)}` is not a number or a logical"
            is_certain = node.type in _TEXTS or self._is_surely_declared(variable, placed)
            yield _Finding(Code.VALUE_TYPE, message, _UNPRINTABLE[kind], is_certain)
        elif entity and entity.is_assumed_size and is_whole:
            message = f"`{abridge(code)}` is of assumed size, so its end is not known"
            mend = "write a section with an upper bound"
            is_certain = self._is_surely_declared(variable, placed)
            yield _Finding(Code.VALUE_TYPE, message, mend, is_certain)

    def _is_surely_declared(self, variable: Node, placed: PlacedProbe) -> bool:
        """Whether every build has the declaration that was read. A component's is only a guess."""
        construct = placed.surroundings.construct
        declarations = [
            statement
            for scope in (construct.lineage() if construct else ())
            for statement in self._program.children[scope]
            if statement.declares and text_of(variable) in NAME.findall(statement.text.lower())
        ]
        return bool(declarations) and all(
            self._program.conditionals.is_compiled_with(each.start, placed.site.start)
            and not _NUMBER_AS_TYPE.match(each.text)
            for each in declarations
        )

    def _unknown_names(self, node: Node, placed: PlacedProbe) -> Iterator[_Finding]:
        construct = placed.surroundings.construct
        scopes = list(self._program.scopes(construct))
        missing = [
            name
            for name in free_names(node, called=False)
            if name not in self._macros and not any(scope.has(name) for scope in scopes)
        ]
        if not missing or not construct:
            return
        *_, unit = construct.lineage()
        includes = (each.start for each in self._program.directives if each.word == "include")
        may_be_unseen = (
            any(scope.is_open for scope in scopes) or min(includes, default=UNCLOSED) < unit.end
        )
        implicit = next((scope.implicit for scope in scopes if scope.implicit), "")
        is_strict = not may_be_unseen and "none" in implicit
        for name in missing:
            if not is_strict and name in self._names_used_in(unit):
                continue  # it comes from elsewhere, or is typed implicitly
            meant = nearest(name, {each for scope in scopes for each in scope.entities})
            if meant or not may_be_unseen:
                mend = f"did you mean `{meant}`?" if meant else "declare it"
                yield _Finding(Code.UNKNOWN_NAME, f"`{name}` is not declared here", mend)

    def _names_used_in(self, unit: Statement) -> set[str]:
        if unit not in self._used:
            self._used[unit] = self._program.names_between(unit.start, unit.end)
        return self._used[unit]
