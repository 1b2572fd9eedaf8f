"""Gives a function of C a second body with no probes, for the calls that are not selected."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from diaggen.lang.c.declarations import Locals, declarators
from diaggen.lang.c.lexer import is_name
from diaggen.lang.c.macros import MacroUses
from diaggen.lang.c.program import CProgram
from diaggen.lang.marks import BareBody, Change
from diaggen.lang.model import Function, Kind, Statement

_ONE_FOR_BOTH = frozenset(("static", "__shared__", "thread_local", "_Thread_local", "__thread"))
_NAMES_A_CONSTANT = frozenset(("const", "constexpr", "typedef", "using"))
_MAY_REPEAT = ("if", "ifdef", "ifndef", "elif", "else", "endif", "pragma", "error", "warning")
_BEFORE_A_LABEL = frozenset(";{}:")


class NoBareBody(Exception):
    """Two bodies would not mean what one does."""


def bare_body(
    program: CProgram, function: Function, locals_: Locals, macros: MacroUses, entry: int
) -> BareBody | None:
    start, end = function.body + 1, function.end - 1
    code = program.words_between(start, end)
    has_lambdas = any(each.function is not function for each in function.statements)
    labels = _labels(code)
    directives = program.directives_between(start, end)
    if (
        any(e.word not in _MAY_REPEAT or "threadprivate" in e.rest for e in directives)
        or not _ONE_FOR_BOTH.isdisjoint(macros.behind(code))
        or (has_lambdas and (labels or "auto" in function.qualifiers))
    ):
        return None
    try:
        hoister = _Hoister(program, function, locals_, macros)
        shared = list(hoister.shared())
        hoisted = sorted({e.start: e for own in shared for e in hoister.with_needs(own)}.items())
    except NoBareBody:
        return None
    removals = [Change(each.start, each.end, ";") for each in shared]
    spans = [(each.start, each.end) for _, each in hoisted]
    return BareBody(start, end, entry, removals, spans, labels)


def _labels(code: list[str]) -> list[str]:
    triples = zip([";", *code], code, code[1:], strict=False)
    found = (b for a, b, c in triples if a in _BEFORE_A_LABEL and c == ":" and is_name(b))
    return [each for each in dict.fromkeys(found) if each != "default"]


class _Hoister:
    """A variable that outlasts a thread's call must be declared once, before both bodies."""

    def __init__(
        self, program: CProgram, function: Function, locals_: Locals, macros: MacroUses
    ) -> None:
        self._program, self._function, self._locals, self._macros = (
            program,
            function,
            locals_,
            macros,
        )
        self._simple = {e.start: e for e in function.statements if e.kind is Kind.SIMPLE}

    def _code(self, statement: Statement) -> list[str]:
        return self._program.words_between(statement.start, statement.end)

    def shared(self) -> Iterator[Statement]:
        function, count = self._function, 0
        for each in self._simple.values():
            if own := sum(word in _ONE_FOR_BOTH for word in self._code(each)):
                count += own
                if {"extern", "constexpr"}.isdisjoint(self._code(each)):
                    yield each
        code = self._program.words_between(function.body, function.end)
        if count != sum(word in _ONE_FOR_BOTH for word in code):
            raise NoBareBody  # as in a local class, or a lambda

    def with_needs(self, statement: Statement) -> Iterator[Statement]:
        """It, and the declarations of the local constants and types that it names."""
        conditionals, function, code = (
            self._program.conditionals,
            self._function,
            self._code(statement),
        )
        is_elsewhere = conditionals.at(statement.start) is not conditionals.at(function.body)
        own = self._declared(code)
        if is_elsewhere or statement.function is not function or not own or self._runs(code):
            raise NoBareBody
        if not all(self._has_one_meaning(name, statement) for name in own):
            raise NoBareBody
        yield statement
        for name in {*filter(is_name, [*code, *self._macros.behind(code)])} - own:
            if found := self._declaration_of(name, statement):
                if _NAMES_A_CONSTANT.isdisjoint(self._code(found)) and "static" not in self._code(
                    found
                ):
                    raise NoBareBody
                yield from self.with_needs(found)

    def _declared(self, code: list[str]) -> set[str]:
        if code[0] == "using":
            return set(code[1:2]) if code[2:3] == ["="] else set()
        return {each.name for each in declarators(code[code[0] == "typedef" :])}

    def _runs(self, code: list[str]) -> bool:
        """Whether its initialiser may call something, which would then be called too early."""
        rest = code[code.index("=") :] if "=" in code else code
        called = (a for a, b in pairwise(rest) if b == "(" and is_name(a))
        return "constexpr" not in code and any(
            not each.startswith(("__", "align", "sizeof")) for each in called
        )

    def _declaration_of(self, name: str, user: Statement) -> Statement | None:
        earlier = (e for e in self._simple.values() if e.start < user.start)
        found = [
            e for e in earlier if name in self._code(e) and name in self._declared(self._code(e))
        ]
        if not found and self._locals.at(name, user.start):
            raise NoBareBody  # a parameter, or a loop's counter
        return found[-1] if found else None

    def _has_one_meaning(self, name: str, statement: Statement) -> bool:
        """Or once it is hoisted, it would hide another."""
        end = statement.parent.end if statement.parent else self._function.end
        uses = self._locals.uses.get(name, ())
        is_within = all(statement.start <= each < end for each in uses)
        return is_within and len(self._locals.anywhere(name)) <= 1
